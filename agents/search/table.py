"""Alpha-beta's transposition table. A board may be in either of a pair of entries.

An entry is four words: own, other, the value, and

    | the search's number | depth: 8 | bounds: 8 | best action: 8 |

The table is part of the search's workspace, whose `table`, `table_mask` and `search` fields belong to this file.
Entries of earlier searches are ignored, so a result never depends on what was searched before.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core.bits import board_hash
from ...core.jit import inline

_INDEX_BITS = 19
_ENTRY_WORDS = 4
_BOUNDS_AT, _DEPTH_AT, _SEARCH_AT = 8, 16, 24

TABLE_FIELDS = [
    ("table", np.int64, (2 * _ENTRY_WORDS << _INDEX_BITS,)),  # 32 MB
    ("table_mask", np.int64),
    ("search", np.int64),
]
LOWER, UPPER, EXACT = 1, 2, 3  # which bounds a stored value gives
NO_ACTION = 255


class Entry(NamedTuple):
    depth: int  # 0 for a board that is not in the table
    value: int
    bounds: int
    action: int


@inline
def begin_search(work: Any, depth: int) -> None:
    """Forget every entry. A shallow search uses only the table's start, which stays in the processor's cache."""
    work.search += 1
    work.table_mask = (1 << min(_INDEX_BITS, 2 * depth)) - 1


@inline
def _pair_of(work: Any, own: int, other: int) -> int:
    return (board_hash(own, other) & work.table_mask) * 2 * _ENTRY_WORDS


@inline
def look_up(work: Any, own: int, other: int) -> Entry:
    first = _pair_of(work, own, other)
    for at in (first, first + _ENTRY_WORDS):
        facts = work.table[at + 3]
        if work.table[at] == own and work.table[at + 1] == other and facts >> _SEARCH_AT == work.search:
            return Entry(facts >> _DEPTH_AT & 255, work.table[at + 2], facts >> _BOUNDS_AT & 255, facts & 255)
    return Entry(0, 0, 0, NO_ACTION)


@inline
def remember(work: Any, own: int, other: int, entry: Entry) -> None:
    """The first of a pair of entries keeps the deepest result of this search, and the second the latest."""
    at = _pair_of(work, own, other)
    standing = work.search << _SEARCH_AT | entry.depth << _DEPTH_AT
    if work.table[at + 3] >> _DEPTH_AT > standing >> _DEPTH_AT:
        at += _ENTRY_WORDS
    work.table[at], work.table[at + 1], work.table[at + 2] = own, other, entry.value
    work.table[at + 3] = standing | entry.bounds << _BOUNDS_AT | entry.action


@inline
def settles(entry: Entry, alpha: int, beta: int) -> bool:
    """Whether the stored value is all that a search between these bounds would find."""
    if entry.bounds == EXACT:
        return True
    return entry.value >= beta if entry.bounds == LOWER else entry.bounds == UPPER and entry.value <= alpha
