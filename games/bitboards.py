"""What the bitboard games share. A state is two words: `own`, the discs of the side to move, and `other`.

Every game numbers its squares `8 * row + column`, with the top row first:

     0  1  2  3  4  5  6  7
     8  9 10 11 12 13 14 15
    ..                   63

A smaller board's actions are its cells, which are numbered `columns * row + column`.
The rules treat both players alike, so a state has no colour, and the turn changes with every ply.
"""

from typing import TypeVar

import numpy as np

from ..core.kernels.bits import bit_list, bitboard, int64, popcount
from ..core.kernels.jit import implements, inline, kernel
from ..core.kernels.lanes import load, scratch, store
from . import state as protocol
from .state import Legal, Rules

Discs = tuple[int, int]  # own, other
PASS = 64  # on a full-size board. It is what `bit_list` holds where there is no bit.
T = TypeVar("T", bound=type)

# A byte as eight cells: alone, and interleaved as plane 0 or plane 1.
_CELLS = ((np.arange(256)[:, None] >> np.arange(8)) & 1).astype(np.int8)
_PLANE_0 = np.stack([_CELLS, np.zeros_like(_CELLS)], axis=2)
_PLANE_1 = np.stack([np.zeros_like(_CELLS), _CELLS], axis=2)

# By the number of columns: each cell's square.
_SQUARES = np.array(
    [[cell // max(1, columns) * 8 + cell % max(1, columns) for cell in range(64)] for columns in range(9)]
)


def board_bits(rows: int, columns: int) -> int:
    return bitboard(8 * row + column for row in range(rows) for column in range(columns))


@inline
def square_of_cell(cell: int, columns: int) -> int:
    return int64(_SQUARES[columns, cell])


@inline
def cell_bits(squares: int, rows: int, columns: int) -> int:
    cells = 0
    for row in range(rows):
        cells |= (squares >> 8 * row & 255) << row * columns
    return cells


@kernel
def _read_discs(observations: np.ndarray, states: np.ndarray) -> None:
    for i in range(len(states)):
        own = other = 0
        for row in range(observations.shape[1]):
            for column in range(observations.shape[2]):
                own |= (observations[i, row, column, 0] & 1) << 8 * row + column
                other |= (observations[i, row, column, 1] & 1) << 8 * row + column
        states[i, 0] = own
        states[i, 1] = other & ~own


class Bitboards:
    """The `Encoding` of the bitboard games."""

    words = 2
    channels = 2
    bounds = (0, 1)
    action_type = np.uint8

    def __init__(self, rows: int, columns: int) -> None:
        self._squares = 8 * np.arange(rows)[:, None] + np.arange(columns)

    def states_of(self, boards: np.ndarray, seats: np.ndarray) -> np.ndarray:
        pieces = (1 - 2 * seats[:, None]) * [1, -1]
        return np.asarray(((boards[:, None] == pieces[..., None, None]) << self._squares).sum(axis=(2, 3)))

    def states_seen(self, observations: np.ndarray, seats: np.ndarray) -> np.ndarray:
        states = np.empty((len(observations), self.words), np.int64)
        _read_discs(np.require(observations, requirements=["C", "W"]), states)
        return states

    def seats_shown(self, observations: np.ndarray) -> None:
        return None

    def board_of(self, state: np.ndarray, to_move: int) -> np.ndarray:
        discs = (state[0, :, None, None] >> self._squares & 1).astype(np.int8)
        return np.asarray(discs[to_move] - discs[1 - to_move])

    def seat_in(self, state: np.ndarray) -> None:
        return None

    def turned(self, states: np.ndarray, images: np.ndarray, which: np.ndarray) -> np.ndarray:
        rows, columns = self._squares.shape
        bits = 1 << self._squares.ravel()[images].reshape(-1, rows, 1, columns)
        by_row = np.bitwise_or.reduce(_CELLS[:, :columns] * bits, axis=3)
        found = np.zeros_like(states)
        for row in range(rows):
            found |= by_row[which[:, None], row, states >> 8 * row & 255]
        return found

    def from_other_side(self, observations: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(observations).view(np.int16).byteswap().view(np.int8)  # Quicker than indexing.


def _state_at(rules: Rules, states: np.ndarray, index: int) -> Discs:
    return states[index, 0], states[index, 1]


def _put_state(rules: Rules, states: np.ndarray, index: int, state: Discs) -> None:
    states[index, 0], states[index, 1] = state


def _key_of(rules: Rules, state: Discs) -> Discs:
    return state


def _piece_count(rules: Rules, state: Discs) -> int:
    return popcount(state[0] | state[1])


def _legal_note(rules: Rules, state: Discs) -> int:
    return int(protocol.legal_actions(rules, state, scratch(np.int32, 1)).bits)


def _noted_legal(rules: Rules, state: Discs, note: int, is_ongoing: bool, room: np.ndarray) -> Legal:
    return bit_list(note if is_ongoing else 0, is_ongoing)


def _write_observation(rules: Rules, state: Discs, for_mover: bool, observations: np.ndarray, index: int) -> None:
    own, other = state if for_mover else (state[1], state[0])
    _, rows, columns, _ = observations.shape
    first = index * rows * columns * 2
    if first + (rows - 1) * columns * 2 + 16 <= observations.size:
        for row in range(rows):
            planes = load(_PLANE_0, (own & 255) * 16, 16) | load(_PLANE_1, (other & 255) * 16, 16)
            store(observations, first + row * columns * 2, planes)
            own = own >> 8
            other = other >> 8
    else:
        for row in range(rows):
            for column in range(columns):
                observations[index, row, column, 0] = own >> 8 * row + column & 1
                observations[index, row, column, 1] = other >> 8 * row + column & 1


def _write_mask(rules: Rules, legal: Legal, masks: np.ndarray, index: int) -> None:
    num_actions = masks.shape[1]
    start = index * num_actions
    if start + PASS <= masks.size:
        for first in range(0, PASS if num_actions > 8 else 8, 8):
            store(masks, start + first, load(_CELLS, (legal.bits >> first & 255) * 8, 8))
    else:
        for action in range(num_actions):
            masks[index, action] = action in legal
    if num_actions > PASS:
        store(masks, start + PASS, load(_CELLS, 8 * (PASS in legal), 1))


def on_bitboards(rules: T) -> T:
    """Give a class of rules the whole protocol but `result_of`, `legal_actions` and `play`."""
    implements(protocol.state_at, rules)(_state_at)
    implements(protocol.put_state, rules)(_put_state)
    implements(protocol.key_of, rules)(_key_of)
    implements(protocol.piece_count, rules)(_piece_count)
    implements(protocol.legal_note, rules)(_legal_note)
    implements(protocol.noted_legal, rules)(_noted_legal)
    implements(protocol.write_observation, rules)(_write_observation)
    implements(protocol.write_mask, rules)(_write_mask)
    return rules
