"""Tic-tac-toe. Action `3 * row + column` is square `8 * row + column`."""

from typing import NamedTuple

from ..core.jit import implements, inline
from .game import Game
from .geometry import square_names, square_symmetries, straight_lines
from .rules import ONGOING, play, status


class TicTacToe(NamedTuple):
    pass


@inline
def _three(marks: int, step: int) -> int:
    return marks & (marks >> step) & (marks >> 2 * step)


@implements(status, TicTacToe)
def _status(rules: TicTacToe, own: int, other: int) -> tuple[int, int]:
    if _three(other, 1) | _three(other, 7) | _three(other, 8) | _three(other, 9):
        return 0, -1
    empty = ~(own | other)
    legal = (empty & 0o7) | ((empty >> 5) & 0o70) | ((empty >> 10) & 0o700)
    return legal, ONGOING if legal else 0


@implements(play, TicTacToe)
def _play(rules: TicTacToe, own: int, other: int, action: int) -> tuple[int, int]:
    return other, own | (1 << (action + 5 * (action // 3)))


GAME = Game(
    name="tictactoe",
    title="Tic-tac-toe",
    about="Three in a row, a column or a diagonal wins.",
    rules=TicTacToe(),
    rows=3,
    columns=3,
    action_names=square_names(3, 3),
    seat_names=("X", "O"),
    max_plies=9,
    symmetries=square_symmetries(3),
    opening_plies=1,
    lines=straight_lines(3, 3, 3, diagonals=True),
)
