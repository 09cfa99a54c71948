"""What a disc would do in each column of Connect4, for the pattern network.

A threat is an empty cell that would complete a line. It is urgent if it can be played at once. These facts fill one
plane, in which each row is a fact, and each column is a column of the board:

    row 0, 1   ready, for the mover and for the other side: the disc would lie in a line whose other cells are all
               that side's, or playable
    row 2, 3   forcing, for each side: the disc is safe, and leaves that side with an urgent threat
    row 4      winning, for the mover: the disc completes a line, or is safe and leaves more than one block can stop
    row 5      blocking: the disc fills an urgent threat of the other side's

A disc is safe if it leaves the opponent with no urgent threat. The lanes of a vector are the columns here.
"""

import numpy as np

from ...core.kernels.jit import inline
from ...core.kernels.lanes import Vector, fold, load, positive_bits, splat
from .rules import BOARD, COLUMN, STEPS, TOP, completing, playable, safe_moves

READY = (0, 1)
FORCING = (2, 3)
WINNING = 4
BLOCKING = 5

_COLUMNS = np.array([BOARD & COLUMN << column for column in range(8)])


@inline
def _columns_of(cells: int) -> int:
    cells |= cells >> 32
    cells |= cells >> 16
    return (cells | cells >> 8) & TOP


@inline
def _ready(discs: int, open_cells: int) -> int:
    step = load(STEPS, 0, 4)
    return _columns_of(fold(completing(splat(discs | open_cells, step), step)) & open_cells)


@inline
def _threats_after(discs: int, empty: int, dropped: Vector) -> Vector:
    after = splat(discs, dropped) | dropped
    cells = splat(0, dropped)
    for step in (1, 8, 7, 9):
        cells = cells | completing(after, splat(step, dropped))
    return cells & (splat(empty, dropped) ^ dropped)


@inline
def _forcing_and_winning(discs: int, empty: int, open_cells: int, their_threats: int) -> tuple[int, int]:
    columns = load(_COLUMNS, 0, 8)
    row = splat(8, columns)
    dropped = splat(open_cells, columns) & columns
    then_open = (splat(open_cells, columns) ^ dropped) | (dropped >> row)
    safe = _columns_of(safe_moves(BOARD & ~empty, their_threats))
    threats = _threats_after(discs, empty, dropped)
    urgent = threats & then_open
    second = urgent & (urgent - splat(1, columns))
    above_the_block = (urgent >> row) & threats
    return safe & positive_bits(urgent), safe & positive_bits(second | above_the_block)


@inline
def tactics(own: int, other: int, own_threats: int, other_threats: int) -> int:
    empty = BOARD & ~(own | other)
    open_cells = playable(own | other)
    forcing, winning = _forcing_and_winning(own, empty, open_cells, other_threats)
    their_forcing, _ = _forcing_and_winning(other, empty, open_cells, own_threats)
    return (
        _ready(own, open_cells) << 8 * READY[0]
        | _ready(other, open_cells) << 8 * READY[1]
        | forcing << 8 * FORCING[0]
        | their_forcing << 8 * FORCING[1]
        | (winning | _columns_of(own_threats & open_cells)) << 8 * WINNING
        | _columns_of(other_threats & open_cells) << 8 * BLOCKING
    )
