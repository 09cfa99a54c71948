"""What every solver is built from, which is move ordering and a table of proven bounds, and one that needs only rules.

The searches order their moves in the same way. A rank is one number that orders actions by their promise, and holds
the action.

A state may be in either of a pair of the table's entries. An entry is three words: the two of the state's key, each
xor the facts, and the facts. So one that two threads wrote at once fits no key.

    facts: | empty squares | best action: 17 | BEYOND + upper: 10 | BEYOND + lower: 10 |

The solver's score is +1, 0 or -1, unless the game implements `final_score`.
"""

from typing import Any, NamedTuple

import numpy as np

from ..core.kernels.bits import int64, key_hash
from ..core.kernels.jit import generic, implements, inline, recursive
from ..core.kernels.lanes import prefetch, viewed
from .knowledge import NO_GUESS, Solvable, Solver, guess_score, probe_score
from .sharing import SHARING_FIELDS, abandon_task, enter_task, finish_task, is_overtaken, is_taken, task_of
from .state import (
    ACTION_BITS,
    MAX_CELLS,
    MAX_LEGAL,
    NO_ACTION,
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

FIRST = 1 << 44  # a promise above any other, for the move that a table suggests
_LAST = -FIRST  # and below any other, for a move that is put off
HISTORY = 512  # A search counts cut-offs by action. Actions that differ by a multiple of this share a count.

_INDEX_BITS = 20
_PASSING_BITS = 12
_ENTRY_WORDS = 3
TABLE_WORDS = 2 * _ENTRY_WORDS << _INDEX_BITS  # 48 MB
BEYOND = 511  # more than any score
_UPPER_AT = 10
_ACTION_AT = 20
_EMPTY_AT = 20 + ACTION_BITS
_FIELD = 1023

_MAX_NODES = 300_000_000  # about a minute
_MAX_DEPTH = 250  # plies
_SHARED_PLIES = 16  # Threads share out the moves of so many.
_MANY = 1 << 30  # more than any count of cut-offs that a promise holds

_RANKS_AT = STATE_WORDS + MAX_LEGAL // 2
ROOM_WORDS = _RANKS_AT + 2 * MAX_LEGAL
SOLVER_WORK = np.dtype(
    [
        ("nodes", np.int64),
        ("limit", np.int64),  # the search unwinds once `nodes` passes this; another thread may lower it
        *SHARING_FIELDS,
        ("replies", np.int32, (MAX_LEGAL,)),
        ("rooms", np.int64, (_MAX_DEPTH + 1, ROOM_WORDS)),
    ]
)

Key = tuple[int, int]


class Room(NamedTuple):
    """What a search keeps for each ply of its path. On the stack, a deep path would outgrow some threads."""

    after: np.ndarray
    legal: np.ndarray
    ranks: np.ndarray  # with space for each action twice


@inline
def room_at(work: Any, ply: int) -> Room:
    words = work.rooms[ply]
    return Room(
        viewed(words, np.int64, (STATE_WORDS,)),
        viewed(words[STATE_WORDS:], np.int32, (MAX_LEGAL,)),
        viewed(words[_RANKS_AT:], np.int64, (2 * MAX_LEGAL,)),
    )


@inline
def ranked(promise: int, action: int) -> int:
    return promise << ACTION_BITS | action


@inline
def action_of(rank: int) -> int:
    return rank & NO_ACTION


@inline
def take_best(ranks: np.ndarray, count: int) -> int:
    """The action of the highest of the first `count` ranks. The others are left in the first `count - 1` places.

    Most nodes cut off after a move or two, so this is quicker than sorting where the ranks cost little to make.
    """
    top = 0
    for index in range(1, count):
        top = index if ranks[index] > ranks[top] else top
    action = action_of(ranks[top])
    ranks[top] = ranks[count - 1]
    return action


@inline
def put_off(table: np.ndarray, task: int, ranks: np.ndarray, count: int, unseen: int, action: int) -> bool:
    """If another thread is at the action's task, rank the action last, as one more after `count`. True if it did.

    `unseen` is the number of moves that have not come up yet. It is negative in their second turn, when none waits.
    """
    waits = unseen >= 0 and is_taken(table, task)
    if waits:
        ranks[count] = ranked(_LAST + unseen, action)
    return waits


@inline
def insert_rank(ranks: np.ndarray, first: int, place: int, rank: int) -> None:
    """Add a rank to those from `first` up to `place`, which are sorted with the highest first."""
    while place > first and ranks[place - 1] < rank:
        ranks[place] = ranks[place - 1]
        place -= 1
    ranks[place] = rank


@inline
def window(sign: int, alpha: Any, beta: Any) -> tuple[Any, Any]:
    """The mover's bounds, as the side to move after its action sees them. `sign` is that of `play`."""
    return (alpha, beta) if sign > 0 else (-beta, -alpha)


class Known(NamedTuple):
    """The proven bounds on a state's score, and the action to try first."""

    lower: int
    upper: int
    action: int


@inline
def pair_of(key: Key, is_passing: bool = False) -> int:
    """Where the state's pair of entries starts. Passing results share a part of the table that fits in the cache."""
    return (key_hash(key[0], key[1]) & ((1 << (_PASSING_BITS if is_passing else _INDEX_BITS)) - 1)) * 2 * _ENTRY_WORDS


@inline
def fetch_pair(table: np.ndarray, first: int) -> None:
    """Start fetching the state's entries, which may lie on two cache lines."""
    prefetch(table, first)
    prefetch(table, first + 2 * _ENTRY_WORDS - 1)


@inline
def look_up(table: np.ndarray, first: int, key: Key) -> Known:
    """The widest bounds, for a state that is not in the table."""
    for at in (first, first + _ENTRY_WORDS):
        facts = table[at + 2]
        if table[at] ^ facts == key[0] and table[at + 1] ^ facts == key[1] and facts:
            lower = facts & _FIELD
            upper = facts >> _UPPER_AT & _FIELD
            return Known(lower - BEYOND, upper - BEYOND, facts >> _ACTION_AT & NO_ACTION)
    return Known(-BEYOND, BEYOND, NO_ACTION)


@inline
def remember(table: np.ndarray, at: int, key: Key, empty: int, known: Known) -> None:
    """The first of a pair of entries keeps the state with the most empty squares, and the second the latest."""
    if table[at + 2] >> _EMPTY_AT > empty:
        at += _ENTRY_WORDS
    bounds = (BEYOND + known.upper) << _UPPER_AT | (BEYOND + known.lower)
    facts = empty << _EMPTY_AT | known.action << _ACTION_AT | bounds
    table[at] = key[0] ^ facts
    table[at + 1] = key[1] ^ facts
    table[at + 2] = facts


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
    result = result_of(rules, state)
    key = key_of(rules, state)
    if result != ONGOING:
        return final_score(rules, state, result)
    lower, upper, hint = look_up(table, pair_of(key), key)
    if lower >= beta or upper < beta:
        return lower if lower >= beta else upper
    if ply > _MAX_DEPTH:
        work.limit = -1
        return 0

    # The words after the table count each action's cut-offs. They order the moves that leave equally many replies.
    room = room_at(work, ply)
    ranks = room.ranks
    count = 0
    best = -BEYOND
    for action in legal_actions(rules, state, room.legal):
        after, sign = play(rules, state, action, room.after)
        result = result_of(rules, after)
        work.nodes += 1
        if result != ONGOING:
            best = max(best, sign * final_score(rules, after, result))
            if best >= beta:
                return best
        else:
            replies = len(legal_actions(rules, after, viewed(work.replies, np.int32, (MAX_LEGAL,)))) if sign < 0 else 0
            promise = min(table[TABLE_WORDS + action % HISTORY], _MANY - 1) - _MANY * replies
            ranks[count] = ranked(FIRST if action == hint else promise, action)
            count += 1
    started = work.nodes
    action = hint
    moves = unseen = count
    shares = work.shared and ply < _SHARED_PLIES
    if shares:
        enter_task(work, table, task_of(key, beta))
    while count and best < beta:
        action = take_best(ranks, count)
        count -= 1
        unseen -= 1
        after, sign = play(rules, state, action, room.after)
        bar = beta if sign > 0 else 1 - beta
        may_wait = shares and unseen < moves - 1
        if may_wait and put_off(table, task_of(key_of(rules, after), bar), ranks, count, unseen, action):
            count += 1
            continue
        best = max(best, sign * _probe(rules, work, table, after, bar, ply + 1))
        if work.nodes > work.limit or (shares and is_overtaken(work, table)):
            return _probe(rules, work, table, state, beta, ply) if shares and abandon_task(work, table) else 0
    if best >= beta:
        table[TABLE_WORDS + action % HISTORY] += 1 + (work.nodes - started) // 64
    known = Known(best, upper, action) if best >= beta else Known(lower, best, hint)
    remember(table, pair_of(key), key, MAX_CELLS - piece_count(rules, state), known)
    if shares:
        finish_task(work, table)
    return best


@implements(probe_score, object)
def _probe_score(solver: Rules, work: Any, table: np.ndarray, state: State, beta: int) -> int:
    return _probe(solver, work, table, state, beta, int64(0))  # A literal would compile a second copy.


@inline
def narrowed_score(solver: Solver, work: Any, table: np.ndarray, state: State, low: int, high: int) -> int:
    """The exact score, clamped to [low, high]; meaningless once the node limit is passed."""
    guess = guess_score(solver, work, table, state) if high - low > 2 else NO_GUESS
    probes = 0
    while low < high and work.nodes <= work.limit:
        # A probe far from zero is cheap, as it looks for a quick or a large win only. So those come first.
        middle = (low + high) // 2
        middle = min(middle, -(-low // 2)) if middle <= 0 else max(middle, high // 2)
        if guess != NO_GUESS:  # A good guess leaves only the two probes that no search can do without.
            middle = max(low, min(high - 1, guess - 1))
        bound = probe_score(solver, work, table, state, middle + 1)
        if guess != NO_GUESS:
            guess = bound + 1 + probes // 2 * 2 if bound > middle else bound - probes // 2 * 2
            probes = probes + 1
        if bound > middle:
            low = min(bound, high)
        else:
            high = max(bound, low)
    return low


def tree_solver(rules: Rules, max_empty: int, max_score: int = 1, is_slow: bool = False) -> Solvable:
    """The solver for any rules. With `is_slow` rules, it gives up after a tenth as many nodes."""
    nodes = _MAX_NODES // 10 if is_slow else _MAX_NODES
    return Solvable(rules, max_score, max_empty, TABLE_WORDS + HISTORY, (min(max_empty, 18), 2.5), max_nodes=nodes)
