"""Minimax to a fixed depth, and alpha-beta with the same value, for any game and any evaluation.

Values are integers for the side to move. A finished game is worth `WIN` plus the depth still left, so a sooner win
ranks higher, and a value means the same wherever in the tree it is found.

A search may count whole turns instead of plies. A turn is then worth `TURN_STEPS` of depth: each of its steps uses one,
and its end uses the rest. So even a turn that never ends cannot make the search endless.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core.kernels.bits import draw, int64
from ...core.kernels.jit import inline, kernel, recursive, subroutine
from ...core.kernels.lanes import scratch
from ...games.knowledge import Evaluator, evaluate
from ...games.solving import ROOM_WORDS, action_of, insert_rank, ranked, room_at, take_best, window
from ...games.state import (
    MAX_LEGAL,
    NO_ACTION,
    ONGOING,
    STATE_WORDS,
    Legal,
    Rules,
    State,
    key_of,
    legal_actions,
    play,
    result_of,
    state_at,
)
from .table import EXACT, LOWER, TABLE_FIELDS, UPPER, Entry, begin_search, look_up, remember, settles

WIN = 1 << 24
MAX_DEPTH = 128
TURN_STEPS = 16  # a power of two
MAX_TURNS = MAX_DEPTH // TURN_STEPS
INFINITY = 1 << 26

# One search's memory. A record reaches a recursive kernel as one pointer, where each array would be seven words.
WORKSPACE = np.dtype(
    [
        *TABLE_FIELDS,
        ("nodes", np.int64),
        ("limit", np.int64),  # the search unwinds once `nodes` passes this; another thread may lower it
        ("prune", np.int64),
        ("spare_steps", np.int64),  # what a turn may take after its first step; 0 if the search counts plies
        ("killers", np.int64, (MAX_DEPTH + 1,)),  # by depth: the action that last caused a cut-off
        ("rooms", np.int64, (MAX_DEPTH + 1, ROOM_WORDS)),  # by depth
        ("trial_values", np.int64, (MAX_LEGAL,)),
        # The deepest finished result:
        ("depth", np.int64),
        ("action", np.int64),
        ("values", np.int64, (MAX_LEGAL,)),  # in the order of the legal actions
        ("line", np.int64, (MAX_DEPTH + 1,)),
        ("line_length", np.int64),
    ]
)
Workspace = Any


class Depths(NamedTuple):
    first: int
    last: int
    step: int


@inline
def _depth_after(work: Workspace, depth: int, sign: int) -> int:
    return (depth - 1) & ~work.spare_steps if sign < 0 else depth - 1


@subroutine
def _value_after(rules: Rules, evaluator: Evaluator, state: State, action: int) -> int:
    """An action's value with no search beyond it."""
    after, sign = play(rules, state, action, scratch(np.int64, STATE_WORDS))
    result = result_of(rules, after)
    return sign * (evaluate(evaluator, rules, after) if result == ONGOING else result * WIN)


@inline
def _last_ply(rules: Rules, evaluator: Evaluator, work: Workspace, state: State, legal: Legal, beta: int) -> int:
    best = -INFINITY
    killer = work.killers[1]
    if killer in legal:
        work.nodes += 1
        best = _value_after(rules, evaluator, state, killer)
    for action in legal:
        if best >= beta:
            break
        if action != killer:
            work.nodes += 1
            value = _value_after(rules, evaluator, state, action)
            if value > best:
                best = value
                work.killers[1] = action
    return best


@recursive
def _negamax(
    rules: Rules, evaluator: Evaluator, work: Workspace, state: State, depth: int, alpha: int, beta: int
) -> int:
    """The minimax value if it lies between alpha and beta, or else a bound on it."""
    work.nodes += 1
    result = result_of(rules, state)
    if result != ONGOING:
        return result * (WIN + depth)
    if depth == 0:
        return evaluate(evaluator, rules, state)
    room = room_at(work, depth)
    legal = legal_actions(rules, state, room.legal)
    if depth == 1:
        return _last_ply(rules, evaluator, work, state, legal, beta)

    hint = work.killers[depth]
    key = key_of(rules, state)
    if work.prune:
        known = look_up(work, key)
        # A deeper result would be a better guess, but no longer the minimax value at this depth.
        if known.depth == depth and settles(known, alpha, beta):
            return known.value
        hint = known.action if known.depth else hint

    # The hint goes first, and often cuts off before the others have cost an evaluation each.
    ranks = room.ranks
    hinted = 1 if hint in legal else 0
    best = -INFINITY
    best_action = hint
    floor = alpha
    ranks[0] = hint
    is_worth_ordering = work.prune and depth > work.spare_steps + 1
    for index in range(len(legal)):
        if index == hinted:
            place = hinted
            for other in legal:
                if other != hint:
                    promise = _value_after(rules, evaluator, state, other) if is_worth_ordering else 0
                    insert_rank(ranks, hinted, place, ranked(promise, other))
                    place += 1
        action = action_of(ranks[index])
        after, sign = play(rules, state, action, room.after)
        below = _depth_after(work, depth, sign)
        ceiling = floor + 1 if index > 0 and below > 1 and work.prune else beta
        value = sign * _negamax(rules, evaluator, work, after, below, *window(sign, floor, ceiling))
        if ceiling <= value < beta:
            value = sign * _negamax(rules, evaluator, work, after, below, *window(sign, value - 1, beta))
        if work.nodes > work.limit:
            return 0
        if value > best:
            best = value
            best_action = action
        if best >= beta:
            work.killers[depth] = action
            break
        if work.prune:
            floor = max(floor, best)
    bounds = (LOWER if best > alpha else 0) | (UPPER if best < beta else 0)
    remember(work, key, Entry(depth, best, bounds, best_action))
    return best


@inline
def _search_root(
    rules: Rules, evaluator: Evaluator, work: Workspace, state: State, legal: Legal, depth: int, seed: int, every: bool
) -> tuple[int, int]:
    """(best action, its value). `trial_values` are all exact if `every`, or else the best one and upper bounds."""
    ranks = scratch(np.int64, MAX_LEGAL)
    best = -INFINITY
    best_action = NO_ACTION
    for place in range(len(legal)):
        ranks[place] = ranked(work.values[place], MAX_LEGAL - place)
    for left in range(len(legal), 0, -1):
        place = MAX_LEGAL - take_best(ranks, left) if depth > 1 else len(legal) - left
        action = int64(legal[place])
        # Of equal actions the one with the highest draw wins, whatever the order of the search.
        to_beat = best - 1 if best_action != NO_ACTION and draw(seed, action) > draw(seed, best_action) else best
        if depth == 1:
            work.nodes += 1
            value = _value_after(rules, evaluator, state, action)
        else:
            after, sign = play(rules, state, action, scratch(np.int64, STATE_WORDS))
            floor = to_beat if work.prune and not every else -INFINITY
            ceiling = INFINITY if floor == -INFINITY else floor + 1
            below = _depth_after(work, depth, sign)
            value = sign * _negamax(rules, evaluator, work, after, below, *window(sign, floor, ceiling))
            if value >= ceiling:
                ceiling = floor + 2 * INFINITY  # Unlike INFINITY itself, it is no literal.
                value = sign * _negamax(rules, evaluator, work, after, below, *window(sign, floor, ceiling))
        work.trial_values[place] = value
        if value > to_beat:
            best = value
            best_action = action
    return best_action, best


@inline
def _trace_line(rules: Rules, evaluator: Evaluator, work: Workspace, state: State) -> None:
    """Follow the best actions through the table. The line ends early if time runs out."""
    action = work.action
    work.line_length = 0
    floor = -INFINITY
    depth = work.depth
    while depth:
        work.line[work.line_length] = action
        work.line_length += 1
        state, sign = play(rules, state, action, scratch(np.int64, STATE_WORDS))
        depth = _depth_after(work, depth, sign)
        if depth == 0 or result_of(rules, state) != ONGOING:
            return
        _negamax(rules, evaluator, work, state, depth, floor, -floor)  # At once, unless the table has lost it.
        known = look_up(work, key_of(rules, state))
        if depth == 1:
            action = work.killers[1]
        elif known.depth == depth and known.bounds == EXACT:
            action = known.action
        else:
            return


@kernel
def search_states(
    rules: Rules,
    evaluator: Evaluator,
    workspace: np.ndarray,
    states: np.ndarray,
    seeds: np.ndarray,
    depths: Depths,
    every: bool,
    actions: np.ndarray,
) -> None:
    """Choose an action for each ongoing state. The workspace keeps the last one's result.

    Each is searched at each of the depths, until they end, the outcome is known, or the node limit is passed.
    """
    work = workspace[0]
    for i in range(len(states)):
        state = state_at(rules, states, i)
        legal = legal_actions(rules, state, scratch(np.int32, MAX_LEGAL))
        begin_search(work, depths.last)
        for depth in range(depths.last + 1):
            work.killers[depth] = NO_ACTION
        for place in range(len(legal)):
            work.values[place] = 0
        for depth in range(depths.first, depths.last + 1, depths.step):
            action, value = _search_root(rules, evaluator, work, state, legal, depth, seeds[i], every)
            if work.nodes > work.limit and depth > 1:
                break
            work.depth = depth
            work.action = action
            is_decided = abs(value) >= WIN
            for place in range(len(legal)):
                work.values[place] = work.trial_values[place]
                is_decided &= not every or abs(work.values[place]) >= WIN
            if every:
                _trace_line(rules, evaluator, work, state)
            if is_decided:
                break
        actions[i] = work.action


@kernel
def value_states(
    rules: Rules,
    evaluator: Evaluator,
    workspace: np.ndarray,
    states: np.ndarray,
    seeds: np.ndarray,
    depths: Depths,
    reached: np.ndarray,
    values: np.ndarray,
) -> None:
    """Each state's row of `values` is in the order of its legal actions, and `reached` gets its search's depth."""
    work = workspace[0]
    action = scratch(np.int64, 1)
    for i in range(len(states)):
        if work.nodes > work.limit:
            return
        every = i >= 0  # For a literal True, Numba would compile another copy of the search.
        search_states(rules, evaluator, workspace, states[i : i + 1], seeds[i : i + 1], depths, every, action)
        reached[i] = work.depth
        for place in range(values.shape[1]):
            values[i, place] = work.values[place]
