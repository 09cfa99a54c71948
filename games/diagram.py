"""A position as text, and the marks that every picture of it shows."""

import numpy as np

from .position import Position, rewind

Cell = tuple[int, int]


def _cells(marked: np.ndarray) -> list[Cell]:
    return [(int(row), int(column)) for row, column in np.argwhere(marked)]


def changes(before: Position, after: Position) -> tuple[Cell | None, list[Cell]]:
    """The cell that a move filled (None for a pass), and the cells it flipped."""
    old, new = before.board(), after.board()
    placed = _cells((old == 0) & (new != 0))
    return placed[0] if placed else None, _cells(old * new < 0)


def last_move(position: Position) -> tuple[Cell | None, list[Cell]]:
    return changes(rewind(position, -1), position) if position.moves else (None, [])


def winning_cells(position: Position) -> list[Cell]:
    if position.winner is None:
        return []
    board, mark = position.board(), 1 - 2 * position.winner
    lines = [[divmod(square, 8) for square in line] for line in position.game.lines]
    return sorted({cell for line in lines if all(board[c] == mark for c in line) for cell in line})


def labels(position: Position) -> tuple[list[str], list[str]]:
    """The names of the columns and of the rows."""
    game = position.game
    if game.style == "drop":
        return list(game.action_names), [""] * game.rows
    return list("abcdefgh"[: game.columns]), [str(row + 1) for row in range(game.rows)]


def caption(position: Position) -> str:
    game = position.game
    names = [name if name == mark else f"{name} ({mark})" for name, mark in zip(game.seat_names, "XO", strict=True)]
    if not position.is_over:
        text = f"{names[position.to_move]} to move"
    else:
        text = "Draw" if position.winner is None else f"{names[position.winner]} wins"
    if not game.lines:
        board = position.board()
        text += f", discs {(board > 0).sum()}-{(board < 0).sum()}"
    return text


def diagram(position: Position) -> str:
    """X is the first player and O the second. The last move is in brackets."""
    columns, rows = labels(position)
    last, _ = last_move(position)
    lines = ["   " + " ".join(columns)]
    for row, cells in enumerate(position.board()):
        text = [" ", *" ".join(".XO"[cell] for cell in cells), " "]
        if last is not None and last[0] == row:
            text[2 * last[1]], text[2 * last[1] + 2] = "[", "]"
        lines.append(f"{rows[row]:1} {''.join(text)}".rstrip())
    return "\n".join([*lines, caption(position)])
