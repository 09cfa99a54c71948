"""Othello past 8x8: its rules, which are plain functions as a user's are, its evaluation functions and its patterns."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np

from ...core.kernels.jit import implements
from ..defined import knowledge as defined
from ..defined.cells import Shape, lead_in, player_in
from ..defined.compiler.bridge import EVALUATION_STEPS
from ..defined.definition import built_in, define_game
from ..defined.rules import DefinedRules
from ..game import Game
from ..knowledge import Heuristic, Knowledge, depth_limits, evaluate
from ..patterns.patterns import OTHER, OWN, Pattern, cell_digits, count, images, product
from ..patterns.recipes import Recipe
from ..solving import tree_solver
from .rules import final_margin
from .small import disc_facts

_DIRECTIONS = tuple((down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right)
_OWN, _OTHER, _MOVES = range(3)  # the rows of `bits` in `_move_rows`


def _move_rows(board: np.ndarray, player: int) -> np.ndarray:
    """The player's legal squares, as a word of bits for each row."""
    size = len(board)
    bits = np.zeros((3, size), np.int64)
    for row in range(size):
        own = other = 0
        for column in range(size):
            own = own | (board[row, column] == player) << column
            other = other | (board[row, column] == -player) << column
        rightward = other & own << 1
        leftward = other & own >> 1
        for _ in range(size - 3):
            rightward = rightward | other & rightward << 1
            leftward = leftward | other & leftward >> 1
        bits[_OWN, row] = own
        bits[_OTHER, row] = other
        bits[_MOVES, row] = rightward << 1 | leftward >> 1
    for first, down in ((0, 1), (size - 1, -1)):
        left = straight = right = own = 0  # the runs of the other side's discs that reach the row before
        for row in range(first, first + down * size, down):
            bits[_MOVES, row] |= left >> 1 | straight | right << 1
            other = bits[_OTHER, row]
            left = other & (own | left) >> 1
            straight = other & (own | straight)
            right = other & (own | right) << 1
            own = bits[_OWN, row]
    for row in range(size):
        bits[_MOVES, row] &= ~(bits[_OWN, row] | bits[_OTHER, row]) & (1 << size) - 1
    return np.asarray(bits[_MOVES])


def _own_legal(board: np.ndarray, player: int) -> np.ndarray:
    for row, moves in enumerate(_move_rows(board, player)):
        for column in range(len(board)):
            board[row, column] = moves >> column & 1
    return board


def _other_legal(board: np.ndarray, player: int) -> np.ndarray:
    return _own_legal(board, -player)


def _legal_actions(board: np.ndarray, player: int) -> np.ndarray:
    actions = np.empty(board.size + 1, np.int64)
    count = 0
    for row, moves in enumerate(_move_rows(board, player)):
        for column in range(len(board) if moves else 0):
            actions[count] = row * len(board) + column
            count += moves >> column & 1
    return actions[:count]


def _flanked(board: np.ndarray, player: int, row: int, column: int, down: int, right: int) -> int:
    """How many discs a move would flip in one direction."""
    r = row + down
    c = column + right
    count = 0
    while 0 <= r < len(board) and 0 <= c < len(board) and board[r, c]:
        if board[r, c] == player:
            return count
        r += down
        c += right
        count += 1
    return 0


def _play(board: np.ndarray, player: int, action: int) -> None:
    row, column = divmod(action, len(board))
    for down, right in _DIRECTIONS:
        for step in range(_flanked(board, player, row, column, down, right) + 1):
            board[row + step * down, column + step * right] = player


def _winner(board: np.ndarray, player: int) -> int | None:
    for row in range(1, len(board) - 1):  # Most boards have a move that is soon found.
        for column in range(len(board)):
            below = board[row + 1, column]
            if below and not board[row, column] and _flanked(board, -below, row, column, 1, 0):
                return None
    return None if _move_rows(board, player).any() or _move_rows(board, -player).any() else int(np.sign(board.sum()))


def _mobility(board: np.ndarray, player: int) -> int:
    """As on the smaller boards: moves count 10, corners 90, and the three squares beside a corner -20."""
    value = 10 * (len(_legal_actions(board, player)) - len(_legal_actions(board, -player)))
    for row, inner_row in ((0, 1), (-1, -2)):
        for column, inner in ((0, 1), (-1, -2)):
            beside = board[inner_row, column] + board[row, inner] + board[inner_row, inner]
            value += player * (90 * board[row, column] - 20 * beside)
    return int(value)


class PieceLead(NamedTuple):
    unused: int = 0


@implements(evaluate, PieceLead)
def _piece_lead(evaluator: PieceLead, rules: DefinedRules, state: np.ndarray) -> int:
    return lead_in(rules.shape, state)


def _final_margins(shape: Shape, states: np.ndarray) -> np.ndarray:
    cells = np.ascontiguousarray(states[:, : shape.head]).view(np.int8)
    discs = cells * player_in(states[:, shape.head, None])  # type: ignore[arg-type]
    return np.asarray(final_margin((discs > 0).sum(axis=1), (discs < 0).sum(axis=1), shape.rows * shape.columns))


def _edge_patterns(game: Game, own_moves: int, other_moves: int) -> list[Pattern]:
    """What sliding blocks cannot see: a corner with its edge, a stretch of edge, and who can move in a quadrant."""
    grid = game.squares.tolist()
    cell = {OWN: 1, OTHER: 2, own_moves: 3}
    half = game.rows // 2
    groups = [[*grid[0][:5], grid[1][1]], [grid[k][k] for k in range(5)]]
    groups += [grid[0][start : start + 6] for start in range(1, half - 2)]
    patterns = [cell_digits(tuple(group), group, cell, 4) for group in groups]
    quadrant = game.squares[:half, :half].ravel().tolist()
    patterns.append(product(*(count("moves", quadrant, [plane], 15) for plane in (own_moves, other_moves))))
    patterns.append(product(count("full", quadrant, [OWN, OTHER], half * half), cell_digits("", [0], cell, 4)))
    return [image for pattern in patterns for image in images(pattern, game.symmetries)]


def variant(name: str, size: int) -> Game:
    with built_in(name, make_knowledge=make_knowledge, fills_up=True, **disc_facts(size)):
        planes = {"own_legal": _own_legal, "other_legal": _other_legal}
        return define_game(
            "discs", size, size, _legal_actions, _play, _winner, can_pass=True, evaluate=_mobility, planes=planes
        )


def make_knowledge(game: Game) -> Knowledge:
    known = defined.make_knowledge(game)
    cells = game.squares.size
    moves = known.planes["own_legal"], known.planes["other_legal"]
    return dataclasses.replace(
        known,
        heuristics={
            "mobility": Heuristic(lambda: game.rules, 1 / EVALUATION_STEPS, large_lead=200),
            "discs": Heuristic(PieceLead, large_lead=cells / 3),
        },
        patterns=Recipe(
            game, "shared+2x3", counted=(*moves, OWN, OTHER), planes=moves, further=_edge_patterns(game, *moves)
        ),
        solvable=tree_solver(game.rules, max_empty=26, max_score=cells, is_slow=True),
        final_margins=functools.partial(_final_margins, game.definition.shape),
        **depth_limits(2 * game.rows - 2),
    )
