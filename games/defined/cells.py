"""A defined game's state: its own board, turn and memory, in one row of words.

    | the cells, a byte each, padded with zeros to a multiple of 16 | the head | the memory, an int16 each |

    head: | pieces | 1 + result: 8 | 1 if the second player is to move: 8 |

The result is found once, as the state is made.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.kernels.jit import inline
from ...core.kernels.lanes import Vector, load, smaller, splat, viewed

CHUNK = 16  # cells that are read at once
MAX_MEMORY = 32
MAX_KINDS = 8
MAX_MAGNITUDE = 100  # of a cell
MOST_REMEMBERED = 32_767  # either way


class Shape(NamedTuple):
    """The sizes of a defined game's board, states and observations."""

    rows: int
    columns: int
    head: int  # the index of the head among the words
    words: int  # of a state
    memory: int  # how many numbers it holds
    most: int  # the highest value of a cell
    kinds: int  # of piece. Where a cell holds a count, there is one.
    channels: int  # of an observation
    size_bits: int  # that hold a piece's kind or a count, less one


class Parts(NamedTuple):
    """A state as the game's functions see it."""

    board: np.ndarray
    player: int  # 1 or -1
    memory: np.ndarray  # empty if the game has none

    def arguments(self, action: int | None = None) -> list[Any]:
        """For a call of one of those functions, of which only `play` takes an action. The arrays are not copied."""
        arguments: list[Any] = [self.board, self.player]
        if action is not None:
            arguments.append(action)
        if len(self.memory):
            arguments.append(self.memory)
        return arguments

    def copied(self, dtype: type | None = None) -> "Parts":
        return Parts(np.array(self.board, dtype), self.player, np.array(self.memory, dtype))


def shape_of(rows: int, columns: int, memory: int, most: int, kinds: int, shows_turn: bool) -> Shape:
    """An observation has a plane for each side's kinds and, with `shows_turn`, the seat's and the memory's planes."""
    head = math.ceil(rows * columns / CHUNK) * CHUNK // 8
    words = head + 1 + math.ceil(memory / 4)
    channels = 2 * kinds + (1 + memory if shows_turn else 0)
    size_bits = (most - 1).bit_length()
    return Shape(rows, columns, head, words, memory, most, kinds, channels, size_bits)


@inline
def head_of(second_to_move: int, result: int, pieces: int) -> int:
    return pieces << 16 | (1 + result) << 8 | second_to_move


@inline
def player_in(head: int) -> int:
    return 1 - 2 * (head & 1)


@inline
def result_in(head: int) -> int:
    return (head >> 8 & 255) - 1


@inline
def pieces_in(head: int) -> int:
    return head >> 16


@inline
def cells_in(shape: Shape, state: np.ndarray) -> np.ndarray:
    """Flat, with the padding."""
    return viewed(state, np.int8, (8 * shape.head,))


@inline
def memory_in(shape: Shape, state: np.ndarray) -> np.ndarray:
    return viewed(state[shape.head + 1 :], np.int16, (shape.memory,))


@inline
def lead_in(shape: Shape, state: np.ndarray) -> int:
    """The sum of the cells, for the side to move."""
    lead = 0
    for cell in cells_in(shape, state):
        lead += cell
    return lead * player_in(state[shape.head])


@inline
def negated_sizes(cells: np.ndarray, at: int) -> Vector:
    """-abs of a chunk, which unlike abs holds every byte's."""
    values = load(cells, at, CHUNK)
    return smaller(values, splat(0, values) - values)


def parts_of(shape: Shape, state: np.ndarray) -> Parts:
    """For Python: copies of one row's board, player and memory, as the game's functions get them."""
    board = state.view(np.int8)[: shape.rows * shape.columns].reshape(shape.rows, shape.columns)
    memory = state[shape.head + 1 :].view(np.int16)[: shape.memory]
    return Parts(board.copy(), player_in(int(state[shape.head])), memory.astype(np.int64))
