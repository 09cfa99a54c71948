"""Acting: games played through the vector environment, a round at a time."""

from dataclasses import dataclass

import numpy as np

from ..agents.checkpoint import Network
from ..agents.knowledge import knowledge_of
from ..agents.watch import TimeCapError, check_time_cap
from ..envs.kernels import SLOT
from ..envs.vector import BoardVectorEnv, batch_of
from ..games.bits import below, derive_seed, draw, unit
from ..games.game import Game
from ..games.jit import inline, kernel
from ..games.lanes import scratch
from ..games.position import bitboards, legal_bits
from ..games.rules import ONGOING
from .config import Config
from .opponents import Opponents
from .replay import PLY
from .targets import lambda_returns

_NEAR_GREEDY = 0.05  # A move within this of the best Q keeps the trace going.


@inline
def _sample(values: np.ndarray, legal: np.ndarray, count: int, top: float, temperature: float, word: int) -> int:
    """One of the first `count` legal actions, from the softmax of their values."""
    totals, total = scratch(np.float32, 65), np.float32(0)
    for k in range(count):
        gap = (values[legal[k]] - top) / np.float32(temperature)
        total += np.exp(gap) if gap > -12 else np.float32(0)
        totals[k] = total
    threshold, k = unit(word) * total, 0
    while k < count - 1 and totals[k] <= threshold:
        k += 1
    return legal[k]


@kernel
def explore(
    values: np.ndarray, epsilon: float, temperature: float, seed: int, actions: np.ndarray, greedy: np.ndarray
) -> None:
    """For each row of action values: the action to play, and the best one. Both are 0 where none is legal."""
    legal = scratch(np.uint8, 66)
    for i in range(len(values)):
        row, count, best = values[i], 0, 0
        for action in range(len(row)):
            legal[count] = action
            count += row[action] != -np.inf
        for k in range(count):
            best = legal[k] if k == 0 or row[legal[k]] > row[best] else best
        greedy[i] = actions[i] = best
        if count > 1 and unit(draw(seed, 2 * i)) < epsilon:
            actions[i] = legal[below(draw(seed, 2 * i + 1), count)]
        elif count > 1 and temperature > 0:
            actions[i] = _sample(row, legal, count, row[best], temperature, draw(seed, 2 * i + 1))


@dataclass(frozen=True)
class Round:
    plies: np.ndarray  # for the replay buffer
    game_lengths: np.ndarray
    explored: float  # the share of plies that were not the greedy move, an opponent's included


class Actor:
    """Plays `envs` games at once. The agent learns from every ply, its opponents' too."""

    def __init__(self, game: Game, config: Config, opponents: Opponents, learns_actions: bool) -> None:
        """With `learns_actions`, targets are for the Q of the action played; without, for the position's value."""
        self._config, self._opponents, self._learns_actions = config, opponents, learns_actions
        self._final_margins = knowledge_of(game).final_margins
        self._env = BoardVectorEnv(game, config.envs, opponent=None, opening_plies=(0, config.opening_plies))
        self._env.reset(seed=derive_seed(config.seed, -1) % 2**63)
        self._boards, self._slots, self._history = batch_of(self._env)

    def collect(self, acting: Network, target: Network, seed: int) -> Round:
        """Play one round. A time cap may cut it short."""
        steps = []
        try:
            for ply in range(self._config.round_length):
                check_time_cap()
                steps.append(self._step(acting, target, derive_seed(seed, ply)))
        except TimeCapError:
            if not steps:
                return Round(np.empty(0, PLY), np.empty(0), 0.0)
        boards, actions, live, best, chosen, gaps, rewards, ended, lengths = map(np.stack, zip(*steps, strict=True))
        config = self._config
        targets = lambda_returns(best, chosen, gaps <= _NEAR_GREEDY, rewards, ended, config.trace, config.discount)
        explored = float((gaps[live] > 0).mean()) if live.any() else 0.0
        if self._learns_actions:
            live[-1] &= ended[-1]  # Its target would be its own estimate.
        plies = np.empty(live.shape, PLY)
        plies["own"], plies["other"] = boards[..., 0], boards[..., 1]
        plies["action"], plies["target"] = actions, targets[self._learns_actions]
        return Round(plies.ravel().compress(live.ravel()), lengths[ended], explored)

    def _step(self, acting: Network, target: Network, seed: int) -> tuple[np.ndarray, ...]:
        # A finished board spends this step on its reset, which is no transition.
        boards, live = self._boards.copy(), self._slots["result"] == ONGOING
        values = acting.action_values(boards)
        actions, greedy = np.empty((2, len(boards)), np.int64)
        explore(values, self._config.epsilon, self._config.temperature, seed, actions, greedy)
        self._opponents.move(self._env, live, actions)
        _, rewards, ended, _, _ = self._env.step(actions)
        self._opponents.note_results(self._slots, ended)

        values[~live] = 0
        index = np.arange(len(boards))
        best, chosen = values[index, greedy], values[index, actions]
        gaps = best - chosen
        if target is not acting:  # Double DQN: one network picks the best action, and the other values it.
            values = np.where(live[:, None], target.action_values(boards), 0)
            best, chosen = values[index, greedy], values[index, actions]
        if self._final_margins and self._config.margin_scale:
            rewards = np.zeros_like(rewards)
            rewards[ended] = np.tanh(-self._final_margins(self._boards[ended]) / self._config.margin_scale)
            if not self._learns_actions:  # Its Q for a last move is the bare result, which the reward replaces.
                best, chosen = np.where(ended & (gaps == 0), rewards, best), np.where(ended, rewards, chosen)
        return boards, actions, live, best, chosen, gaps, rewards, ended, self._slots["plies"].copy()

    def state(self) -> dict[str, np.ndarray]:
        return {
            "boards": self._boards,
            "history": self._history,
            **{name: self._slots[name] for name in SLOT.names or ()},
        }

    def restore(self, state: dict[str, np.ndarray]) -> None:
        for name, values in self.state().items():
            values[:] = state[name]
        if (self._slots["plies"] > self._history.shape[1]).any():
            raise ValueError("a game is too long")
        for i, slot in enumerate(self._slots):  # Kernels trust these, so each game must follow from its moves.
            position = self._env.position(i)
            if (*bitboards(position), legal_bits(position)) != (*self._boards[i].tolist(), slot["moves"]) or (
                position.is_over == (slot["result"] == ONGOING)
            ):
                raise ValueError("a board does not follow from its moves")
