"""What networks read of a state: its planes, as bits for the pattern network, and as floats for a torch network."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import PlygroundError, quote, unknown
from ...core.kernels.bits import bit_list
from ...core.kernels.jit import bind, kernel
from ...games.game import Game
from ...games.knowledge import plane_words, write_planes
from ...games.observations import with_memory_clipped
from ...games.registry import make_game
from ...games.state import Rules, state_at


@kernel
def _write_all_planes(rules: Rules, states: np.ndarray, planes: np.ndarray) -> None:
    for i in range(len(states)):
        write_planes(rules, state_at(rules, states, i), planes[i])


class _PlaneWriter(NamedTuple):
    write: Callable[..., None]
    words: int  # in all the planes of a state


@functools.cache
def _plane_writer(game: Game) -> _PlaneWriter:
    words = game.knowledge.plane_count * plane_words(game)
    example = np.empty((1, 1), np.int64)
    return _PlaneWriter(bind(_write_all_planes, game.rules, example, example), words)


def planes_of(game: Game, states: np.ndarray) -> np.ndarray:
    """A row of words for each state. From here on, a network's kernels are the same for every game."""
    write, words = _plane_writer(game)
    planes = np.zeros((len(states), words), np.int64)
    write(game.rules, np.ascontiguousarray(states), planes)
    return planes


@kernel
def _write_inputs(
    observed: np.ndarray, words: np.ndarray, cells: np.ndarray, flags: np.ndarray, inputs: np.ndarray
) -> None:
    """Into zeros of (n, cells, channels): the observations, and then the planes in `words` (n, planes, words)."""
    for i in range(len(inputs)):
        for channel in range(observed.shape[2]):
            for cell in range(observed.shape[1]):
                inputs[i, cell, channel] = observed[i, cell, channel]
        for plane in range(words.shape[1]):
            channel = observed.shape[2] + plane
            if flags[plane] and words[i, plane, 0]:  # A flag is one bit, which stands for every cell.
                for cell in range(inputs.shape[1]):
                    inputs[i, cell, channel] = 1
            for word in range(words.shape[2]):
                for bit in bit_list(words[i, plane, word], 0):
                    inputs[i, cells[64 * word + bit], channel] = 1


def further_planes(game: "Game | str") -> tuple[str, ...]:
    """The names of the planes that a network of this game may list in its own `further_planes` attribute."""
    return tuple(make_game(game).knowledge.planes)


class Planes:
    """Turns states into float32 (n, rows, columns, channels): the observation, and then the named planes."""

    def __init__(self, game: Game, names: object, clips_memory: bool = False) -> None:
        """`clips_memory` is for a network that was trained to see each number of the memory only up to a byte."""
        self.clips_memory = clips_memory
        knowledge = game.knowledge
        if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
            raise PlygroundError(f"a network's further_planes must be a list of names, not {quote(names)}")
        for name in names:
            if name not in knowledge.planes:
                raise unknown(f"{game.name} plane", name, knowledge.planes)
        self.game = game
        self.names = list(names)
        self.numbers = [knowledge.planes[name] for name in names]
        self.shape = (game.rows, game.columns, game.encoding.channels + len(names))
        self._flags = np.isin(self.numbers, knowledge.flag_planes)
        self._words = plane_words(game)
        self._cells = np.zeros(64 * self._words, np.int64)  # by square
        self._cells[game.squares.ravel()] = range(game.squares.size)

    def __reduce__(self) -> tuple[Any, ...]:
        return Planes, (self.game, self.names, self.clips_memory)

    def __call__(self, states: np.ndarray) -> np.ndarray:
        observations = self.game.observe(states, with_masks=False)[0]
        if self.clips_memory:
            observations = with_memory_clipped(self.game, observations)
        if not self.names:
            return observations.astype(np.float32)
        count = len(states)
        cells = self.game.squares.size
        inputs = np.zeros((count, cells, self.shape[2]), np.float32)
        words = planes_of(self.game, states).reshape(count, -1, self._words).take(self.numbers, axis=1)
        _write_inputs(observations.reshape(count, cells, -1), words, self._cells, self._flags, inputs)
        return inputs.reshape(count, *self.shape)
