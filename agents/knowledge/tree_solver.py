"""A solver that needs only the rules. A score is +1, 0 or -1, unless the game implements `final_score`."""

from typing import Any

import numpy as np

from ...core.bits import lowest, popcount, without_lowest
from ...core.jit import generic, implements, recursive
from ...core.lanes import scratch
from ...games.rules import ONGOING, Rules, check_length, play, status
from .bounds_table import TABLE_WORDS, Known, look_up, remember
from .contract import Solvable, probe_score
from .ordering import FIRST, ranked, take_best

_MAX_NODES = 300_000_000  # about a minute
_MANY = 1 << 30


@generic
def final_score(rules: Rules, own: int, other: int, result: int) -> int:
    """A finished game's score for the side to move, within 64 either way."""
    raise NotImplementedError


@implements(final_score, object)
def _final_score(rules: Rules, own: int, other: int, result: int) -> int:
    return result


@recursive
def _probe(rules: Rules, work: Any, table: np.ndarray, own: int, other: int, beta: int, ply: int) -> int:
    work.nodes += 1
    legal, result = status(rules, own, other)
    if result != ONGOING:
        return final_score(rules, own, other, result)
    check_length(ply)
    lower, upper, hint = look_up(table, own, other)
    if lower >= beta or upper < beta:
        return lower if lower >= beta else upper

    # The words after the table count each action's cut-offs. They order the moves that leave equally many replies.
    ranks, count, best = scratch(np.int64, 64), 0, -65
    for _ in range(max(1, popcount(legal))):
        action = lowest(legal)
        legal = without_lowest(legal)
        next_own, next_other = play(rules, own, other, action)
        replies, result = status(rules, next_own, next_other)
        work.nodes += 1
        if result != ONGOING:
            best = max(best, -final_score(rules, next_own, next_other, result))
            if best >= beta:
                return best
        else:
            promise = min(table[TABLE_WORDS + action], _MANY - 1) - _MANY * popcount(replies)
            ranks[count] = ranked(_MANY * FIRST if action == hint else promise, action)
            count += 1
    started, action = work.nodes, hint
    while count and best < beta:
        action = take_best(ranks, count)
        count -= 1
        next_own, next_other = play(rules, own, other, action)
        best = max(best, -_probe(rules, work, table, next_own, next_other, 1 - beta, ply + 1))
        if work.nodes > work.limit:
            return 0
    if best >= beta:
        table[TABLE_WORDS + action] += 1 + (work.nodes - started) // 64
    remember(table, own, other, Known(best, upper, action) if best >= beta else Known(lower, best, hint))
    return best


@implements(probe_score, object)
def _probe_score(solver: Rules, work: Any, table: np.ndarray, own: int, other: int, beta: int) -> int:
    return _probe(solver, work, table, own, other, beta, 0 * beta)


def tree_solver(rules: Rules, max_empty: int, max_score: int = 1) -> Solvable:
    return Solvable(rules, max_score, max_empty, TABLE_WORDS + 65, (min(max_empty, 18), 2.5), max_nodes=_MAX_NODES)
