"""What the players know of Connect4's variants and mnk, up to 8x8."""

import numpy as np

from ...core.bits import popcount
from ...core.jit import implements, inline
from ...core.lanes import count_bits
from ...games.bitboards.k_in_a_row import KInARow, back, forcing, lanes_of, line_starts, playable, threats
from ...games.bitboards.words import Discs
from ...games.game import Game
from .contract import Heuristic, Knowledge, depth_limits, evaluate, write_planes
from .line_patterns import (
    DROP_TRAINING,
    EMPTY,
    OTHER_FORCING,
    OTHER_THREATS,
    OWN_FORCING,
    OWN_THREATS,
    PLAYABLE,
    SECOND_TO_MOVE,
    drop_patterns,
    free_patterns,
)
from .patterns import OTHER, OWN
from .recipes import Recipe
from .threats import line_threats
from .tree_solver import tree_solver


@inline
def _window_discs(rules: KInARow, own: int, other: int) -> int:
    is_open, discs, total = line_starts(rules.board & ~other, rules.k), lanes_of(own), 0
    for _ in range(rules.k):
        total, discs = total + count_bits(is_open & discs), back(discs)
    return total


@implements(evaluate, KInARow)
def _windows(evaluator: KInARow, rules: KInARow, state: Discs) -> int:
    own, other = state
    return _window_discs(rules, own, other) - _window_discs(rules, other, own)


@implements(write_planes, KInARow)
def _write_planes(rules: KInARow, state: Discs, planes: np.ndarray) -> None:
    own, other = state
    discs = own | other
    planes[OWN], planes[OTHER], planes[PLAYABLE] = own, other, playable(rules, discs)
    if rules.drops:
        planes[EMPTY] = rules.board & ~discs
    else:
        planes[OWN_FORCING], planes[OTHER_FORCING] = forcing(rules, own, other), forcing(rules, other, own)
    planes[OWN_THREATS], planes[OTHER_THREATS] = threats(rules, own, other), threats(rules, other, own)
    planes[SECOND_TO_MOVE] = popcount(discs) & 1


def make_knowledge(game: Game) -> Knowledge:
    drops, counted = game.rules.drops, (OWN_THREATS, OTHER_THREATS)
    mark, side = (PLAYABLE, SECOND_TO_MOVE) if drops else (None, None)
    written = None if game.rules.k not in range(4, 7) else drop_patterns if drops else free_patterns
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
        training=DROP_TRAINING if drops else {},
        **depth_limits(game.num_actions),
    )
