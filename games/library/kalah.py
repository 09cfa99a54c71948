"""Kalah: counts in a cell, named actions and extra turns. North's seeds count as negative."""

import numpy as np

from ..defined.definition import define_game
from ..game import Game

# The holes in the order of sowing: South's six pits and store, and then North's.
HOLES = (*((2, column) for column in range(1, 7)), (1, 7), *((0, column) for column in range(6, 0, -1)), (1, 0))
PITS = 6
STORE = 6
SIDE = 7


def hole(player: int, number: int) -> tuple[int, int]:
    """A cell, counted from the player's first pit."""
    return HOLES[(number + (0 if player == 1 else SIDE)) % len(HOLES)]


def legal_actions(board: np.ndarray, player: int, memory: np.ndarray) -> list[int]:
    return [pit for pit in range(PITS) if board[hole(player, pit)]]


def gather(board: np.ndarray, player: int, number: int) -> None:
    board[hole(player, STORE)] += player * abs(board[hole(player, number)])
    board[hole(player, number)] = 0


def play(board: np.ndarray, player: int, action: int, memory: np.ndarray) -> None:
    last = action
    seeds = abs(board[hole(player, action)])
    board[hole(player, action)] = 0
    for _ in range(seeds):
        last = (last + 1) % (SIDE + STORE)  # Sowing skips the opponent's store.
        board[hole(player, last)] += player if last < SIDE else -player
    memory[0] = last == STORE
    if last < PITS and board[hole(player, last)] == player and board[hole(player, 2 * STORE - last)]:
        gather(board, player, last)
        gather(board, player, 2 * STORE - last)
    if not board[0].any() or not board[2].any():
        for pit in range(PITS):
            gather(board, 1, pit)
            gather(board, -1, pit)


def goes_again(board: np.ndarray, player: int, memory: np.ndarray) -> bool:
    return bool(memory[0])


def evaluate(board: np.ndarray, player: int, memory: np.ndarray) -> int:
    return int(player * board[1].sum())


def winner(board: np.ndarray, player: int, memory: np.ndarray) -> int | None:
    return None if board[0].any() else int(np.sign(board.sum()))


def impossible(board: np.ndarray, player: int) -> str | None:
    if any(board[hole(side, number)] * side < 0 for side in (1, -1) for number in range(SIDE)):
        return "South's seeds count as positive, and North's as negative"
    if abs(board).sum() != 48:
        return f"it has {abs(board).sum()} seeds, and a game has 48"
    return "one side is empty, and the other has not stored its seeds" if board[0].any() != board[2].any() else None


def make() -> Game:
    pits = ["1", "2", "3", "4", "5", "6"]
    beside = [[HOLES[number - 1], HOLES[number]] for number in range(len(HOLES))]
    facing = [[HOLES[number], HOLES[(2 * STORE - number) % len(HOLES)]] for number in range(PITS)]
    return define_game(
        "kalah",
        3,
        8,
        legal_actions,
        play,
        winner,
        actions=pits,
        counts=48,
        memory=1,
        goes_again=goes_again,
        start=[[0, *[-4] * PITS, 0], [0] * 8, [0, *[4] * PITS, 0]],
        squares=[["", *pits[::-1], ""], ["North", *[""] * PITS, "South"], ["", *pits, ""]],
        seats=("South", "North"),
        evaluate=evaluate,
        impossible=impossible,
        patterns=[*beside, *facing, [HOLES[STORE], HOLES[-1]]],
        about="Sow a pit's seeds anticlockwise. Ending in your store gives another turn, and ending in an empty pit "
        "of yours captures the one opposite. The fuller store wins.",
    )
