"""The names, lines and symmetries of a rectangular board. A square is `stride * row + column`."""

import re
from collections.abc import Callable
from string import ascii_lowercase

Symmetry = Callable[[int], int]  # from a square to its image
DEFINED_NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}-1?\dx1?\d")  # what stored files call a user's game: NAME-RxC


def stride_of(rows: int, columns: int) -> int:
    """A board that fits in 8x8 is numbered as a bitboard is, since checkpoints hold patterns by those numbers."""
    return 8 if max(rows, columns) <= 8 else columns


def number_names(count: int) -> tuple[str, ...]:
    return tuple(str(number) for number in range(1, count + 1))


def square_names(rows: int, columns: int) -> tuple[str, ...]:
    return tuple(f"{ascii_lowercase[column]}{row + 1}" for row in range(rows) for column in range(columns))


def straight_lines(rows: int, columns: int, length: int, diagonals: bool) -> tuple[tuple[int, ...], ...]:
    """The squares of every straight line of `length` cells."""
    steps = [(0, 1), (1, 0), (1, 1), (1, -1)] if diagonals else [(0, 1), (1, 0)]
    stride = stride_of(rows, columns)
    return tuple(
        tuple(stride * (row + down * k) + column + right * k for k in range(length))
        for down, right in steps
        for column in range(columns)
        for row in range(rows)
        if row + down * (length - 1) < rows and 0 <= column + right * (length - 1) < columns
    )


def board_symmetries(rows: int, columns: int) -> tuple[Symmetry, ...]:
    """The eight of a square board, or the four of any other. The first two leave each row where it is."""
    stride = stride_of(rows, columns)

    def symmetry(transpose: bool, flip_rows: bool, flip_columns: bool) -> Symmetry:
        def apply(square: int) -> int:
            row, column = divmod(square, stride)
            if transpose:
                row, column = column, row
            return stride * (rows - 1 - row if flip_rows else row) + (columns - 1 - column if flip_columns else column)

        return apply

    return tuple(symmetry(bool(k & 4), bool(k & 2), bool(k & 1)) for k in range(8 if rows == columns else 4))


def match_opening_plies(rows: int, columns: int) -> int:
    """Enough random plies for varied games, and few enough to leave them open."""
    return min(4, rows * columns // 8)
