"""Othello's rules. An action is a square, a1 = 0 to h8 = 63, or the pass.

The four lanes of a vector follow four directions at once: along a row (1), down a column (8) and down both
diagonals (7, 9). Shifting the other way gives the other four.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core.kernels.bits import bit_list, bitboard, popcount, shr
from ...core.kernels.jit import implements, inline
from ...core.kernels.lanes import COUNTS_ZEROS, Vector, fold, leading_zeros, load, shift_signed, splat, where_set
from ..bitboards import PASS, Discs, on_bitboards
from ..position import Position
from ..state import ONGOING, Legal, legal_actions, play, result_of

_STEPS = np.array([1, 8, 7, 9])
# A run of flipped discs never includes the a or h column unless it is vertical, so masking them stops wrap-around.
_INNER = 0x7E7E7E7E7E7E7E7E
_FLIPPABLE = np.array([_INNER, -1, _INNER, _INNER])
NOT_A = ~0x0101010101010101  # every square but those of that column
NOT_H = 0x7F7F7F7F7F7F7F7F


@on_bitboards
class Othello(NamedTuple):
    pass


@inline
def _runs(start: int, other: int) -> tuple[Vector, Vector]:
    """The unbroken runs of `other` that begin next to `start`, towards higher squares and towards lower ones."""
    step = load(_STEPS, 0, 4)
    double = step + step
    discs = splat(other, step) & load(_FLIPPABLE, 0, 4)
    up = discs & (splat(start, step) << step)
    down = discs & (splat(start, step) >> step)
    up = up | (discs & (up << step))
    down = down | (discs & (down >> step))
    pairs_up = discs & (discs << step)
    pairs_down = pairs_up >> step
    up = up | (pairs_up & (up << double))
    down = down | (pairs_down & (down >> double))
    return up | (pairs_up & (up << double)), down | (pairs_down & (down >> double))


@inline
def legal_moves(own: int, other: int) -> int:
    step = load(_STEPS, 0, 4)
    up, down = _runs(own, other)
    return fold((up << step) | (down >> step)) & ~(own | other)


def _ray(square: int, down: int, right: int) -> int:
    cells = ((square // 8 + k * down, square % 8 + k * right) for k in range(1, 8))
    return bitboard(8 * row + column for row, column in cells if 0 <= row < 8 and 0 <= column < 8)


_DIRECTIONS = [(sign * down, sign * right) for sign in (1, -1) for down, right in ((0, 1), (1, 0), (1, -1), (1, 1))]
_TOP_BIT = bitboard([63])
_RAYS = np.array([_ray(square, *direction) for square in range(64) for direction in _DIRECTIONS])


@inline
def reach_by_counting(ray: Vector, stops: Vector) -> Vector:
    """The squares of rays that run downwards, as far as the first of `stops`, and with it."""
    return ray & shift_signed(splat(_TOP_BIT, ray), leading_zeros(ray & stops | splat(1, ray)))


@inline
def reach_by_shifting(ray: Vector, stops: Vector) -> Vector:
    """The same, for a processor that cannot count zeros in a vector."""
    step = load(_STEPS, 0, 4)
    double = step + step
    beyond = (ray & stops) >> step
    beyond = beyond | (beyond >> step)
    beyond = beyond | (beyond >> double)
    return ray ^ (ray & (beyond | (beyond >> double + double)))


_reach_down = reach_by_counting if COUNTS_ZEROS else reach_by_shifting


@inline
def flips(own: int, other: int, square: int) -> int:
    """Along each ray, a run ends at the nearest square that is not the other side's, and flips if that one is ours."""
    up = load(_RAYS, 8 * square, 4)
    down = load(_RAYS, 8 * square + 4, 4)
    mine = splat(own, up)
    stops = splat(~other, up)
    up = ((up & stops) ^ ((up & stops) - splat(1, up))) & up  # A subtraction borrows up to the lowest bit.
    down = _reach_down(down, stops)
    return fold(where_set(up & mine, up) | where_set(down & mine, down)) & other


@inline
def exposed(own: int, other: int) -> int:
    """The other side's discs that at least one legal move would flip."""
    up, down = _runs(own, other)
    up_from_empty, down_from_empty = _runs(~(own | other), other)
    return fold((up & down_from_empty) | (down & up_from_empty))


@inline
def beside_two(squares: int) -> int:
    """The squares that have at least two of these among their eight neighbours."""
    left = shr(squares, 1) & NOT_H
    right = squares << 1 & NOT_A
    one = left | squares | right  # in a row of three
    two = (left & right) | (squares & (left | right))
    above = one << 8
    below = shr(one, 8)
    return (left & right) | (two << 8) | shr(two, 8) | (above & below) | ((left | right) & (above | below))


@inline
def moves_sparing(own: int, other: int, spared: int) -> int:
    """The legal moves that flip none of the `spared` squares."""
    step = load(_STEPS, 0, 4)
    up, down = _runs(own, other)
    clear_up, clear_down = _runs(own, other & ~spared)
    return legal_moves(own, other) & ~fold(((up ^ clear_up) << step) | ((down ^ clear_down) >> step))


@inline
def final_margin(own_discs: Any, other_discs: Any, squares: int) -> Any:
    """A finished game's score: the lead in discs, with the empty squares given to the winner. Arrays work too."""
    lead = own_discs - other_discs
    return lead + np.sign(lead) * (squares - own_discs - other_discs)


def start_board(size: int) -> np.ndarray:
    return np.pad(np.array([[-1, 1], [1, -1]], np.int8), size // 2 - 1)


def black_margin(position: Position) -> int:
    board = position.board()
    return int(final_margin((board > 0).sum(), (board < 0).sum(), board.size))


@implements(result_of, Othello)
def _result_of(rules: Othello, state: Discs) -> int:
    own, other = state
    if legal_moves(own, other) or legal_moves(other, own):
        return ONGOING
    return max(-1, min(1, popcount(own) - popcount(other)))


@implements(legal_actions, Othello)
def _legal_actions(rules: Othello, state: Discs, room: np.ndarray) -> Legal:
    own, other = state
    moves = legal_moves(own, other)
    return bit_list(moves, moves == 0 and legal_moves(other, own) != 0)


@implements(play, Othello)
def _play(rules: Othello, state: Discs, action: int, room: np.ndarray) -> tuple[Discs, int]:
    own, other = state
    if action == PASS:
        return (other, own), -1
    flipped = flips(own, other, action)
    return (other ^ flipped, own | flipped | (1 << action)), -1
