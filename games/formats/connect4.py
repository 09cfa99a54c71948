"""Connect4 in other people's files: boards as data sets hold them, and episodes of Kaggle's ConnectX.

A data set lists all the cells of a board, in a row of a table or in a line of JSON. Kaggle's sets go row by row from
the top left, and the UCI set goes column by column from the bottom left. Where nothing says which order a board uses,
the rules often do, since most boards cannot be in the other one.

An episode is what Kaggle's replay files and `env.toJSON()` give.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from string import ascii_lowercase
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import PlygroundError, quote
from ..game import Game
from ..position import Position, play_written
from ..registry import built_in_named
from .notes import Found, attempt
from .records import PlayedGame, holds_records, result_of_lead
from .tables import Row, Table, cell_columns

_BY_ROWS = "row by row from the top"
_BY_COLUMNS = "column by column from the bottom"
_LETTERS = {"x": 1, "o": -1, "b": 0, ".": 0, "_": 0}
_NUMBER = re.compile(r"[-+]?\d{1,9}(?:\.0*)?")
_WORD = re.compile(r"[^\s,;|\[\]()\"']+")
_OUTCOMES = {"win": "1", "won": "1", "draw": "0", "tie": "0", "loss": "-1", "lost": "-1", "lose": "-1"}
_FIRST_PLAYERS = ("class", "winner", "outcome", "result", "target", "label")  # columns whose result is not the mover's
_NO_SCORE = ("", "-99", "-99.0", "none", "null", "nan")  # of a full column
_MOST_WAITING = 10_000  # lines, for one that settles the order

_EPISODE_START = re.compile(r'\s*\{.*"(?:configuration|steps|specification)"\s*:', re.DOTALL)


class CellList(NamedTuple):
    """A board that is given as a list of its cells, with what the file says it is worth."""

    positions: dict[str, Position]  # by each order of the cells in which it can be
    score: str = ""  # as it is written, for the side to move
    outcome: str = ""  # in place of that: 1, 0 or -1, for the first player
    move_scores: Sequence[str] = ()  # by column, and empty for a full one


def _takes_cell_lists(game: Game) -> bool:
    return game.family == "connect4"


def shared_board(game: Game, line: str) -> CellList | None:
    """From a line with no header above it. None if it is nothing like such a board."""
    if not _takes_cell_lists(game):
        return None
    if line.lstrip().startswith("{"):
        return _from_json(game, line)
    size = game.squares.size
    words = _cell_words(game, line)
    marks = [word for word in words if word in _LETTERS or re.fullmatch(r"[-+]?[012](?:\.0*)?", word)]
    is_like_moves = all(re.fullmatch("[12b]", word) for word in marks[:-1]) and marks[:size] != ["b"] * size
    if len(marks) < max(size - 6, size // 2, len(words) - 2 - game.columns) or is_like_moves:
        return None
    if len(words) == size + 2 and words[0].isdecimal():  # A table's own numbers for its rows.
        del words[0]
    if words[0] in _OUTCOMES:
        words.append(words.pop(0))
    if len(words) not in (size, size + 1):
        raise PlygroundError(f"a board has {size} cells, and then perhaps a score, but this has {len(words)} values")
    is_drawn = len([part for part in re.split(r"\]|\n", line) if _WORD.search(part)]) == game.rows > 1
    if is_drawn:
        orders = [_BY_ROWS]
    elif "b" in words:
        orders = [_BY_COLUMNS]
    else:
        orders = [_BY_ROWS, _BY_COLUMNS]
    positions = _positions(game, words[:size], orders)
    last = "".join(words[size:])
    return CellList(positions, outcome=_OUTCOMES[last]) if last in _OUTCOMES else CellList(positions, last)


def _cell_words(game: Game, text: str) -> list[str]:
    """The cells may also run together, as one word."""
    words = _WORD.findall(text.lower().replace("\u2212", "-"))
    packed = rf"[012]{{{game.squares.size}}}|(?=.*b)[xob]{{{game.squares.size}}}"
    return [cell for word in words for cell in (word if re.fullmatch(packed, word) else [word])]


def _cells(words: Sequence[str]) -> np.ndarray:
    if words[0] in _LETTERS:
        found = [_LETTERS.get(word) for word in words]
    else:
        plain = [word.replace("\u2212", "-").replace(",", ".") for word in words]
        numbers = [int(float(word)) if _NUMBER.fullmatch(word) else None for word in plain]
        second_player = 2 if 2 in numbers else -1
        pieces: dict[int | None, int] = {0: 0, 1: 1, second_player: -1}
        found = [pieces.get(number) for number in numbers]
    if None in found:
        place = found.index(None)
        raise PlygroundError(
            f"cell {place + 1} is {quote(words[place])}: the cells are 0, 1 and 2, or 0, 1 and -1, or b, x and o"
        )
    return np.array(found)


def _positions(game: Game, words: Sequence[str], orders: list[str], to_move: int | None = None) -> dict[str, Position]:
    if len(words) != game.squares.size:
        raise PlygroundError(f"a board of {game.name} has {game.squares.size} cells, and this has {len(words)}")
    cells = _cells(words)
    boards = {_BY_ROWS: cells.reshape(game.rows, -1), _BY_COLUMNS: cells.reshape(-1, game.rows).T[::-1]}
    found = {order: attempt(game.position, boards[order], to_move) for order in orders}
    if positions := {order: one for order, one in found.items() if isinstance(one, Position)}:
        return positions
    tried = f"its cells were read {orders[0]}"
    if len(orders) > 1:
        tried += f", and {orders[-1]} is no better"
    raise PlygroundError(f"{found[orders[0]]} ({tried})")


def _from_json(game: Game, line: str) -> CellList:
    """A dictionary as Python prints it will do too."""
    try:
        fields = json.loads(line.lower().replace("'", '"').replace("none", "null").replace("nan", "null"))
        named = {re.sub(r"[\s_.-]", "", key): value for key, value in fields.items()}
    except (ValueError, RecursionError):
        raise PlygroundError("not a whole JSON object; each board is one line") from None
    if "board" not in named:
        raise PlygroundError('a JSON line must hold the cells as "board"')
    return _from_fields(game, {key: json.dumps(value).strip('"') for key, value in named.items()})


def board_header(game: Game, line: str) -> Table | None:
    """The table, if the line names a column for each cell, or one for the whole board."""
    if not _takes_cell_lists(game):
        return None
    return Table.with_columns(line, lambda names: "board" in names or bool(_cell_columns(game, names)))


def _cell_columns(game: Game, names: Iterable[str]) -> tuple[list[str], list[str]] | None:
    """The names of the cells' columns, and the orders that they may be in."""
    given = list(names)
    by_columns = [f"{letter}{1 + row}" for letter in ascii_lowercase[: game.columns] for row in range(game.rows)]
    by_rows = [f"{letter}{1 + column}" for letter in ascii_lowercase[: game.rows] for column in range(game.columns)]
    if set(by_columns) <= set(given):
        return by_columns, [_BY_COLUMNS]
    if set(by_rows) <= set(given):
        return by_rows, [_BY_ROWS]
    cells = cell_columns(given, game.squares.size)
    if len({re.split(r"\d", name)[0] for name in cells}) != 1:
        return None
    return cells, [_BY_ROWS] if re.match(r"pos\d", cells[0]) else [_BY_ROWS, _BY_COLUMNS]


def row_board(game: Game, row: Row) -> CellList | None:
    """From a row of a table. None if it has no board."""
    has_board = _takes_cell_lists(game) and "moves" not in row and ("board" in row or _cell_columns(game, row))
    return _from_fields(game, {name: cell.lower() for name, cell in row.items()}) if has_board else None


def _from_fields(game: Game, fields: dict[str, str]) -> CellList:
    if (mark := fields.get("mark", "")) not in ("", "1", "2", "1.0", "2.0"):
        raise PlygroundError(f"its mark is {quote(mark)}, and not 1 or 2")
    if columns := _cell_columns(game, fields):
        names, orders = columns
        words = [fields[name] for name in names]
    else:
        words = _cell_words(game, fields["board"])
        orders = [_BY_COLUMNS] if "b" in words else [_BY_ROWS]
    positions = _positions(game, words, orders, int(mark[0]) - 1 if mark else None)
    listed = fields.get("movescore", fields.get("movescores", ""))
    scores = _WORD.findall(listed) or [fields.get(f"column{name}", "") for name in game.action_names]
    if len(scores) != game.columns:
        raise PlygroundError(f"it has {len(scores)} move scores, and the board has {game.columns} columns")
    scores = ["" if score in _NO_SCORE else score for score in scores]
    if (score := fields.get("score", "")) not in _NO_SCORE or any(scores):
        return CellList(positions, "" if score in _NO_SCORE else score, move_scores=scores)
    name = next((name for name in _FIRST_PLAYERS if fields.get(name)), None)
    return CellList(positions, outcome="" if name is None else _outcome(name, fields[name]))


def _outcome(name: str, text: str) -> str:
    winners = {"2": "-1", "x": "1", "o": "-1"} if name == "winner" else {}
    text = text.removesuffix(".0")
    outcome = (_OUTCOMES | winners).get(text, text)
    if outcome not in ("1", "0", "-1"):
        raise PlygroundError(f"its {name} is {quote(text)}: give the first player's win, draw or loss, or 1, 0 or -1")
    return outcome


def _ambiguous() -> PlygroundError:
    return PlygroundError(
        f"the order of the cells is ambiguous: they may go {_BY_ROWS}, as Kaggle's do, or {_BY_COLUMNS}, as the UCI "
        'set\'s do. Write {"board": [...]} for the first, or b, x and o for the second'
    )


def only_position(board: CellList) -> Position:
    if len(set(board.positions.values())) > 1:
        raise _ambiguous()
    return next(iter(board.positions.values()))


def in_one_order(found: Iterable[Found[Any]]) -> Iterator[Found[Any]]:
    """A file has one order, so a board that could be in either waits for a line that settles it.

    What is found in a `CellList` then has one position, and all else is passed on as it is.
    """
    waiting: list[Found[Any]] = []
    order = ""  # until a line settles it
    settled_at = 0

    def resolved(number: int, one: Any) -> Found[Any]:
        if not isinstance(one, CellList) or len(set(one.positions.values())) == 1:
            return number, one
        if not order:
            return number, _ambiguous()
        return number, one._replace(positions={order: one.positions[order]})

    for number, one in found:
        if isinstance(one, CellList) and len(one.positions) == 1:
            (its_order,) = one.positions
            if not order:
                order = its_order
                settled_at = number
            elif its_order != order:
                one = PlygroundError(f"its cells go {its_order}, but line {settled_at}'s go {order}")
        waiting.append((number, one))
        may_wait = not order and not isinstance(one, PlygroundError) and len(waiting) < _MOST_WAITING
        if not (may_wait and _fits_both_orders(waiting[0][1])):
            yield from (resolved(*entry) for entry in waiting)
            waiting = []
    yield from (resolved(*entry) for entry in waiting)


def _fits_both_orders(one: Any) -> bool:
    return isinstance(one, CellList) and len(set(one.positions.values())) > 1


def is_episode(head: str) -> bool:
    return _EPISODE_START.match(head) is not None and not holds_records(head.encode(errors="replace"))


def read_episode(game: Game, source: str, text: str) -> PlayedGame:
    """The moves are read from the boards, since an agent that timed out or erred still has an action."""
    try:
        episode = json.loads(text)
        if episode.get("name", "connectx") != "connectx":
            raise PlygroundError(f"it is an episode of {quote(episode['name'])}, not of ConnectX")
        spec = "connect4:rows={rows},columns={columns},k={inarow}".format_map(episode["configuration"])
        if (played := built_in_named(spec)) is not game:
            raise PlygroundError(f"it is a game of {played.name if played else quote(spec)}, not of {game.name}")
        position = game.start()
        for number, step in enumerate(episode["steps"]):
            board = step[0]["observation"]["board"]
            before = (position.board().ravel() % 3).tolist()
            changed = [cell for cell, marks in enumerate(zip(board, before, strict=True)) if marks[0] != marks[1]]
            position = play_written(position, changed[0] % game.columns) if changed else position
            if board != (position.board().ravel() % 3).tolist():
                raise PlygroundError(f"the board of step {number} does not follow from the one before")
        first, second = (episode.get("info") or {}).get("TeamNames") or game.seat_names
        failed = [agent.get("status") in ("TIMEOUT", "ERROR", "INVALID") for agent in episode["steps"][-1]]
        stated = result_of_lead(failed[1] - failed[0]) if sum(failed) == 1 else None
    except PlygroundError as error:
        raise PlygroundError(f"{source}: {error}") from None
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, RecursionError):
        raise PlygroundError(f"{source}, line 1: it is cut short, or is JSON but not a ConnectX episode") from None
    return PlayedGame(position, (str(first), str(second)), stated)
