"""Tic-tac-toe. Action `3 * row + column` is square `8 * row + column`.

It needs no heuristic: a search reaches the end, and one pattern holds the whole board.
"""

from typing import NamedTuple

import numpy as np

from ...core.kernels.bits import bit_list
from ...core.kernels.jit import implements, inline
from ..bitboards import Bitboards, Discs, on_bitboards
from ..game import Game
from ..geometry import board_symmetries, square_names, straight_lines
from ..knowledge import Heuristic, Knowledge, evaluate, write_planes
from ..patterns.patterns import OTHER, OWN, Pattern, digits, images
from ..solving import tree_solver
from ..state import ONGOING, Legal, Rules, legal_actions, play, result_of
from .knowledge import line_threats


@on_bitboards
class TicTacToe(NamedTuple):
    pass


@inline
def _has_three(marks: int) -> bool:
    found = 0
    for step in (1, 7, 8, 9):
        found |= marks & (marks >> step) & (marks >> 2 * step)
    return found != 0


@implements(result_of, TicTacToe)
def _result_of(rules: TicTacToe, state: Discs) -> int:
    own, other = state
    return -1 if _has_three(other) else ONGOING if own | other != 0x070707 else 0


@implements(legal_actions, TicTacToe)
def _legal_actions(rules: TicTacToe, state: Discs, room: np.ndarray) -> Legal:
    own, other = state
    empty = 0 if _has_three(other) else ~(own | other)
    return bit_list((empty & 0o7) | ((empty >> 5) & 0o70) | ((empty >> 10) & 0o700), 0)


@implements(play, TicTacToe)
def _play(rules: TicTacToe, state: Discs, action: int, room: np.ndarray) -> tuple[Discs, int]:
    own, other = state
    return (other, own | (1 << (action + 5 * (action // 3)))), -1


class NoHeuristic(NamedTuple):
    pass


@implements(evaluate, NoHeuristic)
def _zero(evaluator: NoHeuristic, rules: Rules, state: Discs) -> int:
    return 0


@implements(write_planes, TicTacToe)
def _write_planes(rules: TicTacToe, state: Discs, planes: np.ndarray) -> None:
    planes[OWN], planes[OTHER] = state


def _patterns() -> list[Pattern]:
    lines = [digits(line, line) for line in ((0, 1, 2), (8, 9, 10), (0, 9, 18))]
    board = digits("board", GAME.squares.ravel().tolist())
    return [board, *(image for line in lines for image in images(line, GAME.symmetries))]


def make_knowledge(game: Game) -> Knowledge:
    return Knowledge(
        heuristics={"none": Heuristic(NoHeuristic), "threats": line_threats(game)},
        patterns=_patterns,
        branching_factor=4,  # the tree narrows so fast that this is its average
        max_minimax_depth=9,
        max_alphabeta_depth=9,
        default_depth=9,
        solvable=tree_solver(game.rules, max_empty=9),
    )


GAME = Game(
    name="tictactoe",
    title="Tic-tac-toe",
    about="Three in a row, a column or a diagonal wins.",
    rules=TicTacToe(),
    encoding=Bitboards(3, 3),
    make_knowledge=make_knowledge,
    rows=3,
    columns=3,
    action_names=square_names(3, 3),
    seat_names=("X", "O"),
    max_plies=9,
    symmetries=board_symmetries(3, 3),
    opening_plies=1,
    lines=straight_lines(3, 3, 3, diagonals=True),
)
