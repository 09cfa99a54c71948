"""Hex, with no swap: a hexagonal grid, and each player's own edges."""

import numpy as np

from ..defined.definition import define_game
from ..game import Game

NEIGHBOURS = ((-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0))


def legal_actions(board: np.ndarray, player: int) -> np.ndarray:
    return np.flatnonzero(board == 0)


def play(board: np.ndarray, player: int, action: int) -> None:
    board[divmod(action, len(board))] = player


def joins_top_to_bottom(board: np.ndarray, piece: int) -> bool:
    size = len(board)
    for row in range(size):  # A quick test, which settles most boards.
        if piece not in board[row]:
            return False
    waiting = [(0, column) for column in range(size) if board[0, column] == piece]
    while waiting:
        row, column = waiting.pop()
        if row == size - 1:
            return True
        for down, right in NEIGHBOURS:
            r = row + down
            c = column + right
            if 0 < r < size and 0 <= c < size and board[r, c] == piece:
                board[r, c] = 0  # The board is our own copy, so we may cross cells off.
                waiting.append((r, c))
    return False


def winner(board: np.ndarray, player: int) -> int | None:
    has_lost = joins_top_to_bottom(board, 1) if player == -1 else joins_top_to_bottom(board.T, -1)
    return -player if has_lost else None


def make(size: int) -> Game:
    return define_game(
        "hex",
        size,
        size,
        legal_actions,
        play,
        winner,
        grid="hexagons",
        edges=True,
        seats=("Black", "White"),
        symmetries=[np.flip],
        about="Put a stone on any empty cell. Black must join the top to the bottom, and White the two sides.",
    )
