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


def heads_for(piece: int, down: int) -> bool:
    return abs(piece) == KING or down == -piece


def moves(board: np.ndarray, player: int, squares: range, reach: int, most: int = SIZE * SIZE) -> np.ndarray:
    """From those squares: the steps if `reach` is 1, and the jumps if it is 2. It stops once it has `most`."""
    found = np.empty(SIZE * SIZE, np.int64)
    count = 0
    for square in squares:
        row, column = divmod(square, SIZE)
        piece = board[row, column]
        if piece * player > 0:
            for down, right in DIAGONALS:
                r = row + reach * down
                c = column + reach * right
                is_open = heads_for(piece, down) and 0 <= r < SIZE and 0 <= c < SIZE and board[r, c] == 0
                if is_open and (reach == 1 or board[row + down, column + right] * player < 0):
                    found[count] = square * SIZE * SIZE + r * SIZE + c
                    count += 1
            if count >= most:
                break
    return found[:count]


def legal_actions(board: np.ndarray, player: int, memory: np.ndarray) -> np.ndarray:
    squares = range(memory[JUMPER] - 1, memory[JUMPER]) if memory[JUMPER] else range(SIZE * SIZE)
    jumps = moves(board, player, squares, 2)
    return jumps if len(jumps) else moves(board, player, squares, 1)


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
    every = range(SIZE * SIZE)
    return None if len(moves(board, player, every, 1, 1)) or len(moves(board, player, every, 2, 1)) else -player


def captures(board: np.ndarray, player: int, memory: np.ndarray) -> np.ndarray:
    """For both sides: 1 for each piece that could jump, and 2 for any other that could be jumped."""
    marks = np.zeros(board.shape, np.int8)
    for row in range(1, SIZE - 1):
        for column in range(1 + row % 2, SIZE - 1, 2):
            if board[row, column]:
                for down, right in DIAGONALS:
                    jumper = board[row - down, column - right]
                    if (
                        jumper * board[row, column] < 0
                        and not board[row + down, column + right]
                        and heads_for(jumper, down)
                    ):
                        marks[row - down, column - right] = 1
                        marks[row, column] = marks[row, column] or 2
    return marks


def evaluate(board: np.ndarray, player: int, memory: np.ndarray) -> float:
    """A man counts 1, and a king 1.5."""
    return float(player * (board.sum() + np.sign(board).sum()) / 2)


def impossible(board: np.ndarray, player: int) -> str | None:
    if max((board > 0).sum(), (board < 0).sum()) > 12:
        return "a side has more than 12 pieces"
    if MAN in board[0] or -MAN in board[-1]:
        return "a man on the far row has not been crowned"
    return None if (board * player < 0).any() else "the side to move has already won"


def forbidden(board: np.ndarray, player: int, action: int, memory: np.ndarray) -> str | None:
    if memory[JUMPER]:
        return "the piece that has jumped must jump on"
    origin, target = divmod(legal_actions(board, player, memory)[0], board.size)
    return "a capture is possible, so you must make one" if abs(origin // SIZE - target // SIZE) == 2 else None


def ending(board: np.ndarray, player: int, memory: np.ndarray) -> str:
    if memory[QUIET_PLIES] >= DRAWING_PLIES:
        return f"Each side has made {DRAWING_PLIES // 2} moves with no capture and no man moved."
    loser = "Black" if player == 1 else "White"
    return f"{loser} cannot move." if (board * player > 0).any() else f"{loser} has no piece left."


def along_diagonals() -> list[list[tuple[int, int]]]:
    """Each dark square with its four neighbours, and each four in a line, which hold a jump and what backs it up."""
    shapes = [[(0, 0), *DIAGONALS], *([(step, step * right) for step in range(4)] for right in (1, -1))]
    dark = [(row, column) for row, column in np.ndindex(SIZE, SIZE) if (row + column) % 2]
    groups = [[(row + down, column + right) for down, right in shape] for shape in shapes for row, column in dark]
    return [group for group in groups if set(group) <= set(dark)]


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
        planes={("can_jump", "can_be_jumped"): captures},
        patterns=along_diagonals(),
        impossible=impossible,
        forbidden=forbidden,
        ending=ending,
        about="Step diagonally forward, or jump to capture, which you must if you can. A king goes backwards too. "
        "A player with no move loses. It is a draw once each side has made 40 moves with no capture and no man moved.",
    )
