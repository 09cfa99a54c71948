"""Connect4's rules. An action is a column. The eighth bit of each row stays empty, so that no line wraps round.

 0  1  2  3  4  5  6  .
 8  9 10 11 12 13 14  .
..
40 41 42 43 44 45 46  .
"""

from typing import NamedTuple

import numpy as np

from ...core.kernels.bits import bit_list, without_lowest
from ...core.kernels.jit import implements, inline
from ...core.kernels.lanes import Vector, fold, load, splat
from ..bitboards import Discs, on_bitboards
from ..geometry import straight_lines
from ..state import ONGOING, Legal, legal_actions, play, result_of

COLUMN = 0x010101010101
TOP = 0x7F
BOTTOM = TOP << 40
BOARD = COLUMN * TOP
STEPS = np.array([1, 8, 7, 9])  # along a row, down a column, down both diagonals
LINES = straight_lines(6, 7, 4, diagonals=True)


@on_bitboards
class Connect4(NamedTuple):
    pass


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
def completing(discs: Vector, step: Vector) -> Vector:
    """The bits that would give `discs` four in a line with this step. They may be taken, or off the board."""
    double = step + step
    before = discs << step
    after = discs >> step
    two_before = before & (discs << double)
    two_after = after & (discs >> double)
    return (two_before & (after | (before << double))) | (two_after & (before | (after >> double)))


@inline
def threats(own: int, other: int) -> int:
    """The empty cells, playable or not, that would give `own` four in a line."""
    step = load(STEPS, 0, 4)
    return fold(completing(splat(own, step), step)) & BOARD & ~(own | other)


@inline
def safe_moves(discs: int, danger: int) -> int:
    """The cells to play that do not lose at once, given the other side's threats."""
    safe = playable(discs)
    forced = safe & danger
    if forced:
        safe = 0 if without_lowest(forced) else forced
    return safe & ~(danger << 8)


@implements(result_of, Connect4)
def _result_of(rules: Connect4, state: Discs) -> int:
    own, other = state
    return -1 if has_four(other) else ONGOING if ~(own | other) & TOP else 0


@implements(legal_actions, Connect4)
def _legal_actions(rules: Connect4, state: Discs, room: np.ndarray) -> Legal:
    own, other = state
    return bit_list(0 if has_four(other) else ~(own | other) & TOP, 0)


@implements(play, Connect4)
def _play(rules: Connect4, state: Discs, action: int, room: np.ndarray) -> tuple[Discs, int]:
    own, other = state
    return (other, own | (playable(own | other) & (COLUMN << action))), -1
