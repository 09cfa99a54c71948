"""Hex. X joins the top and bottom rows, and O joins the sides. Try: plyground train py:examples.hex:GAME"""

import numpy as np

import plyground

NEIGHBOURS = [(-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0)]


def legal_actions(board, player):
    return np.flatnonzero(board == 0)


def play(board, player, action):
    row, column = divmod(action, len(board))
    board[row, column] = player


def joins_top_to_bottom(board, piece):
    size = len(board)
    for cells in board:  # A quick test, which settles most boards.
        if piece not in cells:
            return False
    waiting = [(0, column) for column in range(size) if board[0, column] == piece]
    while waiting:
        row, column = waiting.pop()
        if row == size - 1:
            return True
        for down, right in NEIGHBOURS:
            r, c = row + down, column + right
            if 0 < r < size and 0 <= c < size and board[r, c] == piece:
                board[r, c] = 0  # The board is our own copy, so we may cross cells off.
                waiting.append((r, c))
    return False


def winner(board, player):
    mover = -player  # Only the side that has just moved can have won.
    has_won = joins_top_to_bottom(board, 1) if mover == 1 else joins_top_to_bottom(board.T, -1)
    return mover if has_won else None


def hex_game(size):
    return plyground.define_game("hex", size, size, legal_actions, play, winner, symmetries=[np.flip])


GAME = hex_game(7)
