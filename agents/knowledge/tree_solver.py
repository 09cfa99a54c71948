"""A solver that needs only the rules. A score is +1, 0 or -1, unless the game implements `final_score`."""

from typing import Any

import numpy as np

from ...core.jit import generic, implements, recursive
from ...core.lanes import scratch
from ...games.state import (
    MAX_CELLS,
    MAX_LEGAL,
    ONGOING,
    STATE_WORDS,
    Rules,
    State,
    key_of,
    legal_actions,
    piece_count,
    play,
    result_of,
)
from .bounds_table import BEYOND, TABLE_WORDS, Known, look_up, pair_of, remember
from .contract import Solvable, probe_score
from .ordering import FIRST, HISTORY, ranked, take_best

_MAX_NODES = 300_000_000  # about a minute
_MAX_DEPTH = 250  # plies; a thread's stack holds this many
_MANY = 1 << 30


@generic
def final_score(rules: Rules, state: State, result: int) -> int:
    """A finished game's score for the side to move, at most the number of cells either way."""
    raise NotImplementedError


@implements(final_score, object)
def _final_score(rules: Rules, state: State, result: int) -> int:
    return result


@recursive
def _probe(rules: Rules, work: Any, table: np.ndarray, state: State, beta: int, ply: int) -> int:
    work.nodes += 1
    result, key = result_of(rules, state), key_of(rules, state)
    if result != ONGOING:
        return final_score(rules, state, result)
    lower, upper, hint = look_up(table, pair_of(key), key)
    if lower >= beta or upper < beta:
        return lower if lower >= beta else upper
    if ply > _MAX_DEPTH:
        work.limit = -1
        return 0

    # The words after the table count each action's cut-offs. They order the moves that leave equally many replies.
    ranks, room, count, best = scratch(np.int64, MAX_LEGAL), scratch(np.int64, STATE_WORDS), 0, -BEYOND
    for action in legal_actions(rules, state, scratch(np.int32, MAX_LEGAL)):
        after, sign = play(rules, state, action, room)
        result = result_of(rules, after)
        work.nodes += 1
        if result != ONGOING:
            best = max(best, sign * final_score(rules, after, result))
            if best >= beta:
                return best
        else:
            replies = len(legal_actions(rules, after, scratch(np.int32, MAX_LEGAL))) if sign < 0 else 0
            promise = min(table[TABLE_WORDS + action % HISTORY], _MANY - 1) - _MANY * replies
            ranks[count] = ranked(FIRST if action == hint else promise, action)
            count += 1
    started, action = work.nodes, hint
    while count and best < beta:
        action = take_best(ranks, count)
        count -= 1
        after, sign = play(rules, state, action, room)
        best = max(best, sign * _probe(rules, work, table, after, beta if sign > 0 else 1 - beta, ply + 1))
        if work.nodes > work.limit:
            return 0
    if best >= beta:
        table[TABLE_WORDS + action % HISTORY] += 1 + (work.nodes - started) // 64
    known = Known(best, upper, action) if best >= beta else Known(lower, best, hint)
    remember(table, pair_of(key), key, MAX_CELLS - piece_count(rules, state), known)
    return best


@implements(probe_score, object)
def _probe_score(solver: Rules, work: Any, table: np.ndarray, state: State, beta: int) -> int:
    return _probe(solver, work, table, state, beta, 0 * beta)


def tree_solver(rules: Rules, max_empty: int, max_score: int = 1, is_slow: bool = False) -> Solvable:
    nodes = _MAX_NODES // (10 if is_slow else 1)
    return Solvable(rules, max_score, max_empty, TABLE_WORDS + HISTORY, (min(max_empty, 18), 2.5), max_nodes=nodes)
