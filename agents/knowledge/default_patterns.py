"""Patterns for a game that brings none: from its board's shape, its winning lines and its symmetries."""

from collections.abc import Iterable, Sequence

import numpy as np

from ...games.game import Game
from .patterns import MAX_PATTERNS, OTHER, OWN, Pattern, count, digits, images, product

_MOST_ROWS = 2**15  # of one pattern, which leaves room to double it for the side to move


def blocks(game: Game, rows: int, columns: int) -> list[list[int]]:
    rows, columns = min(rows, game.rows), min(columns, game.columns)
    return [
        game.squares[top : top + rows, left : left + columns].ravel().tolist()
        for top in range(game.rows - rows + 1)
        for left in range(game.columns - columns + 1)
    ]


def whole_lines(game: Game) -> list[list[int]]:
    """The rows, the columns and the diagonals of four cells or more."""
    grid, offsets = game.squares, range(-game.rows, game.columns)
    diagonals = [np.diagonal(turned, offset) for turned in (grid, np.fliplr(grid)) for offset in offsets]
    return [line.tolist() for line in (*grid, *grid.T, *diagonals) if len(line) >= 4]


def default_groups(game: Game) -> Sequence[Sequence[int]]:
    """`benchmarks/patterns.py` compares this recipe with others."""
    return game.lines or [*blocks(game, 2, 3), *blocks(game, 3, 2), *whole_lines(game)]


def board_patterns(
    game: Game, groups: Iterable[Sequence[int]], mark: int | None, counted: Sequence[int], side: int | None
) -> list[Pattern]:
    """Groups that a symmetry maps onto each other share a table.

    An empty cell also tells whether it is in the plane `mark`. The `counted` planes are counted over the board, in
    pairs. With the plane `side`, each player gets tables of their own.
    """
    found: dict[frozenset[int], Pattern] = {}
    for group in groups:
        marks = mark is not None and 4 ** len(group) <= _MOST_ROWS
        pattern = digits(tuple(group), group, {OWN: 1, OTHER: 2} | ({mark: 3} if mark and marks else {}), 3 + marks)
        family = {frozenset(term[1] for term in image.terms): image for image in images(pattern, game.symmetries)}
        if not family.keys() & found.keys() and len(found) + len(family) < MAX_PATTERNS - len(counted):
            found |= family
    patterns, board = list(found.values()), game.squares.ravel().tolist()
    for first in range(0, len(counted), 2):
        counts = [count(("count", first), board, [plane], len(board)) for plane in counted[first : first + 2]]
        patterns.append(product(*counts) if len(counts) == 2 else counts[0])
    if side is not None:
        patterns = [product(one, count("", [0], [side], 1)) if one.size <= _MOST_ROWS else one for one in patterns]
    return [*patterns, count("discs", board, [OWN, OTHER], len(board))]
