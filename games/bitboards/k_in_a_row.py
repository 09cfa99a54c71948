"""Connect4 and mnk on boards up to 8x8: k in a row, where a piece falls down a column or goes on any empty square.

The four lanes of a vector follow a row, a column and both diagonals. Each step is masked, so no line wraps round.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core.bit_list import bit_list
from ...core.bits import shr
from ...core.errors import PlygroundError
from ...core.jit import implements, inline
from ...core.lanes import Vector, fold, load, splat
from ..game import Game
from ..geometry import board_symmetries, match_opening_plies, number_names, square_names, straight_lines
from ..state import ONGOING, Legal, legal_actions, play, result_of
from .squares import board_bits, cell_bits, square_of_cell
from .words import Bitboards, Discs, on_bitboards

_COLUMN = 0x0101010101010101
_STEPS = np.array([1, 8, 7, 9])
_NOT_A, _NOT_H = ~_COLUMN, 0x7F7F7F7F7F7F7F7F
_AFTER_BACK, _AFTER_FORTH = np.array([_NOT_H, -1, _NOT_A, _NOT_H]), np.array([_NOT_A, -1, _NOT_H, _NOT_A])


@on_bitboards
class KInARow(NamedTuple):
    rows: int
    columns: int
    k: int
    drops: int  # 1 if an action is a column
    board: int


@inline
def lanes_of(bits: int) -> Vector:
    return splat(bits, load(_STEPS, 0, 4))


@inline
def back(lanes: Vector) -> Vector:
    """Each square gets the bit of the next one along its lane's direction."""
    return (lanes >> load(_STEPS, 0, 4)) & load(_AFTER_BACK, 0, 4)


@inline
def _forth(lanes: Vector) -> Vector:
    return (lanes << load(_STEPS, 0, 4)) & load(_AFTER_FORTH, 0, 4)


@inline
def line_starts(bits: int, k: int) -> Vector:
    """In each direction, the squares where `k` set bits in a row begin."""
    starts = lanes_of(bits)
    for _ in range(k - 1):
        starts = starts & back(starts)
    return starts


@inline
def playable(rules: KInARow, discs: int) -> int:
    empty = rules.board & ~discs
    return empty & ~shr(empty, 8) if rules.drops else empty


@inline
def threats(rules: KInARow, own: int, other: int) -> int:
    """The empty cells, playable or not, that would complete a line of `own`."""
    discs, cells, before = lanes_of(own), lanes_of(0), lanes_of(-1)
    for behind in range(rules.k):
        after = lanes_of(-1)
        for _ in range(rules.k - 1 - behind):
            after = back(after & discs)
        cells, before = cells | (before & after), _forth(before & discs)
    return fold(cells) & rules.board & ~(own | other)


@inline
def forcing(rules: KInARow, own: int, other: int) -> int:
    """The empty cells of every unblocked line that lacks two pieces at most. A move there forces a reply."""
    empty = rules.board & ~(own | other)
    gaps = lanes_of(empty)
    one = two = three = lanes_of(0)  # the starts of the lines with at least so many empty cells
    for _ in range(rules.k):
        one, two, three, gaps = one | gaps, two | (one & gaps), three | (two & gaps), back(gaps)
    cells = line_starts(own | empty, rules.k) & (three ^ lanes_of(-1))
    for _ in range(rules.k - 1):
        cells = cells | _forth(cells)
    return fold(cells) & empty


@implements(result_of, KInARow)
def _result_of(rules: KInARow, state: Discs) -> int:
    own, other = state
    return -1 if fold(line_starts(other, rules.k)) else ONGOING if rules.board & ~(own | other) else 0


@implements(legal_actions, KInARow)
def _legal_actions(rules: KInARow, state: Discs, room: np.ndarray) -> Legal:
    own, other = state
    empty = 0 if fold(line_starts(other, rules.k)) else rules.board & ~(own | other)
    return bit_list(empty & 255 if rules.drops else cell_bits(empty, rules.rows, rules.columns), 0)


@implements(play, KInARow)
def _play(rules: KInARow, state: Discs, action: int, room: np.ndarray) -> tuple[Discs, int]:
    own, other = state
    if rules.drops:
        return (other, own | (playable(rules, own | other) & (_COLUMN << action))), -1
    return (other, own | 1 << square_of_cell(action, rules.columns)), -1


def line_facts(name: str, rows: int, columns: int, k: int) -> dict[str, Any]:
    """What `Game` says of k in a row, however its board is stored."""
    if k > max(rows, columns):
        raise PlygroundError(f"no line of k={k} fits on {rows} rows and {columns} columns")
    drops = not name.startswith(("mnk", "gomoku"))
    has_stones = max(rows, columns) > 8 and not drops
    return {
        "title": f"{'Connect' if drops else 'Line of'} {k}, {rows}x{columns}" if ":" in name else name.title(),
        "about": f"{k} in a row, a column or a diagonal wins.",
        "action_kind": "columns" if drops else "squares",
        "seat_names": ("Red", "Yellow") if drops else ("Black", "White") if has_stones else ("X", "O"),
        "max_plies": rows * columns,
        "symmetries": board_symmetries(rows, columns)[: 2 if drops else None],
        "opening_plies": match_opening_plies(rows, columns),
        "lines": straight_lines(rows, columns, k, diagonals=True),
        "style": "drop" if drops else "stones" if has_stones else "marks",
        "grid": "points" if has_stones else "squares",
    }


def variant(name: str, rows: int, columns: int, k: int) -> Game:
    facts = line_facts(name, rows, columns, k)
    drops = facts["action_kind"] == "columns"
    return Game(
        name=name,
        rules=KInARow(rows, columns, k, int(drops), board_bits(rows, columns)),
        layout=Bitboards(rows, columns),
        knowledge="k_in_a_row",
        rows=rows,
        columns=columns,
        action_names=number_names(columns) if drops else square_names(rows, columns),
        **facts,
    )
