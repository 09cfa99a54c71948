"""The engine's search. It names no game, and unlike alpha-beta it skips what is unlikely to matter.

A value is the network's logit as an integer, for the side to move. A finished game is worth `WIN` and more. What is
skipped always counts as an estimate, so a value past `WIN` is proven.

Threads run the same search on one `memory`. Each puts off a move that another is searching until its other moves are
done, by when the result is usually stored (ABDADA).
"""

from typing import Any

import numpy as np

from ...core.bits import lowest, popcount, without_lowest
from ...core.jit import inline, kernel, recursive, subroutine
from ...core.lanes import prefetch, scratch
from ...games.rules import ONGOING, PASS, is_legal, play, result_of, status, without_action
from ..knowledge.ordering import ranked, square_of
from ..knowledge.patterns import MAX_PLANES
from ..knowledge.tree_solver import final_score
from ..networks.pattern_kernels import SLOTS, PatternArrays, search_estimate
from ..search.alphabeta import WIN
from ..search.table import LOWER, UPPER, Entry, settles
from .memory import (
    estimate_at,
    key_of_board,
    mark_at,
    result_at,
    store_estimate,
    store_result,
    stored_estimate,
    stored_result,
)

MAX_PLY = 120
INFINITY = 1 << 26
_STATIC_DEPTH = 3  # Up to this depth, the network's own estimate may stand in for a search.
_STATIC_MARGINS = np.array([0, 0.75, 0.9, 1.05])  # by depth, in typical errors
_SHARED_DEPTH = 3

THREAD = np.dtype(
    [
        # The last board that was valued, for each side to move. The next costs only what differs from it.
        ("indices", np.uint16, (2, SLOTS)),
        ("planes", np.int64, (2, MAX_PLANES)),
        ("nodes", np.int64),  # boards valued
        ("limit", np.int64),  # the search unwinds once `nodes` passes this; another thread may lower it
        ("age", np.int64),
        ("shared", np.int64),  # whether other threads search too
        ("by_margin", np.int64),
        ("errors", np.int64, (65,)),  # by the number of discs: how far a deeper search typically moves a value
        ("history", np.int64, (2, PASS + 1)),  # how often each action has caused a cut-off
        # The result so far:
        ("depth", np.int64),
        ("action", np.int64),
        ("values", np.int64, (PASS + 1,)),
    ]
)
Thread = Any


@subroutine
def _estimate(net: PatternArrays, work: Thread, memory: np.ndarray, own: int, other: int, ply: int) -> int:
    """The value of any board with no search."""
    work.nodes += 1
    key = key_of_board(own, other)
    prefetch(memory, estimate_at(memory, key))
    result = result_of(net.rules, own, other)
    if result != ONGOING:  # A larger margin is better, or else a sooner win.
        bonus = final_score(net.rules, own, other, result) if work.by_margin else result * (64 - popcount(own ^ other))
        return result * WIN + bonus
    known, value = stored_estimate(memory, key)
    if not known:
        value = search_estimate(net, own, other, work.planes[ply & 1], work.indices[ply & 1])
        store_estimate(memory, key, value)
    return value


@inline
def _last_ply(
    net: PatternArrays,
    work: Thread,
    memory: np.ndarray,
    board: tuple[int, int],
    legal: int,
    hint: int,
    beta: int,
    ply: int,
) -> tuple[int, int]:
    """(value, best action). Valuing a move is the whole cost here, so the moves are tried by their history."""
    best, best_action = -INFINITY, hint
    for _ in range(max(1, popcount(legal))):
        action, left = lowest(legal), legal
        while left:
            if work.history[ply & 1, lowest(left)] > work.history[ply & 1, action]:
                action = lowest(left)
            left = without_lowest(left)
        action = hint if is_legal(legal, hint) else action
        legal = without_action(legal, action)
        own, other = play(net.rules, board[0], board[1], action)
        value = -_estimate(net, work, memory, own, other, ply + 1)
        if value > best:
            best, best_action = value, action
        if best >= beta:
            work.history[ply & 1, action] += 2
            break
        work.history[ply & 1, action] -= 1
    return best, best_action


@inline
def _is_proof(known: Entry) -> bool:
    """A win or a loss holds at any depth."""
    return abs(known.value) >= WIN and known.bounds & (LOWER if known.value > 0 else UPPER) != 0


@inline
def _rank_moves(
    net: PatternArrays,
    work: Thread,
    memory: np.ndarray,
    board: tuple[int, int],
    legal: int,
    ply: int,
    ranks: np.ndarray,
    first: int,
) -> None:
    """Into `ranks`, from place `first` on, the best estimate first."""
    for place in range(first, first + max(1, popcount(legal))):
        action = lowest(legal)
        legal = without_lowest(legal)
        own, other = play(net.rules, board[0], board[1], action)
        rank = ranked(-_estimate(net, work, memory, own, other, ply + 1), action)
        while place > first and ranks[place - 1] < rank:
            ranks[place] = ranks[place - 1]
            place -= 1
        ranks[place] = rank


@recursive
def _search(
    net: PatternArrays,
    work: Thread,
    memory: np.ndarray,
    own: int,
    other: int,
    depth: int,
    alpha: int,
    beta: int,
    ply: int,
) -> int:
    """The value if it lies between alpha and beta, or else a likely bound on it."""
    if depth <= 0 or ply >= MAX_PLY:
        return _estimate(net, work, memory, own, other, ply)
    key = key_of_board(own, other)
    prefetch(memory, result_at(memory, key))
    legal, result = status(net.rules, own, other)
    if result != ONGOING:
        return _estimate(net, work, memory, own, other, ply)
    known, is_narrow = stored_result(memory, key), beta - alpha == 1
    if is_narrow and (known.depth >= depth or _is_proof(known)) and settles(known, alpha, beta):
        return known.value

    if is_narrow and abs(beta) < WIN:  # ProbCut: a much shallower search that lands far outside the window is believed.
        value, error = _estimate(net, work, memory, own, other, ply), work.errors[popcount(own ^ other)]
        side = 1 if value >= beta else -1
        margin = side * (int(error * _STATIC_MARGINS[depth]) if depth <= _STATIC_DEPTH else error)
        if depth > _STATIC_DEPTH:
            shallow = depth // 2 - (depth // 2 ^ depth) % 2  # Values swing between odd and even depths.
            value = _search(net, work, memory, own, other, shallow, alpha + margin, beta + margin, ply)
            known = stored_result(memory, key)
        if (value >= beta + margin) == (side > 0):
            return value if abs(value) >= WIN else value - margin

    floor, best, best_action = alpha, -INFINITY, known.action
    if depth == 1:
        best, best_action = _last_ply(net, work, memory, (own, other), legal, known.action, beta, ply)
    else:
        # The stored move goes first, and often cuts off before the others have cost an estimate each.
        ranks, hinted, moves = scratch(np.int64, 130), int(is_legal(legal, known.action)), max(1, popcount(legal))
        ranks[0], index, count, below = known.action, 0, moves, depth - int(moves > 1)  # A forced move costs no depth.
        while index < count and best < beta:
            if index == hinted:
                others = without_action(legal, known.action) if hinted else legal
                _rank_moves(net, work, memory, (own, other), others, ply, ranks, hinted)
            action, index = square_of(ranks[index]), index + 1
            next_own, next_other = play(net.rules, own, other, action)
            next_key = key_of_board(next_own, next_other)
            mark, shares = mark_at(memory, next_key), work.shared and depth >= _SHARED_DEPTH and index > 1
            if shares and index <= moves and memory[mark] == next_key:
                ranks[count], count = action, count + 1
                continue
            if shares:
                memory[mark] = next_key
            ceiling = beta if index == 1 else floor + 1
            value = -_search(net, work, memory, next_own, next_other, below, -ceiling, -floor, ply + 1)
            if ceiling <= value < beta:
                value = -_search(net, work, memory, next_own, next_other, below, -beta, -floor, ply + 1)
            if shares:
                memory[mark] = 0
            if work.nodes > work.limit:
                return 0
            if value > best:
                best, best_action = value, action if value > alpha or index == 1 else best_action
            floor = max(floor, best)
    if work.nodes <= work.limit:
        bounds = (LOWER if best > alpha else 0) | (UPPER if best < beta else 0)
        store_result(memory, key, work.age, Entry(depth, best, bounds, best_action))
    return best


@inline
def _search_root(
    net: PatternArrays,
    work: Thread,
    memory: np.ndarray,
    board: tuple[int, int],
    order: np.ndarray,
    depth: int,
    every: bool,
) -> None:
    """Each finished move updates the result, so the work of an unfinished depth is not lost."""
    best, ply = -INFINITY, depth * 0 + 1
    for action in order:
        own, other = play(net.rules, board[0], board[1], action)
        value = INFINITY
        if best > -INFINITY and not every:
            value = -_search(net, work, memory, own, other, depth - 1, -best - 1, -best, ply)
        if value > best:
            value = -_search(net, work, memory, own, other, depth - 1, -INFINITY, INFINITY if every else -best, ply)
        if work.nodes > work.limit and depth > 1:
            return
        work.values[action] = value
        if value > best:
            best, work.action = value, action
    work.depth = depth


@kernel
def deepen(
    net: PatternArrays,
    thread: np.ndarray,
    memory: np.ndarray,
    board: tuple[int, int],
    order: np.ndarray,
    last: int,
    every: bool,
) -> None:
    """Search the actions in `order` a ply deeper at a time, from where `thread` stands. `every` values them all."""
    work = thread[0]
    for depth in range(work.depth + 1, last + 1):
        for place in range(1, len(order) if depth > 1 else 0):
            while (
                place > 0
                and order[place - 1] != work.action
                and (order[place] == work.action or work.values[order[place]] > work.values[order[place - 1]])
            ):
                order[place - 1], order[place] = order[place], order[place - 1]
                place -= 1
        _search_root(net, work, memory, board, order, depth, every)
        decided = abs(work.values[work.action]) >= WIN
        for action in order[: len(order) * every]:
            decided &= abs(work.values[action]) >= WIN
        if work.nodes > work.limit or (decided and not work.by_margin):
            return


@kernel
def expected_action(memory: np.ndarray, own: int, other: int) -> int:
    return stored_result(memory, key_of_board(own, other)).action
