"""Connect4. An action is a column. The eighth bit of each row stays empty, so that no line wraps round.

 0  1  2  3  4  5  6  .
 8  9 10 11 12 13 14  .
..
40 41 42 43 44 45 46  .
"""

from typing import NamedTuple

import numpy as np

from ..core.jit import implements, inline
from ..core.lanes import fold, load, splat
from .game import Game
from .geometry import mirror_symmetries, straight_lines
from .rules import ONGOING, play, status


class Connect4(NamedTuple):
    pass


COLUMN = 0x010101010101
TOP = 0x7F
BOTTOM = TOP << 40
BOARD = COLUMN * TOP
STEPS = np.array([1, 8, 7, 9])  # along a row, down a column, down both diagonals


@inline
def playable(discs: int) -> int:
    """The lowest empty cell of each column."""
    return ((discs >> 8) | BOTTOM) & ~discs


@inline
def has_four(discs: int) -> bool:
    step = load(STEPS, 0, 4)
    pairs = splat(discs, step) & (splat(discs, step) >> step)
    return fold(pairs & (pairs >> (step + step))) != 0


@inline
def threats(own: int, other: int) -> int:
    """The empty cells, playable or not, that would give `own` four in a line."""
    step = load(STEPS, 0, 4)
    double = step + step
    discs = splat(own, step)
    before, after = discs << step, discs >> step
    two_before, two_after = before & (discs << double), after & (discs >> double)
    cells = (two_before & (after | (before << double))) | (two_after & (before | (after >> double)))
    return fold(cells) & BOARD & ~(own | other)


@implements(status, Connect4)
def _status(rules: Connect4, own: int, other: int) -> tuple[int, int]:
    if has_four(other):
        return 0, -1
    legal = ~(own | other) & TOP
    return legal, ONGOING if legal else 0


@implements(play, Connect4)
def _play(rules: Connect4, own: int, other: int, action: int) -> tuple[int, int]:
    return other, own | (playable(own | other) & (COLUMN << action))


GAME = Game(
    name="connect4",
    title="Connect4",
    about="Four in a row, a column or a diagonal wins.",
    rules=Connect4(),
    rows=6,
    columns=7,
    action_names=tuple("1234567"),
    seat_names=("Red", "Yellow"),
    max_plies=42,
    symmetries=mirror_symmetries(7),
    lines=straight_lines(6, 7, 4, diagonals=True),
    style="drop",
)
