"""Reading positions with known scores: Pons's lists, tables of move scores, boards and OBF. See docs/formats.md."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import PlygroundError, quote
from ...core.text import numbered_lines
from ..game import Game
from ..notation import joined_boards
from ..position import Position, position_text
from .connect4 import CellList, board_header, in_one_order, only_position, row_board, shared_board
from .lines import data_lines, is_title
from .notes import attempt, usable
from .tables import Row, Table, cell_columns

_SCORE = re.compile(r"[-+]?\d{1,3}(?:\.0+)?")
_BOARD = re.compile(r"[\"']?((?:[xo*.-]\s*){12,}[\s,;|]*[xo*bw][a-z]*)(?![a-z\d])(.*)", re.IGNORECASE)
_NO_MOVE = re.compile(r"(?<![\w-])--\s*:\s*-127\b")  # what Edax puts in the place of a move
_SCORED_MOVE = re.compile(r"([a-z]\w{1,3})\s*[:=\s,;]\s*([-+]?\d{1,3})(?![\w.])", re.IGNORECASE)


@dataclass(frozen=True)
class Problem:
    position: str
    score: int  # exact, for the side to move
    action_scores: dict[int, int]  # those that the file gives


def _score(text: str) -> int:
    text = text.replace("\u2212", "-")
    if not _SCORE.fullmatch(text):
        raise PlygroundError(f"{quote(text)} is not a score")
    return int(float(text))


def _problem(position: Position, score: int, action_scores: dict[int, int]) -> Problem:
    if position.is_over:
        raise PlygroundError("the game is over, so there is no move to choose")
    for action in action_scores:
        position.play(action)
    if action_scores and max(action_scores.values()) != score:
        raise PlygroundError(f"the score is {score}, but the best move's is {max(action_scores.values())}")
    return Problem(position_text(position), score, action_scores)


def _obf(game: Game, board: str, rest: str) -> Problem:
    """After the board come moves with their scores, or the position's score alone."""
    position = game.parse(re.sub(r"[,;|]", " ", board))
    punctuation = " \t,;|\"'"
    rest = _NO_MOVE.sub("", rest.partition("%")[0])
    scores = {game.parse_action(move): int(score) for move, score in _SCORED_MOVE.findall(rest)}
    left_over = _SCORED_MOVE.sub("", rest).strip(punctuation)
    if _SCORE.fullmatch(left_over):
        return _problem(position, _score(left_over), scores)
    if not scores or left_over:
        raise PlygroundError(
            f"expected a score or moves with scores after the board, such as 'G8:+18;', not {quote(rest)}"
        )
    return _problem(position, max(scores.values()), scores)


def _board_problem(board: CellList) -> Problem:
    position = only_position(board)
    scores = {action: _score(cell) for action, cell in enumerate(board.move_scores) if cell}
    if board.outcome:
        return _problem(position, int(board.outcome) * (1 - 2 * position.to_move), {})
    if not board.score and not scores and not position.is_over:
        raise PlygroundError("the board needs a score after it, or its result: win, draw or loss")
    legal = {action: score for action, score in scores.items() if action in position.legal_actions()}
    return _problem(position, _score(board.score) if board.score else max(legal.values(), default=0), scores)


def _line(game: Game, line: str) -> Problem | CellList:
    if cells := shared_board(game, line):
        return cells
    if game.takes_board_lines and (board := _BOARD.match(line.strip())):
        return _obf(game, board[1], board[2])
    parts = re.fullmatch(r"(.*[^\s,;|])[\s,;|]+[\"']?([^\s,;|\"']+)", line.strip().rstrip(" \t,;|\"'"))
    if parts is None:
        raise PlygroundError(f"expected moves and then a score, not {quote(line)}")
    return _problem(game.parse(parts[1]), _score(parts[2]), {})


def _row(game: Game, row: Row) -> Problem | CellList:
    if cells := row_board(game, row):
        return cells
    if "moves" not in row or "score" not in row:
        raise PlygroundError(
            "a table of positions needs its moves and its score in each row, under a header that names them so "
            "(only a board of Connect4 may have a column for each cell)"
        )
    position = game.parse(row["moves"])
    given = {a: row.get(f"column{name}", row.get(name, "")) for a, name in enumerate(game.action_names)}
    scores = {action: _score(cell) for action, cell in given.items() if cell}
    if not scores.keys() <= set(position.legal_actions()):
        raise PlygroundError("it has a score for an illegal move: keep the empty cells, with tabs or commas between")
    return _problem(position, _score(row["score"]), scores)


def _header(game: Game, line: str) -> Table | None:
    """Where a table has both the moves and the board, the moves are read."""
    boards = board_header(game, line)
    if boards and "moves" not in boards.names:
        return boards
    table = Table.from_header(line) or Table.with_columns(
        line, lambda names: bool(cell_columns(names, game.squares.size))
    )
    return table or (None if is_title(line) else Table.of_other_names(line))


def read_problems(game: Game, path: Path) -> Iterator[tuple[int, Problem]]:
    lines = joined_boards(numbered_lines(path)) if game.takes_board_lines else numbered_lines(path)
    found = data_lines(
        lines, functools.partial(_line, game), functools.partial(_row, game), header_of=functools.partial(_header, game)
    )
    problems = (
        (number, attempt(_board_problem, one) if isinstance(one, CellList) else one)
        for number, one in in_one_order(found)
    )
    return usable(str(path), "line", problems, None)
