"""The one compiled search: minimax, or alpha-beta with the same value. It names no game.

Values are integers for the side to move. A finished game is worth `WIN` plus the depth still left, so a sooner win
ranks higher, and a value means the same wherever in the tree it is found.
"""

from typing import Any

import numpy as np

from ..games.bits import board_hash, draw, lowest, popcount, without_lowest
from ..games.jit import inline, kernel, recursive, subroutine
from ..games.rules import ONGOING, PASS, Rules, is_legal, play, status
from .knowledge import Evaluator, evaluate

WIN = 1 << 24
MAX_DEPTH = 128
_INFINITY = 1 << 26
_NO_ACTION = 255
_LOWER, _UPPER = 1, 2  # which bounds a stored value gives; both when it is exact
_TABLE_BITS = 19  # pairs of entries: 32 MB, of which a shallow search touches only the start

# One search's memory. A record reaches a recursive kernel as one pointer, where each array would be seven words.
WORKSPACE = np.dtype(
    [
        ("table", np.int64, (8 << _TABLE_BITS,)),  # an entry is own, other, value, and search | depth | bounds | action
        ("nodes", np.int64),
        ("limit", np.int64),  # the search unwinds once `nodes` passes this; another thread may lower it
        ("prune", np.int64),
        ("search", np.int64),  # entries from other searches are ignored, so a result never depends on earlier ones
        ("table_mask", np.int64),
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


@inline
def _find(work: Workspace, own: int, other: int) -> int:
    """Where the board's entry is in the table, or -1."""
    first = (board_hash(own, other) & work.table_mask) * 8
    for at in (first, first + 4):
        if work.table[at] == own and work.table[at + 1] == other and work.table[at + 3] >> 24 == work.search:
            return at
    return -1


@inline
def _remember(work: Workspace, own: int, other: int, depth: int, value: int, bounds: int, action: int) -> None:
    """The first of a pair of entries keeps the deepest result, and the second the latest."""
    at = (board_hash(own, other) & work.table_mask) * 8
    header = work.search << 8 | depth
    if work.table[at + 3] >> 16 > header:
        at += 4
    work.table[at], work.table[at + 1], work.table[at + 2] = own, other, value
    work.table[at + 3] = header << 16 | bounds << 8 | action


@subroutine
def _value_after(rules: Rules, evaluator: Evaluator, own: int, other: int, action: int) -> int:
    """An action's value with no search beyond it."""
    own, other = play(rules, own, other, action)
    _, result = status(rules, own, other)
    return -evaluate(evaluator, own, other) if result == ONGOING else -result * WIN


@inline
def _last_ply(rules: Rules, evaluator: Evaluator, work: Workspace, own: int, other: int, moves: int, beta: int) -> int:
    action = work.killers[1] if is_legal(moves, work.killers[1]) else lowest(moves)
    best, best_action = -_INFINITY, action
    while True:
        work.nodes += 1
        value = _value_after(rules, evaluator, own, other, action)
        if value > best:
            best, best_action = value, action
        moves &= ~(1 << (action & 63))
        if best >= beta or moves == 0:
            work.killers[1] = best_action
            return best
        action = lowest(moves)


@inline
def _rank(rules: Rules, evaluator: Evaluator, work: Workspace, own: int, other: int, moves: int, depth: int) -> None:
    """Sort the moves into `ranks[depth]`, best first by their values one ply on."""
    for count in range(popcount(moves)):
        action = lowest(moves)
        moves = without_lowest(moves)
        rank = action + (256 * _value_after(rules, evaluator, own, other, action) if work.prune else 0)
        at = count
        while at > 0 and work.ranks[depth, at - 1] < rank:
            work.ranks[depth, at] = work.ranks[depth, at - 1]
            at -= 1
        work.ranks[depth, at] = rank


@recursive
def _negamax(
    rules: Rules, evaluator: Evaluator, work: Workspace, own: int, other: int, depth: int, alpha: int, beta: int
) -> int:
    """The minimax value if it lies between alpha and beta, or else a bound on it. `depth` is at least 1."""
    work.nodes += 1
    moves, result = status(rules, own, other)
    if result != ONGOING:
        return result * (WIN + depth)
    if depth == 1:
        return _last_ply(rules, evaluator, work, own, other, moves, beta)

    hint = work.killers[depth] if moves else PASS
    at = _find(work, own, other) if work.prune else -1
    if at >= 0:
        value, facts = work.table[at + 2], work.table[at + 3]
        hint = facts & 255
        # A deeper result would be a better guess, but no longer the minimax value at this depth.
        if (facts >> 16) & 255 == depth:
            is_lower, is_upper = facts >> 8 & _LOWER, facts >> 8 & _UPPER
            if (is_lower and is_upper) or (is_lower and value >= beta) or (is_upper and value <= alpha):
                return value

    # The hint goes first, and often cuts off before the others have cost an evaluation each.
    hinted = 1 if is_legal(moves, hint) else 0
    best, best_action, floor = -_INFINITY, hint, alpha
    for index in range(max(1, popcount(moves))):
        if index == hinted:
            _rank(rules, evaluator, work, own, other, moves & ~(hinted << (hint & 63)), depth)
        action = hint if index < hinted else work.ranks[depth, index - hinted] & 255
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
    bounds = (_LOWER if best > alpha else 0) | (_UPPER if best < beta else 0)
    _remember(work, own, other, depth, best, bounds, best_action)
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
    best, best_action = -_INFINITY, _NO_ACTION
    for _ in range(max(1, popcount(untried))):
        action = _best_untried(work, untried)
        untried &= ~(1 << (action & 63))
        # Of equal actions the one with the highest draw wins, whatever the order of the search.
        to_beat = best - 1 if best_action != _NO_ACTION and draw(seed, action) > draw(seed, best_action) else best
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
        at = _find(work, own, other)
        if depth == 1:
            action = work.killers[1]
        elif at >= 0 and (work.table[at + 3] >> 8) & 0xFFFF == depth << 8 | _LOWER | _UPPER:
            action = work.table[at + 3] & 255
        else:
            return


@inline
def _all_decided(work: Workspace, moves: int) -> bool:
    for _ in range(max(1, popcount(moves))):
        if abs(work.values[lowest(moves)]) < WIN:
            return False
        moves = without_lowest(moves)
    return True


@inline
def _deepen(
    rules: Rules, evaluator: Evaluator, work: Workspace, own: int, other: int, depths: Any, seed: int, every: bool
) -> None:
    """Search at each of range(*depths), until that ends, the outcome is known, or the node limit is passed."""
    work.search += 1
    work.table_mask = (1 << min(_TABLE_BITS, 2 * depths[1] - 2)) - 1
    work.killers[:] = _NO_ACTION
    work.values[:] = 0
    for depth in range(depths[0], depths[1], depths[2]):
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
    depths: tuple[int, int, int],
    every: bool,
    actions: np.ndarray,
) -> None:
    """Choose an action for each ongoing board. The workspace keeps the last board's result."""
    work = workspace[0]
    for i in range(len(boards)):
        _deepen(rules, evaluator, work, boards[i, 0], boards[i, 1], depths, seeds[i], every)
        actions[i] = work.action
