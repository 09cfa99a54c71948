"""K in a row past 8x8, such as Gomoku: its rules, which are plain functions as a user's are, and its evaluation."""

import dataclasses
from typing import NamedTuple

import numpy as np

from ...core.kernels.bits import bit_list
from ...core.kernels.jit import implements
from ...core.kernels.lanes import load, positive_bits, scratch, smaller, splat, store
from ..defined import knowledge as defined
from ..defined.cells import cells_in, player_in
from ..defined.definition import built_in, define_game
from ..defined.rules import DefinedRules
from ..game import Game
from ..knowledge import Heuristic, Knowledge, evaluate
from ..patterns.recipes import Recipe
from ..state import MAX_SIDE
from .knowledge import LARGE_LEAD, MOST_VALUE, THREAT_WEIGHTS
from .small import line_facts

_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))

_LANES = 16
_OTHER = 32  # A window's sum counts one side's pieces in ones, and the other's in 32s.
_BORDER = 1 + _OTHER  # so that a window that leaves the board is open to neither side
_ROOM = 2 * (MAX_SIDE + 2) ** 2


def _longest_run(board: np.ndarray, row: int, column: int) -> int:
    """Through a cell, of pieces like its own."""
    longest = 0
    for down, right in _DIRECTIONS:
        run = 1
        for way in (1, -1):
            r = row + way * down
            c = column + way * right
            while 0 <= r < board.shape[0] and 0 <= c < board.shape[1] and board[r, c] == board[row, column]:
                r += way * down
                c += way * right
                run += 1
        longest = max(longest, run)
    return longest


def _top_piece(board: np.ndarray, column: int) -> int:
    """Its row, or the number of rows if the column is empty."""
    row = 0
    while row < len(board) and board[row, column] == 0:
        row += 1
    return row


def variant(name: str, rows: int, columns: int, k: int, drops: bool) -> Game:
    facts = line_facts(name, rows, columns, k, drops)

    def legal_actions(board: np.ndarray, player: int) -> np.ndarray:
        return np.flatnonzero(board[: 1 if drops else rows] == 0)

    def play(board: np.ndarray, player: int, action: int) -> None:
        board[(_top_piece(board, action) - 1, action) if drops else divmod(action, columns)] = player

    def winner(board: np.ndarray, player: int) -> int | None:
        for row, column in np.ndindex(board.shape):
            if board[row, column] and _longest_run(board, row, column) >= k:
                return int(board[row, column])
        return None if 0 in board else 0

    def winner_after(board: np.ndarray, player: int, action: int) -> int | None:
        row, column = (_top_piece(board, action), action) if drops else divmod(action, columns)
        if _longest_run(board, row, column) >= k:
            return -player
        return None if 0 in board else 0

    with built_in(name, winner_after, make_knowledge=make_knowledge, fills_up=True, **facts):
        return define_game("lines", rows, columns, legal_actions, play, winner, actions=facts["action_kind"])


class Windows(NamedTuple):
    k: int
    weights: np.ndarray  # of a window that only one side is in, by its number of pieces


@implements(evaluate, Windows)
def _evaluate(evaluator: Windows, rules: DefinedRules, state: np.ndarray) -> int:
    shape = rules.shape
    padded = scratch(np.int16, _ROOM)
    sums = scratch(np.int16, _LANES)
    cells = cells_in(shape, state)
    stride = shape.columns + 1
    total = 0
    for at in range(0, shape.rows * stride + evaluator.k * (stride + 1) + _LANES, _LANES):
        store(padded, at, splat(_BORDER, load(sums, 0, _LANES)))
    for row in range(shape.rows):
        for column in range(shape.columns):
            piece = cells[np.uint64(row * shape.columns + column)]
            padded[np.uint64(row * stride + column)] = (piece > 0) + _OTHER * (piece < 0)
    for step in (1, stride - 1, stride, stride + 1):
        for at in range(0, shape.rows * stride, _LANES):
            both = load(padded, at, _LANES)
            for place in range(1, evaluator.k):
                both = both + load(padded, at + place * step, _LANES)
            store(sums, 0, both)
            shared = smaller(both & splat(_OTHER - 1, both), both >> splat(5, both))
            for lane in bit_list(positive_bits(both) & ~positive_bits(shared), 0):
                total += evaluator.weights[sums[lane] & _OTHER - 1] - evaluator.weights[sums[lane] >> 5]
    return max(-MOST_VALUE, min(MOST_VALUE, total * player_in(state[shape.head])))


def make_knowledge(game: Game) -> Knowledge:
    k = len(game.lines[0])
    drops = game.action_kind == "columns"
    known = defined.make_knowledge(game)
    shapes = f"line{min(k + 1, 8)}"
    if drops:  # A row's height then matters, and odd and even rows mean different things to the two players.
        shapes += "+2x3+cells"
    return dataclasses.replace(
        known,
        heuristics={
            "windows": Heuristic(lambda: Windows(k, np.arange(MAX_SIDE + 1)), unit=0.25, large_lead=8),
            "threats": Heuristic(lambda: Windows(k, THREAT_WEIGHTS), large_lead=LARGE_LEAD),
        },
        patterns=Recipe(game, f"shared+{shapes}", side=defined.SECOND_TO_MOVE if drops else None),
        yardstick=None if drops else "alphabeta:depth=2,eval=threats",
        game_length=game.squares.size // 3,
    )
