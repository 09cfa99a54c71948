"""The top of Connect4's solver. Here a subtree is large, so it pays to let a network choose the move to try first.

The network knows who wins, and not how soon. So it helps only where the score in question is near a draw. It gives
no first guess at the score: a wrong guess of a draw makes a quick win far slower to prove.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core.bits import popcount
from ...core.jit import implements, recursive
from ...core.lanes import scratch
from ...games.bitboards.connect4 import Connect4
from ...games.bitboards.words import Discs
from ...games.state import ACTION_BITS
from .connect4_solver import first_look, open_node, probe_plainly
from .connect4_table import BEYOND, NO_SQUARE, key_of, remember
from .contract import Evaluator, evaluate, probe_score
from .ordering import action_of, ranked, take_best

_GUIDED = 21  # The network orders the moves while fewer discs than this are on the board,
_NEAR = 4  # and the score in question is within this of a draw.
_PROMISE = 110  # what one point of the plain solver's promise is to the shipped network's `evaluate`
_RULES = Connect4()


class GuidedConnect4(NamedTuple):
    guide: Evaluator


@recursive
def _probe(guide: Evaluator, work: Any, table: np.ndarray, own: int, other: int, safe: int, beta: int) -> int:
    if popcount(own | other) >= _GUIDED or max(beta - 1, -beta) > _NEAR:
        return probe_plainly(work, table, own, other, safe, beta)
    work.nodes += 1
    ranks, replies = scratch(np.int64, 8), scratch(np.int64, 8)
    count, lower, upper, hint = open_node(table, own, other, safe, beta, ranks, replies)
    if count == 0:
        return lower if lower >= beta else upper
    for index in range(count if count > 1 else 0):
        square = action_of(ranks[index])
        if square != hint:
            value = -evaluate(guide, _RULES, (other, own | 1 << square))
            ranks[index] = ranked(value + _PROMISE * (ranks[index] >> ACTION_BITS), square)
    best, started, square = -BEYOND, work.nodes, NO_SQUARE
    while count and best < beta:
        square = take_best(ranks, count)
        count -= 1
        best = max(best, -_probe(guide, work, table, other, own | 1 << square, replies[square & 7], 1 - beta))
        if work.nodes > work.limit:
            return 0
    lower, upper, square = (best, upper, square) if best >= beta else (lower, best, hint)
    remember(table, key_of(own, other), lower, upper, square, work.nodes - started)
    return best


@implements(probe_score, GuidedConnect4)
def _probe_score(solver: GuidedConnect4, work: Any, table: np.ndarray, state: Discs, beta: int) -> int:
    own, other = state
    safe, score = first_look(own, other)
    return _probe(solver.guide, work, table, own, other, safe, beta) if safe else score
