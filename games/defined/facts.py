"""From the arguments of `define_game` that are not functions to the facts of its `Game`, with a check of each."""

import collections
import operator
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ...core.errors import RulesError, one_line, quote, unknown, whole_number
from ..game import Appearance
from ..geometry import DEFINED_NAME, Symmetry, match_opening_plies, number_names, square_names, stride_of
from ..openings import WholeTurns
from ..state import MAX_CELLS, MAX_PLIES, MAX_SIDE
from .cells import MAX_KINDS, MAX_MAGNITUDE, MAX_MEMORY, Shape, shape_of
from .compiler.bridge import ALWAYS, FORCED, NEVER, Actions
from .knowledge import make_knowledge

MAX_ACTIONS = MAX_CELLS * MAX_CELLS
_MAX_NAME = 40  # characters
_MAX_ABOUT = 500
_MAX_GROUPS = 2000
_MAX_SYMMETRIES = 64
_GRIDS = ("squares", "hexagons", "points")


def checked_facts(given: dict[str, Any]) -> tuple[dict[str, Any], Shape, Actions]:
    """The fields of the `Game`, the sizes of its states, and its actions."""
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
    passing = _passing(given["can_pass"])
    squares = _checked_squares(given["squares"], rows, columns)
    kind, names = _checked_actions(given["actions"], squares, columns, passing != NEVER)
    pieces, most = _pieces(given["pieces"], given["counts"])
    memory = whole_number("memory", given["memory"], 0, MAX_MEMORY)
    # Where the players only put down pieces in turn, an observation needs no plane for the seat.
    shows_turn = kind in ("moves", "names") or most > 1 or memory or given["goes_again"] or passing == ALWAYS
    opening = min(2, match_opening_plies(rows, columns))
    style = _style(kind, grid, max(rows, columns), bool(pieces), given["counts"] is not None)
    facts = {
        "name": name,
        "title": given["name"][:1].upper() + given["name"][1:],
        "about": " ".join(given["about"].split()),
        "make_knowledge": make_knowledge,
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
        "symmetries": _symmetry_group(given["symmetries"], rows, columns),
        "start_board": _start_board(given["start"], rows, columns, most),
        "lines": cell_groups("lines", given["lines"], rows, columns, MAX_SIDE),
        "appearance": Appearance(style, grid, bool(given["edges"])),
    }
    shape = shape_of(rows, columns, memory, most, len(pieces) or 1, bool(shows_turn))
    return facts, shape, Actions(len(names) - (passing != NEVER), passing)


def _name_list(what: str, names: Any, most: int, may_be_empty: bool = False) -> tuple[str, ...]:
    """Spaces are evened out, as they are in what people type."""
    if not isinstance(names, list | tuple | range | np.ndarray) or not 1 <= len(names) <= most:
        raise RulesError(f"{what} must be a list of 1 to {most:,} names, not {quote(names)}")
    found = tuple(" ".join(str(name).split()) for name in names)
    for given, name in zip(names, found, strict=True):
        is_plain = isinstance(given, str | int | np.integer) and name.isprintable() and ";" not in name
        if not is_plain or len(name) > _MAX_NAME or not (name or may_be_empty):
            raise RulesError(
                f"each name in {what} is text of 1 to {_MAX_NAME} characters with no ;, not {quote(given)}"
            )
    return found


def _check_distinct(what: str, names: Iterable[str]) -> None:
    counts = collections.Counter(name.lower() for name in names if name)
    if repeated := [name for name, count in counts.most_common() if count > 1]:
        raise RulesError(f"{what} has the name {quote(repeated[0])} twice: letter case does not tell names apart")


def _checked_squares(given: Any, rows: int, columns: int) -> tuple[str, ...]:
    """Row by row. A square that is not part of the board has an empty name."""
    if given is None:
        return square_names(rows, columns)
    if (grid := np.array(given, object)).shape != (rows, columns):
        raise RulesError(f'squares must be {rows} rows of {columns} names, with "" for a square that is not used')
    names = _name_list("squares", grid.ravel(), MAX_CELLS, may_be_empty=True)
    if not any(names):
        raise RulesError("squares must give a name to each square that is used")
    return names


def _checked_actions(given: Any, squares: tuple[str, ...], columns: int, has_pass: bool) -> tuple[str, tuple[str, ...]]:
    """The kind of actions, and their names with the pass."""
    kind = given.strip().lower() if isinstance(given, str) else "names"
    if isinstance(given, str) and kind not in ("squares", "columns", "moves"):
        raise RulesError(
            f"{unknown('kind of actions', given, ('squares', 'columns', 'moves'))}, or give a list of names"
        )
    named = tuple(name or f"({number})" for number, name in enumerate(squares))
    if kind == "columns":
        names = number_names(columns)
    else:
        names = _name_list("actions", given, MAX_ACTIONS) if kind == "names" else named
    passes = ["pass"] if has_pass else []
    _check_distinct("actions" if kind == "names" else "squares", [*names, *passes])
    if kind == "moves":
        names = tuple(origin if origin == target else f"{origin}-{target}" for origin in named for target in named)
    return kind, (*names, *passes)


def cell_groups(name: str, groups: Any, rows: int, columns: int, longest: int) -> tuple[tuple[int, ...], ...]:
    """Lists of (row, column), as tuples of squares."""
    try:
        listed = [[(operator.index(row), operator.index(column)) for row, column in group] for group in groups]
    except (TypeError, ValueError):
        raise RulesError(f"{name} must be a list of lists of (row, column), not {quote(groups)}") from None
    if len(listed) > _MAX_GROUPS:
        raise RulesError(f"a game may have at most {_MAX_GROUPS:,} {name}, and this has {len(listed):,}")
    for group in listed:
        on_board = all(0 <= row < rows and 0 <= column < columns for row, column in group)
        if not on_board or not 1 <= len(set(group)) == len(group) <= longest:
            raise RulesError(f"each of the {name} is 1 to {longest} different cells of the board, not {quote(group)}")
    return tuple(tuple(stride_of(rows, columns) * row + column for row, column in group) for group in listed)


def _start_board(start: Any, rows: int, columns: int, most: int) -> np.ndarray:
    board = np.zeros((rows, columns)) if start is None else np.array(start, object)
    if board.shape != (rows, columns) or not all(np.isscalar(c) and c in range(-most, most + 1) for c in board.flat):
        values = "1, -1 and 0" if most == 1 else f"whole numbers from {-most} to {most}"
        raise RulesError(f"start must be a board of {rows} rows and {columns} columns that holds only {values}")
    return np.array(board, np.int8, order="C")


def _symmetry_group(functions: Any, rows: int, columns: int) -> tuple[Symmetry, ...]:
    """The identity, then the given ones, then all that they make together."""
    cells = np.arange(rows * columns).reshape(rows, columns)
    given = []
    for number, function in enumerate(functions if isinstance(functions, list | tuple) else [functions], start=1):
        try:
            turned = np.asarray(function(cells.copy()))
        except Exception as error:
            raise RulesError(f"symmetry {number} failed on a board: {one_line(error)}") from None
        if turned.shape != cells.shape or sorted(turned.flat) != list(cells.flat):
            raise RulesError(f"symmetry {number} must return the board's own cells, rearranged in the same shape")
        given.append(np.argsort(turned.ravel()))
    found = [tuple(cells.flat)]
    for known in found:
        found += [new for new in dict.fromkeys(tuple(image[list(known)]) for image in given) if new not in found]
        if len(found) > _MAX_SYMMETRIES:
            raise RulesError(f"the symmetries make more than {_MAX_SYMMETRIES} together: leave some out")
    squares = (stride_of(rows, columns) * (cells // columns) + cells % columns).ravel().tolist()
    return tuple(dict(zip(squares, (squares[cell] for cell in image), strict=True)).__getitem__ for image in found)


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
    names = _name_list("pieces", list(pieces) if has_symbols else pieces, MAX_KINDS)
    _check_distinct("pieces", names)
    symbols = list(pieces.values()) if has_symbols else [""] * len(names)
    if not all(isinstance(one, str) and re.fullmatch(r"[!-\-/-~]?", one) for one in symbols):
        raise RulesError(f"each symbol in pieces is one ASCII character other than a dot, not {quote(symbols)}")
    return dict(zip(names, map(str.upper, symbols), strict=True)), len(names)


def _style(kind: str, grid: str, side: int, has_kinds: bool, has_counts: bool) -> str:
    if has_counts:
        return "seeds"
    if kind == "columns":
        return "drop"
    return "stones" if kind == "moves" or grid != "squares" or side > 8 or has_kinds else "marks"
