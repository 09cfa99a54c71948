"""Exact Connect4 scores: 22 less the discs that the winner has played when it wins, or 0 for a draw."""

from typing import Any, NamedTuple

import numpy as np

from ..games.bits import lowest, popcount, shr, without_lowest, wrapping_mul
from ..games.connect4 import BOARD, BOTTOM, GAME, TOP, has_four, playable, threats
from ..games.jit import implements, inline, recursive
from ..games.lanes import prefetch, scratch
from .knowledge import probe_score

_INDEX_BITS = 22
TABLE_WORDS = 2 << _INDEX_BITS  # 64 MB
_CHECK_BITS = 56 - _INDEX_BITS
_ODD_ROWS = BOTTOM | BOTTOM >> 16 | BOTTOM >> 32  # the first, third and fifth from the bottom
_LINES_THROUGH = np.bincount(np.ravel(GAME.lines), minlength=64)
_OFFSET = 32  # scores are stored above this, in six bits


class Connect4Solver(NamedTuple):
    pass


@inline
def _key(own: int, other: int) -> int:
    """A different 56-bit number for each board: own discs, a mark on top of each column, and an odd multiplier."""
    discs = own | other
    marks = ((discs | BOTTOM << 8) & ~(discs << 8)) | (own << 8)
    return shr(wrapping_mul(marks, 0x1E3779B97F4A7C15) << 8, 8)


@inline
def _entry(table: np.ndarray, key: int) -> int:
    """The key's entry, or 0. From the top: the key's low bits, then six bits each of effort, square, upper, lower."""
    at, check = np.uint64((key >> _CHECK_BITS) * 2), key & ((1 << _CHECK_BITS) - 1)
    first, second = table[at], table[at + np.uint64(1)]
    return first if first >> 24 == check else second if second >> 24 == check else 0


@inline
def _bounds(entry: int) -> tuple[int, int]:
    return (entry & 63) - _OFFSET, _OFFSET - (entry >> 6 & 63)


@inline
def _remember(table: np.ndarray, key: int, lower: int, upper: int, square: int, nodes: int) -> None:
    """The first of a pair of entries keeps the costliest result, and the second the latest."""
    at, check = (key >> _CHECK_BITS) * 2, key & ((1 << _CHECK_BITS) - 1)
    effort = np.int64(np.float32(nodes).view(np.int32) >> 23) - 127
    if table[at] >> 24 != check and table[at] >> 18 & 63 > effort:
        at += 1
    table[at] = check << 24 | effort << 18 | square << 12 | (_OFFSET - upper) << 6 | (lower + _OFFSET)


@inline
def _safe_moves(discs: int, danger: int) -> int:
    """The cells to play that do not lose at once, given the other side's threats."""
    moves = playable(discs)
    forced = moves & danger
    if forced:
        moves = 0 if without_lowest(forced) else forced
    return moves & ~(danger << 8)


@inline
def _follow_up_bound(own: int, other: int) -> int:
    """The most that the first player, to move, can score if the second always answers in the same column.

    That gives the second player every even row. A column whose next cell is even is answered in another such column.
    """
    reachable = own | playable(own | other) | (_ODD_ROWS & ~other)
    if has_four(reachable):
        return _OFFSET
    return -1 if has_four(BOARD & ~reachable) else 0


@inline
def _promise(own: int, other: int, made: int, square: int) -> int:
    """How good a move looks, from the board after it and the threats that the mover then has."""
    stacked = made & (made << 8)
    return (
        16 * popcount(made) + 8 * popcount(stacked) + 8 * (made & playable(own | other) != 0) + _LINES_THROUGH[square]
    )


@recursive
def _probe(work: Any, table: np.ndarray, own: int, other: int, moves: int, beta: int) -> int:
    """`probe_score`, where the side to move cannot win at once and `moves` are its safe moves, at least one."""
    work.nodes += 1
    played = popcount(own | other)
    if played >= 40:
        return 0
    lower, upper = -((40 - played) >> 1), (41 - played) >> 1
    if played & 1 == 0:
        upper = min(upper, _follow_up_bound(own, other))
    if lower >= beta or upper < beta:
        return lower if lower >= beta else upper

    key = _key(own, other)
    prefetch(table, (key >> _CHECK_BITS) * 2)
    ranks, replies = scratch(np.int64, 8), scratch(np.int64, 8)
    count = 0
    while moves:
        square = lowest(moves)
        moves = without_lowest(moves)
        after = own | 1 << square
        made = threats(after, other)
        replies[square & 7] = _safe_moves(after | other, made)
        if replies[square & 7] == 0:
            return (41 - played) >> 1
        prefetch(table, (_key(other, after) >> _CHECK_BITS) * 2)
        ranks[count] = _promise(after, other, made, square) << 6 | square
        count += 1
    upper = min(upper, (39 - played) >> 1)

    entry = _entry(table, key)
    known_lower, known_upper = _bounds(entry)
    lower, upper = max(lower, known_lower), min(upper, known_upper)
    if lower >= beta or upper < beta:
        return lower if lower >= beta else upper
    for index in range(count):
        square = ranks[index] & 63
        refuted = -_bounds(_entry(table, _key(other, own | 1 << square)))[1]
        if refuted >= beta:
            return refuted
        if entry and square == entry >> 12 & 63:
            ranks[index] += 1 << 20

    best, started, square = -_OFFSET, work.nodes, 63
    while count and best < beta:
        top = 0
        for index in range(1, count):
            top = index if ranks[index] > ranks[top] else top
        square = ranks[top] & 63
        count -= 1
        ranks[top] = ranks[count]
        best = max(best, -_probe(work, table, other, own | 1 << square, replies[square & 7], 1 - beta))
        if work.nodes > work.limit:
            return 0
    if best >= beta:
        _remember(table, key, best, upper, square, work.nodes - started)
    else:
        _remember(table, key, lower, best, entry >> 12 & 63 if entry else 63, work.nodes - started)
    return best


@implements(probe_score, Connect4Solver)
def _probe_score(solver: Connect4Solver, work: Any, table: np.ndarray, own: int, other: int, beta: int) -> int:
    discs = own | other
    played = popcount(discs)
    if has_four(other):
        return popcount(other) - 22
    if discs & TOP == TOP:
        return 0
    if threats(own, other) & playable(discs):
        return (43 - played) >> 1
    moves = _safe_moves(discs, threats(other, own))
    return _probe(work, table, own, other, moves, beta) if moves else -((42 - played) >> 1)
