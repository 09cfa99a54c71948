"""K in a row on boards up to 8x8: the rules of Connect4's variants and of mnk, and what the players know about them.

A piece falls down a column, or goes on any empty square. The four lanes of a vector follow a row, a column and both
diagonals. Each step is masked, so no line wraps round.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core.errors import PlygroundError
from ...core.kernels.bits import bit_list, popcount, shr
from ...core.kernels.jit import implements, inline
from ...core.kernels.lanes import Vector, count_bits, fold, load, splat
from ..bitboards import Bitboards, Discs, board_bits, cell_bits, on_bitboards, square_of_cell
from ..game import Appearance, Game
from ..geometry import board_symmetries, match_opening_plies, number_names, square_names, straight_lines
from ..knowledge import Heuristic, Knowledge, depth_limits, evaluate, write_planes
from ..patterns.patterns import OTHER, OWN
from ..patterns.recipes import Recipe
from ..solving import tree_solver
from ..state import ONGOING, Legal, legal_actions, play, result_of
from .knowledge import (
    EMPTY,
    OTHER_FORCING,
    OTHER_THREATS,
    OWN_FORCING,
    OWN_THREATS,
    PLAYABLE,
    SECOND_TO_MOVE,
    drop_patterns,
    free_patterns,
    line_threats,
)

_COLUMN = 0x0101010101010101
_STEPS = np.array([1, 8, 7, 9])
_NOT_A = ~_COLUMN
_NOT_H = 0x7F7F7F7F7F7F7F7F
_AFTER_BACK = np.array([_NOT_H, -1, _NOT_A, _NOT_H])
_AFTER_FORTH = np.array([_NOT_A, -1, _NOT_H, _NOT_A])


@on_bitboards
class KInARow(NamedTuple):
    rows: int
    columns: int
    k: int
    drops: int  # 1 if an action is a column
    board: int  # a bit for each of its squares


@inline
def _lanes_of(bits: int) -> Vector:
    return splat(bits, load(_STEPS, 0, 4))


@inline
def _back(lanes: Vector) -> Vector:
    """Each square gets the bit of the next one along its lane's direction."""
    return (lanes >> load(_STEPS, 0, 4)) & load(_AFTER_BACK, 0, 4)


@inline
def _forth(lanes: Vector) -> Vector:
    return (lanes << load(_STEPS, 0, 4)) & load(_AFTER_FORTH, 0, 4)


@inline
def _line_starts(bits: int, k: int) -> Vector:
    """In each direction, the squares where `k` set bits in a row begin."""
    starts = _lanes_of(bits)
    for _ in range(k - 1):
        starts = starts & _back(starts)
    return starts


@inline
def _playable(rules: KInARow, discs: int) -> int:
    empty = rules.board & ~discs
    return empty & ~shr(empty, 8) if rules.drops else empty


@inline
def _threats(rules: KInARow, own: int, other: int) -> int:
    """The empty cells, playable or not, that would complete a line of `own`."""
    discs = _lanes_of(own)
    cells = _lanes_of(0)
    before = _lanes_of(-1)
    for behind in range(rules.k):
        after = _lanes_of(-1)
        for _ in range(rules.k - 1 - behind):
            after = _back(after & discs)
        cells = cells | (before & after)
        before = _forth(before & discs)
    return fold(cells) & rules.board & ~(own | other)


@inline
def _forcing(rules: KInARow, own: int, other: int) -> int:
    """The empty cells of every unblocked line that lacks two pieces at most. A move there forces a reply."""
    empty = rules.board & ~(own | other)
    gaps = _lanes_of(empty)
    one = two = three = _lanes_of(0)  # the starts of the lines with at least so many empty cells
    for _ in range(rules.k):
        three = three | (two & gaps)
        two = two | (one & gaps)
        one = one | gaps
        gaps = _back(gaps)
    cells = _line_starts(own | empty, rules.k) & (three ^ _lanes_of(-1))
    for _ in range(rules.k - 1):
        cells = cells | _forth(cells)
    return fold(cells) & empty


@implements(result_of, KInARow)
def _result_of(rules: KInARow, state: Discs) -> int:
    own, other = state
    return -1 if fold(_line_starts(other, rules.k)) else ONGOING if rules.board & ~(own | other) else 0


@implements(legal_actions, KInARow)
def _legal_actions(rules: KInARow, state: Discs, room: np.ndarray) -> Legal:
    own, other = state
    empty = 0 if fold(_line_starts(other, rules.k)) else rules.board & ~(own | other)
    return bit_list(empty & 255 if rules.drops else cell_bits(empty, rules.rows, rules.columns), 0)


@implements(play, KInARow)
def _play(rules: KInARow, state: Discs, action: int, room: np.ndarray) -> tuple[Discs, int]:
    own, other = state
    if rules.drops:
        return (other, own | (_playable(rules, own | other) & (_COLUMN << action))), -1
    return (other, own | 1 << square_of_cell(action, rules.columns)), -1


@inline
def _window_discs(rules: KInARow, own: int, other: int) -> int:
    is_open = _line_starts(rules.board & ~other, rules.k)
    discs = _lanes_of(own)
    total = 0
    for _ in range(rules.k):
        total = total + count_bits(is_open & discs)
        discs = _back(discs)
    return total


@implements(evaluate, KInARow)
def _windows(evaluator: KInARow, rules: KInARow, state: Discs) -> int:
    own, other = state
    return _window_discs(rules, own, other) - _window_discs(rules, other, own)


@implements(write_planes, KInARow)
def _write_planes(rules: KInARow, state: Discs, planes: np.ndarray) -> None:
    own, other = state
    discs = own | other
    planes[OWN] = own
    planes[OTHER] = other
    planes[PLAYABLE] = _playable(rules, discs)
    if rules.drops:
        planes[EMPTY] = rules.board & ~discs
    else:
        planes[OWN_FORCING] = _forcing(rules, own, other)
        planes[OTHER_FORCING] = _forcing(rules, other, own)
    planes[OWN_THREATS] = _threats(rules, own, other)
    planes[OTHER_THREATS] = _threats(rules, other, own)
    planes[SECOND_TO_MOVE] = popcount(discs) & 1


def line_facts(name: str, rows: int, columns: int, k: int, drops: bool) -> dict[str, Any]:
    """What `Game` says of k in a row, however its board is stored."""
    if k > max(rows, columns):
        raise PlygroundError(f"no line of k={k} fits on {rows} rows and {columns} columns")
    if drops:
        seat_names = ("Red", "Yellow")
        appearance = Appearance("drop")
    elif max(rows, columns) > 8:
        seat_names = ("Black", "White")
        appearance = Appearance("stones", "points")
    else:
        seat_names = ("X", "O")
        appearance = Appearance("marks")
    return {
        "title": f"{'Connect' if drops else 'Line of'} {k}, {rows}x{columns}" if ":" in name else name.title(),
        "about": f"{k} in a row, a column or a diagonal wins.",
        "action_kind": "columns" if drops else "squares",
        "seat_names": seat_names,
        "max_plies": rows * columns,
        "symmetries": board_symmetries(rows, columns)[: 2 if drops else None],
        "opening_plies": match_opening_plies(rows, columns),
        "lines": straight_lines(rows, columns, k, diagonals=True),
        "appearance": appearance,
    }


def variant(name: str, rows: int, columns: int, k: int, drops: bool) -> Game:
    return Game(
        name=name,
        rules=KInARow(rows, columns, k, int(drops), board_bits(rows, columns)),
        encoding=Bitboards(rows, columns),
        make_knowledge=make_knowledge,
        rows=rows,
        columns=columns,
        action_names=number_names(columns) if drops else square_names(rows, columns),
        **line_facts(name, rows, columns, k, drops),
    )


def make_knowledge(game: Game) -> Knowledge:
    drops = game.rules.drops
    counted = (OWN_THREATS, OTHER_THREATS)
    mark = PLAYABLE if drops else None
    side = SECOND_TO_MOVE if drops else None
    written = None
    if 4 <= game.rules.k <= 6:
        written = drop_patterns if drops else free_patterns
    return Knowledge(
        heuristics={"windows": Heuristic(lambda: game.rules, unit=0.25, large_lead=8), "threats": line_threats(game)},
        patterns=Recipe(game, "placed+wins", mark=mark, counted=counted, side=side, written=written),
        planes={
            "playable": PLAYABLE,
            "own_threats": OWN_THREATS,
            "other_threats": OTHER_THREATS,
            "second_to_move": SECOND_TO_MOVE,
        },
        flag_planes=(SECOND_TO_MOVE,),
        solvable=tree_solver(game.rules, max_empty=36 if drops else 25),
        **depth_limits(game.num_actions),
    )
