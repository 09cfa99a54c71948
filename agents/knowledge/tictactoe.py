"""Tic-tac-toe needs no heuristic: search reaches the end, and one pattern holds the whole board."""

from typing import Any, NamedTuple

import numpy as np

from ...core.bits import lowest, without_lowest
from ...core.jit import implements, recursive
from ...games.rules import ONGOING, play, status
from ...games.tictactoe import GAME, TicTacToe
from .contract import Heuristic, Knowledge, Solvable, evaluate, probe_score, write_planes
from .patterns import OTHER, OWN, Pattern, digits, images


class NoHeuristic(NamedTuple):
    pass


@implements(evaluate, NoHeuristic)
def _zero(evaluator: NoHeuristic, own: int, other: int) -> int:
    return 0


@recursive
def _score(rules: TicTacToe, work: Any, own: int, other: int, beta: int) -> int:
    work.nodes += 1
    legal, result = status(rules, own, other)
    if result != ONGOING:
        return result
    best = -1
    while legal and best < beta:
        next_own, next_other = play(rules, own, other, lowest(legal))
        best = max(best, -_score(rules, work, next_own, next_other, 1 - beta))
        legal = without_lowest(legal)
    return best


@implements(probe_score, TicTacToe)
def _probe_score(solver: TicTacToe, work: Any, table: np.ndarray, own: int, other: int, beta: int) -> int:
    return _score(solver, work, own, other, beta)


@implements(write_planes, TicTacToe)
def _write_planes(rules: TicTacToe, own: int, other: int, planes: np.ndarray) -> None:
    planes[OWN], planes[OTHER] = own, other


def _patterns() -> list[Pattern]:
    lines = [digits(line, line) for line in ((0, 1, 2), (8, 9, 10), (0, 9, 18))]
    board = digits("board", GAME.squares.ravel().tolist())
    return [board, *(image for line in lines for image in images(line, GAME.symmetries))]


KNOWLEDGE = Knowledge(
    heuristics={"none": Heuristic(NoHeuristic)},
    patterns=_patterns,
    wide=4,  # the tree narrows so fast that this is its average
    max_minimax_depth=9,
    max_alphabeta_depth=9,
    default_depth=9,
    solvable=Solvable(TicTacToe(), max_score=1, max_empty=9, table_words=1),
    training={"opening_plies": 5, "epsilon": 0.2},
)
