"""Breakthrough: pieces that move from square to square."""

import numpy as np

from ..defined.definition import define_game
from ..game import Game

SIZE = 8


def legal_actions(board: np.ndarray, player: int) -> np.ndarray:
    actions = np.empty(48, np.int64)  # An array with room to spare is quicker than a list that grows.
    count = 0
    for row in range(SIZE):
        for column in range(SIZE):
            if board[row, column] == player:
                for beside in range(max(0, column - 1), min(SIZE, column + 2)):
                    ahead = board[row - player, beside]
                    if ahead == 0 or (ahead == -player and beside != column):
                        actions[count] = (row * SIZE + column) * SIZE * SIZE + (row - player) * SIZE + beside
                        count += 1
    return actions[:count]


def play(board: np.ndarray, player: int, action: int) -> None:
    origin, target = divmod(action, SIZE * SIZE)
    board[divmod(origin, SIZE)] = 0
    board[divmod(target, SIZE)] = player


def winner(board: np.ndarray, player: int) -> int | None:
    home = SIZE - 1 if player == 1 else 0
    return -player if -player in board[home] or player not in board else None


def evaluate(board: np.ndarray, player: int) -> float:
    """A piece counts 1, and a little more for each step that it has made."""
    total = 0.0
    for row in range(SIZE):
        for piece in board[row]:
            total += piece * (1 + (SIZE - 1 - row if piece == 1 else row) / 16)
    return player * total


def impossible(board: np.ndarray, player: int) -> str | None:
    if max((board == 1).sum(), (board == -1).sum()) > 2 * SIZE:
        return f"a side has more than {2 * SIZE} pieces"
    if player in board[0 if player == 1 else -1] or -player not in board:
        return "the side to move has already won"
    return None


def make() -> Game:
    return define_game(
        "breakthrough",
        SIZE,
        SIZE,
        legal_actions,
        play,
        winner,
        actions="moves",
        start=[[piece] * SIZE for piece in (-1, -1, 0, 0, 0, 0, 1, 1)],
        squares=[[f"{letter}{rank}" for letter in "abcdefgh"] for rank in range(SIZE, 0, -1)],
        seats=("White", "Black"),
        symmetries=[np.fliplr],
        evaluate=evaluate,
        impossible=impossible,
        about="A piece steps forward, straight or diagonally, and captures only diagonally. Reach the far row to win.",
    )
