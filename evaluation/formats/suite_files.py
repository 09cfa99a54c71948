"""Reading positions with known scores: Pons's lists, tables of move scores, and OBF. See docs/formats.md."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import PlygroundError, quote
from ...games.game import Game, Position
from ...games.position import position_text
from .lines import data_lines

_SCORE = re.compile(r"[-+]?\d{1,3}(?:\.0+)?")
_BOARD = re.compile(r"[\"']?((?:[xo*.-]\s*){12,}[\s,;|]*[xo*bw][a-z]*)(?![a-z\d])(.*)", re.IGNORECASE)
_SCORED_MOVE = re.compile(r"([a-z]\w{1,3})\s*[:=\s,;]\s*([-+]?\d{1,3})(?![\w.])", re.IGNORECASE)
_DELIMITER = re.compile(r"[\t,;|]")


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


def _fields(line: str) -> list[str]:
    fields = _DELIMITER.split(line) if _DELIMITER.search(line) else line.split()
    return [field.strip(" \"'") for field in fields]


def _problem(position: Position, score: int, action_scores: dict[int, int]) -> Problem:
    if position.is_over:
        raise PlygroundError("the game is over, so there is no move to choose")
    for action in action_scores:
        position.play(action)
    if action_scores and max(action_scores.values()) != score:
        raise PlygroundError(f"the score is {score}, but the best move's is {max(action_scores.values())}")
    return Problem(position_text(position), score, action_scores)


class _Reader:
    def __init__(self, game: Game) -> None:
        self._game = game
        self._columns: list[str] | None = None

    def header(self, line: str) -> bool:
        names = [re.sub(r"[\s_]", "", name.lower()) for name in _fields(line)]
        if "moves" in names and "score" in names:
            self._columns = names
            return True
        return False

    def parse(self, line: str) -> Problem:
        board = _BOARD.match(line.strip()) if self._game.takes_board_lines else None
        if board:
            return self._obf(board[1], board[2])
        if self._columns is not None:
            return self._table_row(self._columns, _fields(line))
        fields = [word for field in _fields(line) for word in field.split()]
        if len(fields) < 2:
            raise PlygroundError(f"expected moves and then a score, not {quote(line)}")
        if len(fields) > 2 and len(fields[0]) > 2:
            raise PlygroundError("expected moves and then a score; a table needs its header line, with moves and score")
        return _problem(self._game.parse(" ".join(fields[:-1])), _score(fields[-1]), {})

    def _obf(self, board: str, rest: str) -> Problem:
        scores = {self._game.parse_action(move): int(score) for move, score in _SCORED_MOVE.findall(rest)}
        if not scores or _SCORED_MOVE.sub("", rest).strip(" \t,;|\"'"):
            raise PlygroundError(f"expected moves with scores after the board, such as 'G8:+18;', not {quote(rest)}")
        return _problem(self._game.parse(re.sub(r"[,;|]", " ", board)), max(scores.values()), scores)

    def _table_row(self, columns: list[str], fields: list[str]) -> Problem:
        if any(fields[len(columns) :]):
            raise PlygroundError(f"it has {len(fields)} fields, and the header has {len(columns)}")
        row = dict(zip(columns, fields, strict=False))
        if "moves" not in row:
            raise PlygroundError("it has no moves")
        position, names = self._game.parse(row["moves"]), self._game.action_names
        cells = {a: row.get(f"column{name}", row.get(name, "")) for a, name in enumerate(names)}
        scores = {action: _score(cell) for action, cell in cells.items() if cell}
        if not scores.keys() <= set(position.legal_actions()):
            raise PlygroundError(
                "it has a score for an illegal move: keep the empty cells, with tabs or commas between"
            )
        return _problem(position, _score(row.get("score", "")), scores)


def read_problems(game: Game, path: Path) -> Iterator[tuple[int, Problem]]:
    reader = _Reader(game)
    return data_lines(path, reader.parse, reader.header)
