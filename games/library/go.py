"""Go with area scoring: a pass by choice, a memory for ko, and a plane for the network."""

import numpy as np

from ..defined.definition import define_game
from ..game import Game

KOMI = 7.5
STEPS = ((-1, 0), (0, -1), (0, 1), (1, 0))
KO = 0  # in the memory: 1 + the point that may not be taken back
PASSES = 1  # the passes in a row
PLIES = 2  # and the plies so far


def touching(board: np.ndarray, row: int, column: int, value: int) -> int:
    """How many of a point's neighbours hold the value."""
    count = 0
    for down, right in STEPS:
        r = row + down
        c = column + right
        count += 0 <= r < len(board) and 0 <= c < len(board) and board[r, c] == value
    return count


def bordering(board: np.ndarray, value: int, of_stones: bool) -> np.ndarray:
    """For each group of stones, or else each empty region: how many points beside it hold the value."""
    size = len(board)
    counts = np.zeros((size, size), np.int16)
    seen_by = np.zeros((size, size), np.int16)
    group = np.empty(361, np.int64)
    for first in range(size * size):
        start = divmod(first, size)
        if (board[start] != 0) == of_stones and not seen_by[start]:
            seen_by[start] = 1 + first
            group[0] = 32 * start[0] + start[1]
            members = 1
            done = 0
            count = 0
            while done < members:
                for down, right in STEPS:
                    r = group[done] // 32 + down
                    c = group[done] % 32 + right
                    if 0 <= r < size and 0 <= c < size and seen_by[r, c] != 1 + first:
                        if board[r, c] == board[start]:
                            seen_by[r, c] = 1 + first
                            group[members] = 32 * r + c
                            members += 1
                        elif board[r, c] == value:
                            seen_by[r, c] = 1 + first
                            count += 1
                done += 1
            for member in range(members):
                counts[divmod(group[member], 32)] = count
    return counts


def in_atari(board: np.ndarray, player: int, memory: np.ndarray) -> np.ndarray:
    """The stones whose group has one liberty left."""
    return np.asarray(bordering(board, 0, True) == 1)


def legal_actions(board: np.ndarray, player: int, memory: np.ndarray) -> np.ndarray:
    """A stone needs an empty neighbour, a friend that has a liberty to spare, or a foe that it captures."""
    lends_air = (board == 0) | ((board == player) != in_atari(board, player, memory))
    legal = np.zeros(board.size, np.bool_)
    for point in range(board.size):
        row, column = divmod(point, len(board))
        legal[point] = board[row, column] == 0 and point != memory[KO] - 1 and touching(lends_air, row, column, 1) > 0
    return np.flatnonzero(legal)


def play(board: np.ndarray, player: int, action: int, memory: np.ndarray) -> None:
    is_pass = action == board.size
    row, column = divmod(action, len(board))
    memory[KO] = 0
    memory[PASSES] = memory[PASSES] + 1 if is_pass else 0
    memory[PLIES] += 1
    if is_pass:
        return
    board[row, column] = player
    if touching(board, row, column, -player):
        is_in_eye = touching(board, row, column, 0) + touching(board, row, column, player) == 0
        captured = np.flatnonzero((bordering(board, 0, True) == 0) & (board == -player))
        for point in captured:
            board[divmod(point, len(board))] = 0
        memory[KO] = 1 + captured[0] if is_in_eye and len(captured) == 1 else 0


def evaluate(board: np.ndarray, player: int, memory: np.ndarray) -> float:
    """The player's lead in stones, and in empty points that reach only one colour."""
    territory = (bordering(board, 1, False) > 0).sum() - (bordering(board, -1, False) > 0).sum()
    return float(player * (board.sum() + territory - KOMI))


def winner(board: np.ndarray, player: int, memory: np.ndarray) -> int | None:
    if memory[PASSES] < 2 and memory[PLIES] < 2 * board.size:
        return None
    return 1 if evaluate(board, 1, memory) > 0 else -1


def impossible(board: np.ndarray, player: int) -> str | None:
    stones = np.pad(board, 1, constant_values=2)
    breathes = np.pad(board == 0, 1)
    for _ in range(np.count_nonzero(board)):  # Air spreads from the empty points, and on through each group.
        for step in STEPS:
            beside = np.roll(stones, step, (0, 1))
            breathes |= np.roll(breathes, step, (0, 1)) & ((beside == 0) | (beside == stones)) & (stones != 2)
        if breathes[1:-1, 1:-1].all():
            return None
    return "a group has no liberty" if board.any() else None


def make(size: int) -> Game:
    return define_game(
        "go",
        size,
        size,
        legal_actions,
        play,
        winner,
        can_pass="always",
        memory=3,
        grid="points",
        squares=[[f"{letter}{row}" for letter in "abcdefghjklmnopqrst"[:size]] for row in range(size, 0, -1)],
        seats=("Black", "White"),
        symmetries=[np.rot90, np.transpose],
        evaluate=evaluate,
        impossible=impossible,
        planes={"in_atari": in_atari},
        about="Surround stones to capture them. After two passes, your stones and the points that only they reach "
        "count for you, and White gets 7.5 more.",
    )
