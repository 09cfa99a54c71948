"""The one compiled search: minimax, or alpha-beta with the same value. It names no game.

Values are integers for the side to move. A finished game is worth `WIN` plus the depth still left, so a sooner win
ranks higher, and a value means the same wherever in the tree it is found.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core.bits import draw, lowest, popcount, without_lowest
from ...core.jit import inline, kernel, recursive, subroutine
from ...games.rules import ONGOING, PASS, Rules, is_legal, play, result_of, status, without_action
from ..knowledge.contract import Evaluator, evaluate
from .table import EXACT, LOWER, NO_ACTION, TABLE_FIELDS, UPPER, Entry, begin_search, look_up, remember, settles

WIN = 1 << 24
MAX_DEPTH = 128
_INFINITY = 1 << 26

# One search's memory. A record reaches a recursive kernel as one pointer, where each array would be seven words.
WORKSPACE = np.dtype(
    [
        *TABLE_FIELDS,
        ("nodes", np.int64),
        ("limit", np.int64),  # the search unwinds once `nodes` passes this; another thread may lower it
        ("prune", np.int64),
        ("killers", np.int64, (MAX_DEPTH + 1,)),  # by depth: the action that last caused a cut-off
        ("ranks", np.int64, (MAX_DEPTH + 1, PASS + 1)),  # by depth: value * 256 + action
        ("trial_values", np.int64, (PASS + 1,)),
        # The deepest finished result:
        ("depth", np.int64),
        ("action", np.int64),
        ("values", np.int64, (PASS + 1,)),
        ("line", np.int64, (MAX_DEPTH + 1,)),
        ("line_length", np.int64),
    ]
)
Workspace = Any


class Depths(NamedTuple):
    first: int
    last: int
    step: int


@subroutine
def _value_after(rules: Rules, evaluator: Evaluator, own: int, other: int, action: int) -> int:
    """An action's value with no search beyond it."""
    own, other = play(rules, own, other, action)
    result = result_of(rules, own, other)
    return -evaluate(evaluator, own, other) if result == ONGOING else -result * WIN


@inline
def _last_ply(rules: Rules, evaluator: Evaluator, work: Workspace, own: int, other: int, legal: int, beta: int) -> int:
    action = work.killers[1] if is_legal(legal, work.killers[1]) else lowest(legal)
    best, best_action = -_INFINITY, action
    while True:
        work.nodes += 1
        value = _value_after(rules, evaluator, own, other, action)
        if value > best:
            best, best_action = value, action
        legal = without_action(legal, action)
        if best >= beta or legal == 0:
            work.killers[1] = best_action
            return best
        action = lowest(legal)


@inline
def _rank(rules: Rules, evaluator: Evaluator, work: Workspace, own: int, other: int, legal: int, depth: int) -> None:
    """Sort the moves into `ranks[depth]`, best first by their values one ply on."""
    for count in range(popcount(legal)):
        action = lowest(legal)
        legal = without_lowest(legal)
        rank = action + (256 * _value_after(rules, evaluator, own, other, action) if work.prune else 0)
        at = count
        while at > 0 and work.ranks[depth, at - 1] < rank:
            work.ranks[depth, at] = work.ranks[depth, at - 1]
            at -= 1
        work.ranks[depth, at] = rank


@inline
def _ranked_action(work: Workspace, depth: int, place: int) -> int:
    return work.ranks[depth, place] & 255


@recursive
def _negamax(
    rules: Rules, evaluator: Evaluator, work: Workspace, own: int, other: int, depth: int, alpha: int, beta: int
) -> int:
    """The minimax value if it lies between alpha and beta, or else a bound on it. `depth` is at least 1."""
    work.nodes += 1
    legal, result = status(rules, own, other)
    if result != ONGOING:
        return result * (WIN + depth)
    if depth == 1:
        return _last_ply(rules, evaluator, work, own, other, legal, beta)

    hint = work.killers[depth] if legal else PASS
    if work.prune:
        known = look_up(work, own, other)
        # A deeper result would be a better guess, but no longer the minimax value at this depth.
        if known.depth == depth and settles(known, alpha, beta):
            return known.value
        hint = known.action if known.depth else hint

    # The hint goes first, and often cuts off before the others have cost an evaluation each.
    hinted = 1 if is_legal(legal, hint) else 0
    best, best_action, floor = -_INFINITY, hint, alpha
    for index in range(max(1, popcount(legal))):
        if index == hinted:
            _rank(rules, evaluator, work, own, other, without_action(legal, hint) if hinted else legal, depth)
        action = hint if index < hinted else _ranked_action(work, depth, index - hinted)
        next_own, next_other = play(rules, own, other, action)
        ceiling = floor + 1 if index > 0 and depth > 2 and work.prune else beta
        value = -_negamax(rules, evaluator, work, next_own, next_other, depth - 1, -ceiling, -floor)
        if ceiling <= value < beta:
            value = -_negamax(rules, evaluator, work, next_own, next_other, depth - 1, -beta, 1 - value)
        if work.nodes > work.limit:
            return 0
        if value > best:
            best, best_action = value, action
        if best >= beta:
            work.killers[depth] = action
            break
        if work.prune:
            floor = max(floor, best)
    bounds = (LOWER if best > alpha else 0) | (UPPER if best < beta else 0)
    remember(work, own, other, Entry(depth, best, bounds, best_action))
    return best


@inline
def _best_untried(work: Workspace, untried: int) -> int:
    best = lowest(untried)
    while untried:
        if work.values[lowest(untried)] > work.values[best]:
            best = lowest(untried)
        untried = without_lowest(untried)
    return best


@subroutine
def _search_root(
    rules: Rules, evaluator: Evaluator, work: Workspace, own: int, other: int, depth: int, seed: int, every: bool
) -> int:
    """The best action, with values in `trial_values`: all exact if `every`, or else the best and upper bounds."""
    untried, _ = status(rules, own, other)
    best, best_action = -_INFINITY, NO_ACTION
    for _ in range(max(1, popcount(untried))):
        action = _best_untried(work, untried)
        untried = without_action(untried, action)
        # Of equal actions the one with the highest draw wins, whatever the order of the search.
        to_beat = best - 1 if best_action != NO_ACTION and draw(seed, action) > draw(seed, best_action) else best
        if depth == 1:
            work.nodes += 1
            value = _value_after(rules, evaluator, own, other, action)
        else:
            next_own, next_other = play(rules, own, other, action)
            floor = to_beat if work.prune and not every else -_INFINITY
            ceiling = _INFINITY if floor == -_INFINITY else floor + 1
            value = -_negamax(rules, evaluator, work, next_own, next_other, depth - 1, -ceiling, -floor)
            if value >= ceiling:
                value = -_negamax(
                    rules, evaluator, work, next_own, next_other, depth - 1, floor - 2 * _INFINITY, -floor
                )
        work.trial_values[action] = value
        if value > to_beat:
            best, best_action = value, action
    return best_action


@inline
def _trace_line(rules: Rules, evaluator: Evaluator, work: Workspace, own: int, other: int) -> None:
    """Follow the best actions through the table. The line ends early if time runs out."""
    action, work.line_length, floor = work.action, 0, -_INFINITY
    for depth in range(work.depth - 1, -1, -1):
        work.line[work.line_length] = action
        work.line_length += 1
        own, other = play(rules, own, other, action)
        if depth == 0 or status(rules, own, other)[1] != ONGOING:
            return
        _negamax(rules, evaluator, work, own, other, depth, floor, -floor)  # At once, unless the table has lost it.
        known = look_up(work, own, other)
        if depth == 1:
            action = work.killers[1]
        elif known.depth == depth and known.bounds == EXACT:
            action = known.action
        else:
            return


@inline
def _all_decided(work: Workspace, legal: int) -> bool:
    for _ in range(max(1, popcount(legal))):
        if abs(work.values[lowest(legal)]) < WIN:
            return False
        legal = without_lowest(legal)
    return True


@inline
def _deepen(
    rules: Rules, evaluator: Evaluator, work: Workspace, own: int, other: int, depths: Depths, seed: int, every: bool
) -> None:
    """Search at each of the depths, until they end, the outcome is known, or the node limit is passed."""
    begin_search(work, depths.last)
    work.killers[:] = NO_ACTION
    work.values[:] = 0
    for depth in range(depths.first, depths.last + 1, depths.step):
        action = _search_root(rules, evaluator, work, own, other, depth, seed, every)
        if work.nodes > work.limit and depth > 1:
            return
        work.depth, work.action = depth, action
        for a in range(PASS + 1):
            work.values[a] = work.trial_values[a]
        if every:
            _trace_line(rules, evaluator, work, own, other)
        if _all_decided(work, status(rules, own, other)[0]) if every else abs(work.values[action]) >= WIN:
            return


@kernel
def search_boards(
    rules: Rules,
    evaluator: Evaluator,
    workspace: np.ndarray,
    boards: np.ndarray,
    seeds: np.ndarray,
    depths: Depths,
    every: bool,
    actions: np.ndarray,
) -> None:
    """Choose an action for each ongoing board. The workspace keeps the last board's result."""
    work = workspace[0]
    for i in range(len(boards)):
        _deepen(rules, evaluator, work, boards[i, 0], boards[i, 1], depths, seeds[i], every)
        actions[i] = work.action
