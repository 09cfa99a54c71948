"""What an experiment returns: each arm's scores, and its difference from the first arm.

The intervals are across seeds. A run is one observation, however many games it was scored on.
"""

import contextlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

from ..core.advice import argument, in_callers_terms
from ..core.documents import Block, Picture, Shown, Table
from ..evaluation.curves import PLOT_FILE
from .folder import ExperimentFolder
from .plan import Outline
from .runs import RunResult, read_result

CONFIDENCE = 0.95

Interval = tuple[float, float]


@dataclass(frozen=True)
class Sample:
    """An arm's scores, by seed. `floor` is the variance that the games alone give a score."""

    scores: Sequence[float]
    floor: float = 0.0

    @property
    def mean(self) -> float:
        return float(np.mean(self.scores))

    @property
    def variance(self) -> float:
        """A few seeds that happen to agree do not make a score surer than its games do."""
        return max(float(np.var(self.scores, ddof=1)), self.floor, 1e-12)


def margin(sample: Sample, confidence: float = CONFIDENCE) -> float:
    """Half the width of Student's interval for the mean."""
    count = len(sample.scores)
    return float(stats.t.interval(confidence, count - 1, scale=math.sqrt(sample.variance / count))[1])


def mean_interval(sample: Sample) -> Interval | None:
    """Within the range of a score. One seed gives none."""
    if len(sample.scores) < 2:
        return None
    return max(0.0, sample.mean - margin(sample)), min(1.0, sample.mean + margin(sample))


def difference_interval(sample: Sample, baseline: Sample, comparisons: int) -> Interval | None:
    """Student's, for the differences seed by seed. By Bonferroni's rule, all the `comparisons` hold together."""
    if len(sample.scores) < 2:
        return None
    pairs = Sample(np.subtract(sample.scores, baseline.scores).tolist(), sample.floor + baseline.floor)
    half = margin(pairs, 1 - (1 - CONFIDENCE) / comparisons)
    return max(-1.0, pairs.mean - half), min(1.0, pairs.mean + half)


@dataclass(frozen=True)
class OpponentScore:
    """An arm's results against one of the opponents."""

    opponent: str
    scores: list[float]
    mean: float
    interval: Interval | None


@dataclass(frozen=True)
class ArmResult:
    name: str
    settings: dict[str, Any]  # those that set it apart
    scores: list[float]  # one for each seed, in order
    mean: float
    interval: Interval | None  # 95%, across seeds; None with one seed
    diverged: list[int]  # the seeds whose runs did, and were scored at their last good checkpoint
    runs: list[str]  # their folders
    defaults: dict[str, Any]  # those that follow from `settings`, and so differ between the arms too
    opponents: list[OpponentScore]


@dataclass(frozen=True)
class OpponentDifference:
    """A comparison against one of the opponents. The intervals of all of these hold together."""

    opponent: str
    difference: float
    interval: Interval | None
    significant: bool


@dataclass(frozen=True)
class Comparison:
    arm: str
    baseline: str  # the first arm
    difference: float
    interval: Interval | None  # All the comparisons' intervals hold together, with a chance of 95%.
    significant: bool  # whether the interval leaves out 0
    opponents: list[OpponentDifference]


@dataclass(frozen=True)
class Experiment(Shown):
    game: str
    against: list[str]
    games: int  # against each of those, for each run
    seeds: int
    folder: str
    arms: list[ArmResult]
    comparisons: list[Comparison]
    match_opening_plies: int | None

    def _blocks(self) -> list[Block]:
        blocks = [*score_blocks(self), *remarks(self)]
        with contextlib.suppress(OSError):  # The folder may have been moved since.
            blocks.append(Picture(PLOT_FILE, Path(self.folder, PLOT_FILE).read_bytes(), "The arms' learning curves"))
        return blocks


def summarise(plan: Outline, seeds: int, folder: ExperimentFolder) -> Experiment:
    arms = []
    results = []
    for number, arm in enumerate(plan.arms):
        paths = [folder.run_path(number, seed) for seed in range(1, seeds + 1)]
        runs = [read_result(path) for path in paths]
        diverged = [seed for seed, run in enumerate(runs, start=1) if run.diverged]
        opponents = [OpponentScore(spec, *_summary(_sample(runs, spec))) for spec in plan.against]
        folders = list(map(str, paths))
        arms.append(
            ArmResult(arm.name, arm.shown, *_summary(_sample(runs)), diverged, folders, arm.defaults, opponents)
        )
        results.append(runs)
    comparisons = []
    count = len(arms) - 1
    for other, runs in zip(arms[1:], results[1:], strict=True):
        differences = [
            OpponentDifference(
                spec, *_difference(_sample(runs, spec), _sample(results[0], spec), count * len(plan.against))
            )
            for spec in plan.against
        ]
        overall = _difference(_sample(runs), _sample(results[0]), count)
        comparisons.append(Comparison(other.name, arms[0].name, *overall, differences))
    games = plan.games + plan.games % 2
    return Experiment(plan.game, plan.against, games, seeds, str(folder.path), arms, comparisons, plan.opening_plies)


def _sample(runs: list[RunResult], opponent: str | None = None) -> Sample:
    """An arm's scores against one opponent, or else their mean over all."""
    if opponent is None:
        return Sample([run.score for run in runs], float(np.mean([run.variance for run in runs])))
    return Sample([run.scores[opponent] for run in runs], float(np.mean([run.variances[opponent] for run in runs])))


def _summary(sample: Sample) -> tuple[list[float], float, Interval | None]:
    return list(sample.scores), sample.mean, mean_interval(sample)


def _difference(sample: Sample, baseline: Sample, comparisons: int) -> tuple[float, Interval | None, bool]:
    """With its interval, and whether that leaves out 0."""
    interval = difference_interval(sample, baseline, comparisons)
    return sample.mean - baseline.mean, interval, interval is not None and not interval[0] <= 0 <= interval[1]


def _score_table(result: Experiment, scores: Sequence[Any], differences: Sequence[Any], caption: str) -> Table:
    """A row for each arm. The first has no difference."""

    def span(interval: Interval | None, sign: str) -> str:
        return "-" if interval is None else f"{interval[0]:{sign}.3f} to {interval[1]:{sign}.3f}"

    rows = [
        [arm.name, f"{one.mean:.3f}", span(one.interval, ""), "", ""]
        for arm, one in zip(result.arms, scores, strict=True)
    ]
    for row, one in zip(rows[1:], differences, strict=True):
        row[3] = f"{one.difference:+.3f}"
        row[4] = span(one.interval, "+")
    return Table(["Arm", "Score", "95% interval", "Difference", "95% joint interval"], rows, caption=caption)


def score_blocks(result: Experiment, names: Mapping[str, str] | None = None) -> list[Block]:
    """`names` are what to call the opponents, by their specs."""
    opponents = [(names or {}).get(spec, spec) for spec in result.against]
    seeds = "1 seed" if result.seeds == 1 else f"{result.seeds} seeds"
    blocks: list[Block] = [f"{result.game}, {seeds}, {result.games:,} games a run against {', '.join(opponents)}"]
    caption = ""
    if len(opponents) > 1:
        caption = "The mean over those opponents:"
        for place, opponent in enumerate(opponents):
            scores = [arm.opponents[place] for arm in result.arms]
            differences = [one.opponents[place] for one in result.comparisons]
            blocks.append(_score_table(result, scores, differences, f"Against {opponent}:"))
    blocks.append(_score_table(result, result.arms, result.comparisons, caption))
    if arms := [arm for arm in result.arms if arm.defaults]:
        how = in_callers_terms("with --set", "as a keyword")
        caption = f"The arms also differ in these defaults. To make one the same for all, give it {how}."
        columns = dict.fromkeys(name for arm in arms for name in arm.defaults)
        rows = [[arm.name, *(arm.defaults.get(name, "-") for name in columns)] for arm in arms]
        blocks.append(Table(["Arm", *columns], rows, caption=caption))
    return blocks


def _verdict(difference: float) -> str:
    return "stronger" if difference > 0 else "weaker"


def remarks(result: Experiment, names: Mapping[str, str] | None = None) -> list[str]:
    """What the table means, in words."""
    lines = [
        f"{arm.name}: the run diverged for seed {', '.join(map(str, arm.diverged))}. "
        "It counts with its last good checkpoint."
        for arm in result.arms
        if arm.diverged
    ]
    if result.seeds == 1:
        more = argument("seeds", 5)
        return [*lines, f"One seed is too few to tell anything: another may score quite differently. Add {more}."]
    for one in result.comparisons:
        if one.significant:
            lines.append(f"{one.arm} is {_verdict(one.difference)} than {one.baseline}.")
        for part in one.opponents:
            is_told = one.significant and _verdict(part.difference) == _verdict(one.difference)
            if part.significant and not is_told:
                opponent = (names or {}).get(part.opponent, part.opponent)
                lines.append(f"Against {opponent}, {one.arm} is {_verdict(part.difference)} than {one.baseline}.")
    if unclear := [one.arm for one in result.comparisons if not one.significant]:
        again = in_callers_terms("command with more --seeds", "call with more seeds")
        lines.append(
            f"{result.seeds} seeds are too few to tell {result.arms[0].name} from: {'; '.join(unclear)}. That does not "
            f"show that they are equal. The same {again} adds runs, and narrows the intervals."
        )
    return lines
