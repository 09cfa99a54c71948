"""Stored games of Othello: the board's size and the starting board, which any format may state, and WTHOR files.

WTHOR is the French Othello Federation's database of games.
"""

import re
import struct
from collections.abc import Iterator
from pathlib import Path

from ...core.errors import PlygroundError, os_errors, quote
from ..game import Game
from ..othello.rules import black_margin
from ..position import Position, play_while_legal, play_written
from .notes import Found, PassedOverError, attempt
from .records import PlayedGame, result_of_lead

WTHOR_SUFFIX = ".wtb"
_HEADER = struct.Struct("<4xI4xB3x")  # the number of games, and the board's size (0 also means 8)
_GAME = struct.Struct("<2xHHBx60s")  # black's and white's numbers, black's final discs, and the moves
_SQUARES = {10 * (1 + square // 8) + 1 + square % 8: square for square in range(64)}


def check_size(game: Game, size: str, is_anti: bool = False) -> None:
    """`size` is as a file writes it: 8, 8:8 or 8x8."""
    if is_anti or set(re.findall(r"\d+", size)) != {str(game.rows)}:
        cause = "the fewer discs win" if is_anti else f"its size is {quote(size)}"
        raise PassedOverError(f"its board or its rules are not those of {game.name}: {cause}")


def cells_of(position: Position) -> str:
    return "".join("-XO"[cell] for cell in position.board().flat)


def board_line(game: Game, cells: str, side: str) -> str:
    """What `game.parse` takes before the moves, which is nothing for the usual start."""
    if (cells, side) == (cells_of(game.start()), "X"):
        return ""
    if not game.takes_board_lines:
        raise PassedOverError(f"it starts from a set-up board, which {game.name} does not take")
    return f"{cells} {side}"


def black_score(position: Position) -> int:
    """Black's discs at the end, with the empty squares given to the winner."""
    return 32 + black_margin(position) // 2


def _replay(game: Game, black: int, white: int, recorded: int, moves: bytes) -> PlayedGame:
    actions = list(map(_SQUARES.get, moves.rstrip(b"\0")))
    position, done = play_while_legal(game.start(), actions)
    while done < len(actions):  # A pass is due, or the move is wrong.
        if (action := actions[done]) is None:
            raise PlygroundError(f"move {done + 1}: {moves[done]} is not a square")
        try:
            position, played = play_while_legal(play_written(position, action), actions[done + 1 :])
        except PlygroundError as error:
            raise PlygroundError(f"move {done + 1}: {error}") from None
        done += 1 + played
    # A game that was resigned or lost on time stops early, and its recorded score is then not the board's.
    if position.is_over and black_score(position) != recorded:
        raise PlygroundError(f"black is recorded with {recorded} discs, but the moves give {black_score(position)}")
    return PlayedGame(position, (f"player {black}", f"player {white}"), result_of_lead(recorded - 32))


def read_wthor(game: Game, path: Path) -> Iterator[Found[PlayedGame]]:
    """The players' names are in another file, so they come as numbers."""
    if game.name != "othello":
        raise PlygroundError(f"{path} is a WTHOR file, which holds games of othello, not of {game.name}")
    with os_errors(f"read {path}"), path.open("rb") as file:
        count, size = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size, b"\0"))
        if size not in (0, 8) or path.stat().st_size != _HEADER.size + count * _GAME.size:
            raise PlygroundError(f"{path} is cut short, or is not a WTHOR file of 8x8 games")
        for number in range(1, count + 1):
            yield number, attempt(_replay, game, *_GAME.unpack(file.read(_GAME.size)))
