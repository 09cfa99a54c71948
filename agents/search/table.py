"""Alpha-beta's transposition table. A state may be in either of a pair of entries.

An entry is four words: the two of the state's key, the value, and

    | the search's number | depth: 8 | bounds: 2 | best action: 17 |

The table is part of the search's workspace, whose `table`, `table_mask` and `search` fields belong to this file.
Entries of earlier searches are ignored, so a result never depends on what was searched before.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core.kernels.bits import key_hash
from ...core.kernels.jit import inline
from ...games.state import ACTION_BITS, NO_ACTION

_INDEX_BITS = 19
_ENTRY_WORDS = 4
_DEPTH_AT = ACTION_BITS + 2
ENTRY_BITS = _DEPTH_AT + 8

TABLE_FIELDS = [
    ("table", np.int64, (2 * _ENTRY_WORDS << _INDEX_BITS,)),  # 32 MB
    ("table_mask", np.int64),
    ("search", np.int64),
]
# Which bounds a stored value gives:
LOWER = 1
UPPER = 2
EXACT = LOWER | UPPER


class Entry(NamedTuple):
    depth: int  # 0 for a state that is not in the table
    value: int
    bounds: int
    action: int


@inline
def packed(entry: Entry) -> int:
    """All but its value, in `ENTRY_BITS` bits."""
    return entry.depth << _DEPTH_AT | entry.bounds << ACTION_BITS | entry.action


@inline
def unpacked(facts: int, value: int) -> Entry:
    return Entry(facts >> _DEPTH_AT & 255, value, facts >> ACTION_BITS & 3, facts & NO_ACTION)


@inline
def begin_search(work: Any, depth: int) -> None:
    """Forget every entry. A shallow search uses only the table's start, which stays in the processor's cache."""
    work.search += 1
    work.table_mask = (1 << min(_INDEX_BITS, 2 * depth)) - 1


@inline
def _pair_of(work: Any, key: tuple[int, int]) -> int:
    return (key_hash(key[0], key[1]) & work.table_mask) * 2 * _ENTRY_WORDS


@inline
def look_up(work: Any, key: tuple[int, int]) -> Entry:
    first = _pair_of(work, key)
    for at in (first, first + _ENTRY_WORDS):
        facts = work.table[at + 3]
        if work.table[at] == key[0] and work.table[at + 1] == key[1] and facts >> ENTRY_BITS == work.search:
            return unpacked(facts, work.table[at + 2])
    return Entry(0, 0, 0, NO_ACTION)


@inline
def remember(work: Any, key: tuple[int, int], entry: Entry) -> None:
    """The first of a pair of entries keeps the deepest result of this search, and the second the latest."""
    at = _pair_of(work, key)
    facts = work.search << ENTRY_BITS | packed(entry)
    if work.table[at + 3] >> _DEPTH_AT > facts >> _DEPTH_AT:
        at += _ENTRY_WORDS
    work.table[at] = key[0]
    work.table[at + 1] = key[1]
    work.table[at + 2] = entry.value
    work.table[at + 3] = facts


@inline
def settles(entry: Entry, alpha: int, beta: int) -> bool:
    """Whether the stored value is all that a search between these bounds would find."""
    if entry.bounds == EXACT:
        return True
    return entry.value >= beta if entry.bounds == LOWER else entry.bounds == UPPER and entry.value <= alpha
