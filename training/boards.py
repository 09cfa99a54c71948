"""A run's games in progress, played through the vector environment."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..agents.networks.network import Tensors
from ..core.kernels.bits import derive_seed
from ..envs.kernels import renew_notes
from ..envs.vector import BoardVectorEnv, advance_unseen, batch_of
from ..games.game import Game
from ..games.position import state_of
from ..games.state import ONGOING
from .opponents import SELF, Opponents
from .settings import Config

Record = TypeVar("Record", bound=tuple[Any, ...])

_STORED = ("stream", "game_seed", "games", "plies", "result", "to_move", "seat")  # of a slot


class Outcome(NamedTuple):
    """Of one ply on every board, from its mover's side."""

    played: np.ndarray  # false where a board waited, or spent the step on its reset
    waiting: np.ndarray  # for a slow opponent
    results: np.ndarray  # 0 until the game ends
    ended: np.ndarray
    signs: np.ndarray  # +1 where the mover goes again, and -1 where the turn changes
    lengths: np.ndarray  # of each game so far


class Boards:
    def __init__(self, game: Game, config: Config) -> None:
        self._env = BoardVectorEnv(game, config.envs, opponent=None, opening_plies=(0, config.opening_plies))
        self._env.reset(seed=derive_seed(config.seed, -1) % 2**63)
        self.states, self._slots, self._history = batch_of(self._env)

    def play(self, actions: np.ndarray, opponents: Opponents | None) -> Outcome:
        """The opponents put their own moves into `actions`. A finished board begins a new game instead."""
        slots = self._slots
        live = self._slots["result"] == ONGOING
        waiting = np.zeros_like(live) if opponents is None else opponents.move(self._env, live, actions)
        advance_unseen(self._env, np.flatnonzero(~waiting), actions[~waiting])
        ended = slots["result"] != ONGOING
        signs = 1 - 2 * (slots["mover"] ^ slots["to_move"])
        if opponents is not None:
            opponents.note_results(slots, ended)
        results = np.where(ended, signs * slots["result"], 0.0)
        return Outcome(live & ~waiting, waiting, results, ended, signs, slots["plies"].copy())

    def restart_finished(self) -> None:
        finished = np.flatnonzero(self._slots["result"] != ONGOING)
        advance_unseen(self._env, finished, finished)

    def state(self) -> Tensors:
        return {"states": self.states, "history": self._history, **{name: self._slots[name] for name in _STORED}}

    def restore(self, state: Tensors) -> None:
        fill(self.state(), state)
        if (self._slots["plies"] > self._history.shape[1]).any():
            raise ValueError("a game is too long")
        game = self._env.game
        for i, slot in enumerate(self._slots):  # Kernels trust these, so each game must follow from its moves.
            position = self._env.position(i)
            if (state_of(position) != self.states[i]).any() or position.is_over == (slot["result"] == ONGOING):
                raise ValueError("a board does not follow from its moves")
        renew_notes(game.rules, batch_of(self._env))


def stacked(steps: Sequence[Record]) -> Record:
    """Records of one ply each as one record of a round, whose arrays are (plies, games)."""
    return type(steps[0])(*map(np.stack, zip(*steps, strict=True)))


def fill(arrays: Tensors, stored: Tensors) -> None:
    """An extended run may have more games than were stored. The others start afresh."""
    for name, values in arrays.items():
        values[tuple(map(slice, stored[name].shape))] = stored[name]


def group_configs(config: Config, sizes: Sequence[int]) -> list[Config]:
    """For games that are cut into groups: the first has every opponent, and the others are self-play."""
    configs = [dataclasses.replace(config, envs=sizes[0])]
    for number, size in enumerate(sizes[1:], 1):
        seed = derive_seed(derive_seed(config.seed, -1), number)
        configs.append(dataclasses.replace(config, envs=size, seed=seed, opponent=(SELF,), workers=1))
    return configs


def joined_state(groups: Sequence[Any]) -> Tensors:
    """That of one group with all the games, so it does not depend on how they are grouped."""
    states = [group.state() for group in groups]
    return {name: np.concatenate([state[name] for state in states]) for name in states[0]}


def restore_groups(groups: Sequence[Any], sizes: Sequence[int], state: Tensors) -> None:
    parts = {name: np.split(values, np.cumsum(sizes[:-1], dtype=int)) for name, values in state.items()}
    for number, group in enumerate(groups):
        group.restore({name: pieces[number] for name, pieces in parts.items()})
