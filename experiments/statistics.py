"""Intervals across seeds. A run is one observation, however many games it was scored on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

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
