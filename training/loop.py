"""The one training loop. In each round it freezes the network, updates it from replay beside acting, and stores what
was played. An algorithm only turns play into plies with targets.

Every random choice follows from the run's seed and the round's number, so there is no generator to save.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from ..agents.networks.network import Frozen, Head, Network, Tensors
from ..agents.networks.storage import prefixed, section
from ..core.kernels.bits import derive_seed
from ..core.threads import ALONE, Team
from .learners.learner import Learner
from .replay import Learned, Replay, replayed_targets
from .settings import Config
from .sizes import batches_a_round


class Round(NamedTuple):
    """What an algorithm gets for one round."""

    frozen: Frozen
    seed: int
    progress: float = 0.0  # the share of the run that is done
    steps_left: int | None = None
    team: Team = ALONE


class Played(NamedTuple):
    """What an algorithm made of one round."""

    plies: np.ndarray  # for the replay buffer, with their targets
    steps: int  # the plies that were played. Stored games may add others, which were not.
    game_lengths: np.ndarray  # of the games that ended
    explored: float  # the share of plies that were not the network's best move
    curves: dict[str, float]  # further values for TensorBoard, by name


class Algorithm(Protocol):
    plays: bool  # whether it chooses moves, and does not only follow stored ones

    def make_replay(self) -> Replay:
        """An empty buffer that suits its plies."""

    def collect(self, this_round: Round) -> Played:
        """Play one round with the frozen networks, and give each ply its target."""

    def state(self) -> Tensors:
        """All that `restore` needs for its games to go on as if they had never stopped."""

    def restore(self, state: Tensors) -> None: ...


class RoundReport(NamedTuple):
    loss: float | None  # None until there is something to learn from
    game_lengths: np.ndarray
    explored: float
    curves: dict[str, float]


class Loop:
    def __init__(self, algorithm: Algorithm, learner: Learner, config: Config) -> None:
        self.algorithm = algorithm
        self.learner = learner
        self.config = config
        self.replay = algorithm.make_replay()
        self.rounds = 0
        self.steps = 0  # the plies played over the whole run, which stop at `config.steps`
        self._updated_to = 0  # the steps at the last update
        # A network with a value for each action has its earlier self in its learner, so it needs none here.
        keeps_earlier = config.double and learner.network.head is Head.VALUE
        self.target_network = learner.network.copy() if config.target_period or keeps_earlier else None

    @property
    def network(self) -> Network:
        """The latest weights. The next round may change them in place."""
        return self.learner.network

    def play_round(self, schedule: float, team: Team = ALONE, progress: float = 0.0) -> RoundReport:
        """The learning rates are multiplied by `schedule`, and `progress` is the share of the run that is done.

        Acting never sees this round's update half done, so threads change the speed and nothing else.
        """
        seed = derive_seed(self.config.seed, self.rounds)
        part_seed = derive_seed(seed, -1)
        # The round's own seed goes to play, or to the update where nothing is played.
        play_seed, update_seed = (seed, part_seed) if self.algorithm.plays else (part_seed, seed)
        steps_left = None if self.config.steps is None else self.config.steps - self.steps

        frozen = self._freeze()
        updaters = team if self.learner.overlaps else ALONE
        wait_for_update = updaters.start(lambda: self.update(schedule, update_seed, progress))
        played = self.algorithm.collect(Round(frozen, play_seed, progress, steps_left, team))
        learned = wait_for_update()

        self.replay.add(played.plies)
        self.steps += played.steps
        self.rounds += 1
        curves = played.curves | {"buffer_fill": self.replay.fill}
        if learned is None:
            return RoundReport(None, played.game_lengths, played.explored, curves)
        curves["td_error"] = float(np.abs(learned.errors).mean())
        return RoundReport(learned.loss, played.game_lengths, played.explored, curves)

    def _freeze(self) -> Frozen:
        frozen = self.learner.freeze()
        if self.config.target_period:  # Acting then gives no ply its target.
            return Frozen(frozen.acting, frozen.acting)
        if self.target_network is not None:  # Double DQN, where the acting network of the round before values moves.
            frozen = Frozen(frozen.acting, self.target_network)
            self.target_network = frozen.acting.copy()
        return frozen

    def update(self, schedule: float, seed: int, progress: float = 0.0) -> Learned | None:
        """Move the network's values towards the targets of plies from the replay buffer, a batch at a time."""
        if not len(self.replay.plies):
            return None
        config = self.config
        if not config.target_period and not config.priority:  # Nothing changes between batches.
            return self.learner.update(self.replay.plies, batches_a_round(config), schedule, seed)
        generator = np.random.default_rng(seed % 2**63)
        parts: list[Learned] = []
        for refreshes, batches in self._stretches():
            if refreshes:
                self.target_network = self.learner.network.copy()
            sample = self.replay.sample(batches * config.batch_size, generator, progress)
            if config.target_period:
                sample.plies["target"] = self._targets(sample.plies)
            parts.append(self.learner.learn(sample.plies, sample.weights, schedule, derive_seed(seed, len(parts))))
            self.replay.note_errors(sample.places, parts[-1].errors)
        self._updated_to = self.steps
        loss = np.average([part.loss for part in parts], weights=[len(part.errors) for part in parts])
        return Learned(float(loss), np.concatenate([part.errors for part in parts]))

    def _targets(self, plies: np.ndarray) -> np.ndarray:
        assert self.target_network is not None
        targets = replayed_targets(plies, self.target_network, self.learner.network if self.config.double else None)
        return targets if self.config.output == "linear" else targets.clip(-1, 1)

    def _stretches(self) -> Iterator[tuple[bool, int]]:
        """The round's batches, in stretches that are drawn together: whether the target network is refreshed first,
        and the number of batches. They stand for the plies since the last update, evenly spread.
        """
        config = self.config
        count = batches_a_round(config)
        marks = self._updated_to + (self.steps - self._updated_to) * np.arange(count + 1) // count
        periods = (marks // (config.target_period or 2**62)).tolist()
        # Each step changes the priorities, and what Double DQN picks.
        most = self.learner.batches_at_once if config.priority or config.double else count
        for period, batches in itertools.groupby(periods[1:]):
            length = len(list(batches))
            for first in range(0, length, most):
                yield first == 0 and period != periods[0], min(most, length - first)

    def state(self) -> Tensors:
        return {
            "rounds": np.array(self.rounds),
            "steps": np.array(self.steps),
            "updated_to": np.array(self._updated_to),
            **prefixed("learner", self.learner.state()),
            **prefixed("target", {} if self.target_network is None else self.target_network.tensors()),
            **prefixed("replay", self.replay.state()),
            **self.algorithm.state(),
        }

    def restore(self, state: Tensors) -> None:
        self.rounds = int(state["rounds"])
        self.steps = int(state["steps"])
        self._updated_to = int(state["updated_to"])
        self.learner.restore(section(state, "learner"))
        if self.target_network is not None:
            self.target_network = self.network.with_tensors(section(state, "target"))
        self.replay.restore(section(state, "replay"))
        self.algorithm.restore(state)
