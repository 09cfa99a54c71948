"""Othello's solver. A score is the final lead in discs, with the empty squares given to the winner.

It counts two things without playing a move: the discs that the last square flips, and those that are stable.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core.kernels.bits import bitboard, int64, lowest, popcount, shr, without_lowest, wrapping_mul
from ...core.kernels.jit import implements, inline, recursive
from ...core.kernels.lanes import fold, load, scratch, splat
from ..bitboards import Discs
from ..knowledge import probe_score
from ..solving import FIRST, Known, fetch_pair, look_up, pair_of, ranked, remember, take_best
from ..state import NO_ACTION
from .rules import NOT_A, NOT_H, final_margin, flips, legal_moves

_SHALLOW = 6  # with this few empty squares, ordering and the table cost more than they save
_PASSING = 8  # with this few, a result is of use only for a short while
SLACK = 4  # for `most_score`
_NEAR_SLACK = 10  # Near the end, the search that it might save is short.
_CORNERS = bitboard([0, 7, 56, 63])
_BESIDE_CORNERS = bitboard([1, 8, 9, 6, 14, 15, 48, 49, 57, 54, 55, 62])
_QUADRANT = 0x0F0F0F0F
_HALF_ROWS = np.array([[18, 4, 16, 12], [4, 2, 6, 8], [16, 6, 14, 10], [12, 8, 10, 0]])
_SQUARE_RANKS = np.pad(_HALF_ROWS, ((0, 4), (0, 4)), mode="symmetric").ravel()


_FIRST_COLUMN = 0x0101010101010101
_STEPS = np.array([1, 8, 7, 9])
# For jumps of 1, 2 and 4 steps, up and then down each of the four lines: the squares that one can land on.
_LANDINGS = np.array(
    [
        bitboard(
            square for square in range(64) if 0 <= square // 8 - jump * down < 8 and 0 <= square % 8 - jump * right < 8
        )
        for jump in (1, -1, 2, -2, 4, -4)
        for down, right in ((0, 1), (1, 0), (1, -1), (1, 1))
    ]
)
_DIAGONALS = np.array(
    [
        bitboard(other for other in range(64) if other % 8 - square % 8 == way * (other // 8 - square // 8))
        for square in range(64)
        for way in (1, -1)
    ]
)


def _line_flips(place: int, own: int) -> int:
    """In a line of eight, where every cell that is not ours is the other side's."""
    cells = f"{own:08b}"[::-1]
    return sum(max(0, side.find("1")) for side in (cells[:place][::-1], cells[place + 1 :]))


_LINE_FLIPS = np.array([_line_flips(place, own) for place in range(8) for own in range(256)], np.uint8)


@inline
def _in_line(place: int, line: int) -> int:
    return int64(_LINE_FLIPS[np.uint64(256 * place + line)])


@inline
def last_flips(own: int, square: int) -> int:
    """How many discs a move on the only empty square flips. A product gathers a column or a diagonal into a byte."""
    row = square >> 3
    column = square & 7
    falling = own & _DIAGONALS[np.uint64(2 * square)]
    rising = own & _DIAGONALS[np.uint64(2 * square + 1)]
    return (
        _in_line(column, shr(own, 8 * row) & 255)
        + _in_line(row, shr(wrapping_mul(shr(own, column) & _FIRST_COLUMN, 0x0102040810204080), 56))
        + _in_line(column, shr(wrapping_mul(falling, _FIRST_COLUMN), 56))
        + _in_line(column, shr(wrapping_mul(rising, _FIRST_COLUMN), 56))
    )


@inline
def stable_discs(discs: int, all_discs: int) -> int:
    """Some that no move can flip: each of a disc's lines is full, or it leans on an edge or a stable disc there."""
    step = load(_STEPS, 0, 4)
    jump = step
    gaps = splat(~all_discs, step)
    for at in (0, 8, 16):
        gaps = gaps | (gaps << jump & load(_LANDINGS, at, 4)) | (gaps >> jump & load(_LANDINGS, at + 4, 4))
        jump = jump + jump
    gaps = gaps & load(_LANDINGS, 0, 4) & load(_LANDINGS, 4, 4)
    stable = discs & ~fold(gaps)
    before = 0
    while stable != before:
        before = stable
        loose = splat(~stable, step)
        stable = discs & ~fold(gaps & loose << step & loose >> step)
    return stable


@inline
def most_score(own: int, other: int, beta: int, slack: int) -> int:
    """An upper bound from the other side's stable discs. They are counted only if it has `slack` discs to spare."""
    is_likely = beta > max(64 - 2 * (popcount(other) - slack), 2 * popcount(~(own | other)) - 14)
    return 64 - 2 * popcount(stable_discs(other, own | other)) if is_likely else 64


class OthelloSolver(NamedTuple):
    pass


@inline
def _final_score(own: int, other: int) -> int:
    return final_margin(popcount(own), popcount(other), 64)


@inline
def _last_square(own: int, other: int, square: int) -> int:
    lead = 2 * popcount(own) - 63
    gained = last_flips(own, square)
    if gained:
        return lead + 2 * gained + 1
    lost = last_flips(other, square)
    return lead - 2 * lost - 1 if lost or lead < 0 else lead + 1


@inline
def _odd_quadrants(empty: int) -> int:
    """Moving where an odd number of squares is left tends to get the last move there."""
    odd = 0
    for shift in (0, 4, 32, 36):
        odd |= (_QUADRANT << shift) & -(popcount(empty & _QUADRANT << shift) & 1)
    return odd


@inline
def _neighbours(squares: int) -> int:
    beside = (squares << 1 & NOT_A) | (shr(squares, 1) & NOT_H)
    return beside | (beside | squares) << 8 | shr(beside | squares, 8)


@inline
def _prefer(squares: int, better: int) -> int:
    return squares & better or squares


@inline
def _last_two(own: int, other: int, empty: int, beta: int) -> int:
    """Trying the squares costs less here than listing the legal moves."""
    first = lowest(empty)
    second = lowest(without_lowest(empty))
    for sign in (1, -1):  # the side to move, then the other after a pass
        best = -65
        flipped = flips(own, other, first)
        if flipped:
            best = -_last_square(other ^ flipped, own | flipped | 1 << first, second)
        flipped = flips(own, other, second) if best < beta else 0
        if flipped:
            best = max(best, -_last_square(other ^ flipped, own | flipped | 1 << second, first))
        if best > -65:
            return sign * best
        own, other = other, own
        beta = 1 - beta
    return _final_score(own, other)


@inline
def _last_three(own: int, other: int, empty: int, beta: int) -> int:
    odd = _odd_quadrants(empty)
    for sign in (1, -1):
        best = -65
        left = empty
        while left and best < beta:
            square = lowest(_prefer(left, odd))
            left ^= 1 << square
            flipped = flips(own, other, square)
            if flipped:
                best = max(
                    best, -_last_two(other ^ flipped, own | flipped | 1 << square, empty ^ 1 << square, 1 - beta)
                )
        if best > -65:
            return sign * best
        own, other = other, own
        beta = 1 - beta
    return _final_score(own, other)


@recursive
def _probe_shallow(work: Any, own: int, other: int, beta: int) -> int:
    work.nodes += 1
    empty = ~(own | other)
    most = most_score(own, other, beta, _NEAR_SLACK)
    if most < beta:
        return most
    legal = legal_moves(own, other)
    if legal == 0:
        if legal_moves(other, own) == 0:
            return _final_score(own, other)
        return -_probe_shallow(work, other, own, 1 - beta)
    if popcount(empty) == 1:
        return _last_square(own, other, lowest(empty))
    best = -64
    odd = _odd_quadrants(empty)
    is_near = popcount(empty) == 4
    alone = ~_neighbours(empty)  # A move there opens none for the other side.
    while legal and best < beta:
        preferred = _prefer(_prefer(legal, alone), odd)
        square = lowest(_prefer(_prefer(preferred, ~_BESIDE_CORNERS), _CORNERS))
        legal ^= 1 << square
        flipped = flips(own, other, square)
        next_own = other ^ flipped
        next_other = own | flipped | 1 << square
        if is_near:
            best = max(best, -_last_three(next_own, next_other, empty ^ 1 << square, 1 - beta))
        else:
            best = max(best, -_probe_shallow(work, next_own, next_other, 1 - beta))
    return best


@inline
def promise_of(own: int, other: int, square: int) -> int:
    """How good a move looks, from the board after it: the fewer replies, now and later, the sooner it is proven."""
    replies = legal_moves(other, own)
    reply_cost = 32 * (popcount(replies) + popcount(replies & _CORNERS))
    return _SQUARE_RANKS[square] - reply_cost - 6 * popcount(_neighbours(own) & ~(own | other))


@inline
def _rank_moves(own: int, other: int, legal: int, ranks: np.ndarray) -> None:
    odd = _odd_quadrants(~(own | other))
    for index in range(popcount(legal)):
        square = lowest(legal)
        legal = without_lowest(legal)
        flipped = flips(own, other, square)
        promise = promise_of(own | flipped | 1 << square, other ^ flipped, square)
        ranks[index] = ranked(promise + 8 * (odd >> square & 1), square)


@recursive
def probe_plainly(work: Any, table: np.ndarray, own: int, other: int, beta: int) -> int:
    """`probe_score` with no network, for an even `beta`."""
    empty = popcount(~(own | other))
    if empty <= _SHALLOW:
        return _probe_shallow(work, own, other, beta)
    most = most_score(own, other, beta, SLACK)
    if most < beta:
        return most
    work.nodes += 1
    at = pair_of((own, other), empty <= _PASSING)
    fetch_pair(table, at)
    legal = legal_moves(own, other)
    if legal == 0:
        if legal_moves(other, own):
            return -probe_plainly(work, table, other, own, 1 - beta)
        return _final_score(own, other)
    if without_lowest(legal) == 0:
        flipped = flips(own, other, lowest(legal))
        return -probe_plainly(work, table, other ^ flipped, own | flipped | legal, 1 - beta)
    ranks = scratch(np.int64, 64)
    count = popcount(legal)
    best = -65
    _rank_moves(own, other, legal, ranks)  # Meanwhile the table's entry arrives.
    lower, upper, hint = look_up(table, at, (own, other))
    if lower >= beta or upper < beta:
        return lower if lower >= beta else upper
    if hint != NO_ACTION:
        ranks[popcount(legal & (1 << hint) - 1)] = ranked(FIRST, hint)
    while count and best < beta:
        square = take_best(ranks, count)
        count -= 1
        flipped = flips(own, other, square)
        best = max(best, -probe_plainly(work, table, other ^ flipped, own | flipped | 1 << square, 1 - beta))
        if work.nodes > work.limit:
            return 0
    known = Known(best, upper, square) if best >= beta else Known(lower, best, hint)
    remember(table, at, (own, other), 0 if empty <= _PASSING else empty, known)
    return best


@implements(probe_score, OthelloSolver)
def _probe_score(solver: OthelloSolver, work: Any, table: np.ndarray, state: Discs, beta: int) -> int:
    own, other = state
    # Scores are even, so an odd bar is the same as the even one above it.
    return probe_plainly(work, table, own, other, beta + (beta & 1))
