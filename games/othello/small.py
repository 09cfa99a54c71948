"""Othello on 4x4 and 6x6: its rules, its evaluation function and its patterns.

The board is the top left of the full one, and the pass has a bit like any other action.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import PlygroundError
from ...core.kernels.bits import bit_list, bitboard, popcount
from ...core.kernels.jit import implements
from ..bitboards import Bitboards, Discs, board_bits, cell_bits, on_bitboards, square_of_cell
from ..game import Game
from ..geometry import board_symmetries, match_opening_plies, square_names
from ..knowledge import Heuristic, Knowledge, depth_limits, evaluate, write_planes
from ..patterns.patterns import OTHER, OWN, Pattern, count, digits, in_regions, product
from ..patterns.recipes import Recipe
from ..solving import final_score, tree_solver
from ..state import ONGOING, Legal, Rules, legal_actions, play, result_of
from .game import GAME, DiscLead, final_margins
from .rules import final_margin, flips, legal_moves, start_board

# The planes after OWN and OTHER.
_OWN_MOVES = 2
_OTHER_MOVES = 3


@on_bitboards
class SmallOthello(NamedTuple):
    size: int
    board: int


@implements(result_of, SmallOthello)
def _result_of(rules: SmallOthello, state: Discs) -> int:
    own, other = state
    if legal_moves(own, other) & rules.board or legal_moves(other, own) & rules.board:
        return ONGOING
    return max(-1, min(1, popcount(own) - popcount(other)))


@implements(legal_actions, SmallOthello)
def _legal_actions(rules: SmallOthello, state: Discs, room: np.ndarray) -> Legal:
    own, other = state
    moves = legal_moves(own, other) & rules.board
    if moves:
        return bit_list(cell_bits(moves, rules.size, rules.size), 0)
    return bit_list(1 << rules.size * rules.size if legal_moves(other, own) & rules.board else 0, 0)


@implements(play, SmallOthello)
def _play(rules: SmallOthello, state: Discs, action: int, room: np.ndarray) -> tuple[Discs, int]:
    own, other = state
    if action == rules.size * rules.size:
        return (other, own), -1
    square = square_of_cell(action, rules.size)
    flipped = flips(own, other, square)
    return (other ^ flipped, own | flipped | (1 << square)), -1


class SmallMobility(NamedTuple):
    board: int
    corners: int
    beside_corners: int  # the three squares next to each


@implements(evaluate, SmallMobility)
def _mobility(evaluator: SmallMobility, rules: Rules, state: Discs) -> int:
    own, other = state
    board, corners, beside = evaluator
    mobility = popcount(legal_moves(own, other) & board) - popcount(legal_moves(other, own) & board)
    corner_lead = popcount(own & corners) - popcount(other & corners)
    return 10 * mobility + 90 * corner_lead - 20 * (popcount(own & beside) - popcount(other & beside))


@implements(write_planes, SmallOthello)
def _write_planes(rules: SmallOthello, state: Discs, planes: np.ndarray) -> None:
    own, other = state
    planes[OWN] = own
    planes[OTHER] = other
    planes[_OWN_MOVES] = legal_moves(own, other) & rules.board
    planes[_OTHER_MOVES] = legal_moves(other, own) & rules.board


@implements(final_score, SmallOthello)
def _final_score(rules: SmallOthello, state: Discs, result: int) -> int:
    own, other = state
    return final_margin(popcount(own), popcount(other), rules.size * rules.size)


def _six_by_six(game: Game) -> list[Pattern]:
    """As on the full board, each quadrant is a region, and so is each side."""
    own_moves = {_OWN_MOVES: 1, OWN: 2, OTHER: 3}
    all_moves = {_OWN_MOVES: 1, _OTHER_MOVES: 2, OWN: 4, OTHER: 5}
    board = game.squares.ravel().tolist()
    quadrant = game.squares[:3, :3].ravel().tolist()

    def marked(*groups: Sequence[int]) -> list[Pattern]:
        return [digits(tuple(squares), squares, all_moves, base=6) for squares in groups]

    def counted(squares: list[int], most: int, planes: tuple[int, int]) -> Pattern:
        return product(*(count((planes, most), squares, [plane], most) for plane in planes))

    corner = product(counted(quadrant, 5, (_OWN_MOVES, _OTHER_MOVES)), product(marked([0])[0], digits("", [9])))
    corners = marked([0, 1, 2, 3, 9], [9, 10, 17, 18, 11], range(3, 25, 7), range(4, 33, 7), range(0, 37, 9))
    corners += [digits("block", quadrant), product(corner, count("", quadrant, [OWN, OTHER], 9))]
    sides = [digits("edge", [*range(6), 9, 12], own_moves, base=4), digits("rim", [*range(6), *range(9, 13)])]
    return [
        *in_regions(game.symmetries, ([0], corners), (range(6), sides + marked(range(8, 14), range(16, 22)))),
        counted(board, 23, (_OWN_MOVES, _OTHER_MOVES)),
        counted(board, 36, (OWN, OTHER)),
    ]


def disc_facts(size: int) -> dict[str, Any]:
    """What `Game` says of Othello, however its board is stored."""
    if size % 2:
        raise PlygroundError(f"size must be even, so that the first discs have a centre, and not {size}")
    return {
        "title": f"Othello {size}x{size}",
        "about": GAME.about,
        "seat_names": ("Black", "White"),
        "max_plies": 2 * size * size,
        "symmetries": board_symmetries(size, size),
        "start_board": start_board(size),
        "counts_discs": True,
        "opening_plies": match_opening_plies(size, size),
        "appearance": GAME.appearance,
    }


def variant(name: str, size: int) -> Game:
    return Game(
        name=name,
        rules=SmallOthello(size, board_bits(size, size)),
        encoding=Bitboards(size, size),
        make_knowledge=make_knowledge,
        rows=size,
        columns=size,
        action_names=(*square_names(size, size), "pass"),
        **disc_facts(size),
    )


def make_knowledge(game: Game) -> Knowledge:
    def all_images(*squares: int) -> int:
        return bitboard(symmetry(square) for square in squares for symmetry in game.symmetries)

    cells = game.rows * game.columns
    mobility = SmallMobility(game.rules.board, all_images(0), all_images(1, 9))
    counted = (_OWN_MOVES, _OTHER_MOVES, OWN, OTHER)
    written = _six_by_six if game.rows == 6 else None
    return Knowledge(
        heuristics={
            "mobility": Heuristic(lambda: mobility, large_lead=200),
            "discs": Heuristic(DiscLead, large_lead=cells / 3),
        },
        patterns=Recipe(game, "placed+2x3+whole", mark=_OWN_MOVES, counted=counted, written=written),
        planes={"own_legal": _OWN_MOVES, "other_legal": _OTHER_MOVES},
        solvable=tree_solver(game.rules, max_empty=26, max_score=cells),
        final_margins=functools.partial(final_margins, squares=cells),
        **depth_limits(2 * game.rows - 4),
    )
