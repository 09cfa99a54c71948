"""The environments' compiled steps."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..core.kernels.bits import draw
from ..core.kernels.jit import bind, inline, kernel, subroutine
from ..core.kernels.lanes import scratch, viewed
from ..games.game import Game
from ..games.kernels import opening_action
from ..games.state import (
    MAX_LEGAL,
    ONGOING,
    STATE_WORDS,
    Legal,
    Rules,
    check_length,
    legal_actions,
    legal_note,
    noted_legal,
    play,
    put_state,
    result_of,
    state_at,
    write_mask,
    write_observation,
)

# Each random choice in a game is `draw(game seed, index)`, with these indices or, for the opponent's move, the ply.
# Both environments use them, so board i of a vector seeded with s plays as a single environment seeded with s + i.
SEAT_DRAW = -2
LENGTH_DRAW = -3
OPENING_DRAW = -4
_ANY_INDEX = (1 << 62) - 1  # It tells the compiler that an index is not negative, which saves a test at each use.

SLOT = np.dtype(
    [
        ("note", np.int64),  # the state's `legal_note`
        ("stream", np.int64),
        ("game_seed", np.int64),
        ("games", np.int32),
        ("plies", np.int16),
        ("result", np.int8),  # for the side to move; an illegal action counts as its loss
        ("to_move", np.int8),
        ("mover", np.int8),  # of the last action
        ("seat", np.int8),
        ("illegal", np.bool_),
    ],
    align=True,
)


class Batch(NamedTuple):
    """One row for each board."""

    states: np.ndarray
    slots: np.ndarray  # the rest of what there is to know, as a `SLOT`
    history: np.ndarray  # the actions of its game so far


class StartArgs(NamedTuple):
    """How each new game begins."""

    state: np.ndarray
    to_move: int
    plies: int  # those that led to this state
    fewest_opening_plies: int
    most_opening_plies: int
    in_turns: bool  # whether those two count whole turns
    seat: int  # the agent's; -1 to draw it


class Outcomes(NamedTuple):
    """One entry for each board."""

    rewards: np.ndarray
    terminated: np.ndarray
    to_move: np.ndarray
    illegal: np.ndarray


@inline
def _legal(rules: Rules, batch: Batch, i: int, room: np.ndarray) -> Legal:
    slot = batch.slots[i]
    return noted_legal(rules, state_at(rules, batch.states, i), slot.note, slot.result == ONGOING, room)


@inline
def _move(rules: Rules, batch: Batch, i: int, action: int) -> None:
    states, slots, history = batch
    slot = slots[i]
    state, sign = play(rules, state_at(rules, states, i), action, scratch(np.int64, STATE_WORDS))
    put_state(rules, states, i, state)
    note = slot.note = legal_note(rules, state)
    slot.result = ONGOING if note else result_of(rules, state)
    check_length(slot.plies + 1)
    history[i, slot.plies] = action
    slot.plies += 1
    slot.mover = slot.to_move
    slot.to_move ^= sign < 0


@subroutine
def _begin_game(rules: Rules, batch: Batch, i: int, start: StartArgs) -> None:
    slot = batch.slots[i]
    state = state_at(rules, start.state, 0)
    put_state(rules, batch.states, i, state)
    slot.to_move = start.to_move
    slot.plies = start.plies
    slot.illegal = False
    slot.result = result_of(rules, state)
    slot.note = legal_note(rules, state)
    fewest = start.fewest_opening_plies
    most = start.most_opening_plies
    seed = slot.game_seed = draw(slot.stream, slot.games)
    slot.games += 1
    slot.seat = start.seat if start.seat >= 0 else draw(seed, SEAT_DRAW) & 1
    left = fewest + draw(seed, LENGTH_DRAW) % (most - fewest + 1) if most else 0
    while left:
        ply = slot.plies - start.plies
        action = opening_action(rules, state_at(rules, batch.states, i), draw(draw(seed, OPENING_DRAW), ply))
        if action < 0:
            break
        _move(rules, batch, i, action)
        if slot.to_move != slot.mover or not start.in_turns:
            left -= 1


@kernel
def advance(
    rules: Rules, batch: Batch, indices: np.ndarray, actions: np.ndarray, start: StartArgs, trusted: bool
) -> None:
    """On each of these boards, play its action, or begin a new game if it has finished. An illegal action loses."""
    for k in range(len(indices)):
        i = indices[k] & _ANY_INDEX
        slot = batch.slots[i]
        if slot.result != ONGOING:
            _begin_game(rules, batch, i, start)
        elif trusted or actions[k] in _legal(rules, batch, i, scratch(np.int32, MAX_LEGAL)):
            _move(rules, batch, i, actions[k])
        else:
            slot.result = -1
            slot.illegal = True
            slot.mover = slot.to_move


@kernel
def renew_notes(rules: Rules, batch: Batch) -> None:
    for i in range(len(batch.slots)):
        batch.slots[i].note = legal_note(rules, state_at(rules, batch.states, i))


@kernel
def reply_seeds(slots: np.ndarray, indices: np.ndarray, seeds: np.ndarray) -> None:
    for k in range(len(indices)):
        seeds[k] = draw(slots[indices[k]].game_seed, slots[indices[k]].plies)


@kernel
def report(
    rules: Rules, batch: Batch, self_play: bool, observations: np.ndarray, masks: np.ndarray, outcomes: Outcomes
) -> None:
    """Fill in what a step returns. In self-play the reward is the last mover's."""
    rewards, terminated, to_move, illegal = outcomes
    for i in range(len(batch.slots)):
        slot = batch.slots[i]
        agent_to_move = slot.to_move == (slot.mover if self_play else slot.seat)
        write_observation(rules, state_at(rules, batch.states, i), self_play or agent_to_move, observations, i)
        write_mask(rules, _legal(rules, batch, i, scratch(np.int32, MAX_LEGAL)), masks, i)
        rewards[i] = 0 if slot.result == ONGOING else slot.result if agent_to_move else -slot.result
        terminated[i] = slot.result != ONGOING
        to_move[i] = slot.to_move
        illegal[i] = slot.illegal


@kernel
def step_one(
    rules: Rules, states: np.ndarray, action: int, observation: np.ndarray, mask: np.ndarray
) -> tuple[int, int]:
    """The single environment's whole step: `games.kernels.step` in place, and then the observation and the mask."""
    state = state_at(rules, states, 0)
    listed = scratch(np.int32, MAX_LEGAL)
    if action not in legal_actions(rules, state, listed):
        return ONGOING, 0
    state, sign = play(rules, state, action, scratch(np.int64, STATE_WORDS))
    put_state(rules, states, 0, state)
    write_observation(rules, state, sign != 0, viewed(observation, np.int8, (1, *observation.shape)), 0)
    write_mask(rules, legal_actions(rules, state, listed), viewed(mask, np.int8, (1, len(mask))), 0)
    return result_of(rules, state), sign


def new_batch(game: Game, count: int) -> Batch:
    history: np.ndarray = np.zeros((count, game.max_plies), game.encoding.action_type)
    return Batch(np.zeros((count, game.encoding.words), np.int64), np.zeros(count, SLOT), history)


@functools.cache
def bound_advance(game: Game) -> Callable[..., None]:
    """Without Numba's check of the arguments' types, which is slow for records."""
    batch = new_batch(game, 1)
    numbers = np.empty(1, np.int64)
    return bind(advance, game.rules, batch, numbers, numbers, StartArgs(batch.states, 0, 0, 0, 0, False, 0), True)


@functools.cache
def bound_report(game: Game) -> Callable[..., None]:
    numbers = np.empty(1, np.int64)
    flags = np.empty(1, bool)
    observed = np.empty((1, 1, 1, 1), np.int8), np.empty((1, 1), np.int8)
    return bind(report, game.rules, new_batch(game, 1), True, *observed, Outcomes(np.empty(1), flags, numbers, flags))
