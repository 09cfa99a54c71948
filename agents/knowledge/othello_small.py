"""What the players know about Othello on a small board."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.bits import bitboard, popcount
from ...core.jit import implements
from ...games.bitboards.othello import final_margin, legal_moves
from ...games.bitboards.othello_small import SmallOthello
from ...games.bitboards.words import Discs
from ...games.game import Game
from ...games.state import Rules
from .contract import ONE_PASS, Heuristic, Knowledge, depth_limits, evaluate, write_planes
from .othello import DiscLead, final_margins
from .patterns import OTHER, OWN, Pattern, count, digits, in_regions, product
from .recipes import Recipe
from .tree_solver import final_score, tree_solver

_OWN_MOVES, _OTHER_MOVES = 2, 3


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
    planes[OWN], planes[OTHER] = own, other
    planes[_OWN_MOVES], planes[_OTHER_MOVES] = (
        legal_moves(own, other) & rules.board,
        legal_moves(other, own) & rules.board,
    )


@implements(final_score, SmallOthello)
def _final_score(rules: SmallOthello, state: Discs, result: int) -> int:
    own, other = state
    return final_margin(popcount(own), popcount(other), rules.size * rules.size)


def _six_by_six(game: Game) -> list[Pattern]:
    """As on the full board, each quadrant is a region, and so is each side."""
    own_moves, all_moves = {_OWN_MOVES: 1, OWN: 2, OTHER: 3}, {_OWN_MOVES: 1, _OTHER_MOVES: 2, OWN: 4, OTHER: 5}
    board, quadrant = game.squares.ravel().tolist(), game.squares[:3, :3].ravel().tolist()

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


def make_knowledge(game: Game) -> Knowledge:
    def all_images(*squares: int) -> int:
        return bitboard(symmetry(square) for square in squares for symmetry in game.symmetries)

    cells, mobility = game.rows * game.columns, SmallMobility(game.rules.board, all_images(0), all_images(1, 9))
    counted, written = (_OWN_MOVES, _OTHER_MOVES, OWN, OTHER), _six_by_six if game.rows == 6 else None
    return Knowledge(
        heuristics={
            "mobility": Heuristic(lambda: mobility, large_lead=200),
            "discs": Heuristic(DiscLead, large_lead=cells / 3),
        },
        patterns=Recipe(game, "placed+2x3+whole", mark=_OWN_MOVES, counted=counted, written=written),
        planes={"own_legal": _OWN_MOVES, "other_legal": _OTHER_MOVES},
        solvable=tree_solver(game.rules, max_empty=26, max_score=cells),
        final_margins=functools.partial(final_margins, squares=cells),
        training=ONE_PASS | {"margin_scale": cells / 4},
        **depth_limits(2 * game.rows - 4),
    )
