"""results.csv and curves.csv. They are written a run at a time, so that a large experiment needs no more memory."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..training.run.metrics import COLUMNS, Metrics, score_column
from .results import Experiment
from .runs import read_metrics, read_result


def _runs(result: Experiment) -> Iterator[tuple[list[object], Path]]:
    """Each run's first cells, which say whose it is, and its folder."""
    keys = _keys(result)
    for arm in result.arms:
        for seed, run in enumerate(arm.runs, start=1):
            yield [arm.name, *(arm.settings.get(key) for key in keys), seed], Path(run)


def _keys(result: Experiment) -> list[str]:
    return list(dict.fromkeys(key for arm in result.arms for key in arm.settings))


def _first_columns(result: Experiment) -> list[str]:
    """A varied `steps` or `loss` keeps clear of the measured column of the same name."""
    return ["arm", *(f"{key}_setting" if key in COLUMNS else key for key in _keys(result)), "seed"]


def result_rows(result: Experiment) -> Iterator[list[Any]]:
    columns = ["score", *map(score_column, result.against), "diverged", "steps", "seconds", "scoring_seconds", "folder"]
    yield [*_first_columns(result), *columns]
    for cells, folder in _runs(result):
        run = read_result(folder)
        times = round(run.seconds, 2), round(run.scoring_seconds, 2)
        yield [
            *cells,
            run.score,
            *run.scores.values(),
            run.diverged,
            run.steps,
            *times,
            folder.relative_to(result.folder).as_posix(),
        ]


def curve_rows(result: Experiment, opponents: Sequence[str]) -> Iterator[list[Any]]:
    columns = [*COLUMNS, *map(score_column, opponents)]
    yield [*_first_columns(result), "score", *columns]
    for cells, folder in _runs(result):
        for row in read_metrics(folder):
            yield [*cells, mean_score(row), *(row.get(name) for name in columns)]


def mean_score(row: Metrics) -> float:
    """Over the milestone's opponents."""
    return float(np.mean([value or 0.0 for name, value in row.items() if name.startswith("score_")]))
