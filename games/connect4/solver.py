"""Connect4's solver. A score is 22 less the discs that the winner has played when it wins, or 0 for a draw.

Its table holds proven bounds. An entry is one word, and a board may be in either of a pair:

    | the key's low 34 bits | effort: 6 | best square: 6 | _BEYOND - upper: 6 | _BEYOND + lower: 6 |

The key's other bits choose the pair, so no two boards are confused. A word of zero reads as the widest bounds.

Near the top of the tree a subtree is large, so it pays to let a network choose the move to try first. The network knows
who wins, and not how soon. So it helps only where the score in question is near a draw. It gives no first guess at the
score: a wrong guess of a draw makes a quick win far slower to prove.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core.kernels.bits import int64, lowest, popcount, shr, without_lowest, wrapping_mul
from ...core.kernels.jit import implements, inline, recursive
from ...core.kernels.lanes import prefetch, scratch
from ..bitboards import Discs
from ..knowledge import Evaluator, evaluate, probe_score
from ..sharing import abandon_task, enter_task, finish_task, is_overtaken, task_of
from ..solving import FIRST, action_of, put_off, ranked, take_best
from ..state import ACTION_BITS
from .rules import BOARD, BOTTOM, LINES, TOP, Connect4, has_four, playable, safe_moves, threats

_INDEX_BITS = 22
TABLE_WORDS = 2 << _INDEX_BITS  # 64 MB
_CHECK_BITS = 56 - _INDEX_BITS
_UPPER_AT = 6
_SQUARE_AT = 12
_EFFORT_AT = 18
_CHECK_AT = 24
_FIELD = 63

_BEYOND = 32  # more than any score
_NO_SQUARE = 63

_ODD_ROWS = BOTTOM | BOTTOM >> 16 | BOTTOM >> 32  # the first, third and fifth from the bottom
_LINES_THROUGH = np.bincount(np.ravel(LINES), minlength=64)

_GUIDED = 21  # The network orders the moves while fewer discs than this are on the board,
_NEAR = 4  # and the score in question is within this of a draw.
_PROMISE = 110  # what one point of the plain solver's promise is to the shipped network's `evaluate`
_RULES = Connect4()


class _Node(NamedTuple):
    """What is known of a board before any move is searched."""

    moves: int  # how many are ranked, or 0 if a bound settles the board
    lower: int
    upper: int
    hint: int  # the table's move


@inline
def _key_of(own: int, other: int) -> int:
    """A different 56-bit number for each board: own discs, a mark on top of each column, and an odd multiplier."""
    discs = own | other
    marks = ((discs | BOTTOM << 8) & ~(discs << 8)) | (own << 8)
    return shr(wrapping_mul(marks, 0x1E3779B97F4A7C15) << 8, 8)


@inline
def _pair_of(key: int) -> int:
    """Where the key's pair of entries starts."""
    return (key >> _CHECK_BITS) * 2


@inline
def _belongs(entry: int, key: int) -> bool:
    return entry >> _CHECK_AT == key & ((1 << _CHECK_BITS) - 1)


@inline
def _entry_of(table: np.ndarray, key: int) -> int:
    """The key's entry, or 0."""
    at = np.uint64(_pair_of(key))  # An unsigned index needs no test for being negative.
    first = table[at]
    second = table[at + np.uint64(1)]
    return first if _belongs(first, key) else second if _belongs(second, key) else 0


@inline
def _lower_bound(entry: int) -> int:
    return (entry & _FIELD) - _BEYOND


@inline
def _upper_bound(entry: int) -> int:
    return _BEYOND - (entry >> _UPPER_AT & _FIELD)


@inline
def _best_square(entry: int) -> int:
    return entry >> _SQUARE_AT & _FIELD if entry else _NO_SQUARE


@inline
def _effort(nodes: int) -> int:
    """The base-2 logarithm, read from a float's exponent."""
    return int64(np.float32(nodes).view(np.int32) >> 23) - 127


@inline
def _remember(table: np.ndarray, key: int, lower: int, upper: int, square: int, nodes: int) -> None:
    """The first of a pair of entries keeps the costliest result, and the second the latest."""
    at = _pair_of(key)
    effort = _effort(nodes)
    if not _belongs(table[at], key) and table[at] >> _EFFORT_AT & _FIELD > effort:
        at += 1
    check = key & ((1 << _CHECK_BITS) - 1)
    bounds = (_BEYOND - upper) << _UPPER_AT | (_BEYOND + lower)
    table[at] = check << _CHECK_AT | effort << _EFFORT_AT | square << _SQUARE_AT | bounds


class Connect4Solver(NamedTuple):
    pass


@inline
def _follow_up_bound(own: int, other: int) -> int:
    """The most that the first player, to move, can score if the second always answers in the same column.

    That gives the second player every even row. A column whose next cell is even is answered in another such column.
    """
    reachable = own | playable(own | other) | (_ODD_ROWS & ~other)
    if has_four(reachable):
        return _BEYOND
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
        replies[square & 7] = safe_moves(after | other, made)
        if replies[square & 7] == 0:
            return 0
        prefetch(table, _pair_of(_key_of(other, after)))
        ranks[count] = ranked(_promise(after, other, made, square), square)
        count += 1
    return count


@inline
def _open_node(
    table: np.ndarray, own: int, other: int, safe: int, beta: int, ranks: np.ndarray, replies: np.ndarray
) -> _Node:
    """Bound the score without a search. Unless that settles it, fill in `ranks` and `replies`."""
    played = popcount(own | other)
    if played >= 40:
        return _Node(0, 0, 0, _NO_SQUARE)
    lower = -((40 - played) >> 1)
    upper = (41 - played) >> 1
    if played & 1 == 0:
        upper = min(upper, _follow_up_bound(own, other))
    if lower >= beta or upper < beta:
        return _Node(0, lower, upper, _NO_SQUARE)

    key = _key_of(own, other)
    prefetch(table, _pair_of(key))
    count = _rank_moves(table, own, other, safe, ranks, replies)
    if count == 0:
        return _Node(0, (41 - played) >> 1, (41 - played) >> 1, _NO_SQUARE)

    entry = _entry_of(table, key)
    lower = max(lower, _lower_bound(entry))
    upper = min(upper, (39 - played) >> 1, _upper_bound(entry))
    if lower >= beta or upper < beta:
        return _Node(0, lower, upper, _NO_SQUARE)
    hint = _best_square(entry)
    for index in range(count):  # The table may already hold a move that is good enough.
        square = action_of(ranks[index])
        proven = -_upper_bound(_entry_of(table, _key_of(other, own | 1 << square)))
        if proven >= beta:
            return _Node(0, proven, upper, square)
        if square == hint:
            ranks[index] = ranked(FIRST, square)
    return _Node(count, lower, upper, hint)


@recursive
def _probe_plainly(work: Any, table: np.ndarray, own: int, other: int, safe: int, beta: int) -> int:
    """`probe_score`, where the side to move cannot win at once and `safe` holds its safe moves, at least one."""
    work.nodes += 1
    ranks = scratch(np.int64, 8)
    replies = scratch(np.int64, 8)
    count, lower, upper, hint = _open_node(table, own, other, safe, beta, ranks, replies)
    if count == 0:
        return lower if lower >= beta else upper
    best = -_BEYOND
    started = work.nodes
    square = _NO_SQUARE
    while count and best < beta:
        square = take_best(ranks, count)
        count -= 1
        best = max(best, -_probe_plainly(work, table, other, own | 1 << square, replies[square & 7], 1 - beta))
        if work.nodes > work.limit:
            return 0
    if best >= beta:
        lower = best
    else:
        upper = best
        square = hint
    _remember(table, _key_of(own, other), lower, upper, square, work.nodes - started)
    return best


@inline
def _first_look(own: int, other: int) -> tuple[int, int]:
    """The safe moves to search, or else 0 and the score."""
    discs = own | other
    played = popcount(discs)
    if has_four(other):
        return 0, popcount(other) - 22
    if discs & TOP == TOP:
        return 0, 0
    if threats(own, other) & playable(discs):
        return 0, (43 - played) >> 1
    return safe_moves(discs, threats(other, own)), -((42 - played) >> 1)


@implements(probe_score, Connect4Solver)
def _probe_score(solver: Connect4Solver, work: Any, table: np.ndarray, state: Discs, beta: int) -> int:
    own, other = state
    safe, score = _first_look(own, other)
    return _probe_plainly(work, table, own, other, safe, beta) if safe else score


class GuidedConnect4(NamedTuple):
    evaluator: Evaluator


@recursive
def _probe(evaluator: Evaluator, work: Any, table: np.ndarray, own: int, other: int, safe: int, beta: int) -> int:
    """The top of the tree, where the network orders the moves and threads share them out."""
    is_near = max(beta - 1, -beta) <= _NEAR
    if popcount(own | other) >= _GUIDED or not (is_near or work.shared):
        return _probe_plainly(work, table, own, other, safe, beta)
    work.nodes += 1
    ranks = scratch(np.int64, 8)
    replies = scratch(np.int64, 8)
    count, lower, upper, hint = _open_node(table, own, other, safe, beta, ranks, replies)
    if count == 0:
        return lower if lower >= beta else upper
    for index in range(count):
        square = action_of(ranks[index])
        if is_near and count > 1 and square != hint:
            value = -evaluate(evaluator, _RULES, (other, own | 1 << square))
            ranks[index] = ranked(value + _PROMISE * (ranks[index] >> ACTION_BITS), square)
    best = -_BEYOND
    started = work.nodes
    square = _NO_SQUARE
    unseen = count
    if work.shared:
        enter_task(work, table, task_of((own, other), beta))
    while count and best < beta:
        square = take_best(ranks, count)
        count -= 1
        unseen -= 1
        may_wait = work.shared and best > -_BEYOND
        if may_wait and put_off(table, task_of((other, own | 1 << square), 1 - beta), ranks, count, unseen, square):
            count += 1
            continue
        best = max(best, -_probe(evaluator, work, table, other, own | 1 << square, replies[square & 7], 1 - beta))
        if work.nodes > work.limit or (work.shared and is_overtaken(work, table)):
            is_known = work.shared and abandon_task(work, table)
            return _probe(evaluator, work, table, own, other, safe, beta) if is_known else 0
    if best >= beta:
        lower = best
    else:
        upper = best
        square = hint
    _remember(table, _key_of(own, other), lower, upper, square, work.nodes - started)
    if work.shared:
        finish_task(work, table)
    return best


@implements(probe_score, GuidedConnect4)
def _guided_probe_score(solver: GuidedConnect4, work: Any, table: np.ndarray, state: Discs, beta: int) -> int:
    own, other = state
    safe, score = _first_look(own, other)
    return _probe(solver.evaluator, work, table, own, other, safe, beta) if safe else score
