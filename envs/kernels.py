"""The environments' compiled steps."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..core.bits import draw
from ..core.jit import bind, inline, kernel
from ..games.game import Game
from ..games.rules import (
    ONGOING,
    Rules,
    check_length,
    is_legal,
    opening_action,
    play,
    status,
    without_turn,
    write_mask,
    write_observation,
)

# Each random choice in a game is `draw(game seed, index)`, with these indices or, for the opponent's move, the ply.
# Both environments use them, so board i of a vector seeded with s plays as a single environment seeded with s + i.
SEAT_DRAW, LENGTH_DRAW, OPENING_DRAW = -2, -3, -4

REFUSED = 3

SLOT = np.dtype(
    [
        ("legal", np.int64),
        ("stream", np.int64),
        ("game_seed", np.int64),
        ("games", np.int32),
        ("plies", np.uint8),
        ("result", np.int8),  # for the side to move; an illegal action counts as its loss
        ("to_move", np.int8),
        ("seat", np.int8),
        ("illegal", np.bool_),
    ],
    align=True,
)


class Batch(NamedTuple):
    """One row for each board."""

    boards: np.ndarray  # own, other
    slots: np.ndarray  # the rest of its state, as a `SLOT`
    history: np.ndarray  # the actions of its game so far


class StartArgs(NamedTuple):
    """How each new game begins."""

    own: int
    other: int
    to_move: int
    plies: int  # those that led to this board
    fewest_opening_plies: int
    most_opening_plies: int
    seat: int  # the agent's; -1 to draw it


class Outcomes(NamedTuple):
    """One entry for each board."""

    rewards: np.ndarray
    terminated: np.ndarray
    to_move: np.ndarray
    illegal: np.ndarray


@inline
def _move(rules: Rules, batch: Batch, i: int, action: int) -> None:
    boards, slots, history = batch
    slot = slots[i]
    own, other = play(rules, boards[i, 0], boards[i, 1], action)
    boards[i, 0], boards[i, 1] = own, other
    slot.legal, slot.result = status(rules, own, other)
    check_length(slot.plies + 1)
    history[i, slot.plies] = action
    slot.plies += 1
    slot.to_move ^= 1


@inline
def _begin_game(rules: Rules, batch: Batch, i: int, start: StartArgs) -> None:
    boards, slot = batch.boards, batch.slots[i]
    boards[i, 0], boards[i, 1], slot.to_move, slot.plies = start.own, start.other, start.to_move, start.plies
    fewest, most = start.fewest_opening_plies, start.most_opening_plies
    slot.legal, slot.result = status(rules, boards[i, 0], boards[i, 1])
    slot.illegal = False
    seed = slot.game_seed = draw(slot.stream, slot.games)
    slot.games += 1
    slot.seat = start.seat if start.seat >= 0 else draw(seed, SEAT_DRAW) & 1
    for ply in range(fewest + draw(seed, LENGTH_DRAW) % (most - fewest + 1) if most else 0):
        action = opening_action(rules, boards[i, 0], boards[i, 1], draw(draw(seed, OPENING_DRAW), ply))
        if action < 0:
            break
        _move(rules, batch, i, action)


@kernel
def advance(rules: Rules, batch: Batch, actions: np.ndarray, start: StartArgs) -> None:
    """Play each ongoing board's action, and begin a new game on each finished one."""
    for i in range(len(actions)):
        slot = batch.slots[i]
        if slot.result != ONGOING:
            _begin_game(rules, batch, i, start)
        elif is_legal(slot.legal, actions[i]):
            _move(rules, batch, i, actions[i])
        else:
            slot.legal, slot.result, slot.illegal = 0, -1, True


@kernel
def begin_games(rules: Rules, batch: Batch, indices: np.ndarray, start: StartArgs) -> None:
    for i in indices:
        _begin_game(rules, batch, i, start)


@kernel
def play_replies(rules: Rules, batch: Batch, indices: np.ndarray, actions: np.ndarray) -> None:
    for k in range(len(indices)):
        _move(rules, batch, indices[k], actions[k])


@kernel
def reply_seeds(slots: np.ndarray, indices: np.ndarray, seeds: np.ndarray) -> None:
    for k in range(len(indices)):
        seeds[k] = draw(slots[indices[k]].game_seed, slots[indices[k]].plies)


@kernel
def first_refused(
    slots: np.ndarray, truncated: np.ndarray, actions: np.ndarray, num_actions: int, must_be_legal: bool
) -> int:
    """The first ongoing board whose action cannot be taken, or -1."""
    for i in range(len(actions)):
        wrong = not is_legal(slots[i].legal, actions[i]) if must_be_legal else not 0 <= actions[i] < num_actions
        if wrong and slots[i].result == ONGOING and not truncated[i]:
            return i
    return -1


@kernel
def report(batch: Batch, self_play: bool, observations: np.ndarray, masks: np.ndarray, outcomes: Outcomes) -> None:
    """Fill in what a step returns."""
    boards, slots, _ = batch
    rewards, terminated, to_move, illegal = outcomes
    for i in range(len(slots)):
        slot, (own, other) = slots[i], without_turn(boards[i, 0], boards[i, 1])
        agent_to_move = slot.illegal if self_play else slot.to_move == slot.seat
        if not self_play and not agent_to_move:
            own, other = other, own
        write_observation(own, other, observations.shape[1], observations.shape[2], observations, i)
        write_mask(slot.legal, slot.result, masks.shape[1], masks, i)
        rewards[i] = 0 if slot.result == ONGOING else slot.result if agent_to_move else -slot.result
        terminated[i], to_move[i], illegal[i] = slot.result != ONGOING, slot.to_move, slot.illegal


@kernel
def step_one(rules: Rules, board: np.ndarray, action: int, observation: np.ndarray, mask: np.ndarray) -> int:
    """The single environment's whole step. Returns the result for the side then to move, or `REFUSED`."""
    legal, result = status(rules, board[0], board[1])
    if result != ONGOING or not is_legal(legal, action):
        return REFUSED
    own, other = play(rules, board[0], board[1], action)
    board[0], board[1] = own, other
    legal, result = status(rules, own, other)
    own, other = without_turn(own, other)
    write_observation(own, other, observation.shape[0], observation.shape[1], observation, 0)
    write_mask(legal, result, mask.size, mask, 0)
    return result


class BoundKernels(NamedTuple):
    advance: Callable[..., None]
    report: Callable[..., None]


@functools.cache
def bound(game: Game) -> BoundKernels:
    """The kernels of every vector step, without Numba's check of their arguments' types, which is slow for records."""
    batch = Batch(np.empty((1, 2), np.int64), np.empty(1, SLOT), np.empty((1, 1), np.uint8))
    numbers, flags = np.empty(1, np.int64), np.empty(1, bool)
    observed = np.empty((1, 1, 1, 2), np.int8), np.empty((1, 1), np.int8)
    return BoundKernels(
        bind(advance, game.rules, batch, numbers, StartArgs(0, 0, 0, 0, 0, 0, 0)),
        bind(report, batch, True, *observed, Outcomes(np.empty(1), flags, numbers, flags)),
    )
