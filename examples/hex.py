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
    waiting = [(-1, column) for column in range(size)]  # a row of cells just above the board
    while waiting:
        row, column = waiting.pop()
        for down, right in NEIGHBOURS:
            r, c = row + down, column + right
            if 0 <= r < size and 0 <= c < size and board[r, c] == piece:
                if r == size - 1:
                    return True
                board[r, c] = 0  # The board is our own copy, so we may cross cells off.
                waiting.append((r, c))
    return False


def winner(board, player):
    mover = -player  # Only the side that has just moved can have won.
    return mover if joins_top_to_bottom(board if mover == 1 else board.T, mover) else None


def hex_game(size):
    return plyground.define_game("hex", size, size, legal_actions, play, winner, symmetries=[np.flip])


GAME = hex_game(7)
