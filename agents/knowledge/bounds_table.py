"""A solver's table of proven bounds, for any game. A board may be in either of a pair of entries.

An entry is three words: own, other, and a byte each of

    | empty squares | best square | 64 + upper | 64 + lower |
"""

from typing import NamedTuple

import numpy as np

from ...core.bits import board_hash, popcount
from ...core.jit import inline
from ...core.lanes import prefetch

_INDEX_BITS = 20
_ENTRY_WORDS = 3
TABLE_WORDS = 2 * _ENTRY_WORDS << _INDEX_BITS  # 48 MB
_UPPER_AT, _SQUARE_AT, _EMPTY_AT = 8, 16, 24
_NO_SQUARE = 64


class Known(NamedTuple):
    lower: int
    upper: int
    best_square: int


@inline
def pair_of(own: int, other: int) -> int:
    """Where the board's pair of entries starts."""
    return (board_hash(own, other) & ((1 << _INDEX_BITS) - 1)) * 2 * _ENTRY_WORDS


@inline
def fetch_pair(table: np.ndarray, own: int, other: int) -> None:
    """Start fetching the board's entries, which may lie on two cache lines."""
    first = pair_of(own, other)
    prefetch(table, first)
    prefetch(table, first + 2 * _ENTRY_WORDS - 1)


@inline
def look_up(table: np.ndarray, own: int, other: int) -> Known:
    """The widest bounds, for a board that is not in the table."""
    first = pair_of(own, other)
    for at in (first, first + _ENTRY_WORDS):
        if table[at] == own and table[at + 1] == other and table[at + 2]:
            facts = table[at + 2]
            return Known((facts & 255) - 64, (facts >> _UPPER_AT & 255) - 64, facts >> _SQUARE_AT & 255)
    return Known(-64, 64, _NO_SQUARE)


@inline
def remember(table: np.ndarray, own: int, other: int, known: Known) -> None:
    """The first of a pair of entries keeps the board with the most empty squares, and the second the latest."""
    at, empty = pair_of(own, other), popcount(~(own | other))
    if table[at + 2] >> _EMPTY_AT > empty:
        at += _ENTRY_WORDS
    bounds = (64 + known.upper) << _UPPER_AT | (64 + known.lower)
    table[at], table[at + 1], table[at + 2] = own, other, empty << _EMPTY_AT | known.best_square << _SQUARE_AT | bounds
