"""The names and the lines of a rectangular board."""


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
