"""A solver's table of proven bounds, for any game. A state may be in either of a pair of entries.

An entry is three words: the two of the state's key, and

    | empty squares | best action: 17 | BEYOND + upper: 10 | BEYOND + lower: 10 |
"""

from typing import NamedTuple

import numpy as np

from ...core.bits import key_hash
from ...core.jit import inline
from ...core.lanes import prefetch
from ...games.state import ACTION_BITS, NO_ACTION

_INDEX_BITS, _PASSING_BITS = 20, 12
_ENTRY_WORDS = 3
TABLE_WORDS = 2 * _ENTRY_WORDS << _INDEX_BITS  # 48 MB
BEYOND = 511  # more than any score
_UPPER_AT, _ACTION_AT, _EMPTY_AT = 10, 20, 20 + ACTION_BITS
_FIELD = 1023

Key = tuple[int, int]


class Known(NamedTuple):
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
        if table[at] == key[0] and table[at + 1] == key[1] and table[at + 2]:
            facts = table[at + 2]
            lower, upper = facts & _FIELD, facts >> _UPPER_AT & _FIELD
            return Known(lower - BEYOND, upper - BEYOND, facts >> _ACTION_AT & NO_ACTION)
    return Known(-BEYOND, BEYOND, NO_ACTION)


@inline
def remember(table: np.ndarray, at: int, key: Key, empty: int, known: Known) -> None:
    """The first of a pair of entries keeps the state with the most empty squares, and the second the latest."""
    if table[at + 2] >> _EMPTY_AT > empty:
        at += _ENTRY_WORDS
    bounds = (BEYOND + known.upper) << _UPPER_AT | (BEYOND + known.lower)
    table[at], table[at + 1] = key
    table[at + 2] = empty << _EMPTY_AT | known.action << _ACTION_AT | bounds
