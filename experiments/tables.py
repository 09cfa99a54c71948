"""results.csv and curves.csv. They are written a run at a time, so that a large experiment needs no more memory."""

import collections
import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..agents.specs import public_name
from ..core.files import file_name
from ..core.user_code import names_code
from ..training.config import LISTS, public_settings
from ..training.run.metrics import COLUMNS, Metrics, score_column
from ..training.settings import Config
from .plan import Arm, Plan, label
from .results import Experiment
from .runs import read_metrics, read_result


def public_names(specs: Iterable[str]) -> dict[str, str]:
    """What each opponent is called in a file that is handed on."""
    distinct = list(dict.fromkeys(specs))
    return dict(zip(distinct, _told_apart(map(public_name, distinct)), strict=True))


def public_result(result: Experiment, plan: Plan) -> Experiment:
    """With no folder and no command in its arms' names and settings."""
    settings = list(map(_public_settings, plan.arms))
    names = _told_apart(
        arm.name if public == arm.shown else " ".join(f"{key}={value}" for key, value in public.items())
        for arm, public in zip(plan.arms, settings, strict=True)
    )
    arms = [
        dataclasses.replace(arm, name=name, settings=public)
        for arm, name, public in zip(result.arms, names, settings, strict=True)
    ]
    return dataclasses.replace(result, arms=arms)


def _told_apart(names: Iterable[str]) -> Iterator[str]:
    counts: collections.Counter[str] = collections.Counter()
    for name in names:
        counts[name] += 1
        yield name if counts[name] == 1 else f"{name} ({counts[name]})"


def _public_settings(arm: Arm) -> dict[str, Any]:
    stored = public_settings(Config(**arm.settings))
    public = {}
    for key, value in arm.shown.items():
        if key == "config":
            public[key] = file_name(value)
        elif value is not None and key in ("init", *LISTS):
            public[key] = label(stored[key])
        else:
            public[key] = public_name(value) if names_code(value) else value
    return public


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


def result_rows(result: Experiment, names: Mapping[str, str]) -> Iterator[list[Any]]:
    scores = [score_column(names[spec]) for spec in result.against]
    columns = ["score", *scores, "diverged", "steps", "seconds", "scoring_seconds", "folder"]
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


def curve_rows(result: Experiment, names: Mapping[str, str]) -> Iterator[list[Any]]:
    """`names` are those of the milestones' opponents, by their specs."""
    columns = [*COLUMNS, *map(score_column, names)]
    yield [*_first_columns(result), "score", *COLUMNS, *map(score_column, names.values())]
    for cells, folder in _runs(result):
        for row in read_metrics(folder):
            yield [*cells, _mean_score(row), *(row.get(name) for name in columns)]


def _mean_score(row: Metrics) -> float:
    """Over the milestone's opponents."""
    return float(np.mean([value or 0.0 for name, value in row.items() if name.startswith("score_")]))
