"""PSQ, in which Piskvork and Gomocup keep a game of Gomoku: a header, a line for each move, and the players."""

import re

from ...core.errors import PlygroundError
from ..game import Game
from ..position import play_written
from ..state import MAX_SIDE
from .lines import Lines
from .notes import PassedOverError
from .records import PlayedGame

STARTS = re.compile(r"^[ \t]*piskvor\w*\s+(\d{1,4})\s*x\s*(\d{1,4})", re.IGNORECASE | re.MULTILINE)
_MOVE = re.compile(r"(\d{1,4})\s*[,;\t]\s*(\d{1,4})(?:\s*[,;\t].*)?")  # column, row and milliseconds


def replay_psq(game: Game, lines: Lines) -> PlayedGame:
    """The board says who won, since programs differ in what the file's last number means."""
    rest = (line.strip() for _, line in lines)
    header = next(filter(None, map(STARTS.match, rest)))
    columns, rows = map(int, header.groups())
    if (rows, columns) != (game.rows, game.columns):
        remedy = f"read it as mnk:rows={rows},columns={columns},k=5"
        if max(rows, columns) > MAX_SIDE:
            remedy = f"a board here is at most {MAX_SIDE}x{MAX_SIDE}"
        raise PassedOverError(f"its size is {columns}x{rows}, which is not that of {game.name}: {remedy}")
    position = game.start()
    names: list[str] = []
    for line in rest:
        place = f"move {len(position.moves) + 1}"
        if move := _MOVE.fullmatch(line):
            column, row = (int(number) - 1 for number in move.groups())
            if names:
                raise PlygroundError(f"{place} follows a line that is not a move, such as 8,8,0")
            if not (0 <= row < rows and 0 <= column < columns):
                raise PlygroundError(f"{place}: {move[1]},{move[2]} is not a point of the board, which counts from 1")
            try:
                position = play_written(position, row * columns + column)
            except PlygroundError as error:
                raise PlygroundError(f"{place}: {error}") from None
        elif re.search(r"[^\W\d]", line) and len(names) < 2:
            names.append(line)
    return PlayedGame(position, (names[0], names[1]) if len(names) == 2 else game.seat_names)
