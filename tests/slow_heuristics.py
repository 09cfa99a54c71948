"""The evaluation functions, read plainly from their definitions. `board` is +1 for the side being scored."""

import numpy as np
from fake_engine import flips

MOBILITY = [[90, -60, 10, 10], [-60, -80, 5, 5], [10, 5, 1, 1], [10, 5, 1, 1]]
DYNAMIC = [[48, 6, 6, 6], [6, -24, -4, -4], [6, -4, 1, 1], [6, -4, 1, 1]]
LINES = {
    5000: ["OOOO"],
    100: ["-OOO-", "OOO-", "-OOO"],
    75: ["OO-O", "O-OO", "O-OO-", "-OO-O", "-O-OO", "OO-O-", "-OO-", "-O-O-"],
    50: ["-OO", "OO-"],
    25: ["O-O-", "-O-O"],
    1: ["O-O", "OO", "-O-"],
}


def whole_table(quarter):
    return np.pad(quarter, ((0, 4), (0, 4)), mode="symmetric")


def windows(board):
    total = 0
    for row, column in np.ndindex(6, 7):
        for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
            if row + 3 * down < 6 and 0 <= column + 3 * right < 7:
                cells = [board[row + k * down, column + k * right] for k in range(4)]
                total += 0 if -1 in cells else 0.25 * cells.count(1)
    return total


def mobility(board):
    taken = {cell: board[cell] for cell in np.ndindex(8, 8) if board[cell]}
    return 10 * sum(bool(flips(taken, 1, cell)) for cell in np.ndindex(8, 8)) + whole_table(MOBILITY)[board == 1].sum()


def dynamic(board):
    table = whole_table(DYNAMIC)
    for turns in range(4):
        cells, weights = np.rot90(board, turns), np.rot90(table, turns)
        if cells[0, 0]:
            weights[1, 1] = 3 if cells[0, 0] == 1 else -4
        for neighbour, beyond in (((0, 1), (0, 2)), ((1, 0), (2, 0))):
            if cells[0, 0] == -1 and cells[beyond] != -1:
                weights[neighbour] = -4
        for column in range(2, 6):
            if cells[0, column]:
                weights[1, column] = 2 if cells[0, column] == 1 else -1
    return table[board == 1].sum()


def discs(board):
    return (board == 1).sum()


def lines(board):
    texts = ["".join("-OX"[cell] for cell in line) for line in (*board, *board.T)]
    return sum(score for text in texts for score, shapes in LINES.items() for shape in shapes if shape in text)


def none(board):
    return 0


def value(name, position):
    """For the side to move."""
    board = position.board().astype(int) * (1 - 2 * position.to_move)
    return globals()[name](board) - globals()[name](-board)
