"""The DQN: how it acts, and the target that each ply gets. `loop.py` has the update, and `replay.py` the buffer."""

import functools
from typing import NamedTuple

import numpy as np

from ..agents.networks.network import Frozen, Head, LegalValues, Network, Tensors
from ..agents.networks.players import best_place, sampled_place
from ..agents.networks.storage import prefixed, section
from ..core.kernels.bits import below, derive_seed, draw, unit
from ..core.kernels.jit import kernel
from ..core.threads import ALONE, Team
from .boards import Boards, fill, group_configs, joined_state, restore_groups, stacked
from .hooks import Hooks, Rewards
from .loop import Played
from .opponents import Opponents
from .replay import Replay, lambda_returns, make_plies
from .settings import Config
from .sizes import replay_capacity

_NEAR_GREEDY = 0.05  # A move within this of the best Q keeps the trace going.


@kernel
def explore(
    q: LegalValues, epsilon: float, temperature: float, seed: int, actions: np.ndarray, greedy: np.ndarray
) -> None:
    """Epsilon-greedy, with a softmax over the other moves.

    For each state it writes the action to play, and the best one. Both are 0 where none is legal.
    """
    for i in range(len(actions)):
        count = q.counts[i]
        values = q.values[i]
        random_word = draw(seed, 2 * i + 1)
        place = best = best_place(values, count)
        if count > 1 and unit(draw(seed, 2 * i)) < epsilon:
            place = below(random_word, count)
        elif count > 1 and temperature > 0:
            place = sampled_place(values, count, values[best], temperature, random_word)
        actions[i] = q.actions[i, place] if count else 0
        greedy[i] = q.actions[i, best] if count else 0


class Step(NamedTuple):
    """One ply in every game; stacked, a round's plies as (plies, games). Values are from the mover's side."""

    states: np.ndarray
    actions: np.ndarray
    played: np.ndarray  # false where a board waited, or spent the step on its reset, which is no transition
    waiting: np.ndarray  # for a slow opponent
    best: np.ndarray  # the target network's Q for the greedy action
    chosen: np.ndarray  # and for the action played
    gaps: np.ndarray  # how far the action played is below the greedy one, to the acting network
    rewards: np.ndarray
    ended: np.ndarray
    signs: np.ndarray  # +1 where the mover goes again, and -1 where the turn changes
    lengths: np.ndarray  # of each game so far


class Actor:
    """Plays `envs` games at once. The agent learns from every ply, its opponents' too."""

    def __init__(self, network: Network, config: Config, opponents: Opponents | None, hooks: Hooks) -> None:
        self._config = config
        self._opponents = opponents
        self._learns_actions = network.head is Head.ACTION_VALUES  # or else each position's value
        self._rewards = Rewards(network.game, config, hooks.reward)
        self._boards = Boards(network.game, config)

    def collect(self, frozen: Frozen, seed: int) -> Played:
        if self._opponents is not None:
            self._opponents.begin_round()
        steps = stacked([self.act(frozen, derive_seed(seed, ply)) for ply in range(self._config.round_length)])
        plies = make_plies(steps.states, steps.actions, self.targets(steps))
        kept = steps.played.copy()
        if self._learns_actions:
            kept[-1] &= steps.ended[-1]  # The target of the round's last action would be its own estimate.
        plies = plies.ravel().compress(kept.ravel())
        explored = float((steps.gaps[steps.played] > 0).mean()) if steps.played.any() else 0.0
        return Played(plies, len(plies), steps.lengths[steps.ended], explored, {})

    def act(self, frozen: Frozen, seed: int) -> Step:
        """Play one ply in every game."""
        states = self._boards.states.copy()
        q = frozen.acting.legal_values(states)
        actions, greedy = np.empty((2, len(states)), np.int64)
        explore(q, self._config.epsilon, self._config.temperature, seed, actions, greedy)
        outcome = self._boards.play(actions, self._opponents)

        best = q.at(greedy)
        chosen = q.at(actions)
        gaps = best - chosen
        if frozen.target is not frozen.acting:  # Double DQN: one network picks the best action, and one values it.
            target_q = frozen.target.legal_values(states)
            best = target_q.at(greedy)
            chosen = target_q.at(actions)
        played, waiting, rewards, ended, signs, lengths = outcome
        if self._rewards.differ_from_results:
            rewards = self._rewards.paid(states, actions, self._boards.states, played, rewards, ended, signs)
            if not self._learns_actions:  # Its Q for a last move is the bare result, which the reward replaces.
                best = np.where(ended & (gaps == 0), rewards, best)
                chosen = np.where(ended, rewards, chosen)
        return Step(states, actions, played, waiting, best, chosen, gaps, rewards, ended, signs, lengths)

    def targets(self, steps: Step) -> np.ndarray:
        """The lambda-return of each ply: for the Q of the action played, or for the position's value."""
        returns = lambda_returns(
            best=steps.best,
            chosen=steps.chosen,
            on_policy=(steps.gaps <= _NEAR_GREEDY) & ~steps.waiting,
            rewards=steps.rewards,
            ended=steps.ended,
            signs=steps.signs,
            trace=self._config.trace,
            discount=self._config.discount,
            bonuses=self._rewards.bonuses(steps.rewards, steps.ended, steps.waiting, steps.signs),
        )
        return returns.actions if self._learns_actions else returns.values

    def state(self) -> Tensors:
        return self._boards.state() | self._rewards.state()

    def restore(self, state: Tensors) -> None:
        self._boards.restore(state)
        fill(self._rewards.state(), state)


class Dqn:
    """A run's games, cut into groups that act side by side: one with every opponent, and others of self-play."""

    plays = True

    def __init__(self, network: Network, config: Config, opponents: Opponents, hooks: Hooks) -> None:
        self._network = network
        self._config = config
        self._opponents = opponents
        self._has_reward_hook = hooks.reward is not None
        first, *others = group_configs(config, opponents.group_sizes)
        self._actors = [Actor(network, first, opponents, hooks)]
        self._actors += [Actor(network, group, None, hooks) for group in others]

    def make_replay(self) -> Replay:
        return Replay(replay_capacity(self._config), self._network.game.encoding.words)

    def collect(self, frozen: Frozen, seed: int, team: Team, steps_left: int | None) -> Played:
        """A user's players and reward hook are only ever called on the caller's thread."""
        jobs = [
            functools.partial(actor.collect, frozen, derive_seed(seed, -1 - number) if number else seed)
            for number, actor in enumerate(self._actors)
        ]
        groups = (ALONE if self._has_reward_hook else team).each(jobs)
        plies = np.concatenate([group.plies for group in groups])[:steps_left]
        return Played(
            plies,
            steps=len(plies),
            game_lengths=np.concatenate([group.game_lengths for group in groups]),
            explored=float(np.average([group.explored for group in groups], weights=self._opponents.group_sizes)),
            curves={"epsilon": self._config.epsilon},
        )

    def state(self) -> Tensors:
        return prefixed("actor", joined_state(self._actors)) | prefixed("opponents", self._opponents.state())

    def restore(self, state: Tensors) -> None:
        restore_groups(self._actors, self._opponents.group_sizes, section(state, "actor"))
        self._opponents.restore(section(state, "opponents"), self._network.with_tensors)
