"""Turning and mirroring batches of boards, in the ways that leave a game's rules unchanged."""

import functools

import numpy as np

from .game import Game


@functools.cache
def _tables(game: Game) -> tuple[np.ndarray, np.ndarray]:
    """For each symmetry: the image of each byte in each row of a bitboard, and the image of each action."""
    squares = np.tile(np.arange(64), (len(game.symmetries), 1))  # The mark of whose turn it is may lie off the board.
    actions = np.tile(np.arange(game.num_actions), (len(game.symmetries), 1))  # A pass stays a pass.
    cells = game.squares.ravel()
    for k, symmetry in enumerate(game.symmetries):
        squares[k, cells] = [symmetry(square) for square in cells.tolist()]
        rows, columns = np.divmod(squares[k, cells], 8)
        images = columns[: game.columns] if game.style == "drop" else rows * game.columns + columns
        actions[k, : len(images)] = images
    bits = np.arange(256)[:, None] >> np.arange(8) & 1
    return np.bitwise_or.reduce(bits << squares.reshape(-1, 8, 1, 8), axis=3), actions


def turned(game: Game, boards: np.ndarray, actions: np.ndarray, which: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each board (n, 2) and its action, under the symmetry whose number is in `which`."""
    by_row, by_action = _tables(game)
    images = np.zeros_like(boards)
    for row in range(8 if game.is_own else game.rows):
        images |= by_row[which[:, None], row, boards >> 8 * row & 255]
    return images, by_action[which, actions]
