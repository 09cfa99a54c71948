"""Othello's evaluation functions, planes and patterns, and the `Game` that joins them to its rules."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.kernels.bits import bitboard, popcount, shr
from ...core.kernels.jit import implements, inline
from ..bitboards import Bitboards, Discs
from ..game import Appearance, Game
from ..geometry import board_symmetries, square_names
from ..knowledge import Heuristic, Knowledge, Solvable, evaluate, write_first_planes, write_planes
from ..patterns.patterns import OTHER, OWN, Pattern, count, digits, in_regions, product
from ..solving import TABLE_WORDS, final_score
from ..state import Rules
from .guided_solver import GuidedSolver
from .rules import Othello, beside_two, exposed, final_margin, legal_moves, moves_sparing, start_board
from .solver import OthelloSolver

_SYMMETRIES = board_symmetries(8, 8)

# The planes after OWN and OTHER.
_OWN_MOVES = 2
_OTHER_MOVES = 3
_OTHER_SAFE = 4  # the other side's discs that no legal move flips
# A disc is open if two empty squares touch it. A quiet move flips no open disc, so it gives few new moves away.
_OWN_QUIET = 5
_OTHER_QUIET = 6


def _all_images(*squares: int) -> int:
    return bitboard(symmetry(square) for square in squares for symmetry in _SYMMETRIES)


_CORNERS = _all_images(0)
_BESIDE_CORNERS = _all_images(1)
_DIAGONAL_TO_CORNERS = _all_images(9)
_EDGES = _all_images(2, 3)
_INSIDE_EDGES = _all_images(10, 11)
_CENTRE = _all_images(18, 19, 27)
_A1, _H1, _A8, _H8 = (bitboard([square]) for square in (0, 7, 56, 63))


class Mobility(NamedTuple):
    """The lead in legal moves, and a fixed weight for each square."""


class Dynamic(NamedTuple):
    """A weight for each square, which changes once a corner or an edge square near it is taken."""


class DiscLead(NamedTuple):
    """The lead in discs."""


@inline
def _lead(own: int, other: int, squares: int) -> int:
    return popcount(own & squares) - popcount(other & squares)


@implements(evaluate, Mobility)
def _mobility(evaluator: Mobility, rules: Rules, state: Discs) -> int:
    own, other = state
    mobility = popcount(legal_moves(own, other)) - popcount(legal_moves(other, own))
    return (
        10 * mobility
        + 90 * _lead(own, other, _CORNERS)
        - 60 * _lead(own, other, _BESIDE_CORNERS)
        - 80 * _lead(own, other, _DIAGONAL_TO_CORNERS)
        + 10 * _lead(own, other, _EDGES)
        + 5 * _lead(own, other, _INSIDE_EDGES)
        + _lead(own, other, _CENTRE)
    )


@inline
def _dynamic_changes(holder: int, rival: int) -> int:
    """What the holder's corners and edge squares change in the two tables, to the holder's gain."""
    a1 = holder & _A1
    h1 = holder & _H1
    a8 = holder & _A8
    h8 = holder & _H8
    diagonal = (a1 << 9) | (h1 << 7) | shr(a8, 7) | shr(h8, 9)
    beside = ((a1 | a8) << 1 & ~shr(holder, 1)) | (shr(h1 | h8, 1) & ~(holder << 1))
    beside |= ((a1 | h1) << 8 & ~shr(holder, 8)) | (shr(a8 | h8, 8) & ~(holder << 8))
    edges = holder & _EDGES
    inside = ((edges & 0xFF) << 8) | (shr(edges, 56) << 48)
    inside |= ((edges & 0x0001010101010100) << 1) | shr(edges & 0x0080808080808000, 1)
    gained = (3 + 24) * popcount(holder & diagonal) + (2 + 4) * popcount(holder & inside)
    conceded = (-4 + 24) * popcount(rival & diagonal) + (-4 - 6) * popcount(rival & beside)
    return gained - conceded - (-1 + 4) * popcount(rival & inside)


@implements(evaluate, Dynamic)
def _dynamic(evaluator: Dynamic, rules: Rules, state: Discs) -> int:
    own, other = state
    table = (
        48 * _lead(own, other, _CORNERS)
        + 6 * _lead(own, other, _BESIDE_CORNERS | _EDGES)
        - 24 * _lead(own, other, _DIAGONAL_TO_CORNERS)
        - 4 * _lead(own, other, _INSIDE_EDGES)
        + _lead(own, other, _CENTRE)
    )
    return table + _dynamic_changes(own, other) - _dynamic_changes(other, own)


@implements(evaluate, DiscLead)
def _discs(evaluator: DiscLead, rules: Rules, state: Discs) -> int:
    own, other = state
    return popcount(own) - popcount(other)


@implements(write_planes, Othello)
def _write_planes(rules: Othello, state: Discs, planes: np.ndarray) -> None:
    write_first_planes(rules, state, planes, len(planes))


@implements(write_first_planes, Othello)
def _write_first_planes(rules: Othello, state: Discs, planes: np.ndarray, count: int) -> None:
    own, other = state
    planes[OWN] = own
    planes[OTHER] = other
    planes[_OWN_MOVES] = legal_moves(own, other)
    planes[_OTHER_MOVES] = legal_moves(other, own)
    planes[_OTHER_SAFE] = other & ~exposed(own, other)
    if count > _OWN_QUIET:
        open_discs = beside_two(~(own | other))
        planes[_OWN_QUIET] = moves_sparing(own, other, open_discs)
        planes[_OTHER_QUIET] = moves_sparing(other, own, open_discs)


# What each plane adds to a cell's digit. An empty square is a digit too, by who can play there, and how.
_DISCS = {OWN: 1, OTHER: 2}
_WITH_OWN_MOVES = {_OWN_MOVES: 1, OWN: 2, OTHER: 3}
_WITH_MOVES = {_OWN_MOVES: 1, _OTHER_MOVES: 2, OWN: 4, OTHER: 5}
_WITH_QUIET = {_OWN_QUIET: 1, _OTHER_QUIET: 2, OWN: 4, OTHER: 5}
_WITH_BOTH = {_OWN_MOVES: 1, _OWN_QUIET: 1, _OTHER_MOVES: 3, _OTHER_QUIET: 3, OWN: 9, OTHER: 10}


def _reading(planes: dict[int, int], *shapes: Sequence[int]) -> list[Pattern]:
    """A table for each shape. The other side's disc is always the highest digit."""
    return [digits((*planes, tuple(shape)), shape, planes, base=planes[OTHER] + 1) for shape in shapes]


def _quadrant_patterns() -> list[Pattern]:
    quadrant = [8 * row + column for row in range(4) for column in range(4)]
    across = [range(start, 8 * start + 1, 7) for start in range(3, 7)]
    # Who can move in a quadrant, and how full it is, tell who will move there last.
    mobility = product(count("quadrant", quadrant, [_OWN_MOVES], 7), count("", quadrant, [_OTHER_MOVES], 7))
    corner = product(*_reading(_WITH_MOVES, [0]), *_reading(_DISCS, [9]))
    return [
        *_reading(_DISCS, range(0, 63, 9), [0, 1, 2, 8, 9, 10, 16, 17, 18], *across),
        *_reading(_WITH_MOVES, [0, 1, 2, 3, 4, 9], range(9, 14), range(16, 21)),
        *_reading(_WITH_BOTH, [0, 1, 8, 9]),
        product(product(mobility, corner), count("", quadrant, [OWN, OTHER], 16)),
        product(count("quiet", quadrant, [_OWN_QUIET], 5), count("", quadrant, [_OTHER_QUIET], 5)),
    ]


def _side_patterns() -> list[Pattern]:
    return [
        *_reading(_DISCS, [*range(8), 9, 14], [0, 2, 3, 4, 5, 7, 10, 11, 12, 13], range(8, 16)),
        *_reading(_WITH_OWN_MOVES, range(8)),
        *_reading(_WITH_MOVES, [0, 1, 9, 14, 6, 7]),
        *_reading(_WITH_QUIET, range(1, 7)),
        *_reading(_WITH_BOTH, [1, 2, 3, 10]),
    ]


def _patterns() -> list[Pattern]:
    """Each quadrant is a region, and so is each side. The patterns are written for a1's quadrant and the top side."""
    board = range(64)
    return [
        *in_regions(_SYMMETRIES, ([0], _quadrant_patterns()), (range(8), _side_patterns())),
        # A wipe-out is near when few discs are safe. Counts past a pattern's size all share its last row.
        product(count("safe", board, [OTHER], 64), count("", board, [_OTHER_SAFE], 4)),
        product(count("discs", board, [OWN], 64), count("", board, [OTHER], 64)),
    ]


@implements(final_score, Othello)
def _final_score(rules: Othello, state: Discs, result: int) -> int:
    own, other = state
    return final_margin(popcount(own), popcount(other), 64)


def final_margins(states: np.ndarray, squares: int = 64) -> np.ndarray:
    own, other = np.bitwise_count(states.view(np.uint64)).astype(np.int64).T
    return np.asarray(final_margin(own, other, squares))


def make_knowledge(game: Game) -> Knowledge:
    return Knowledge(
        heuristics={
            "mobility": Heuristic(Mobility, large_lead=200),
            "dynamic": Heuristic(Dynamic, large_lead=100),
            "discs": Heuristic(DiscLead, large_lead=24),
        },
        patterns=_patterns,
        planes={"own_legal": _OWN_MOVES, "other_legal": _OTHER_MOVES, "other_safe": _OTHER_SAFE},
        branching_factor=20,
        max_minimax_depth=10,
        max_alphabeta_depth=18,
        solvable=Solvable(
            OthelloSolver(),
            max_score=64,
            max_empty=34,
            table_words=TABLE_WORDS,
            usual_reach=(19.5, 2.3),
            guided=GuidedSolver,
            is_quick=True,
        ),
        final_margins=final_margins,
    )


GAME = Game(
    name="othello",
    title="Othello",
    about="Trap the other side's discs between yours to flip them. More discs at the end wins.",
    rules=Othello(),
    encoding=Bitboards(8, 8),
    make_knowledge=make_knowledge,
    rows=8,
    columns=8,
    action_names=(*square_names(8, 8), "pass"),
    seat_names=("Black", "White"),
    max_plies=128,  # a pass is always followed by a move
    symmetries=board_symmetries(8, 8),
    start_board=start_board(8),
    counts_discs=True,
    takes_board_lines=True,
    appearance=Appearance("discs"),
)
