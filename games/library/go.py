"""Go with area scoring: a pass by choice, a memory for ko, a margin, and planes for the groups' liberties."""

import numpy as np

from ..defined.definition import define_game
from ..game import Game

STEPS = ((-1, 0), (0, -1), (0, 1), (1, 0))
MARKED = 2  # a stone that a walk has passed
UNMET = 1000  # more than any count of liberties
KO = 0  # in the memory: 1 + the point that may not be taken back
PASSES = 1  # the passes in a row
PLIES = 2  # and the plies so far


def touching(board: np.ndarray, row: int, column: int, value: int) -> int:
    """How many of a point's neighbours hold the value."""
    last = len(board) - 1
    count = int(row > 0 and board[row - 1, column] == value) + int(row < last and board[row + 1, column] == value)
    return (
        count
        + int(column > 0 and board[row, column - 1] == value)
        + int(column < last and board[row, column + 1] == value)
    )


def remove_if_dead(board: np.ndarray, row: int, column: int) -> int:
    """Take a stone's group off the board if it has no liberty, and return how many stones that were."""
    stone = board[row, column]
    group = np.empty((board.size, 2), np.int64)
    group[0, 0] = row
    group[0, 1] = column
    board[row, column] = MARKED
    members = 1
    done = 0
    while done < members and not touching(board, group[done, 0], group[done, 1], 0):
        for down, right in STEPS:
            r = group[done, 0] + down
            c = group[done, 1] + right
            if 0 <= r < len(board) and 0 <= c < len(board) and board[r, c] == stone:
                board[r, c] = MARKED
                group[members, 0] = r
                group[members, 1] = c
                members += 1
        done += 1
    for member in range(members):
        board[group[member, 0], group[member, 1]] = stone if done < members else 0
    return 0 if done < members else members


def liberties(board: np.ndarray, player: int, memory: np.ndarray) -> np.ndarray:
    """For each stone, the liberties of its group. An empty point gets a negative number.

    Training asks this after every legal move. So the rows are laid end to end with zeros between them, and no step
    tests for the edge. An empty point notes the last group that counted it, and a stone is 0 once it has been met.
    """
    size = len(board)
    width = size + 1
    points = np.zeros((size + 2) * width, np.int16)
    group = np.empty(len(points), np.int16)
    for row in range(size):
        for column in range(size):
            points[(row + 1) * width + column] = UNMET + int(board[row, column]) if board[row, column] else -1
    for first in range(width, len(points) - width):
        stone = points[first]
        if stone >= UNMET - 1:
            points[first] = 0
            group[0] = first
            members = 1
            done = 0
            count = 0
            while done < members:
                at = group[done]
                for point in (at - width, at - 1, at + 1, at + width):
                    if points[point] == stone:
                        points[point] = 0
                        group[members] = point
                        members += 1
                    elif points[point] < 0 and points[point] != -first:
                        points[point] = -first
                        count += 1
                done += 1
            for member in range(members):
                points[group[member]] = count
    return points.reshape(size + 2, width)[1:-1, :-1]


def legal_actions(board: np.ndarray, player: int, memory: np.ndarray) -> np.ndarray:
    """A stone needs an empty neighbour, a friend that has a liberty to spare, or a foe that it captures."""
    lends_air = (board == 0) | ((board == player) != (liberties(board, player, memory) == 1))
    legal = np.zeros(board.shape, np.bool_)
    for row, column in np.ndindex(board.shape):
        legal[row, column] = board[row, column] == 0 and touching(lends_air, row, column, 1) > 0
    if memory[KO]:
        legal[divmod(memory[KO] - 1, len(board))] = False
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
    is_in_eye = touching(board, row, column, 0) + touching(board, row, column, player) == 0
    captured = 0
    for down, right in STEPS:
        r = row + down
        c = column + right
        if 0 <= r < len(board) and 0 <= c < len(board) and board[r, c] == -player and not touching(board, r, c, 0):
            taken = remove_if_dead(board, r, c)
            captured += taken
            if taken:
                memory[KO] = 1 + r * len(board) + c if is_in_eye and captured == 1 else 0


def reached(board: np.ndarray, stone: int) -> np.ndarray:
    """The stones of one colour, and the empty points that they reach."""
    found = board == stone
    waiting = [(row, column) for row, column in np.ndindex(board.shape) if found[row, column]]
    while waiting:
        row, column = waiting.pop()
        for down, right in STEPS:
            r = row + down
            c = column + right
            if 0 <= r < len(board) and 0 <= c < len(board) and board[r, c] == 0 and not found[r, c]:
                found[r, c] = True
                waiting.append((r, c))
    return np.asarray(found)


def owners(board: np.ndarray) -> np.ndarray:
    """1 or -1 for each stone, and for each empty point that only that colour reaches."""
    return np.asarray(reached(board, 1).astype(np.int8) - reached(board, -1).astype(np.int8))


def impossible(board: np.ndarray, player: int) -> str | None:
    return "a group has no liberty" if (liberties(board.astype(int), player, np.zeros(3)) == 0).any() else None


def forbidden(board: np.ndarray, player: int, action: int, memory: np.ndarray) -> str | None:
    if action == memory[KO] - 1:
        return "a ko may not be taken back at once, so play elsewhere first"
    return None if board.flat[action] else "the stone would have no liberty, and would capture nothing"


def make(size: int = 9, komi: float = 7.5) -> Game:
    def margin(board: np.ndarray, player: int, memory: np.ndarray) -> float:
        """The player's lead in stones and territory."""
        return float(player * (owners(board).sum() - komi))

    def winner(board: np.ndarray, player: int, memory: np.ndarray) -> int | None:
        if memory[PASSES] < 2 and memory[PLIES] < 2 * board.size:
            return None
        return int(np.sign(margin(board, 1, memory)))

    def ending(board: np.ndarray, player: int, memory: np.ndarray) -> tuple[str, np.ndarray]:
        held = owners(board)
        black, white = (int((held == side).sum()) for side in (1, -1))
        why = "Both passed" if memory[PASSES] >= 2 else f"A game stops after {2 * board.size} moves"
        words = f"{why}. Stones and territory count {black} for Black, and {white} for White with {komi:g} more."
        return words, held * (board == 0)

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
        evaluate=margin,
        margin=margin,
        planes={("in_atari", "two_liberties", "three_liberties"): liberties},
        impossible=impossible,
        forbidden=forbidden,
        ending=ending,
        about="Surround stones to capture them. After two passes, your stones and the points that only they reach "
        f"count for you, and White gets {komi:g} more. Dead stones count until they are captured.",
    )
