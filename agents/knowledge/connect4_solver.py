"""Exact Connect4 scores: 22 less the discs that the winner has played when it wins, or 0 for a draw."""

from typing import Any, NamedTuple

import numpy as np

from ...core.bits import lowest, popcount, without_lowest
from ...core.jit import implements, inline, recursive
from ...core.lanes import prefetch, scratch
from ...games.bitboards.connect4 import BOARD, BOTTOM, GAME, TOP, has_four, playable, threats
from ...games.bitboards.words import Discs
from .connect4_table import (
    BEYOND,
    NO_SQUARE,
    best_square,
    entry_of,
    key_of,
    lower_bound,
    pair_of,
    remember,
    upper_bound,
)
from .contract import probe_score
from .ordering import FIRST, action_of, ranked, take_best

_ODD_ROWS = BOTTOM | BOTTOM >> 16 | BOTTOM >> 32  # the first, third and fifth from the bottom
_LINES_THROUGH = np.bincount(np.ravel(GAME.lines), minlength=64)


class Connect4Solver(NamedTuple):
    pass


@inline
def _safe_moves(discs: int, danger: int) -> int:
    """The cells to play that do not lose at once, given the other side's threats."""
    safe = playable(discs)
    forced = safe & danger
    if forced:
        safe = 0 if without_lowest(forced) else forced
    return safe & ~(danger << 8)


@inline
def _follow_up_bound(own: int, other: int) -> int:
    """The most that the first player, to move, can score if the second always answers in the same column.

    That gives the second player every even row. A column whose next cell is even is answered in another such column.
    """
    reachable = own | playable(own | other) | (_ODD_ROWS & ~other)
    if has_four(reachable):
        return BEYOND
    return -1 if has_four(BOARD & ~reachable) else 0


@inline
def _promise(own: int, other: int, made: int, square: int) -> int:
    """How good a move looks, from the board after it and the threats that the mover then has."""
    stacked = made & (made << 8)
    return (
        16 * popcount(made) + 8 * popcount(stacked) + 8 * (made & playable(own | other) != 0) + _LINES_THROUGH[square]
    )


@inline
def _rank_moves(table: np.ndarray, own: int, other: int, safe: int, ranks: np.ndarray, replies: np.ndarray) -> int:
    """Fill in each move's rank and, by column, the safe replies to it. Returns their number, or 0 if one wins."""
    count = 0
    while safe:
        square = lowest(safe)
        safe = without_lowest(safe)
        after = own | 1 << square
        made = threats(after, other)
        replies[square & 7] = _safe_moves(after | other, made)
        if replies[square & 7] == 0:
            return 0
        prefetch(table, pair_of(key_of(other, after)))
        ranks[count] = ranked(_promise(after, other, made, square), square)
        count += 1
    return count


@inline
def open_node(
    table: np.ndarray, own: int, other: int, safe: int, beta: int, ranks: np.ndarray, replies: np.ndarray
) -> tuple[int, int, int, int]:
    """(how many moves are ranked, a lower bound, an upper bound, the table's move). With none, a bound settles it."""
    played = popcount(own | other)
    if played >= 40:
        return 0, 0, 0, NO_SQUARE
    lower, upper = -((40 - played) >> 1), (41 - played) >> 1
    if played & 1 == 0:
        upper = min(upper, _follow_up_bound(own, other))
    if lower >= beta or upper < beta:
        return 0, lower, upper, NO_SQUARE

    key = key_of(own, other)
    prefetch(table, pair_of(key))
    count = _rank_moves(table, own, other, safe, ranks, replies)
    if count == 0:
        return 0, (41 - played) >> 1, (41 - played) >> 1, NO_SQUARE

    entry = entry_of(table, key)
    lower, upper = max(lower, lower_bound(entry)), min(upper, (39 - played) >> 1, upper_bound(entry))
    if lower >= beta or upper < beta:
        return 0, lower, upper, NO_SQUARE
    hint = best_square(entry)
    for index in range(count):  # The table may already hold a move that is good enough.
        square = action_of(ranks[index])
        proven = -upper_bound(entry_of(table, key_of(other, own | 1 << square)))
        if proven >= beta:
            return 0, proven, upper, square
        if square == hint:
            ranks[index] = ranked(FIRST, square)
    return count, lower, upper, hint


@recursive
def probe_plainly(work: Any, table: np.ndarray, own: int, other: int, safe: int, beta: int) -> int:
    """`probe_score`, where the side to move cannot win at once and `safe` holds its safe moves, at least one."""
    work.nodes += 1
    ranks, replies = scratch(np.int64, 8), scratch(np.int64, 8)
    count, lower, upper, hint = open_node(table, own, other, safe, beta, ranks, replies)
    if count == 0:
        return lower if lower >= beta else upper
    best, started, square = -BEYOND, work.nodes, NO_SQUARE
    while count and best < beta:
        square = take_best(ranks, count)
        count -= 1
        best = max(best, -probe_plainly(work, table, other, own | 1 << square, replies[square & 7], 1 - beta))
        if work.nodes > work.limit:
            return 0
    lower, upper, square = (best, upper, square) if best >= beta else (lower, best, hint)
    remember(table, key_of(own, other), lower, upper, square, work.nodes - started)
    return best


@inline
def first_look(own: int, other: int) -> tuple[int, int]:
    """The safe moves to search, or else 0 and the score."""
    discs = own | other
    played = popcount(discs)
    if has_four(other):
        return 0, popcount(other) - 22
    if discs & TOP == TOP:
        return 0, 0
    if threats(own, other) & playable(discs):
        return 0, (43 - played) >> 1
    return _safe_moves(discs, threats(other, own)), -((42 - played) >> 1)


@implements(probe_score, Connect4Solver)
def _probe_score(solver: Connect4Solver, work: Any, table: np.ndarray, state: Discs, beta: int) -> int:
    own, other = state
    safe, score = first_look(own, other)
    return probe_plainly(work, table, own, other, safe, beta) if safe else score
