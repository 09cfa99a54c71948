"""What a run shows as it goes: the rows of metrics.csv and their curves, TensorBoard events, and the progress bar."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...agents.specs import public_name
from ...core.clock import awake_time
from ...core.errors import has_module
from ...core.progress import Bar
from ...evaluation.curves import Curve, Point
from ..loop import RoundReport
from ..settings import Config
from .judging import Intervals, Rating

Metrics = dict[str, float | None]  # a row of metrics.csv, which is also what a callback gets

COLUMNS = ("steps", "seconds", "loss", "explored", "game_length", "elo", "elo_low", "elo_high")


def score_column(spec: str) -> str:
    return f"score_{spec}"


def metrics_row(steps: int, seconds: float, report: RoundReport, rating: Rating, scores: dict[str, float]) -> Metrics:
    lengths = report.game_lengths
    values = (steps, seconds, report.loss, report.explored, float(lengths.mean()) if len(lengths) else None, *rating)
    row = dict(zip(COLUMNS, values, strict=True)) | {score_column(spec): score for spec, score in scores.items()}
    return {name: None if value is None else round(value, 5) for name, value in row.items()}


def curves_of(rows: list[Metrics], intervals: Intervals) -> list[Curve]:
    """The scores against each opponent and the rating, as far as the rows have them."""

    def points(column: str, interval_of: Callable[[Metrics], Any]) -> list[Point]:
        found = []
        for row in rows:
            steps = row["steps"]
            value = row.get(column)
            if steps is not None and value is not None:
                bounds = (math.nan if bound is None else bound for bound in interval_of(row))
                found.append(Point(steps, value, *bounds))
        return found

    def score_interval(spec: str, row: Metrics) -> Any:
        return intervals.get(str(row["steps"]), {}).get(spec, (None, None))

    specs = sorted({name.removeprefix("score_") for row in rows for name in row if name.startswith("score_")})
    curves = []
    for spec in specs:
        scores = points(score_column(spec), functools.partial(score_interval, spec))
        curves.append(Curve(f"Score against {public_name(spec)}", scores, is_score=True))
    ratings = points("elo", lambda row: (row.get("elo_low"), row.get("elo_high")))
    curves.append(Curve("Rating, in Elo", ratings, is_score=False))
    return [curve for curve in curves if curve.points]


_POINTS = 500  # on each curve
_MAX_ROUNDS_A_POINT = 10_000


class _Tally(NamedTuple):
    """What the curves keep of a round."""

    loss: float | None
    explored: float
    plies: float  # of the games that ended
    games: int


class Monitor:
    def __init__(self, folder: Path, config: Config, steps: int, bar: Bar) -> None:
        self._events = None
        if has_module("tensorboard"):  # It cannot be installed on Windows on Arm.
            from .events import EventFile

            self._events = EventFile(folder, steps)
        self._config = config
        self._bar = bar
        self._reports: list[_Tally] = []
        self._scores = ""
        self._began = self._logged = (awake_time(), steps)
        self._point = -1

    def note_round(self, report: RoundReport, steps: int, progress: float, depth: int | None) -> None:
        lengths = report.game_lengths
        self._reports.append(_Tally(report.loss, report.explored, float(lengths.sum()), len(lengths)))
        self._bar.update(progress, f"{self._speed(self._began, steps):,.0f} moves/s  {self._scores}")
        if int(progress * _POINTS) == self._point and len(self._reports) < _MAX_ROUNDS_A_POINT:
            return
        losses, explored, plies, games = zip(*self._reports, strict=True)
        known = [loss for loss in losses if loss is not None]
        self._scalars(
            steps,
            {
                "train/loss": np.mean(known) if known else None,
                "train/exploration": np.mean(explored),
                **{f"train/{name}": value for name, value in report.curves.items()},
                "train/moves_per_second": self._speed(self._logged, steps),
                "train/game_length": sum(plies) / sum(games) if sum(games) else None,
                "train/curriculum_depth": depth,
            },
        )
        self._reports = []
        self._logged = (awake_time(), steps)
        self._point = int(progress * _POINTS)

    def note_scores(self, steps: int, seconds: float, rating: Rating, scores: dict[str, float]) -> None:
        names = [spec if self._config.score_against else spec.partition(":")[0] for spec in scores]
        shown = dict(zip(names, scores.values(), strict=True))
        curves = {"elo": rating.elo, "elo_low": rating.low, "elo_high": rating.high, **shown}
        self._scalars(steps, {f"score/{name}": value for name, value in curves.items()})
        self._scores = "  ".join(f"{name} {score:.2f}" for name, score in shown.items())
        speed = self._speed(self._began, steps)
        elo, low, high = map(round, rating)
        rated = f"elo {elo:+} ({low:+} to {high:+})" if rating.low < rating.high else "elo 0"
        self._bar.note(f"{seconds:6.0f} s {steps:>13,} moves {speed:>9,.0f}/s   {self._scores}  {rated}")

    @staticmethod
    def _speed(since: tuple[float, int], steps: int) -> float:
        return (steps - since[1]) / (awake_time() - since[0])

    def _scalars(self, steps: int, values: dict[str, Any]) -> None:
        if self._events is not None:
            self._events.add(steps, values)
