"""A run from start to end: its budget, its milestones, the best checkpoint, and stopping cleanly."""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ...agents.knowledge.contract import knowledge_of
from ...agents.networks.checkpoint import Network, all_finite, checkpoint_bytes
from ...agents.networks.greedy_player import NetworkPlayer
from ...agents.networks.pattern_network import pruned
from ...agents.search.watch import TimeCap, time_cap
from ...agents.specs import load_player
from ...core.bits import derive_seed
from ...core.errors import PlygroundError
from ...core.progress import Bar
from ...core.signals import on_interrupt
from ...evaluation.intervals import score_interval
from ..acting import MAX_ROUND_SECONDS
from ..config import as_dict, expected_size
from ..dqn import Dqn
from .folder import RunFolder
from .monitor import Monitor
from .scoring import pair_scores

_SAVE_SECONDS = 55 - MAX_ROUND_SECONDS  # so that a kill costs at most a minute
_GRACE_SECONDS = 2  # for a round to end by itself, before slow opponents are cut off
_MAX_LOSS = 100.0  # A network that knows nothing has ln 2.


class Run:
    def __init__(
        self, dqn: Dqn, folder: RunFolder, best: Network, best_steps: int, seconds: float, device: str
    ) -> None:
        self._dqn, self._config, self._folder = dqn, dqn.config, folder
        self._best, self._best_steps = best, best_steps
        self._written: Network | None = None  # what the model file holds
        self._game, self._device = best.game, device
        self._yardsticks = [load_player(spec, self._game) for spec in ("random", yardstick(best))]
        self._started = time.perf_counter() - seconds
        self._cap: TimeCap | None = None
        self.interrupted = False
        # About one milestone in twelve seconds, and fewer games at each in a very short run.
        _, expected = expected_size(self._config)
        self._milestones = max(4, min(20, round(expected / 12)))
        self._pairs = max(16, min(100, round(expected)))

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    @property
    def progress(self) -> float:
        """From 0 to 1, towards whichever limit is nearer."""
        config = self._config
        return min(
            1.0, max(self._dqn.steps / (config.steps or math.inf), self.seconds / 60 / (config.minutes or math.inf))
        )

    def train(self, threads: int, bar: Bar) -> None:
        with on_interrupt(self._request_stop), ThreadPoolExecutor(1) as pool:
            self._save()
            self._folder.write_config(self._config)
            monitor = Monitor(self._folder.path, self._config, self._dqn.steps, bar)
            progress, saved = min(self.progress, 0.999999), self.seconds
            while progress < 1 and not self.interrupted:
                with time_cap(60 * (self._config.minutes or math.inf) - self.seconds + _GRACE_SECONDS) as self._cap:
                    report = self._dqn.play_round(1 - progress, pool if threads > 1 else None)
                if report.loss is not None and not report.loss < _MAX_LOSS:
                    raise self._diverged(f"the loss is {report.loss:.3g}")
                passed, progress = int(progress * self._milestones), self.progress
                monitor.note_round(report, self._dqn.steps, progress, self._dqn.opponents.depth)
                at_milestone = int(progress * self._milestones) > passed
                if at_milestone:
                    self._milestone(monitor)
                if at_milestone or self.seconds - saved > _SAVE_SECONDS:
                    self._save()
                    saved = self.seconds
            self.interrupted &= progress < 1
            if self.interrupted:
                self._save()
                # The latest weights may stand as the model for now, but the saved state does not know of it: the
                # rest of the run must go as if it had never stopped.
                self._challenge(self._snapshot())
                self.write_best()

    def write_best(self) -> None:
        if self._written is not self._best:
            self._folder.write_model(self._checkpoint(self._best, self._best_steps))
            self._written = self._best

    def _milestone(self, monitor: Monitor) -> None:
        snapshot, steps = self._snapshot(), self._dqn.steps
        player = NetworkPlayer(snapshot, "snapshot")
        random, search = (
            pair_scores(player, bot, self._pairs, self._game.opening_plies, self._seed()) for bot in self._yardsticks
        )
        monitor.note_scores(steps, self.seconds, float(random.mean()), float(search.mean()))
        self._folder.add_snapshot(steps, self._checkpoint(snapshot, steps))
        self._dqn.opponents.add_to_pool(snapshot)
        self._challenge(snapshot)

    def _snapshot(self) -> Network:
        """The network as a checkpoint would store it."""
        tensors = self._dqn.learner.network.tensors()
        if not all_finite(tensors):
            raise self._diverged("the weights are no longer finite")
        if self._config.stored_rows and self._config.network == "pattern":
            tensors = pruned(tensors, self._config.stored_rows)
        return self._dqn.learner.rebuild(tensors)

    def _challenge(self, snapshot: Network) -> None:
        """Later weights are usually better, so they become the best unless they clearly lose a match to it."""
        if self._best_steps or self._config.init:
            players = NetworkPlayer(snapshot, "snapshot"), NetworkPlayer(self._best, "best")
            if score_interval(pair_scores(*players, 3 * self._pairs, self._game.opening_plies, self._seed()))[1] < 0.5:
                return
        self._best, self._best_steps = snapshot, self._dqn.steps

    def _seed(self) -> int:
        return derive_seed(self._config.seed, -2 - self._dqn.steps)

    def _checkpoint(self, network: Network, steps: int) -> bytes:
        return checkpoint_bytes(network, as_dict(self._config), steps, self._config.seed)

    def _save(self) -> None:
        """The state holds the best network too, so that it alone is enough to resume from."""
        header: dict[str, Any] = {"config": as_dict(self._config), "seconds": self.seconds, "steps": self._dqn.steps}
        header |= {
            "game": self._game.name,
            "network": self._best.describe(),
            "best_steps": self._best_steps,
            "device": self._device,
        }
        best = {f"best/{name}": values for name, values in self._best.tensors().items()}
        self._folder.write_state(header, self._dqn.state() | best)
        self.write_best()

    def _diverged(self, sign: str) -> PlygroundError:
        return PlygroundError(
            f"training diverged after {self._dqn.steps:,} moves ({sign}): lower learning_rate or table_rate. "
            f"The last good checkpoint is {self._folder.model}"
        )

    def _request_stop(self) -> None:
        self.interrupted = True
        if self._cap is not None:
            self._cap.deadline = min(self._cap.deadline, time.perf_counter() + _GRACE_SECONDS)


def yardstick(network: Network) -> str:
    """The alpha-beta that a run is scored against: four plies, or two where four would slow the run."""
    return f"alphabeta:depth={4 if knowledge_of(network.game).wide <= 20 else 2}"
