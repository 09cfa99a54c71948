"""The files that report an experiment: results.csv, curves.csv and curves.png.

The tables are written a run at a time, so that a large experiment needs no more memory. The picture has a panel for
each opponent, with each arm's mean score over training and a band across seeds.
"""

import dataclasses
import math
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from ..agents.specs import public_name
from ..core.documents import Block, Heading, Picture
from ..core.files import write_csv, write_whole
from ..core.text import printable
from ..evaluation.curves import PLOT_FILE
from ..training.run.monitor import COLUMNS, Metrics, score_column
from .folder import CURVES_FILE, RESULTS_FILE
from .plan import Plan, told_apart
from .results import ArmResult, Experiment, Sample, margin, remarks, score_blocks
from .runs import read_metrics, read_result

MAX_ARMS = 20  # More could not be told apart, so only the first and the strongest are drawn.
_PANELS_A_ROW = 3


def _public_names(specs: Iterable[str]) -> dict[str, str]:
    """What each opponent is called in a file that is handed on."""
    distinct = list(dict.fromkeys(specs))
    return dict(zip(distinct, told_apart(map(public_name, distinct)), strict=True))


def write_summaries(result: Experiment, plan: Plan, folder: Path) -> None:
    """These files are handed on, so they name no folder and no command."""
    arms = [
        dataclasses.replace(arm, name=name, settings=shown)
        for arm, (name, shown) in zip(result.arms, plan.public_arms().items(), strict=True)
    ]
    public = dataclasses.replace(result, arms=arms)
    settings = [arm.settings for arm in plan.arms]
    scored = _scored_against(settings)
    names = _public_names([*plan.against, *scored])
    write_csv(folder / RESULTS_FILE, result_rows(public, names))
    write_csv(folder / CURVES_FILE, curve_rows(public, {spec: names[spec] for spec in scored}))
    write_whole(folder / PLOT_FILE, curves_picture(public, names, _along(settings)).data)


def public_blocks(result: Experiment, settings: Sequence[Mapping[str, Any]]) -> list[Block]:
    """For a report. `settings` are each arm's, and the arms have their public names already."""
    names = _public_names([*result.against, *_scored_against(settings)])
    return [
        Heading("The arms"),
        *score_blocks(result, names),
        *remarks(result, names),
        Heading("Learning curves"),
        curves_picture(result, names, _along(settings)),
    ]


def _scored_against(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(spec for one in settings for spec in one["score_against"]))


def _along(settings: Sequence[Mapping[str, Any]]) -> str:
    return "seconds" if any("minutes" in one for one in settings) else "steps"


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


class _Curve(NamedTuple):
    positions: np.ndarray
    scores: np.ndarray  # (seeds, milestones)


def _curve(arm: ArmResult, metrics: list[list[Metrics]], opponent: str, along: str) -> _Curve | None:
    """A run that ended early stays in, at its last values. One with no milestone stays in at its final score."""
    column = score_column(opponent)
    runs = [[(row[along], row[column]) for row in rows if column in row] for rows in metrics]
    length = max(map(len, runs))
    if length == 0:
        return None
    positions = np.array([[point[0] for point in run] for run in runs if len(run) == length], float).mean(axis=0)
    finals = next((one.scores for one in arm.opponents if one.opponent == opponent), arm.scores)
    scores = [[point[1] for point in run] or [final] for run, final in zip(runs, finals, strict=True)]
    return _Curve(positions, np.array([run + run[-1:] * (length - len(run)) for run in scores], float))


def _style(number: int) -> dict[str, Any]:
    return {"color": f"C{number % 10}", "linestyle": "-" if number < 10 else "--", "marker": "o", "markersize": 3}


def _draw_curves(axes: Any, curves: Sequence[_Curve | None], along: str) -> None:
    for number, curve in enumerate(curves):
        if curve is None:
            continue
        means = curve.scores.mean(axis=0)
        (line,) = axes.plot(curve.positions, means, **_style(number))
        if len(curve.scores) > 1:
            margins = np.array([margin(Sample(column)) for column in curve.scores.T])
            axes.fill_between(
                curve.positions, means - margins, means + margins, color=line.get_color(), alpha=0.15, lw=0
            )
    axes.set(xlabel="Plies of training" if along == "steps" else "Seconds of training", xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def _draw_finals(axes: Any, arms: Sequence[ArmResult], opponent: str) -> None:
    """For an opponent that no milestone is scored against."""
    for number, arm in enumerate(arms):
        final = next((one for one in arm.opponents if one.opponent == opponent), None)
        if final is not None:
            axes.plot([number], [final.mean], **_style(number) | {"markersize": 6})
            if final.interval is not None:
                axes.plot([number, number], final.interval, **_style(number) | {"marker": "_", "markersize": 8})
    axes.set(xlabel="Each arm, at the end of training", xticks=[], xlim=(-1, len(arms)))


def curves_figure(result: Experiment, names: Mapping[str, str], along: str) -> Figure:
    """`names` are the opponents', by their specs. `along` is the column for the horizontal axis: steps or seconds."""
    arms = result.arms
    title = f"mean of {result.seeds} seeds, with its 95% interval" if result.seeds > 1 else "one seed"
    if len(arms) > MAX_ARMS:
        title += f"; the first arm and the {MAX_ARMS - 1} strongest of {len(arms)}"
        arms = [arms[0], *sorted(arms[1:], key=lambda arm: -arm.mean)[: MAX_ARMS - 1]]
    curves: dict[str, list[_Curve | None]] = {opponent: [] for opponent in names}
    for arm in arms:
        metrics = [read_metrics(Path(run)) for run in arm.runs]
        for opponent, found in curves.items():
            found.append(_curve(arm, metrics, opponent, along))

    columns = min(len(names), _PANELS_A_ROW)
    rows = math.ceil(len(names) / columns)
    figure = Figure(
        figsize=(max(10, 4.5 * columns), 0.6 + 3.8 * rows + 0.12 * len(arms)), dpi=150, layout="constrained"
    )
    for place, (opponent, name) in enumerate(names.items(), start=1):
        axes = figure.add_subplot(rows, columns, place)
        if any(curves[opponent]):
            _draw_curves(axes, curves[opponent], along)
        else:
            _draw_finals(axes, arms, opponent)
        axes.set_ylabel(textwrap.fill(printable(f"Score against {name}")[:100], 40), parse_math=False)
        axes.set_ylim(max(0, axes.get_ylim()[0]), min(1, axes.get_ylim()[1]))
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    lines = [Line2D([], [], **_style(number)) for number in range(len(arms))]
    legend = figure.legend(lines, list(map(_legend_entry, arms)), loc="outside lower center", ncols=2, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    figure.suptitle(f"{result.game}: {title}")
    return figure


def _legend_entry(arm: ArmResult) -> str:
    name = printable(arm.name)[:70]
    return f"{name} ({len(arm.diverged)} diverged)" if arm.diverged else name


def curves_picture(result: Experiment, names: Mapping[str, str], along: str) -> Picture:
    return Picture.of_figure(PLOT_FILE, curves_figure(result, names, along), "Each arm's score over training")
