"""A game that already exists as a class, in the style of alpha-zero-general, and the lines that make it Plyground's.

plyground train py:examples.wrapped_class:GAME
"""

# The methods have the names that alpha-zero-general gives them.
# ruff: noqa: N802
from typing import Any

import numpy as np

import plyground


class FourOnFive:
    """Four in a row or a column wins, on a board of 5x5. This stands for your own class, which need not change."""

    def getInitBoard(self) -> np.ndarray:
        return np.zeros((5, 5), int)

    def getValidMoves(self, board: np.ndarray, player: int) -> np.ndarray:
        return (board == 0).ravel().astype(int)

    def getNextState(self, board: np.ndarray, player: int, action: int) -> tuple[np.ndarray, int]:
        board = board.copy()
        board.flat[action] = player
        return board, -player

    def getGameEnded(self, board: np.ndarray, player: int) -> float:
        """0 while the game goes on, 1 if `player` has won, -1 if it has lost, and a small number for a draw."""
        sums = np.concatenate(
            [lines[:, first : first + 4].sum(axis=1) for lines in (board, board.T) for first in (0, 1)]
        )
        if abs(sums).max() == 4:
            return player if sums.max() == 4 else -player
        return 0 if (board == 0).any() else 1e-4


def wrapped(name: str, rules: Any) -> Any:
    start = rules.getInitBoard()

    def legal_actions(board: np.ndarray, player: int) -> np.ndarray:
        return np.flatnonzero(rules.getValidMoves(board, player))

    def play(board: np.ndarray, player: int, action: int) -> Any:
        return rules.getNextState(board, player, action)[0]

    def winner(board: np.ndarray, player: int) -> int | None:
        result = rules.getGameEnded(board, player)
        return player * round(result) if result else None

    rows, columns = start.shape
    return plyground.define_game(name, rows, columns, legal_actions, play, winner, start=start, compiled=False)


GAME = wrapped("four on five", FourOnFive())
