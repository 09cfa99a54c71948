"""What Python asks of any game's rules. Each kernel takes a batch of states, which may be a batch of one."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..core.kernels.bits import below, draw, int64
from ..core.kernels.jit import bind, inline, kernel
from ..core.kernels.lanes import scratch
from .state import (
    MAX_LEGAL,
    ONGOING,
    STATE_WORDS,
    Rules,
    State,
    legal_actions,
    piece_count,
    play,
    put_state,
    result_of,
    state_at,
    write_mask,
    write_observation,
)

_STATES = np.zeros((1, 1), np.int64)  # an example, for its type


class StateFacts(NamedTuple):
    """What the rules say of each state in a batch."""

    actions: np.ndarray  # (states, most legal): the legal actions, at the start of each row
    counts: np.ndarray  # of those
    results: np.ndarray  # for the side to move, or `ONGOING`
    pieces: np.ndarray  # the cells that are not empty


@kernel
def step(rules: Rules, states: np.ndarray, action: int, after: np.ndarray) -> tuple[int, int]:
    """Play an action in the first state. Returns the result, and the sign of `play` or 0 if it is illegal."""
    state = state_at(rules, states, 0)
    if action not in legal_actions(rules, state, scratch(np.int32, MAX_LEGAL)):
        return ONGOING, 0
    state, sign = play(rules, state, action, scratch(np.int64, STATE_WORDS))
    put_state(rules, after, 0, state)
    return result_of(rules, state), sign


@kernel
def list_actions(rules: Rules, states: np.ndarray, actions: np.ndarray, numbers: np.ndarray) -> None:
    """Write the `StateFacts`. `numbers` has a row for each of its last three fields."""
    for i in range(len(states)):
        state = state_at(rules, states, i)
        count = 0
        for action in legal_actions(rules, state, scratch(np.int32, MAX_LEGAL)):
            actions[i, count] = action
            count += 1
        numbers[0, i] = count
        numbers[1, i] = result_of(rules, state)
        numbers[2, i] = piece_count(rules, state)


@kernel
def judge_all(rules: Rules, states: np.ndarray, results: np.ndarray) -> None:
    for i in range(len(states)):
        results[i] = result_of(rules, state_at(rules, states, i))


@kernel
def random_actions(rules: Rules, states: np.ndarray, seeds: np.ndarray, actions: np.ndarray) -> None:
    """A seed of 0 gives the lowest action."""
    for i in range(len(states)):
        legal = legal_actions(rules, state_at(rules, states, i), scratch(np.int32, MAX_LEGAL))
        actions[i] = legal[below(seeds[i], len(legal))]


@kernel
def play_all(rules: Rules, states: np.ndarray, actions: np.ndarray, results: np.ndarray, signs: np.ndarray) -> None:
    """Play a legal action in each state, in place. A result is for the side then to move."""
    for i in range(len(states)):
        state, signs[i] = play(rules, state_at(rules, states, i), actions[i], scratch(np.int64, STATE_WORDS))
        put_state(rules, states, i, state)
        results[i] = result_of(rules, state)


@kernel
def observe(rules: Rules, states: np.ndarray, observations: np.ndarray, masks: np.ndarray) -> None:
    """`masks` may have no rows."""
    for i in range(len(states)):
        state = state_at(rules, states, i)
        for_mover = i >= 0  # Always true. A literal would make Numba compile another copy of `write_observation`.
        write_observation(rules, state, for_mover, observations, i)
        if len(masks):
            write_mask(rules, legal_actions(rules, state, scratch(np.int32, MAX_LEGAL)), masks, i)


@inline
def opening_action(rules: Rules, state: State, seed: int) -> int:
    """A random action that does not end the game, or -1 if there is none."""
    left = scratch(np.int32, MAX_LEGAL)
    count = 0
    for action in legal_actions(rules, state, left):
        left[count] = action
        count += 1
    for attempt in range(count):
        place = below(draw(seed, attempt), count - attempt)
        chosen = int64(left[place])
        if result_of(rules, play(rules, state, chosen, scratch(np.int64, STATE_WORDS))[0]) == ONGOING:
            return chosen
        for later in range(place + 1, count - attempt):
            left[later - 1] = left[later]
    return -1


@kernel
def first_opening_action(rules: Rules, states: np.ndarray, seed: int) -> int:
    return opening_action(rules, state_at(rules, states, 0), seed)


def bound(function: Callable[..., Any], rules: Rules) -> Callable[..., Any]:
    """`step`, `list_actions` or `observe`, without Numba's check of the arguments' types."""
    examples: dict[Any, tuple[Any, ...]] = {
        step: (0, _STATES),
        list_actions: (_STATES.astype(np.int32), _STATES),
        observe: (np.empty((1, 1, 1, 1), np.int8), _STATES.astype(np.int8)),
    }
    return bind(function, rules, _STATES, *examples[function])
