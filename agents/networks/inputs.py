"""The inputs of torch networks, as NumPy arrays."""

from typing import Any, NamedTuple

import numpy as np

from ...core.errors import PlygroundError, quote, unknown
from ...games.game import Game
from ...games.registry import make_game
from ..knowledge.contract import knowledge_of
from ..knowledge.patterns import OTHER, OWN
from .input_kernels import write_afterstates, write_inputs


class Afterstates(NamedTuple):
    values: np.ndarray  # float32 (n, num_actions): the mover's result where an action ends the game, or else -inf
    boards: np.ndarray  # (m, 2): the boards after the other legal actions
    places: np.ndarray  # (m,): where each of those belongs in `values`, flattened


def afterstates(game: Game, boards: np.ndarray) -> Afterstates:
    values = np.full((len(boards), game.num_actions), -np.inf, np.float32)
    after, places = np.empty((values.size, 2), np.int64), np.empty(values.size, np.int64)
    count = write_afterstates(game.rules, np.ascontiguousarray(boards), values, after, places)
    return Afterstates(values, after[:count], places[:count])


def further_planes(game: "Game | str") -> tuple[str, ...]:
    """The names of the planes that a network of this game may list in its own `further_planes` attribute."""
    return tuple(knowledge_of(make_game(game)).planes)


class Planes:
    """Turns boards into float32 (n, rows, columns, channels): the discs of each side, then the named planes."""

    def __init__(self, game: Game, names: object) -> None:
        knowledge = knowledge_of(game)
        if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
            raise PlygroundError(f"a network's further_planes must be a list of names, not {quote(names)}")
        for name in names:
            if name not in knowledge.planes:
                raise unknown(f"{game.name} plane", name, knowledge.planes)
        self.game, self.names = game, list(names)
        self.numbers = np.array([OWN, OTHER, *(knowledge.planes[name] for name in names)], np.int64)
        self.shape = (game.rows, game.columns, len(self.numbers))
        self._flags = sum(1 << number for number in knowledge.flag_planes)

    def __reduce__(self) -> tuple[Any, ...]:
        return Planes, (self.game, self.names)  # A new process must register the game's `write_planes` too.

    def __call__(self, boards: np.ndarray) -> np.ndarray:
        inputs = np.zeros((len(boards), *self.shape), np.float32)
        write_inputs(self.game.rules, np.ascontiguousarray(boards), self.numbers, self._flags, inputs)
        return inputs
