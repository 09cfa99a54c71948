"""Games as users write them."""

import numpy as np

from plyground import define_game

STEPS = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]


def flipped_by(board, player, action):
    size = len(board)
    cells = []
    for down, right in STEPS:
        row, column = action // size + down, action % size + right
        count = 0
        while 0 <= row < size and 0 <= column < size and board[row, column] == -player:
            row, column = row + down, column + right
            count += 1
        if 0 <= row < size and 0 <= column < size and board[row, column] == player:
            for k in range(1, count + 1):
                cells.append((row - k * down, column - k * right))
    return cells


def reversi_moves(board, player):
    return [a for a in range(board.size) if board.flat[a] == 0 and len(flipped_by(board, player, a)) > 0]


def reversi_play(board, player, action):
    for cell in flipped_by(board, player, action):
        board[cell] = player
    board.flat[action] = player


def reversi_winner(board, player):
    if len(reversi_moves(board, 1)) or len(reversi_moves(board, -1)):
        return None
    return np.sign(board.sum())


def reversi_start(size):
    return np.pad([[-1, 1], [1, -1]], size // 2 - 1)


def lead(board, player):
    return player * board.sum() / 2


def empty_cells(board, player):
    return board == 0


def reversi(size):
    rules = reversi_moves, reversi_play, reversi_winner
    extras = {"symmetries": [np.rot90, np.transpose], "evaluate": lead, "planes": {"empty": empty_cells}}
    return define_game("reversi", size, size, *rules, start=reversi_start(size), can_pass=True, **extras)
