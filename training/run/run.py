"""A run from start to end: rounds until the budget is spent, with milestones and saves between them."""

import math
import time
from collections.abc import Callable

from ...agents.networks.checkpoint import all_finite, checkpoint_bytes
from ...agents.networks.greedy_player import NetworkPlayer
from ...agents.networks.kinds import KINDS
from ...agents.networks.network import Network
from ...agents.search.watch import TimeCap, time_cap
from ...core.errors import NotANumberError, PlygroundError
from ...core.progress import Bar
from ...core.signals import on_interrupt
from ...core.team import Team
from ..algorithm import Algorithm, RoundReport
from ..config import as_dict, public_settings
from ..hooks import Hooks
from ..opponents import OPPONENT_SECONDS, Opponents
from .folder import RunFolder
from .judging import Judge
from .metrics import COLUMNS, metrics_row, score_column
from .monitor import Monitor
from .standing import Standing

_SAVE_SECONDS = 55 - OPPONENT_SECONDS  # so that a kill costs at most a minute
_GRACE_SECONDS = 2  # for a round to end by itself, before slow opponents are cut off
_MAX_LOSS = 100.0  # A network that knows nothing has ln 2.


class Run:
    def __init__(
        self,
        algorithm: Algorithm,
        opponents: Opponents,
        folder: RunFolder,
        judge: Judge,
        standing: Standing,
        hooks: Hooks,
        team: Team,
    ) -> None:
        self._algorithm, self._config, self._kind = algorithm, algorithm.config, KINDS[algorithm.config.network]
        self._opponents, self._folder, self._judge, self._hooks = opponents, folder, judge, hooks
        self._standing, self._budget, self._team = standing, standing.budget, team
        self._written: Network | None = None  # what the model file holds
        self._started = time.perf_counter() - standing.seconds
        self._cap: TimeCap | None = None
        self._saving: Callable[[], None] | None = None  # waits for the save that is under way
        self.interrupted = False

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    @property
    def progress(self) -> float:
        return self._budget.progress(self._algorithm.steps, self.seconds)

    def train(self, bar: Bar) -> None:
        with on_interrupt(self._request_stop):
            self._begin_save()
            self._finish_save()
            self._folder.write_config(self._config)
            try:
                self._play_rounds(Monitor(self._folder.path, self._config, self._algorithm.steps, bar))
                if self.interrupted:
                    self._save_interrupted()
            except NotANumberError as error:
                rates = "learning_rate or table_rate" if "table_rate" in self._kind.settings else "learning_rate"
                raise DivergedError(
                    f"training diverged after {self._algorithm.steps:,} moves: {error}. Lower {rates}. "
                    f"The last good checkpoint is {self._folder.model}"
                ) from None
            finally:
                self._finish_save()

    def write_results(self) -> None:
        """The files that follow from the saved state."""
        best = self._standing.best
        if self._written is not best.network:
            self._folder.write_model(self._checkpoint(best.network, best.steps))
            self._written = best.network
        rows = self._standing.metrics
        earlier = [name for row in rows for name in row]  # An earlier release may have scored against other bots.
        self._folder.write_metrics(
            list(dict.fromkeys([*COLUMNS, *map(score_column, self._judge.names), *earlier])), rows
        )

    def _play_rounds(self, monitor: Monitor) -> None:
        algorithm, budget = self._algorithm, self._budget
        passed, saved = budget.passed(algorithm.steps, self._standing.seconds), self.seconds
        progress, finished = min(self.progress, 0.999999), False
        while not finished and not self.interrupted:
            with time_cap(budget.seconds - self.seconds + _GRACE_SECONDS) as self._cap:
                report = algorithm.play_round(budget.rate(progress), self._team)
            if report.loss is not None and not abs(report.loss) < (math.inf if self._hooks.loss else _MAX_LOSS):
                raise NotANumberError(f"the loss is {report.loss:.3g}")
            now = self.seconds
            progress, reached = budget.progress(algorithm.steps, now), budget.passed(algorithm.steps, now)
            monitor.note_round(report, algorithm.steps, progress, self._opponents.depth)
            finished = progress >= 1
            if reached > passed:
                finished |= self._milestone(range(passed + 1, reached + 1), report, monitor)
                passed, saved = reached, self.seconds
            elif self.seconds - saved > _SAVE_SECONDS:
                self._begin_save()
                saved = self.seconds
        self.interrupted &= not finished

    def _milestone(self, numbers: range, report: RoundReport, monitor: Monitor) -> bool:
        """One round of a very short run may pass several milestones. Returns whether the callback stops the run."""
        self._finish_save()
        snapshot, standing = self._snapshot(), self._standing
        marks = sorted({self._budget.steps_of(number, self._algorithm.steps) for number in numbers})
        steps = marks[-1]
        scores = self._judge.scores(snapshot, steps)
        standing.best = self._judge.challenge(snapshot, steps, standing.best)
        rating = self._judge.rate(snapshot, steps)
        standing.metrics += [metrics_row(mark, self.seconds, report, rating, scores) for mark in marks]
        monitor.note_scores(self._algorithm.steps, self.seconds, rating, scores)
        self._opponents.add_to_pool(snapshot)
        self._begin_save((snapshot, steps))
        if self._hooks.callback is None:
            return False
        self._finish_save()
        return bool(self._hooks.callback(dict(standing.metrics[-1]), NetworkPlayer(snapshot.copy(), f"step-{steps}")))

    def _snapshot(self) -> Network:
        """The network as a checkpoint would store it."""
        tensors = self._algorithm.network.tensors()
        if not all_finite(tensors):
            raise NotANumberError("the weights are no longer finite")
        return self._algorithm.network.with_tensors(self._kind.stored(tensors, as_dict(self._config)))

    def _checkpoint(self, network: Network, steps: int) -> bytes:
        settings = public_settings(self._config)
        return checkpoint_bytes(network, settings, steps, self._config.seed, self._standing.init_steps)

    def _begin_save(self, snapshot: tuple[Network, int] | None = None) -> None:
        """The files are written beside the next rounds. The state holds the best network, so it is enough to resume."""
        self._finish_save()
        header = self._standing.header(self._algorithm.steps, self.seconds) | {"judging": self._judge.header()}
        state = {name: values.copy() for name, values in self._algorithm.state().items()}

        def write() -> None:
            if snapshot is not None:
                self._folder.add_snapshot(snapshot[1], self._checkpoint(*snapshot))
            best = {f"best/{name}": values for name, values in self._standing.best.network.tensors().items()}
            kept = {f"kept/{name}": values for name, values in self._judge.tensors().items()}
            self._folder.write_state(header, state | best | kept)
            state.clear()
            self.write_results()

        self._saving = self._team.start(write)

    def _finish_save(self) -> None:
        saving, self._saving = self._saving, None
        if saving is not None:
            saving()

    def _save_interrupted(self) -> None:
        """The latest weights may stand as the model, but the state does not say so: a resumed run goes on unchanged."""
        self._begin_save()
        self._finish_save()
        self._standing.best = self._judge.challenge(self._snapshot(), self._algorithm.steps, self._standing.best)
        self.write_results()

    def _request_stop(self) -> None:
        self.interrupted = True
        if self._cap is not None:
            self._cap.deadline = min(self._cap.deadline, time.perf_counter() + _GRACE_SECONDS)


class DivergedError(PlygroundError):
    """Training blew up. The run's folder keeps its last good checkpoint."""
