"""Hex: a hexagonal grid, each player's own edges, and a swap that is one more named action."""

from string import ascii_lowercase

import numpy as np

from ..defined.definition import define_game
from ..game import Game

NEIGHBOURS = ((-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0))


def legal_actions(board: np.ndarray, player: int) -> np.ndarray:
    return np.flatnonzero(board == 0)


def legal_actions_or_swap(board: np.ndarray, player: int) -> np.ndarray:
    """The swap comes after the cells. It is legal in place of the second player's first move."""
    cells = legal_actions(board, player)
    return np.append(cells, board.size) if player == -1 and len(cells) == board.size - 1 else cells


def play(board: np.ndarray, player: int, action: int) -> None:
    if action == board.size:
        board[:] = -board.T
    else:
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


def ending(board: np.ndarray, player: int) -> tuple[str, np.ndarray]:
    """The chain is what is left once every stone that it can do without is gone."""
    chain = np.where(board == -player, board, 0)
    for cell in np.flatnonzero(chain):
        chain.flat[cell] = 0
        if winner(chain.copy(), player) is None:
            chain.flat[cell] = -player
    return "Black has joined the top to the bottom." if player == -1 else "White has joined the two sides.", chain


def make(size: int = 11, swap: bool = False) -> Game:
    about = "Put a stone on any empty cell. Black must join the top to the bottom, and White the two sides."
    if swap:
        about += " In place of a first move, White may swap: Black's stone becomes White's, mirrored."
    cells = [f"{letter}{row}" for row in range(1, size + 1) for letter in ascii_lowercase[:size]]
    return define_game(
        "hex",
        size,
        size,
        legal_actions_or_swap if swap else legal_actions,
        play,
        winner,
        actions=[*cells, "swap"] if swap else "squares",
        grid="hexagons",
        edges=True,
        seats=("Black", "White"),
        symmetries=[np.flip],
        ending=ending,
        about=about,
    )
