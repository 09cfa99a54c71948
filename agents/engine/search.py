"""The engine's search. It names no game, and unlike alpha-beta it skips what is unlikely to matter.

A value is the network's logit as an integer, for the side to move. A finished game is worth `WIN` and more. What is
skipped always counts as an estimate, so a value past `WIN` is proven. Where the network predicts a margin, every value
is a lead instead, in steps of 1 / `point`, and a finished game is worth its own.

Threads run the same search. Each puts off a move that another is searching until its other moves are done, by when the
result is usually stored (ABDADA). They share `memory`, one array of words that no lock guards, and that is kept from
move to move:

    | results: pairs of entries | the network's estimates | marks of states that a thread is searching |

A result is two words: the state's key xor the facts, and the facts. So one that two threads wrote at once fits no key.

    facts: | value | age: 8 | the rest of the entry, as alpha-beta's table packs it |

An estimate is one word: the key's high 40 bits, and the value in the low 24.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core.kernels.bits import draw, int64
from ...core.kernels.jit import inline, kernel, recursive, subroutine
from ...core.kernels.lanes import keep_apart, prefetch, scratch, viewed
from ...games.knowledge import Solver
from ...games.solving import (
    FIRST,
    HISTORY,
    ROOM_WORDS,
    SOLVER_WORK,
    action_of,
    final_score,
    insert_rank,
    narrowed_score,
    ranked,
    room_at,
    take_best,
    window,
)
from ...games.state import (
    MAX_CELLS,
    MAX_LEGAL,
    NO_ACTION,
    ONGOING,
    STATE_WORDS,
    Legal,
    Rules,
    State,
    key_of,
    legal_actions,
    piece_count,
    play,
    result_of,
    state_at,
)
from ..networks.pattern.dense import Net, search_estimate
from ..networks.pattern.sparse import ACCUMULATOR_WORDS
from ..search.alphabeta import INFINITY, WIN
from ..search.table import ENTRY_BITS, LOWER, UPPER, Entry, packed, settles, unpacked

MOST_PAIRS = 1 << 20  # 40 MB in all
_MARKS = 1 << 12
_LOW = (1 << 24) - 1

MAX_PLY = 120
_SHARED_DEPTH = 3

SOLVER_SPEED = 20  # the solver's nodes in the time of one of the search's

# What the search may skip at a node. `planning.py` makes a table of these, by the number of pieces and the depth.
CUT = np.dtype(
    [
        ("shallow", np.int16),  # the depth of the look that may stand in for the search; 0 is the network's estimate
        ("solves", np.int16),  # whether the solver takes over
        ("margin", np.int32),  # how far outside the window that look must land
        ("gate", np.int32),  # and how far the network's estimate must be, for the look to be worth taking
    ]
)


class Finisher(NamedTuple):
    """The solver that a search hands the last few squares to."""

    solver: Solver
    table: np.ndarray
    max_score: int


THREAD = np.dtype(
    [
        ("nodes", np.int64),  # states valued
        ("limit", np.int64),  # the search unwinds once `nodes` passes this; another thread may lower it
        ("age", np.int64),
        ("shared", np.int64),  # whether other threads search too
        ("point", np.int64),  # what a lead of one is worth, or 0 if the network predicts the result
        ("gains", np.float32, (MAX_CELLS + 1,)),  # by the number of pieces: what the network's logit is multiplied by
        ("cuts", CUT, (MAX_CELLS + 1, MAX_PLY + 1)),
        ("history", np.int64, (2, HISTORY)),  # how often each action has caused a cut-off
        ("solving", np.int64, (SOLVER_WORK.itemsize // 8,)),  # the finisher's workspace
        ("rooms", np.int64, (MAX_PLY, ROOM_WORDS)),
        # The result so far:
        ("depth", np.int64),
        ("action", np.int64),
        ("first_nodes", np.int64),  # those that the latest depth spent on its first action
        ("values", np.int64, (MAX_LEGAL,)),  # in the order of the legal actions
        ("accumulators", np.int64, (2, ACCUMULATOR_WORDS)),  # of the last state that was valued, for each side to move
    ],
    align=True,
)
Thread = Any


def new_memory(pairs: int) -> np.ndarray:
    """`pairs` is a power of two."""
    return np.full(5 * pairs + _MARKS, 0, np.int64)  # Unlike zeros, it takes its pages now.


@inline
def _short_key(rules: Rules, state: State) -> int:
    first, second = key_of(rules, state)
    return draw(draw(first, 0), second)


@inline
def _pairs(memory: np.ndarray) -> int:
    return (len(memory) - _MARKS) // 5


@inline
def _result_at(memory: np.ndarray, key: int) -> int:
    return 4 * (key & _pairs(memory) - 1)


@inline
def _stored_result(memory: np.ndarray, key: int) -> Entry:
    first = _result_at(memory, key)
    for at in (first, first + 2):
        facts = memory[at + 1]
        if memory[at] ^ facts == key:
            return unpacked(facts, facts >> ENTRY_BITS + 8)
    return Entry(0, 0, 0, NO_ACTION)


@inline
def _store_result(memory: np.ndarray, key: int, age: int, entry: Entry) -> None:
    """The first of a pair keeps the deepest result of this move's search, and the second the latest."""
    at = _result_at(memory, key)
    held = memory[at + 1]
    if held >> ENTRY_BITS & 255 == age and unpacked(held, held).depth > entry.depth:
        at += 2
    facts = (entry.value << 8 | age) << ENTRY_BITS | packed(entry)
    memory[at] = key ^ facts
    memory[at + 1] = facts


@inline
def _estimate_at(memory: np.ndarray, key: int) -> int:
    return 4 * _pairs(memory) + (key & _pairs(memory) - 1)


@inline
def _stored_estimate(memory: np.ndarray, key: int) -> tuple[bool, int]:
    word = memory[_estimate_at(memory, key)]
    return (word ^ key) & ~_LOW == 0, word << 40 >> 40


@inline
def _store_estimate(memory: np.ndarray, key: int, value: int) -> None:
    memory[_estimate_at(memory, key)] = key & ~_LOW | value & _LOW


@inline
def _mark_at(memory: np.ndarray, key: int) -> int:
    return len(memory) - 1 - (key & _MARKS - 1)


@inline
def _next_ply(ply: int, sign: int) -> int:
    """An extra turn counts twice, so that the lowest bit always tells the side to move."""
    return ply + (2 if sign > 0 else 1)


@inline
def _fetch(memory: np.ndarray, key: int) -> None:
    prefetch(memory, _result_at(memory, key))
    prefetch(memory, _estimate_at(memory, key))


@inline
def _fetch_after(rules: Rules, memory: np.ndarray, state: State, legal: Legal) -> None:
    """Waiting for these one by one would take a fifth of the search's time."""
    for action in legal:
        after, _ = play(rules, state, action, scratch(np.int64, STATE_WORDS))
        prefetch(memory, _estimate_at(memory, _short_key(rules, after)))


@subroutine
def _estimate(rules: Rules, net: Net, work: Thread, memory: np.ndarray, state: State, ply: int) -> int:
    """The value of any state with no search."""
    keep_apart()
    work.nodes += 1
    key = _short_key(rules, state)
    prefetch(memory, _estimate_at(memory, key))
    result = result_of(rules, state)
    if result != ONGOING:  # A larger margin is better, or else a sooner win.
        if work.point:
            return work.point * final_score(rules, state, result)
        return result * (WIN + MAX_CELLS - piece_count(rules, state))
    known, value = _stored_estimate(memory, key)
    if not known:
        logit = search_estimate(net, rules, state, work.accumulators[ply & 1])
        value = int(logit * work.gains[piece_count(rules, state)])
        _store_estimate(memory, key, value)
    return value


@inline
def _estimate_after(
    rules: Rules, net: Net, work: Thread, memory: np.ndarray, state: State, action: int, ply: int
) -> int:
    after, sign = play(rules, state, action, scratch(np.int64, STATE_WORDS))
    return sign * _estimate(rules, net, work, memory, after, _next_ply(ply, sign))


@inline
def _last_ply(
    rules: Rules, net: Net, work: Thread, memory: np.ndarray, state: State, legal: Legal, hint: int, beta: int, ply: int
) -> tuple[int, int]:
    """(value, best action). Valuing a move is the whole cost here, so the moves are tried by their history."""
    ranks = room_at(work, ply).ranks
    count = 0
    best = -INFINITY
    best_action = hint
    for action in legal:  # Of equal ones, the lowest action goes first.
        ranks[count] = ranked(FIRST if action == hint else work.history[ply & 1, action % HISTORY], NO_ACTION - action)
        count += 1
    while count and best < beta:
        tried = NO_ACTION - take_best(ranks, count)
        count = count - 1
        value = _estimate_after(rules, net, work, memory, state, tried, ply)
        if value > best:
            best = value
            best_action = tried
        work.history[ply & 1, tried % HISTORY] += 2 if best >= beta else -1
    return best, best_action


@subroutine
def _solved(finisher: Finisher, work: Thread, state: State, alpha: int, beta: int) -> int:
    """The exact lead if it lies between alpha and beta, or else a bound on it."""
    keep_apart()
    count = viewed(work.solving, SOLVER_WORK, (1,))[0]
    count.nodes = 0
    count.limit = 1 << 62
    most = finisher.max_score
    low = min(most, max(-most, alpha // work.point))
    high = min(most, max(-most, -(-beta // work.point)))
    score = narrowed_score(finisher.solver, count, finisher.table, state, low, high)
    work.nodes += 1 + count.nodes // SOLVER_SPEED
    return int(work.point * score)


@inline
def _is_proof(known: Entry) -> bool:
    """A win or a loss holds at any depth."""
    return abs(known.value) >= WIN and known.bounds & (LOWER if known.value > 0 else UPPER) != 0


@recursive
def _search(
    rules: Rules,
    net: Net,
    finisher: Finisher | None,
    work: Thread,
    memory: np.ndarray,
    state: State,
    depth: int,
    ply: int,
    alpha: int,
    beta: int,
) -> int:
    """The value if it lies between alpha and beta, or else a likely bound on it."""
    if depth <= 0 or ply >= MAX_PLY:
        return _estimate(rules, net, work, memory, state, ply)
    key = _short_key(rules, state)
    _fetch(memory, key)
    room = room_at(work, ply)
    legal = legal_actions(rules, state, room.legal)
    if len(legal) == 0:
        return _estimate(rules, net, work, memory, state, ply)
    known = _stored_result(memory, key)
    is_narrow = beta - alpha == 1
    if is_narrow and (known.depth >= depth or _is_proof(known)) and settles(known, alpha, beta):
        return known.value

    cut = work.cuts[piece_count(rules, state), depth]
    if is_narrow and abs(beta) < WIN:  # ProbCut: a much shallower search that lands far outside the window is believed.
        value = _estimate(rules, net, work, memory, state, ply)
        side = 1 if value >= beta else -1
        margin = side * cut.margin
        if side * (value - beta) >= cut.gate:
            if cut.shallow:
                shallow = int64(cut.shallow)
                value = _search(rules, net, finisher, work, memory, state, shallow, ply, alpha + margin, beta + margin)
                known = _stored_result(memory, key)
            if (value >= beta + margin) == (side > 0):
                return value if abs(value) >= WIN else value - margin
    if finisher is not None:  # noqa: SIM102 (Numba must see this test alone, to leave the solver out.)
        if cut.solves:
            value = _solved(finisher, work, state, alpha, beta)
            bounds = (LOWER if value > alpha else 0) | (UPPER if value < beta else 0)
            _store_result(memory, key, work.age, Entry(depth, value, bounds, known.action))
            return value

    floor = alpha
    best = -INFINITY
    best_action = known.action
    _fetch_after(rules, memory, state, legal)
    if depth == 1:
        best, best_action = _last_ply(rules, net, work, memory, state, legal, known.action, beta, ply)
    else:
        # The stored move goes first, and often cuts off before the others have cost an estimate each.
        ranks = room.ranks  # It has space for each move to be put off once.
        hinted = int(known.action in legal)
        moves = len(legal)
        ranks[0] = known.action
        index = 0
        count = moves
        below = depth - int(moves > 1)  # A forced move costs no depth.
        while index < count and best < beta:
            if index == hinted:
                place = hinted
                for other in legal:
                    if other != known.action:
                        promise = _estimate_after(rules, net, work, memory, state, other, ply)
                        insert_rank(ranks, hinted, place, ranked(promise, other))
                        place += 1
            action = action_of(ranks[index])
            index = index + 1
            after, sign = play(rules, state, action, room.after)
            next_key = _short_key(rules, after)
            next_ply = _next_ply(ply, sign)
            mark = _mark_at(memory, next_key)
            shares = work.shared and depth >= _SHARED_DEPTH and index > 1
            if shares and index <= moves and memory[mark] == next_key:
                ranks[count] = action
                count = count + 1
                continue
            if shares:
                memory[mark] = next_key
            ceiling = beta if index == 1 else floor + 1
            value = sign * _search(
                rules, net, finisher, work, memory, after, below, next_ply, *window(sign, floor, ceiling)
            )
            if ceiling <= value < beta:
                value = sign * _search(
                    rules, net, finisher, work, memory, after, below, next_ply, *window(sign, floor, beta)
                )
            if shares:
                memory[mark] = 0
            if work.nodes > work.limit:
                return 0
            if value > best:
                best = value
                best_action = action if value > alpha or index == 1 else best_action
            floor = max(floor, best)
    if work.nodes <= work.limit:
        bounds = (LOWER if best > alpha else 0) | (UPPER if best < beta else 0)
        _store_result(memory, key, work.age, Entry(depth, best, bounds, best_action))
    return best


@kernel
def search_root(
    rules: Rules,
    net: Net,
    finisher: Finisher | None,
    thread: np.ndarray,
    memory: np.ndarray,
    states: np.ndarray,
    places: np.ndarray,
    every: bool,
) -> None:
    """Search one ply deeper than `thread` has. `places` picks legal actions, in order, and `every` values them all.

    Each finished move updates the result, so the work of an unfinished depth is not lost.
    """
    work = thread[0]
    state = state_at(rules, states, 0)
    legal = legal_actions(rules, state, scratch(np.int32, MAX_LEGAL))
    best = -INFINITY
    zero = 0 * work.depth  # For a literal, Numba would compile another copy of `_search`.
    top = INFINITY + zero
    started = work.nodes
    for place in places:
        after, sign = play(rules, state, legal[place], scratch(np.int64, STATE_WORDS))
        value = top
        ply = _next_ply(zero, sign)
        if best > -top and not every:
            value = sign * _search(
                rules, net, finisher, work, memory, after, work.depth, ply, *window(sign, best, best + 1)
            )
        if value > best:
            floor = -top if every else best
            value = sign * _search(
                rules, net, finisher, work, memory, after, work.depth, ply, *window(sign, floor, top)
            )
        if work.nodes > work.limit and work.depth:
            return
        work.values[place] = value
        if place == places[0]:
            work.first_nodes = work.nodes - started
        if value > best:
            best = value
            work.action = legal[place]
    work.depth += 1


@kernel
def expected_action(rules: Rules, memory: np.ndarray, states: np.ndarray) -> int:
    return _stored_result(memory, _short_key(rules, state_at(rules, states, 0))).action
