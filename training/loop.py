"""The one training loop. In each round it freezes the network, updates it from replay beside acting, and stores what
was played. An algorithm only turns play into plies with targets.

Every random choice follows from the run's seed and the round's number, so there is no generator to save.
"""

from typing import NamedTuple, Protocol

import numpy as np

from ..agents.networks.network import Frozen, Network, Tensors
from ..agents.networks.storage import prefixed, section
from ..core.kernels.bits import derive_seed
from ..core.threads import ALONE, Team
from .learners.learner import Learner
from .replay import Replay
from .settings import Config
from .sizes import batches_a_round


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

    def collect(self, frozen: Frozen, seed: int, team: Team, steps_left: int | None) -> Played:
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

    @property
    def network(self) -> Network:
        """The latest weights. The next round may change them in place."""
        return self.learner.network

    def play_round(self, schedule: float, team: Team = ALONE) -> RoundReport:
        """The learning rates are multiplied by `schedule`.

        Acting never sees this round's update half done, so threads change the speed and nothing else.
        """
        seed = derive_seed(self.config.seed, self.rounds)
        part_seed = derive_seed(seed, -1)
        # The round's own seed goes to play, or to the update where nothing is played.
        play_seed, update_seed = (seed, part_seed) if self.algorithm.plays else (part_seed, seed)
        steps_left = None if self.config.steps is None else self.config.steps - self.steps

        frozen = self.learner.freeze()
        updaters = team if self.learner.overlaps else ALONE
        wait_for_update = updaters.start(lambda: self.update(schedule, update_seed))
        played = self.algorithm.collect(frozen, play_seed, team, steps_left)
        loss = wait_for_update()

        self.replay.add(played.plies)
        self.steps += played.steps
        self.rounds += 1
        return RoundReport(loss, played.game_lengths, played.explored, played.curves)

    def update(self, schedule: float, seed: int) -> float | None:
        """Move the network's values towards the targets in the replay buffer, a batch at a time. Returns the loss."""
        if not len(self.replay.plies):
            return None
        return self.learner.update(self.replay.plies, batches_a_round(self.config), schedule, seed)

    def state(self) -> Tensors:
        return {
            "rounds": np.array(self.rounds),
            "steps": np.array(self.steps),
            **prefixed("learner", self.learner.state()),
            **prefixed("replay", self.replay.state()),
            **self.algorithm.state(),
        }

    def restore(self, state: Tensors) -> None:
        self.rounds = int(state["rounds"])
        self.steps = int(state["steps"])
        self.learner.restore(section(state, "learner"))
        self.replay.restore(section(state, "replay"))
        self.algorithm.restore(state)
