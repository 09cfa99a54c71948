"""The unit of work in an experiment: train one arm with one seed, and score the result."""

import csv
import dataclasses
import json
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..agents.specs import is_spec
from ..core.clock import awake_time
from ..core.errors import PlygroundError, os_errors
from ..core.files import write_whole
from ..core.text import numbered_lines, reading_json
from ..evaluation.curves import Curve, Point
from ..evaluation.matches import evaluate
from ..evaluation.parallel.pools import Roster
from ..evaluation.statistics import Z
from ..games.game import Game
from ..training.run.folder import METRICS_FILE, holds_a_run, state_header
from ..training.run.monitor import Metrics, curves_of
from ..training.run.run import DivergedError
from ..training.train import TrainingInterrupted, train
from .folder import ExperimentFolder
from .own_algorithm import Trained, own_run
from .plan import Arm

_VERSION = 1
_FORMAT = "plyground-run-result"
_RESULT_FILE = "result.json"

Files = dict[str, bytes]  # by their paths within a run's folder


@dataclass(frozen=True)
class RunTask:
    game: Game
    arm: Arm
    seed: int
    against: tuple[str, ...]
    games: int
    opening_plies: int | None
    folder: Path  # on the client
    begun: Files | None  # what that folder holds, for a worker that cannot see it


@dataclass(frozen=True)
class RunResult:
    diverged: bool  # The scores are then those of the last good checkpoint.
    steps: int
    seconds: float  # of training
    scoring_seconds: float
    scores: dict[str, float]  # by opponent
    variance: float  # of `score`, from playing only so many games
    variances: dict[str, float]  # likewise of `scores`

    @property
    def score(self) -> float:
        return statistics.fmean(self.scores.values())


def do_run(task: RunTask, roster: Roster) -> tuple[Path, Files]:
    """The run's folder on the client, and the files that must still be written there."""
    if task.begun is None:
        return task.folder, {_RESULT_FILE: _train_and_score(task, task.folder)}
    with tempfile.TemporaryDirectory(prefix="plyground-") as name:
        folder = Path(name)
        store(folder, task.begun)
        result = _train_and_score(task, folder)
        changed = {path: data for path, data in _files_in(folder).items() if task.begun.get(path) != data}
        return task.folder, changed | {_RESULT_FILE: result}


def begun_files(folder: Path) -> Files:
    """What a cluster's worker needs to continue a run that was stopped here."""
    return _files_in(folder) if holds_a_run(folder) else {}


def _files_in(folder: Path) -> Files:
    files = {}
    for path in folder.rglob("*"):
        if path.is_file() and not path.name.startswith("."):
            with os_errors(f"read {path}"):
                files[path.relative_to(folder).as_posix()] = path.read_bytes()
    return files


def store(folder: Path, files: Files) -> None:
    """The snapshots come before the state that counts on them, and the result last, since it marks the run as done."""
    for name in sorted(files, key=lambda name: (name == _RESULT_FILE, "/" not in name)):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_whole(folder / name, files[name])


def _train_and_score(task: RunTask, folder: Path) -> bytes:
    request = task.arm.request
    settings = task.arm.settings
    diverged = False
    if request.user_algorithm is not None:
        with own_run(task.game, request, settings, task.seed, folder) as trained:
            return _scored(task, trained, diverged)
    try:
        # One thread for any number of jobs, so that runs do not crowd each other, and a minute means the same.
        resume = folder if holds_a_run(folder) else None
        train(task.game, seed=task.seed, threads=1, out=folder, resume=resume, **request.keywords(settings))
    except DivergedError:
        diverged = True
    except TrainingInterrupted:  # Its advice is for a lone run. Repeating the experiment continues this one.
        raise KeyboardInterrupt from None
    header = state_header(folder)
    return _scored(task, Trained(folder, header["steps"], header["seconds"]), diverged)


def _scored(task: RunTask, trained: Trained, diverged: bool) -> bytes:
    started = awake_time()
    network = task.arm.request.user_network if is_spec(trained.player) else None
    results = evaluate(
        task.game, trained.player, task.against, task.games, opening_plies=task.opening_plies, network=network
    ).results
    scores = {spec: match.score for spec, match in zip(task.against, results, strict=True)}
    variances = {
        spec: ((match.interval[1] - match.interval[0]) / (2 * Z)) ** 2
        for spec, match in zip(task.against, results, strict=True)
    }
    variance = sum(variances.values()) / len(variances) ** 2
    scoring_seconds = awake_time() - started
    result = RunResult(diverged, trained.steps, trained.seconds, scoring_seconds, scores, variance, variances)
    return json.dumps({"format": _FORMAT, "version": _VERSION, **vars(result)}).encode()


def is_done(folder: Path) -> bool:
    return (folder / _RESULT_FILE).exists()


def finished_seeds(folder: ExperimentFolder, arms: int) -> int:
    """How many seeds, from the first on, every arm has finished."""
    seeds = 0
    while all(is_done(folder.run_path(arm, seeds + 1)) for arm in range(arms)):
        seeds += 1
    return seeds


def read_result(folder: Path) -> RunResult:
    with reading_json(folder / _RESULT_FILE, _FORMAT, _VERSION) as fields:
        stored = _upgraded(fields)
        return RunResult(*(stored[field.name] for field in dataclasses.fields(RunResult)))


def _upgraded(fields: dict[str, Any]) -> dict[str, Any]:
    """An earlier release stored only the variance of the whole score. The opponents' mean variance follows from it."""
    if "variances" in fields:
        return fields
    scores = fields["scores"]
    return fields | {"variances": dict.fromkeys(scores, fields["variance"] * len(scores))}


def read_metrics(folder: Path) -> list[Metrics]:
    """From the run's metrics.csv, or none if it has not started."""
    if not (folder / METRICS_FILE).exists():
        return []
    try:
        rows = csv.DictReader(line for _, line in numbered_lines(folder / METRICS_FILE))
        return [{name: _cell_value(cell) for name, cell in row.items()} for row in rows]
    except (TypeError, ValueError, csv.Error):
        raise PlygroundError(
            f"{folder / METRICS_FILE} has been altered: delete the run's {_RESULT_FILE} to remake it"
        ) from None


def run_curves(folder: Path) -> list[Curve]:
    """From the training state, which has the intervals too. A user's own algorithm has only its metrics.csv."""
    header = state_header(folder)
    try:
        rows = header.get("metrics", []) if header else read_metrics(folder)
        curves = curves_of(rows, header.get("judging", {}).get("intervals", {}))
        return [curve._replace(points=[Point(*map(float, point)) for point in curve.points]) for curve in curves]
    except (KeyError, TypeError, ValueError, AttributeError):
        raise PlygroundError(f"the metrics in {folder} are altered or damaged, so its curves cannot be drawn") from None


def _cell_value(cell: str) -> float | None:
    if cell == "":
        return None
    return int(cell) if cell.isdecimal() else float(cell)
