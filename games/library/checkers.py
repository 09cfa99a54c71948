"""English draughts: kinds of piece, a turn of several jumps, and squares with numbers for names."""

import numpy as np

from ..defined.definition import define_game
from ..game import Game

SIZE = 8
MAN = 1
KING = 2
DIAGONALS = ((-1, -1), (-1, 1), (1, -1), (1, 1))
JUMPER = 0  # in the memory: 1 + the square of a piece that must jump on
QUIET_PLIES = 1  # and the plies since a capture or a man's move
DRAWING_PLIES = 80  # 40 moves by each side, as the World Checkers Draughts Federation has it


def moves(board: np.ndarray, player: int, squares: range, reach: int) -> list[int]:
    """From those squares: the steps if `reach` is 1, and the jumps if it is 2."""
    found = []
    for square in squares:
        row, column = divmod(square, SIZE)
        piece = board[row, column] * player
        if piece > 0:
            for down, right in DIAGONALS:
                r = row + reach * down
                c = column + reach * right
                is_open = (piece == KING or down == -player) and 0 <= r < SIZE and 0 <= c < SIZE and board[r, c] == 0
                if is_open and (reach == 1 or board[row + down, column + right] * player < 0):
                    found.append(square * SIZE * SIZE + r * SIZE + c)
    return found


def legal_actions(board: np.ndarray, player: int, memory: np.ndarray) -> list[int]:
    squares = range(memory[JUMPER] - 1, memory[JUMPER]) if memory[JUMPER] else range(SIZE * SIZE)
    jumps = moves(board, player, squares, 2)
    return jumps if jumps else moves(board, player, squares, 1)


def play(board: np.ndarray, player: int, action: int, memory: np.ndarray) -> None:
    origin, target = divmod(action, SIZE * SIZE)
    piece = board[divmod(origin, SIZE)]
    is_jump = abs(origin // SIZE - target // SIZE) == 2
    is_crowned = piece == player * MAN and target // SIZE in (0, SIZE - 1)
    board[divmod(origin, SIZE)] = 0
    board[divmod(target, SIZE)] = player * KING if is_crowned else piece
    if is_jump:
        board[divmod((origin + target) // 2, SIZE)] = 0
    jumps_on = is_jump and not is_crowned and len(moves(board, player, range(target, target + 1), 2)) > 0
    memory[JUMPER] = 1 + target if jumps_on else 0
    memory[QUIET_PLIES] = 0 if is_jump or piece == player * MAN else memory[QUIET_PLIES] + 1


def goes_again(board: np.ndarray, player: int, memory: np.ndarray) -> bool:
    return bool(memory[JUMPER])


def winner(board: np.ndarray, player: int, memory: np.ndarray) -> int | None:
    if memory[QUIET_PLIES] >= DRAWING_PLIES:
        return 0
    return None if len(legal_actions(board, player, memory)) else -player


def evaluate(board: np.ndarray, player: int, memory: np.ndarray) -> float:
    """A man counts 1, and a king 1.5."""
    return float(player * (board.sum() + np.sign(board).sum()) / 2)


def impossible(board: np.ndarray, player: int) -> str | None:
    if max((board > 0).sum(), (board < 0).sum()) > 12:
        return "a side has more than 12 pieces"
    if MAN in board[0] or -MAN in board[-1]:
        return "a man on the far row has not been crowned"
    return None if (board * player < 0).any() else "the side to move has already won"


def make() -> Game:
    is_dark = np.indices((SIZE, SIZE)).sum(axis=0) % 2
    numbers = 32 - np.arange(SIZE * SIZE).reshape(SIZE, SIZE) // 2  # as Black, who moves first, sees the board
    return define_game(
        "checkers",
        SIZE,
        SIZE,
        legal_actions,
        play,
        winner,
        actions="moves",
        pieces=["man", "king"],
        memory=2,
        goes_again=goes_again,
        start=is_dark * np.array([-1, -1, -1, 0, 0, 1, 1, 1])[:, None],
        squares=np.where(is_dark, numbers.astype(str), ""),
        seats=("Black", "White"),
        evaluate=evaluate,
        impossible=impossible,
        about="Step diagonally forward, or jump to capture, which you must if you can. A king goes backwards too. "
        "A player with no move loses. It is a draw once each side has made 40 moves with no capture and no man moved.",
    )
