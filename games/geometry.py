"""The names, lines and symmetries of a rectangular board."""

import functools
from collections.abc import Callable

Symmetry = Callable[[int], int]  # from a square to its image


def square_names(rows: int, columns: int) -> tuple[str, ...]:
    return tuple(f"{'abcdefgh'[column]}{row + 1}" for row in range(rows) for column in range(columns))


def straight_lines(rows: int, columns: int, length: int, diagonals: bool) -> tuple[tuple[int, ...], ...]:
    """The squares of every straight line of `length` cells."""
    steps = [(0, 1), (1, 0), (1, 1), (1, -1)] if diagonals else [(0, 1), (1, 0)]
    return tuple(
        tuple(8 * (row + down * k) + column + right * k for k in range(length))
        for down, right in steps
        for column in range(columns)
        for row in range(rows)
        if row + down * (length - 1) < rows and 0 <= column + right * (length - 1) < columns
    )


def square_symmetries(size: int) -> tuple[Symmetry, ...]:
    """The eight of a square board."""

    def symmetry(transpose: bool, flip_rows: bool, flip_columns: bool) -> Symmetry:
        def apply(square: int) -> int:
            row, column = divmod(square, 8)[:: -1 if transpose else 1]
            return 8 * (size - 1 - row if flip_rows else row) + (size - 1 - column if flip_columns else column)

        return apply

    return tuple(symmetry(bool(k & 4), bool(k & 2), bool(k & 1)) for k in range(8))


def mirror_symmetries(columns: int) -> tuple[Symmetry, ...]:
    """The board as it is, and mirrored from left to right."""
    return lambda square: square, lambda square: square + columns - 1 - 2 * (square % 8)


def board_symmetries(rows: int, columns: int) -> tuple[Symmetry, ...]:
    """The eight of a square board, or the four of any other."""
    if rows == columns:
        return square_symmetries(rows)
    sideways = mirror_symmetries(columns)
    return *sideways, *(functools.partial(_upside_down, rows, symmetry) for symmetry in sideways)


def _upside_down(rows: int, symmetry: Symmetry, square: int) -> int:
    return symmetry(square) + 8 * (rows - 1 - 2 * (square // 8))


def match_opening_plies(rows: int, columns: int) -> int:
    """Enough random plies for varied games, and few enough to leave them open."""
    return min(4, rows * columns // 8)
