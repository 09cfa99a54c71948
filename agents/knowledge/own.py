"""What the players know about a user's game: what its definition gives, and defaults for the rest."""

import numpy as np

from ...core.jit import implements
from ...core.lanes import scratch
from ...games.game import Game
from ...games.own.bridge import EVALUATION_STEPS
from ...games.own.rules import ANSWER_WORDS, EVALUATE, PLANES, OwnRules, ask_rules
from ...games.rules import without_turn
from .contract import Heuristic, Knowledge, depth_limits, evaluate, write_planes
from .default_patterns import board_patterns, default_groups
from .patterns import MAX_PATTERNS, MAX_PLANES, OTHER, OWN, Pattern, digits
from .tree_solver import tree_solver

_SECOND_TO_MOVE, _FIRST_GIVEN = 2, 3


@implements(evaluate, OwnRules)
def _evaluate(rules: OwnRules, own: int, other: int) -> int:
    answer = scratch(np.int64, ANSWER_WORDS)
    ask_rules(rules, EVALUATE, own, other, 0, answer)
    return answer[0]


@implements(write_planes, OwnRules)
def _write_planes(rules: OwnRules, own: int, other: int, planes: np.ndarray) -> None:
    answer = scratch(np.int64, ANSWER_WORDS)
    answer[:] = 0
    if rules.planes:
        ask_rules(rules, PLANES, own, other, 0, answer)
    planes[OWN], planes[OTHER] = without_turn(own, other)
    planes[_SECOND_TO_MOVE] = own & other != 0
    for plane in range(_FIRST_GIVEN, MAX_PLANES):
        planes[plane] = answer[plane - _FIRST_GIVEN]


def make_knowledge(game: Game) -> Knowledge:
    definition = game.definition
    given = {name: _FIRST_GIVEN + number for number, name in enumerate(definition.plane_names)}

    def patterns() -> list[Pattern]:
        groups = definition.patterns or default_groups(game)
        found = board_patterns(game, groups, None, (*given.values(), OWN, OTHER), _SECOND_TO_MOVE)
        rows = [(plane, row) for plane in given.values() for row in game.squares.tolist()]
        shown = [digits((plane, *row), row, {plane: 1}, base=2) for plane, row in rows]
        return [*found[:-1][: MAX_PATTERNS - len(shown) - 1], *shown, found[-1]]

    return Knowledge(
        heuristics={
            "own" if definition.has_evaluation else "none": Heuristic(
                lambda: game.rules, 1 / EVALUATION_STEPS, large_lead=10
            )
        },
        patterns=patterns,
        planes={"second_to_move": _SECOND_TO_MOVE, **given},
        flag_planes=(_SECOND_TO_MOVE,),
        solvable=tree_solver(game.rules, max_empty=64),
        # With many moves and rules that are not on bitboards, a third ply would take longer than the network's play.
        training={"curriculum_depth": 2} if game.num_actions > 20 else {},
        **depth_limits(game.num_actions),
    )
