"""From the arguments of `define_game` that are not functions to the facts of its `Game`, with a check of each."""

import re
from collections.abc import Mapping
from typing import Any

from ...core.errors import RulesError, quote, unknown, whole_number
from ..geometry import match_opening_plies
from ..openings import WholeTurns
from ..registry import DEFINED_NAME
from ..state import MAX_PLIES, MAX_SIDE
from .bridge import ALWAYS, FORCED, NEVER, Actions
from .cells import MAX_KINDS, MAX_MAGNITUDE, MAX_MEMORY, Shape, shape_of
from .naming import check_distinct, checked_actions, checked_squares, name_list
from .parts import cell_groups, start_board, symmetry_group

_GRIDS = ("squares", "hexagons", "points")
_MAX_ABOUT = 500


def checked_facts(given: dict[str, Any]) -> tuple[dict[str, Any], Shape, Actions]:
    rows, columns = (whole_number(key, given[key], 1, MAX_SIDE) for key in ("rows", "columns"))
    name = f"{re.sub(r'[^a-z0-9_]+', '-', str(given['name']).lower()).strip('-')}-{rows}x{columns}"
    if not isinstance(given["name"], str) or not DEFINED_NAME.fullmatch(name):
        raise RulesError(f"a game's name is at most 40 characters from a letter on, not {quote(given['name'])}")
    if not isinstance(seats := given["seats"], list | tuple) or len(seats) != 2:
        raise RulesError(f"seats must be the two players' names, not {quote(seats)}")
    if not isinstance(given["about"], str) or len(given["about"]) > _MAX_ABOUT:
        raise RulesError(f"about must be text of at most {_MAX_ABOUT} characters, not {quote(given['about'])}")
    if (grid := str(given["grid"]).strip().lower()) not in _GRIDS:
        raise unknown("grid", given["grid"], _GRIDS)
    passing, squares = _passing(given["can_pass"]), checked_squares(given["squares"], rows, columns)
    kind, names = checked_actions(given["actions"], squares, columns, passing != NEVER)
    pieces, most = _pieces(given["pieces"], given["counts"])
    memory = whole_number("memory", given["memory"], 0, MAX_MEMORY)
    # Where the players only put down pieces in turn, an observation needs no plane for the seat.
    shows_turn = kind in ("moves", "names") or most > 1 or memory or given["goes_again"] or passing == ALWAYS
    opening = min(2, match_opening_plies(rows, columns))
    facts = {
        "name": name,
        "title": given["name"][:1].upper() + given["name"][1:],
        "about": " ".join(given["about"].split()),
        "knowledge": "defined",
        "rows": rows,
        "columns": columns,
        "action_kind": kind,
        "action_names": names,
        "square_names": squares,
        "seat_names": (str(seats[0]), str(seats[1])),
        "pieces": pieces,
        "max_plies": MAX_PLIES,
        "opening_plies": WholeTurns(opening) if given["goes_again"] else opening,
        "fills_up": False,
        "symmetries": symmetry_group(given["symmetries"], rows, columns),
        "start_board": start_board(given["start"], rows, columns, most),
        "lines": cell_groups("lines", given["lines"], rows, columns, MAX_SIDE),
        "grid": grid,
        "edges": bool(given["edges"]),
        "style": _style(kind, grid, max(rows, columns), bool(pieces), given["counts"] is not None),
    }
    shape = shape_of(rows, columns, memory, most, len(pieces) or 1, bool(shows_turn))
    return facts, shape, Actions(len(names) - (passing != NEVER), passing)


def _passing(can_pass: Any) -> int:
    if not isinstance(can_pass, str):
        return FORCED if can_pass else NEVER
    if can_pass.strip().lower() != "always":
        raise RulesError(f'can_pass must be True, False or "always", not {quote(can_pass)}')
    return ALWAYS


def _pieces(pieces: Any, counts: Any) -> tuple[dict[str, str], int]:
    """The kinds with their symbols, and the highest value of a cell."""
    if pieces is None:
        return {}, 1 if counts is None else whole_number("counts", counts, 1, MAX_MAGNITUDE)
    if counts is not None:
        raise RulesError("a cell holds a kind of piece or a count, so give pieces or counts: the memory can hold more")
    has_symbols = isinstance(pieces, Mapping)
    check_distinct("pieces", names := name_list("pieces", list(pieces) if has_symbols else pieces, MAX_KINDS))
    symbols = list(pieces.values()) if has_symbols else [""] * len(names)
    if not all(isinstance(one, str) and re.fullmatch(r"[!-\-/-~]?", one) for one in symbols):
        raise RulesError(f"each symbol in pieces is one ASCII character other than a dot, not {quote(symbols)}")
    return dict(zip(names, map(str.upper, symbols), strict=True)), len(names)


def _style(kind: str, grid: str, side: int, has_kinds: bool, has_counts: bool) -> str:
    if has_counts or kind == "columns":
        return "seeds" if has_counts else "drop"
    return "stones" if kind == "moves" or grid != "squares" or side > 8 or has_kinds else "marks"
