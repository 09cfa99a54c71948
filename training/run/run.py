"""A run from start to end: rounds until the budget is spent, with milestones and saves between them."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from ...agents.networks.checkpoint import all_finite, checkpoint_bytes
from ...agents.networks.kinds import KINDS
from ...agents.networks.network import Network
from ...agents.networks.players import NetworkPlayer
from ...agents.networks.storage import prefixed, section
from ...agents.specs import public_name
from ...core.clock import awake_time
from ...core.errors import NotANumberError, PlygroundError
from ...core.files import file_name
from ...core.options import as_list
from ...core.progress import Bar
from ...core.signals import on_interrupt
from ...core.threads import Team, TimeCap, time_cap
from ..hooks import Hooks
from ..loop import Loop, RoundReport
from ..opponents import OPPONENT_SECONDS, Opponents, public_entry
from ..settings import Config, as_dict
from .folder import RunFolder
from .judging import Judge
from .monitor import COLUMNS, Monitor, curves_of, metrics_row, score_column
from .state import RunState, SavedState

_SAVE_SECONDS = 55 - OPPONENT_SECONDS  # so that a kill costs at most a minute
_GRACE_SECONDS = 2  # for a round to end by itself, before slow opponents are cut off
_MAX_LOSS = 100.0  # A network that knows nothing has ln 2.


class DivergedError(PlygroundError):
    """Training blew up. The run's folder keeps its last good checkpoint."""


def public_settings(config: Config) -> dict[str, Any]:
    return public_stored(as_dict(config))


def public_stored(settings: Mapping[str, Any]) -> dict[str, Any]:
    """As a checkpoint holds them. People hand it on, so they name no folder and no command."""
    public = dict(settings)
    for name, shorten in (("opponent", public_entry), ("data", file_name), ("score_against", public_name)):
        if name in settings:
            public[name] = [shorten(str(entry)) for entry in as_list(settings[name])]
    if "init" in settings:
        public["init"] = file_name(str(settings["init"]))
    return public


class Run:
    _folder: RunFolder  # This and the clock come with `train`.
    _started: float

    def __init__(
        self, loop: Loop, opponents: Opponents, judge: Judge, state: RunState, hooks: Hooks, team: Team
    ) -> None:
        self.loop = loop
        self.judge = judge
        self.interrupted = False
        self._config = loop.config
        self._opponents = opponents
        self._state = state
        self._hooks = hooks
        self._team = team
        self._written: Network | None = None  # what the model file holds
        self._cap: TimeCap | None = None
        self._saving: Callable[[], None] | None = None  # waits for the save that is under way

    @property
    def seconds(self) -> float:
        return awake_time() - self._started

    def restore(self, saved: SavedState) -> None:
        self.loop.restore(saved.tensors)
        self.judge.restore(saved.header["judging"], section(saved.tensors, "kept"), self.loop.network)

    def train(self, folder: RunFolder, shows_progress: bool) -> None:
        self._folder = folder
        self._started = awake_time() - self._state.seconds
        if self._state.budget.progress(self.loop.steps, self._state.seconds) >= 1:
            self._write_results()
            return
        with Bar("Training", 1.0, shows_progress) as bar, on_interrupt(self._request_stop):
            self._introduce(bar)
            self._begin_save(with_config=True)
            try:
                self._play_rounds(Monitor(folder.path, self._config, self.loop.steps, bar))
                if self.interrupted:
                    self._save_interrupted()
            except NotANumberError as error:
                rates = "learning_rate or table_rate" if self._config.network == "pattern" else "learning_rate"
                raise DivergedError(
                    f"training diverged after {self.loop.steps:,} moves: {error}. Lower {rates}. "
                    f"The last good checkpoint is {folder.model}"
                ) from None
            finally:
                self._finish_save()

    def draw_curves(self) -> None:
        if curves := curves_of(self._state.metrics, self.judge.intervals):
            self._folder.write_curves(curves)

    def _introduce(self, bar: Bar) -> None:
        *others, last = self.judge.names
        against = f"{', '.join(others)} and {last}" if others else last
        config = self._config
        bar.note(f"Training {config.game} in {self._folder.path}, seed {config.seed}. Scores are against {against}.")
        if inputs := self.loop.network.describe().get("inputs"):
            bar.note(
                f'Your network gets its boards as "{inputs}". An input_layout attribute on the module settles that.'
            )

    def _play_rounds(self, monitor: Monitor) -> None:
        loop = self.loop
        budget = self._state.budget
        passed = budget.passed(loop.steps, self._state.seconds)
        saved_at = self.seconds
        progress = min(budget.progress(loop.steps, self.seconds), 0.999999)
        most_loss = _MAX_LOSS if self._config.loss == "cross_entropy" else math.inf
        finished = False
        while not finished and not self.interrupted:
            with time_cap(budget.seconds - self.seconds + _GRACE_SECONDS) as self._cap:
                report = loop.play_round(budget.rate(progress), self._team, progress)
            if report.loss is not None and not abs(report.loss) < most_loss:
                raise NotANumberError(f"the loss is {report.loss:.3g}")
            now = self.seconds
            progress = budget.progress(loop.steps, now)
            reached = budget.passed(loop.steps, now)
            monitor.note_round(report, loop.steps, progress, self._opponents.depth)
            finished = progress >= 1
            if reached > passed:
                finished |= self._milestone(range(passed + 1, reached + 1), report, monitor)
                passed = reached
                saved_at = self.seconds
            elif self.seconds - saved_at > _SAVE_SECONDS:
                self._begin_save()
                saved_at = self.seconds
        if finished:
            self.interrupted = False

    def _milestone(self, numbers: range, report: RoundReport, monitor: Monitor) -> bool:
        """One round of a very short run may pass several milestones. Returns whether the callback stops the run."""
        self._finish_save()
        state = self._state
        snapshot = self._snapshot()
        marks = sorted({state.budget.steps_of(number, self.loop.steps) for number in numbers})
        steps = marks[-1]
        scores = self.judge.scores(snapshot, steps)
        state.best = self.judge.challenge(snapshot, steps, state.best)
        rating = self.judge.rate(snapshot, steps)
        state.metrics += [metrics_row(mark, self.seconds, report, rating, scores) for mark in marks]
        monitor.note_scores(self.loop.steps, self.seconds, rating, scores)
        self._opponents.add_to_pool(snapshot)
        self._begin_save((snapshot, steps))
        if self._hooks.callback is None:
            return False
        self._finish_save()
        return bool(self._hooks.callback(dict(state.metrics[-1]), NetworkPlayer(snapshot.copy(), f"step-{steps}")))

    def _snapshot(self) -> Network:
        """The network as a checkpoint would store it."""
        network = self.loop.network
        tensors = network.tensors()
        if not all_finite(tensors):
            raise NotANumberError("the weights are no longer finite")
        return network.with_tensors(KINDS[self._config.network].stored(tensors, as_dict(self._config)))

    def _checkpoint(self, network: Network, steps: int) -> bytes:
        settings = public_settings(self._config)
        return checkpoint_bytes(network, settings, steps, self._config.seed, self._state.init_steps)

    def _begin_save(self, snapshot: tuple[Network, int] | None = None, with_config: bool = False) -> None:
        """The files are written beside the next rounds. The state holds the best network, so it is enough to resume."""
        self._finish_save()
        header = self._state.header(self.loop.steps, self.seconds) | {"judging": self.judge.header()}
        tensors = {name: values.copy() for name, values in self.loop.state().items()}

        def write() -> None:
            if snapshot is not None:
                network, steps = snapshot
                self._folder.add_snapshot(steps, self._checkpoint(network, steps))
            tensors.update(prefixed("best", self._state.best.network.tensors()))
            tensors.update(prefixed("kept", self.judge.tensors()))
            self._folder.write_state(header, tensors)
            tensors.clear()
            self._write_results()
            if with_config:  # It comes last, since a folder with a config and no state could not be used.
                self._folder.write_config(self._config)

        self._saving = self._team.start(write)

    def _finish_save(self) -> None:
        wait = self._saving
        self._saving = None
        if wait is not None:
            wait()

    def _write_results(self) -> None:
        """The files that follow from the saved state."""
        best = self._state.best
        if self._written is not best.network:
            self._folder.write_model(self._checkpoint(best.network, best.steps))
            self._written = best.network
        rows = self._state.metrics
        stored = [name for row in rows for name in row]  # An earlier release may have scored against other bots.
        columns = dict.fromkeys([*COLUMNS, *map(score_column, self.judge.names), *stored])
        self._folder.write_metrics(list(columns), rows)

    def _save_interrupted(self) -> None:
        """The latest weights may stand as the model, but the state does not say so: a resumed run goes on unchanged."""
        self._begin_save()
        self._finish_save()
        self._state.best = self.judge.challenge(self._snapshot(), self.loop.steps, self._state.best)
        self._write_results()

    def _request_stop(self) -> None:
        self.interrupted = True
        if self._cap is not None:
            self._cap.deadline = min(self._cap.deadline, awake_time() + _GRACE_SECONDS)
