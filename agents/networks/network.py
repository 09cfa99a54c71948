"""What every network offers, and what its kind knows about it. `kinds.py` lists the kinds.

A network of values gets its Q from afterstates: an action is worth what the state after it is, or the true result if
it ends the game.
"""

import enum
import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from ...core.kernels.jit import bind, kernel
from ...core.kernels.lanes import scratch
from ...games.game import Game
from ...games.state import MAX_LEGAL, ONGOING, STATE_WORDS, Rules, legal_actions, play, put_state, result_of, state_at
from ..player import Analyst

UNPROVEN = 1 - 2.0**-20  # keeps an estimate below the value of a finished game

Tensors = dict[str, np.ndarray]


class LegalValues(NamedTuple):
    """A row for each state. Only a row's first `counts` places mean anything, so it costs no more than its moves."""

    counts: np.ndarray  # int64
    actions: np.ndarray  # int32, ascending
    values: np.ndarray  # float32, for the side to move

    @classmethod
    def empty(cls, game: Game, states: int) -> "LegalValues":
        shape = (states, game.most_legal)
        return cls(np.empty(states, np.int64), np.empty(shape, np.int32), np.empty(shape, np.float32))

    def part(self, rows: slice) -> "LegalValues":
        return LegalValues(self.counts[rows], self.actions[rows], self.values[rows])

    def padded(self) -> np.ndarray:
        """The values, with -inf in the places that mean nothing."""
        width = self.counts.max(initial=1)
        return np.where(np.arange(width) < self.counts[:, None], self.values[:, :width], np.float32(-np.inf))

    def best(self) -> np.ndarray:
        return np.asarray(self.padded().max(axis=1))

    def at(self, actions: np.ndarray) -> np.ndarray:
        """The value of one action in each state, or 0 where it is not legal."""
        values = np.zeros(len(actions), np.float32)
        _pick(*self, actions, values)
        return values

    def by_action(self, row: int) -> dict[int, float]:
        return dict(zip(self.actions[row, : self.counts[row]].tolist(), self.values[row].tolist(), strict=False))


class Head(enum.StrEnum):
    """What a network's outputs are."""

    VALUE = "value"  # one number: the position's value for the side to move
    ACTION_VALUES = "action values"  # Q, with an output for each action
    POLICY = "policy"  # AlphaZero's two: a policy and a value, which `policy_and_value` gives


class Network(Protocol):
    game: Game
    head: Head
    reads_planes: bool  # whether its checkpoint keeps the digests of the game's planes
    gains_from_threads: bool  # whether a batch may be cut up among threads, with the same values
    is_quick: bool  # whether it values millions of positions in a second or so

    def legal_values(self, states: np.ndarray) -> LegalValues: ...
    def tensors(self) -> Tensors: ...
    def describe(self) -> dict[str, Any]: ...
    def copy(self) -> Self: ...
    def with_tensors(self, tensors: Tensors) -> Self: ...


class Frozen(NamedTuple):
    """The copies of a learning network that stay as they are for a round of training."""

    acting: Network  # It chooses the moves.
    target: Network  # It values them for the targets, and is often the same network.


class Kind(Protocol):
    """All that differs between networks. Only a method that makes or converts one may import torch."""

    plies_a_second: float  # of training on two cores, roughly
    width_step: int = 1  # Its width is a multiple of this.
    not_weights: tuple[str, ...] = ()  # the tensors in a checkpoint that are not learned
    variants: Mapping[str, Any] = {}  # the settings that change its shape, each with the value that goes unsaid
    is_users: bool = False  # whether only a user's code can make it

    def fresh(
        self, game: Game, width: int, seed: int, user_network: Any = None, patterns: str | None = None, **variant: Any
    ) -> Network: ...
    def load(self, game: Game, tensors: Tensors, description: dict[str, Any], user_networks: list[Any]) -> Network:
        """From what `checkpoint.upgrade_description` and `upgrade_tensors` give. Raises `CheckpointError`."""

    def searcher(self, network: Any, name: str, depth: int | None, seconds: float | None) -> Analyst:
        """Alpha-beta, with the network's values at its leaves."""

    def check_export(self, tensors: Tensors) -> None:
        """Raises `PlygroundError` if other programs cannot be given this network."""
        return

    def on_planes(self, network: Any) -> Any:
        """For ONNX: a torch module from the rules' planes, each (n, boards, 64), to the network's values."""

    def widened(self, network: Any, width: int, seed: int) -> Network:
        """The same function at a greater width, if this kind can do that."""
        return network

    def stored(self, tensors: Tensors, settings: dict[str, Any]) -> Tensors:
        """What a run with these settings keeps of the tensors."""
        return tensors


class Afterstates(NamedTuple):
    """The states after the legal actions that do not end the game."""

    states: np.ndarray
    places: np.ndarray  # where each belongs in `LegalValues.values`, flattened
    signs: np.ndarray  # float32: what turns its value into the mover's


@kernel
def _pick(counts: np.ndarray, actions: np.ndarray, values: np.ndarray, wanted: np.ndarray, picked: np.ndarray) -> None:
    for i in range(len(wanted)):
        for place in range(counts[i]):
            picked[i] = values[i, place] if actions[i, place] == wanted[i] else picked[i]


@kernel
def _expand(
    rules: Rules,
    states: np.ndarray,
    counts: np.ndarray,
    actions: np.ndarray,
    values: np.ndarray,
    after: np.ndarray,
    places: np.ndarray,
    signs: np.ndarray,
) -> int:
    total = 0
    for i in range(len(states)):
        state = state_at(rules, states, i)
        count = 0
        for action in legal_actions(rules, state, scratch(np.int32, MAX_LEGAL)):
            following, sign = play(rules, state, action, scratch(np.int64, STATE_WORDS))
            result = result_of(rules, following)
            put_state(rules, after, total, following)
            actions[i, count] = action
            values[i, count] = sign * result
            places[total] = i * values.shape[1] + count
            signs[total] = sign
            count = count + 1
            total = total + (result == ONGOING)
        counts[i] = count
    return total


@kernel
def _place(places: np.ndarray, signs: np.ndarray, values: np.ndarray, found: np.ndarray) -> None:
    for k in range(len(places)):
        found[places[k]] = np.float32(UNPROVEN) * signs[k] * values[k]


def _room(game: Game, size: int) -> Afterstates:
    return Afterstates(
        np.empty((size, game.encoding.words), np.int64), np.empty(size, np.int64), np.empty(size, np.float32)
    )


@functools.cache
def _expander(game: Game) -> Callable[..., int]:
    return bind(_expand, game.rules, _room(game, 1).states, *LegalValues.empty(game, 1), *_room(game, 1))


def expand(game: Game, states: np.ndarray, found: LegalValues) -> Afterstates:
    """Fill in the legal actions, and the mover's result for those that end the game."""
    room = _room(game, found.values.size)
    total = _expander(game)(game.rules, np.ascontiguousarray(states), *found, *room)
    return Afterstates(room.states[:total], room.places[:total], room.signs[:total])


def value_afterstates(
    game: Game, states: np.ndarray, found: LegalValues, values_of: Callable[[np.ndarray], np.ndarray]
) -> None:
    """Fill in all of `found`. `values_of` gives each state's value for its side to move."""
    after = expand(game, states, found)
    _place(after.places, after.signs, values_of(after.states), found.values.reshape(-1))
