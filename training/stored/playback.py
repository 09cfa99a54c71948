"""Stored games played back on a run's boards, side by side. They come in a new random order on each pass."""

from typing import NamedTuple

import numpy as np

from ...agents.networks.network import Tensors
from ...core.bits import derive_seed
from ...games.game import Game
from ...games.histories import Histories
from ...games.kernels import play_all
from ...games.state import ONGOING
from ..boards import fill
from ..settings import Config


class Step(NamedTuple):
    """One ply on every board; stacked, a round's plies as (plies, boards). Results are from the mover's side."""

    states: np.ndarray
    actions: np.ndarray
    after: np.ndarray
    signs: np.ndarray  # +1 where the mover goes again, and -1 where the turn changes
    is_last: np.ndarray  # of the plies that the file gives for its game
    ended: np.ndarray  # whether the game has a result there, which is the one that its file was read with
    is_over: np.ndarray  # by the rules
    is_counted: np.ndarray  # whether the rules give that same result, so that the board's margin holds too
    results: np.ndarray  # 0 until the game ends
    lengths: np.ndarray  # of each game so far
    places: np.ndarray  # of the ply, among those of all the games


class Playback:
    def __init__(self, game: Game, games: Histories, config: Config) -> None:
        self._game, self._games, self._seed = game, games, derive_seed(config.seed, -1)
        self._drawn, self._order = np.zeros(1, np.int64), (-1, np.empty(0, np.int64))
        self._numbers = self._draw(config.envs)
        # The first games are joined part-way, or games of one length would keep in step.
        self._plies = np.random.default_rng(self._seed % 2**63).integers(games.lengths[self._numbers])
        self._set_up()

    @property
    def passes(self) -> float:
        return float(self._drawn[0] / len(self._games.starts))

    def step(self) -> Step:
        games, states, seats = self._games, self._states.copy(), self._seats.copy()
        places = games.bounds[self._numbers] + self._plies
        actions, outcomes, signs = self._play(slice(None), places)
        is_last, is_over = places + 1 == games.bounds[self._numbers + 1], outcomes != ONGOING
        stated = games.results[self._numbers] * (1 - 2 * seats)
        ended = is_last & ~np.isnan(stated)
        is_counted = is_over & (signs * outcomes == stated)
        results = np.where(ended, stated, 0.0)
        after, lengths = self._states.copy(), self._plies + 1
        step = Step(states, actions, after, signs, is_last, ended, is_over, is_counted, results, lengths, places)
        self._plies = np.where(is_last, 0, step.lengths)
        self._numbers[is_last] = self._draw(int(is_last.sum()))
        self._states[is_last], self._seats[is_last] = self._origins(self._numbers[is_last])
        return step

    def _play(self, boards: slice | np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        states, actions = self._states[boards], self._games.actions[places].astype(np.int64)
        outcomes, signs = np.empty((2, len(actions)), np.int64)
        play_all(self._game.rules, states, actions, outcomes, signs)
        self._states[boards] = states
        self._seats[boards] ^= signs < 0
        return actions, outcomes, signs

    def _origins(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        origins = self._games.origins[self._games.starts[numbers]]
        return origins[:, :-1].copy(), origins[:, -1].copy()

    def _set_up(self) -> None:
        """Bring each board to its ply."""
        self._states, self._seats = self._origins(self._numbers)
        for ply in range(self._plies.max()):
            behind = np.flatnonzero(self._plies > ply)
            self._play(behind, self._games.bounds[self._numbers[behind]] + ply)

    def _draw(self, count: int) -> np.ndarray:
        """The numbers of the next games."""
        total, first = len(self._games.starts), int(self._drawn[0])
        passes, places = np.divmod(np.arange(first, first + count), total)
        self._drawn += count
        for number in np.unique(passes).tolist():
            if number != self._order[0]:
                generator = np.random.default_rng(derive_seed(self._seed, number) % 2**63)
                self._order = number, generator.permutation(total)
            places[passes == number] = self._order[1][places[passes == number]]
        return places

    def state(self) -> Tensors:
        return {"drawn": self._drawn, "games": self._numbers, "plies": self._plies}

    def restore(self, state: Tensors) -> None:
        fill(self.state(), state)
        if ((self._plies < 0) | (self._plies >= self._games.lengths[self._numbers]) | (self._numbers < 0)).any():
            raise ValueError("a board is not within its game")
        self._set_up()
