"""95% intervals for scores from paired games."""

import math
from statistics import NormalDist

import numpy as np

Z = NormalDist().inv_cdf(0.975)
_DOUBT = 1.5  # imagined pairs, at each of the scores 0 and 1


def effective_games(pair_scores: np.ndarray, distinct_pairs: int | None = None) -> float:
    """How many independent won-or-lost games would say as much as these pairs.

    The two games of an opening are one observation. Draws and split pairs vary less than wins and losses do, so they
    count for more; the imagined pairs keep a short run of equal scores from counting for too much. A pair that
    repeats an earlier one, move for move, adds nothing.
    """
    count = len(pair_scores) if distinct_pairs is None else distinct_pairs
    total = count + 2 * _DOUBT
    mean = (count * pair_scores.mean() + _DOUBT) / total
    variance = (count * np.square(pair_scores).mean() + _DOUBT) / total - mean**2
    return float(count * mean * (1 - mean) / variance)


def score_interval(pair_scores: np.ndarray, distinct_pairs: int | None = None) -> tuple[float, float]:
    """Wilson's interval with a continuity correction, on the effective number of games."""
    games, score = effective_games(pair_scores, distinct_pairs), float(pair_scores.mean())

    def bound(side: int) -> float:
        shifted = score + side / (2 * games)
        if not 0 < shifted < 1:
            return float(side > 0)
        margin = Z * math.sqrt(shifted * (1 - shifted) / games + (Z / (2 * games)) ** 2)
        return (shifted + Z**2 / (2 * games) + side * margin) / (1 + Z**2 / games)

    return bound(-1), bound(1)
