"""Learning from stored games, one round at a time: freeze the network, update from replay, and play games back."""

import functools
import logging

import numpy as np

from ...agents.networks.network import Network, Tensors, has_policy
from ...agents.networks.storage import section
from ...core.bits import derive_seed
from ...core.team import ALONE, Team
from ...games.histories import Histories
from ..algorithm import RoundReport
from ..boards import fill
from ..config import batches_a_round, replay_capacity
from ..hooks import Hooks
from ..learners.learner import make_learner
from ..opponents import Opponents
from ..replay import Replay
from ..rewards import Rewards
from ..settings import Config
from .playback import Playback, Step
from .targets import lesson_of, most_plies


class FromGames:
    """It serves either algorithm, since the network's outputs settle its targets. The network plays no move."""

    def __init__(
        self,
        games: Histories,
        network: Network,
        config: Config,
        opponents: Opponents,
        hooks: Hooks,
        device: str,
        team: Team,
    ) -> None:
        """After `games`, it takes what every algorithm does. It learns on a copy of `network`."""
        game, self.config = network.game, config
        self.learner = make_learner(network.copy(), config, device, hooks, team)
        self._playback, self._rewards = Playback(game, games, config), Rewards(game, config, hooks.reward)
        self._labels = games.labels
        if self._labels is not None and hooks.reward is not None:
            logging.getLogger("plyground").warning("The reward hook does not change the plies that have labels.")
        room = replay_capacity(config) * most_plies(network, config, self._labels)
        self._replay = Replay(room, game.layout.words, game.most_legal * has_policy(network))
        self._rounds = self._steps = 0

    @property
    def network(self) -> Network:
        return self.learner.network

    @property
    def steps(self) -> int:
        return self._steps

    def play_round(self, schedule: float, team: Team = ALONE) -> RoundReport:
        """The targets never see this round's update half done, so threads change the speed and nothing else."""
        config, frozen = self.config, self.learner.freeze()[0]
        loss = (team if self.learner.overlaps else ALONE).start(functools.partial(self.update, schedule))
        steps = Step(*map(np.stack, zip(*(self._playback.step() for _ in range(config.round_length)), strict=True)))
        seed = derive_seed(derive_seed(config.seed, self._rounds), -1)
        lesson = lesson_of(frozen, config, steps, self._rewards, self._labels, seed)
        report = RoundReport(loss(), steps.lengths[steps.is_last], lesson.explored, {"passes": self._playback.passes})
        self._replay.add(lesson.plies)
        self._steps = min(self._steps + steps.actions.size, config.steps or 2**63)
        self._rounds += 1
        return report

    def update(self, schedule: float) -> float | None:
        if self.steps == 0:
            return None
        seed = derive_seed(self.config.seed, self._rounds)
        return self.learner.update(self._replay.plies, batches_a_round(self.config), schedule, seed)

    def state(self) -> Tensors:
        parts = {
            "learner": self.learner.state(),
            "replay": self._replay.state(),
            "playback": self._playback.state(),
            "rewards": self._rewards.state(),
        }
        tensors = {f"{name}/{key}": value for name, part in parts.items() for key, value in part.items()}
        return {**tensors, "counters": np.array([self._rounds, self._steps])}

    def restore(self, state: Tensors) -> None:
        self._rounds, self._steps = state["counters"].tolist()
        self.learner.restore(section(state, "learner"))
        self._replay.restore(section(state, "replay"))
        self._playback.restore(section(state, "playback"))
        fill(self._rewards.state(), section(state, "rewards"))
