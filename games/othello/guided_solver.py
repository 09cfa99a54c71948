"""The top of Othello's solver. Here a subtree is large, so it pays to let a network choose the move to try first."""

from typing import Any, NamedTuple

import numpy as np

from ...core.kernels.bits import int64, lowest, popcount, without_lowest
from ...core.kernels.jit import implements, inline, recursive
from ...core.kernels.lanes import scratch
from ..bitboards import Discs
from ..knowledge import Evaluator, evaluate, guess_score, probe_score
from ..sharing import abandon_task, enter_task, finish_task, is_overtaken, task_of
from ..solving import Key, Known, look_up, pair_of, put_off, ranked, remember, take_best
from ..state import NO_ACTION
from .rules import Othello, final_margin, flips, legal_moves
from .solver import SLACK, most_score, probe_plainly, promise_of

_GUIDED = 14  # the fewest empty squares at which the network orders the moves
_SHARED = 15  # and at which threads share out the moves
_DISC = 256  # what one disc of lead is to the shipped network's `evaluate`
_ROUGH = 19  # the fewest empty squares at which rough searches come before the exact ones
_MARGIN = 9 * _DISC  # of those
_HOPELESS = -4 * _DISC  # So far below the bar, every move will be tried, in whatever order.
_ANY = 1 << 24
_RULES = Othello()


class GuidedSolver(NamedTuple):
    evaluator: Evaluator


@inline
def _after(own: int, other: int, square: int) -> tuple[int, int]:
    flipped = flips(own, other, square)
    return other ^ flipped, own | flipped | 1 << square


@recursive
def _look_ahead(evaluator: Evaluator, own: int, other: int, depth: int, alpha: int, beta: int) -> int:
    legal = legal_moves(own, other)
    if legal == 0:
        if legal_moves(other, own):
            return -_look_ahead(evaluator, other, own, depth, -beta, -alpha)
        return _DISC * final_margin(popcount(own), popcount(other), 64)
    if depth == 0:
        return evaluate(evaluator, _RULES, (own, other))
    ranks = scratch(np.int64, 64)
    count = popcount(legal)
    best = -_ANY
    for index in range(count):
        square = lowest(legal)
        legal = without_lowest(legal)
        next_own, next_other = _after(own, other, square)
        ranks[index] = ranked(promise_of(next_other, next_own, square), square)
    while count and best < beta:
        next_own, next_other = _after(own, other, take_best(ranks, count))
        count -= 1
        best = max(best, -_look_ahead(evaluator, next_own, next_other, depth - 1, -beta, -max(alpha, best)))
    return best


@inline
def _key(own: int, other: int, margin: int) -> Key:
    """What a rough search finds is kept under a key that no board has."""
    return (~own if margin else own), other


@inline
def _known(table: np.ndarray, own: int, other: int, margin: int) -> Known:
    key = _key(own, other, margin)
    return look_up(table, pair_of(key), key)


@recursive
def _probe(
    evaluator: Evaluator, work: Any, table: np.ndarray, own: int, other: int, beta: int, margin: int, hope: int
) -> int:
    """`hope` is the lead over `beta` that the network last saw, on the way here.

    With a `margin` the search is rough: it believes the network where that sees a lead of so much.
    """
    empty = popcount(~(own | other))
    legal = legal_moves(own, other)
    if empty < _GUIDED or (legal == 0 and legal_moves(other, own) == 0):
        return probe_plainly(work, table, own, other, beta)
    if legal == 0:
        return -_probe(evaluator, work, table, other, own, 1 - beta, margin, -hope)
    work.nodes += 1
    lower, upper, hint = _known(table, own, other, margin)
    upper = min(upper, most_score(own, other, beta, SLACK))
    if lower >= beta or upper < beta:
        return lower if lower >= beta else upper
    depth = max(0, empty // 3 - 6)
    goal = _DISC * beta
    if margin:
        hope = _look_ahead(evaluator, own, other, max(0, empty // 3 - 5), goal - margin, goal + margin) - goal
        if abs(hope) >= margin:
            return beta if hope > 0 else beta - 1
    if hint == NO_ACTION:
        hint = _known(table, own, other, 1).action

    left = legal
    while left:  # The table may already hold a move that is good enough.
        next_own, next_other = _after(own, other, lowest(left))
        left = without_lowest(left)
        proven = -_known(table, next_own, next_other, margin).upper
        if proven >= beta:
            return proven

    ranks = scratch(np.int64, 64)
    hopes = scratch(np.int64, 64)
    count = 0
    best = -65
    if hint != NO_ACTION:  # It goes first, and often cuts off before the others have cost a look each.
        ranks[0] = hint
        hopes[hint] = hope
        count = 1
        legal ^= 1 << hint
    unseen = count
    key = _key(own, other, margin)
    shares = work.shared and empty >= _SHARED
    if shares:
        enter_task(work, table, task_of(key, beta))
    while (count or legal) and best < beta:
        needs_look = hope >= _HOPELESS and without_lowest(legal) != 0
        if count == 0:
            for _ in range(popcount(legal)):
                square = lowest(legal)
                legal = without_lowest(legal)
                next_own, next_other = _after(own, other, square)
                lead = hope
                if needs_look:
                    alpha = -goal - 12 * _DISC
                    lead = -_look_ahead(evaluator, next_own, next_other, depth, alpha, 8 * _DISC - goal) - goal
                # Of the moves that are likely to be good enough, one that leaves few replies is proven soonest.
                promise = lead - max(0, lead - 2 * _DISC) // 2 + 12 * promise_of(next_other, next_own, square)
                ranks[count] = ranked(promise, square)
                hopes[square] = lead
                count += 1
            unseen = count
        square = take_best(ranks, count)
        count -= 1
        unseen -= 1
        next_own, next_other = _after(own, other, square)
        may_wait = shares and best > -65
        if may_wait and put_off(
            table, task_of(_key(next_own, next_other, margin), 1 - beta), ranks, count, unseen, square
        ):
            count += 1
            continue
        best = max(best, -_probe(evaluator, work, table, next_own, next_other, 1 - beta, margin, -hopes[square]))
        if work.nodes > work.limit or (shares and is_overtaken(work, table)):
            is_known = shares and abandon_task(work, table)
            return _probe(evaluator, work, table, own, other, beta, margin, hope) if is_known else 0
    known = Known(best, upper, square) if best >= beta else Known(lower, best, hint)
    remember(table, pair_of(key), key, empty, known)
    if shares:
        finish_task(work, table)
    return best


@implements(probe_score, GuidedSolver)
def _probe_score(solver: GuidedSolver, work: Any, table: np.ndarray, state: Discs, beta: int) -> int:
    own, other = state
    zero = int64(0)  # Each literal that a recursive function is given would compile another copy of it.
    return _probe(solver.evaluator, work, table, own, other, beta + (beta & 1), zero, zero)


@implements(guess_score, GuidedSolver)
def _guess_score(solver: GuidedSolver, work: Any, table: np.ndarray, state: Discs) -> int:
    """The network's guess. For a long solve, rough searches then mend it, and leave their best moves in the table."""
    own, other = state
    empty = popcount(~(own | other))
    depth = min(5, max(0, empty // 2 - 6))
    infinity = int64(_ANY)  # not a literal, as above
    value = _look_ahead(solver.evaluator, own, other, depth, -infinity, infinity)
    guess = 2 * ((value + _DISC) // (2 * _DISC))  # the nearest even score
    low = -64
    high = 64
    while empty >= _ROUGH and low < high and work.nodes <= work.limit:
        beta = min(high, max(low + 2, guess))
        bound = _probe(solver.evaluator, work, table, own, other, beta, int64(_MARGIN), int64(0))
        if bound >= beta:
            low = guess = bound + (bound & 1)
        else:
            high = guess = bound - (bound & 1)
    return guess
