"""The DQN: how it acts, and the target that each ply gets. `loop.py` has the update, and `replay.py` the buffer."""

from typing import NamedTuple

import numpy as np

from ..agents.networks.network import Frozen, Head, LegalValues, Network, Tensors
from ..agents.networks.players import best_place, sampled_place
from ..agents.networks.storage import prefixed, section
from ..core.kernels.bits import below, derive_seed, draw, unit
from ..core.kernels.jit import kernel
from ..core.threads import ALONE, Steps
from .boards import Boards, fill, group_configs, joined_state, restore_groups, stacked
from .hooks import Hooks, Rewards
from .loop import Played, Round
from .opponents import Opponents
from .replay import Replay, lambda_returns, make_plies, n_step_returns, open_ply_type, ply_type
from .settings import Config
from .sizes import replay_capacity

_NEAR_GREEDY = 0.05  # A move within this of the best Q keeps the trace going.
_LEAD = 0.5  # A mover whose best Q is above this is in the lead.


class Exploration(NamedTuple):
    epsilon: float
    temperature: float
    in_the_lead: float = 1.0  # what both are multiplied by there


@kernel
def explore(q: LegalValues, exploration: Exploration, seed: int, actions: np.ndarray, greedy: np.ndarray) -> None:
    """Epsilon-greedy, with a softmax over the other moves.

    For each state it writes the action to play, and the best one. Both are 0 where none is legal.
    """
    for i in range(len(actions)):
        count = q.counts[i]
        values = q.values[i]
        random_word = draw(seed, 2 * i + 1)
        place = best = best_place(values, count)
        boost = exploration.in_the_lead if count and values[best] > _LEAD else 1.0
        temperature = boost * exploration.temperature
        if count > 1 and unit(draw(seed, 2 * i)) < boost * exploration.epsilon:
            place = below(random_word, count)
        elif count > 1 and temperature > 0:
            place = sampled_place(values, count, values[best], temperature, random_word)
        actions[i] = q.actions[i, place] if count else 0
        greedy[i] = q.actions[i, best] if count else 0


def exploration_at(config: Config, progress: float) -> Exploration:
    epsilon = config.epsilon
    if config.epsilon_start is not None:
        done = min(1.0, progress / (config.epsilon_fraction or 1))
        epsilon = config.epsilon_start + done * (config.epsilon - config.epsilon_start)
    in_the_lead = 1 if config.lead_exploration is None else config.lead_exploration
    return Exploration(float(epsilon), float(config.temperature), float(in_the_lead))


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
        # With n-step returns, the last plies of a round wait for those that follow them.
        self._held: np.ndarray = np.zeros((config.envs, config.n_step or 1), _held_type(network.game.encoding.words))

    def collect(self, frozen: Frozen, seed: int, progress: float = 0.0) -> Steps[Played]:
        """Play a round. It pauses after each ply, so that another thread can take over."""
        if self._opponents is not None:
            self._opponents.begin_round()
        exploration = exploration_at(self._config, progress)
        acted = []
        for ply in range(self._config.round_length):
            acted.append(self.act(frozen, exploration, derive_seed(seed, ply)))
            yield
        steps = stacked(acted)
        if self._config.target_period:
            plies = self.open_plies(steps)
            count = int(steps.played.sum())
        else:
            plies = self.plies_with_targets(steps)
            count = len(plies)
        played = max(1, int(steps.played.sum()))
        explored = np.count_nonzero(steps.played & (steps.gaps > 0)) / played
        mean_q = float(steps.best.sum(where=steps.played)) / played
        return Played(plies, count, steps.lengths[steps.ended], explored, {"mean_q": mean_q})

    def act(self, frozen: Frozen, exploration: Exploration, seed: int) -> Step:
        """Play one ply in every game."""
        states = self._boards.states.copy()
        q = frozen.acting.legal_values(states)
        actions, greedy = np.empty((2, len(states)), np.int64)
        explore(q, exploration, seed, actions, greedy)
        outcome = self._boards.play(actions, self._opponents)

        best = q.at(greedy)
        chosen = q.at(actions)
        gaps = best - chosen
        if frozen.target is not frozen.acting:
            target_q = frozen.target.legal_values(states)
            # In Double DQN, one network picks the best action and the other values it.
            best = target_q.at(greedy) if self._config.double else np.where(q.counts > 0, target_q.best(), 0)
            chosen = target_q.at(actions)
        played, waiting, rewards, ended, signs, lengths = outcome
        if self._rewards.differ_from_results:
            rewards = self._rewards.paid(states, actions, self._boards.states, played, rewards, ended, signs)
            if not self._learns_actions:  # Its Q for a last move is the bare result, which the reward replaces.
                best = np.where(ended & (gaps == 0), rewards, best)
                chosen = np.where(ended, rewards, chosen)
        return Step(states, actions, played, waiting, best, chosen, gaps, rewards, ended, signs, lengths)

    def plies_with_targets(self, steps: Step) -> np.ndarray:
        """A ply's target is its lambda-return: for the Q of the action played, or for the position's value."""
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
        plies = make_plies(steps.states, steps.actions, returns.actions if self._learns_actions else returns.values)
        kept = steps.played.copy()
        if self._learns_actions:
            kept[-1] &= steps.ended[-1]  # The target of the round's last action would be its own estimate.
        return plies.ravel().compress(kept.ravel())

    def open_plies(self, steps: Step) -> np.ndarray:
        """Plies with n-step returns, which the target network completes when they are replayed."""
        new: np.ndarray = np.zeros(steps.played.shape, self._held.dtype)
        for name in ("states", "actions", "played", "gaps", "rewards", "ended", "signs"):
            new[name] = getattr(steps, name)
        bonuses = self._rewards.bonuses(steps.rewards, steps.ended, steps.waiting, steps.signs)
        new["bonuses"] = 0 if bonuses is None else bonuses
        known = np.concatenate([self._held.T, new])
        count = len(new)
        self._held[:] = known[count:].T

        # A position's value looks one ply ahead by itself, since its Q are the values of the positions after each move.
        n = len(known) - count if self._learns_actions else len(known) - count - 1
        discount = self._config.discount
        rewards, factors, ends = n_step_returns(
            known["played"], known["rewards"], known["ended"], known["signs"], count, n, discount
        )
        last = np.take_along_axis(known, ends, axis=0)
        if not self._learns_actions:
            # Its Q for a last move is the bare result, which the reward replaces.
            if self._rewards.differ_from_results:
                is_paid = last["played"] & last["ended"] & (last["gaps"] == 0)
                rewards += np.where(is_paid, factors * last["rewards"], 0)
                factors[is_paid] = 0
            rewards = discount * rewards - known["bonuses"][:count]
            factors = discount * factors
        plies = np.empty(rewards.shape, open_ply_type(steps.states.shape[-1]))
        plies["state"] = known["states"][:count]
        plies["action"] = known["actions"][:count]
        plies["target"] = rewards
        plies["later_state"] = last["states"]
        plies["factor"] = factors
        return plies[known["played"][:count]]

    def state(self) -> Tensors:
        return self._boards.state() | self._unfinished()

    def restore(self, state: Tensors) -> None:
        self._boards.restore(state)
        fill(self._unfinished(), state)

    def _unfinished(self) -> Tensors:
        held = {"held": self._held.view(np.uint8)} if self._config.target_period else {}
        return self._rewards.state() | held


def _held_type(words: int) -> np.dtype:
    numbers = [(name, np.float32) for name in ("gaps", "rewards", "signs", "bonuses")]
    return np.dtype(
        [("states", np.int64, (words,)), ("actions", np.int32), ("played", bool), ("ended", bool), *numbers]
    )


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
        config = self._config
        words = self._network.game.encoding.words
        ply = open_ply_type(words) if config.target_period else ply_type(words)
        return Replay(replay_capacity(config), ply, config.priority or 0)

    def collect(self, this_round: Round) -> Played:
        """A user's players and reward hook are only ever called on the caller's thread."""
        frozen, seed, progress, steps_left, team = this_round
        jobs = [
            actor.collect(frozen, derive_seed(seed, -1 - number) if number else seed, progress)
            for number, actor in enumerate(self._actors)
        ]
        groups = (ALONE if self._has_reward_hook else team).in_steps(jobs, self._opponents.ask_users)
        steps = sum(group.steps for group in groups)

        def mean(values: list[float]) -> float:
            return float(np.average(values, weights=self._opponents.group_sizes))

        return Played(
            plies=np.concatenate([group.plies for group in groups])[:steps_left],
            steps=steps if steps_left is None else min(steps, steps_left),
            game_lengths=np.concatenate([group.game_lengths for group in groups]),
            explored=mean([group.explored for group in groups]),
            curves={
                "epsilon": exploration_at(self._config, progress).epsilon,
                "mean_q": mean([group.curves["mean_q"] for group in groups]),
            },
        )

    def state(self) -> Tensors:
        return prefixed("actor", joined_state(self._actors)) | prefixed("opponents", self._opponents.state())

    def restore(self, state: Tensors) -> None:
        restore_groups(self._actors, self._opponents.group_sizes, section(state, "actor"))
        self._opponents.restore(section(state, "opponents"), self._network.with_tensors)
