"""A network as a player with no search, at full strength or at a level, and as the policy and value of a search.

A level (`dqn:level=`) is a network that is made weaker by small mistakes, of the kind that it thinks cost little. It
draws its move from a softmax of the values. How sharp that must be depends on the game and the network, so it is
measured from seeded games when the network is loaded.
"""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.clock import awake_time
from ...core.kernels.bits import draw, unit
from ...core.kernels.jit import inline, kernel
from ...core.kernels.lanes import scratch
from ...core.threads import map_slices
from ...games.batches import Turns, play_out
from ...games.position import Position, state_of
from ...games.state import MAX_LEGAL
from ..player import Analysis, Analyst
from ..search.forest import PolicyAndValue
from .network import Head, LegalValues, Network

_SLICE = 1 << 18  # places for legal actions, in the rows that are valued at a time
_LEAST_SHARE = 256  # rows that are worth a thread

LEVELS = 10
_SHARPNESS = np.array([0, *np.geomspace(0.125, 256, 12), 1e9])  # from random play to the best move
_WORK = 500_000  # positions that each of the two measurements values
_NARROW = 3.5  # log-odds from random play to the top
_FIRST_LEAD = (0.33, 0.62)  # level 1's lead over random play, as log-odds: scores from 0.58 to 0.65

_POLICY_SHARPNESS = 10  # the logits that one unit of Q is worth


@inline
def best_place(values: np.ndarray, count: int) -> int:
    """The first of the highest, among the first `count` values."""
    best = 0
    for place in range(1, count):
        best = place if values[place] > values[best] else best
    return best


@inline
def sampled_place(values: np.ndarray, count: int, top: float, temperature: float, word: int) -> int:
    """One of the first `count` places, from the softmax of their values. `top` is the highest of those."""
    totals = scratch(np.float32, MAX_LEGAL)
    total = np.float32(0)
    for place in range(count):
        gap = (values[place] - top) / np.float32(temperature)
        total += np.exp(gap) if gap > -12 else np.float32(0)
        totals[place] = total
    threshold = unit(word) * total
    place = 0
    while place < count - 1 and totals[place] <= threshold:
        place += 1
    return place


@kernel
def _choose(found: LegalValues, temperatures: np.ndarray, seeds: np.ndarray, chosen: np.ndarray) -> None:
    for i in range(len(chosen)):
        count = found.counts[i]
        actions = found.actions[i]
        values = found.values[i]
        best = best_place(values, count)
        if temperatures[i] > 0:
            best = sampled_place(values, count, values[best], temperatures[i], draw(seeds[i], 0))
        else:
            for place in range(best + 1, count):
                if values[place] == values[best] and draw(seeds[i], actions[place]) > draw(seeds[i], actions[best]):
                    best = place
        chosen[i] = actions[best]


def sampled_actions(found: LegalValues, temperatures: "np.ndarray | float", seeds: np.ndarray) -> np.ndarray:
    """For ongoing states. At temperature 0 it is the best action, with ties broken as every search breaks them."""
    chosen = np.empty(len(seeds), np.int64)
    _choose(found, np.full(len(seeds), temperatures, np.float64), seeds, chosen)
    return chosen


@kernel
def _spread(counts: np.ndarray, actions: np.ndarray, values: np.ndarray, spread: np.ndarray) -> None:
    for i in range(len(spread)):
        for action in range(spread.shape[1]):
            spread[i, action] = -np.inf
        for place in range(counts[i]):
            spread[i, actions[i, place]] = values[i, place]


class NetworkPlayer(Analyst):
    """The action with the highest Q, with no search."""

    def __init__(self, network: Network, name: str) -> None:
        super().__init__(network.game, name)
        self.network = network

    def act_on_states(self, states: np.ndarray, seeds: np.ndarray, threads: int = 1) -> np.ndarray:
        actions = np.empty(len(states), np.int64)

        def fill(rows: slice) -> None:
            actions[rows] = self._choose(states[rows], seeds[rows])

        self._in_slices(fill, len(states), threads)
        return actions

    def values_on_states(self, states: np.ndarray, seeds: np.ndarray, threads: int = 1) -> np.ndarray:
        values = np.empty((len(states), self.game.num_actions), np.float32)
        self._in_slices(
            lambda rows: _spread(*self.network.legal_values(states[rows]), values[rows]), len(states), threads
        )
        return values

    def _choose(self, states: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        return sampled_actions(self.network.legal_values(states), 0.0, seeds)

    def _in_slices(self, work: Callable[[slice], None], count: int, threads: int) -> None:
        """Torch has threads of its own, and its last digits may depend on the batch, so its slices never change."""
        size = max(256, _SLICE // self.game.most_legal)
        if threads > 1 and count > _LEAST_SHARE and self.network.gains_from_threads:
            share = max(_LEAST_SHARE, math.ceil(count / (8 * threads)))
            map_slices(work, count, min(size, share), threads)
        else:
            map_slices(work, count, size, 1)

    def analyze_with_seed(self, position: Position, seed: int) -> Analysis:
        started = awake_time()
        found = self.network.legal_values(state_of(position))
        action = int(sampled_actions(found, 0.0, np.array([seed]))[0])
        values = found.by_action(0)
        exact = values[action] == 1 and position.play(action).winner == position.to_move
        return Analysis(action, values[action], values, 1, len(values), exact, (action,), awake_time() - started)


def _logits(values: np.ndarray) -> np.ndarray:
    """On this scale a win that is there to take still stands out when the game is as good as won."""
    return np.arctanh(values.clip(-0.995, 0.995)) + np.where(abs(values) >= 1, values, 0)


def _actions(network: Network, states: np.ndarray, sharpness: "np.ndarray | float", seeds: np.ndarray) -> np.ndarray:
    found = network.legal_values(states)
    return sampled_actions(found._replace(values=_logits(found.padded())), 1 / (sharpness + 1e-30), seeds)


def _scores(network: Network, pairs: np.ndarray, work: int = _WORK) -> np.ndarray:
    """For each pair of sharpnesses, the first one's score over games from both seats."""
    game = network.game
    generator = np.random.default_rng(0)
    plies = min(game.max_plies, game.rows * game.columns)
    each = 2 * max(10, work // (len(pairs) * plies * min(game.num_actions, 20)))
    seats = np.repeat(pairs, each, axis=0)
    swapped = np.arange(len(seats)) % 2

    def choose(turns: Turns) -> np.ndarray:
        sharpness = seats[turns.games, turns.sides ^ swapped[turns.games]]
        if turns.ply < game.opening_plies:  # The opening is random.
            sharpness = np.zeros_like(sharpness)
        return _actions(network, turns.states, sharpness, generator.integers(2**63, size=len(sharpness)))

    results = play_out(game, state_of(game.start()).repeat(len(seats), axis=0), choose)
    scores = (1 + np.where(swapped, -results, results)) / 2
    return scores.reshape(len(pairs), each).mean(axis=1)


def _log_odds(scores: np.ndarray) -> np.ndarray:
    return np.log(scores.clip(0.02, 0.98) / (1 - scores.clip(0.02, 0.98)))


def ladder(network: Network) -> np.ndarray:
    """Each level's sharpness: level 1 is a little better than random play, and the steps to the top are even."""
    gains = _log_odds(_scores(network, np.column_stack([_SHARPNESS[1:], _SHARPNESS[:-1]]))).clip(0.01)
    strength = np.cumsum([0, *gains])
    steps = np.arange(len(_SHARPNESS))
    grid = np.append(_SHARPNESS[:-1], 2 * _SHARPNESS[-2])
    # The lead over random play grows in proportion to the sharpness at first. So one slope is fitted to those games.
    trials = np.interp([0.5, 1.0, 1.5], np.minimum(strength, 1.5 + steps * 1e-9), grid)
    leads = _log_odds(_scores(network, np.column_stack([trials, np.zeros_like(trials)])))
    first = np.clip(strength[-1] / LEVELS, *_FIRST_LEAD) * trials.sum() / max(0.1, leads.sum())
    # The top step gets extra room, since the grid is coarse there.
    wanted = np.linspace(np.interp(first, grid, strength), strength[-1] - 0.2, LEVELS)
    rungs = np.concatenate([[0], np.interp(wanted, strength, grid)[:-1], _SHARPNESS[-1:]])
    if strength[-1] < _NARROW and network.is_quick:  # In a small game with many draws, ten steps only just fit.
        for _ in range(3):
            _even_out(network, rungs)
    return rungs[1:]


def _even_out(network: Network, rungs: np.ndarray) -> None:
    """Measure each rung's lead over the one below closely, and move the rungs so that those leads are equal."""
    leads = _scores(network, np.column_stack([rungs[1:], rungs[:-1]]), 8 * _WORK).clip(0.501) - 0.5
    reached = np.cumsum([0, *leads])
    wanted = np.linspace(0, reached[-1], LEVELS + 1)
    rungs[:-1] = np.interp(wanted, reached, [*rungs[:-1], 2 * rungs[-2]])[:-1]


class LevelPlayer(NetworkPlayer):
    def __init__(self, network: Network, name: str, sharpness: float) -> None:
        super().__init__(network, name)
        self._sharpness = sharpness

    def _choose(self, states: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        return _actions(self.network, states, self._sharpness, seeds)

    def analyze_with_seed(self, position: Position, seed: int) -> Analysis:
        """The network's own values, with the move that this level plays."""
        view = super().analyze_with_seed(position, seed)
        action = self.act_with_seed(position, seed)
        value = view.action_values[action]
        return dataclasses.replace(view, action=action, value=value, line=(action,), exact=view.exact and value == 1)


def _from_values(network: Network, sharpness: float, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A network with no policy of its own has a softmax of its Q as one, and the best Q as its value."""
    found = network.legal_values(states)
    values = found.padded()
    logits = np.empty((len(states), network.game.num_actions), np.float32)
    rows, places = np.nonzero(values > -np.inf)
    logits[rows, found.actions[rows, places]] = sharpness * values[rows, places]
    return logits, values.max(axis=1).clip(-1, 1)  # A linear output has no bounds of its own.


def policy_and_value_of(network: Any, sharpness: float = _POLICY_SHARPNESS) -> PolicyAndValue:
    """What a Gumbel search asks of a network, whatever its head."""
    if network.head is Head.POLICY:
        return network.policy_and_value
    return functools.partial(_from_values, network, sharpness)
