"""The statistics of paired games: 95% intervals for scores, Elo ratings, and a sequential test.

Ratings come from one maximum-likelihood fit of the Bradley-Terry model, in which a draw is half a win. Strengths are
in logits with a mean of zero. Every matrix is (players, players), from the row's side.

The sequential test (SPRT) stops a match as soon as its question is answered.
"""

import math
import re
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from ..core.errors import PlygroundError, as_number, quote, real_number

Z = NormalDist().inv_cdf(0.975)
_DOUBT = 1.5  # imagined pairs, at each of the scores 0 and 1

_ELO = 400 / math.log(10)
_MAX_STEPS = 300  # of a fit
_TOLERANCE = 1e-4

ERROR_RATE = 0.05  # of deciding for the lead that is not the true one
_DECISIVE_LLR = math.log((1 - ERROR_RATE) / ERROR_RATE)
_PAIR_SCORES = np.linspace(0, 1, 5)  # that a pair of games can have
_TRACE = 1e-3  # of a pair, counted at each score so that none is held impossible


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
    games = effective_games(pair_scores, distinct_pairs)
    score = float(pair_scores.mean())

    def bound(side: int) -> float:
        shifted = score + side / (2 * games)
        if not 0 < shifted < 1:
            return float(side > 0)
        margin = Z * math.sqrt(shifted * (1 - shifted) / games + (Z / (2 * games)) ** 2)
        return (shifted + Z**2 / (2 * games) + side * margin) / (1 + Z**2 / games)

    return bound(-1), bound(1)


def elo_of(score: float) -> float:
    """The lead in rating that gives this expected score."""
    return _ELO * math.log(score / (1 - score))


def score_of(elo: float) -> float:
    return 1 / (1 + math.exp(-elo / _ELO))


def _laplacian(weights: np.ndarray) -> np.ndarray:
    return np.diag(weights.sum(axis=1)) - weights


@dataclass(frozen=True)
class _Fit:
    """The likelihood and its derivatives at some strengths."""

    log_likelihood: float
    gradient: np.ndarray
    information: np.ndarray  # of each pairing
    covariance: np.ndarray  # if games were independent wins and losses

    @classmethod
    def at(cls, strengths: np.ndarray, points: np.ndarray) -> "_Fit":
        log_expected = -np.logaddexp(0, strengths[None, :] - strengths[:, None])
        expected = np.exp(log_expected)
        played = points + points.T
        information = played * expected * expected.T
        covariance = np.linalg.inv(_laplacian(information) + 1 / len(points)) - 1 / len(points)
        return cls(
            float((points * log_expected).sum()), (points - played * expected).sum(axis=1), information, covariance
        )


def _damped(step: np.ndarray) -> np.ndarray:
    return step / max(1.0, np.abs(step).max())


def _maximise(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Firth's fit: each pairing gets imagined draws in proportion to its leverage, about one for each player.

    That keeps a clean sweep finite without dragging a large field together. Returns the strengths, and the points
    with those draws added.
    """
    strengths = np.zeros(len(points))
    padded = points
    for _ in range(_MAX_STEPS):
        plain = _Fit.at(strengths, points)
        variances = np.diag(plain.covariance)
        padded = points + plain.information * (variances[:, None] + variances[None, :] - 2 * plain.covariance) / 2
        fit = _Fit.at(strengths, padded)
        step = fit.covariance @ fit.gradient
        strengths = strengths + _damped(step)
        if np.abs(step).max() < _TOLERANCE:
            break
    return strengths, padded


def _bound(strengths: np.ndarray, points: np.ndarray, weights: np.ndarray, side: int, floor: float) -> float:
    """How far a weighted sum of strengths can go, all of them adjusting, before the log-likelihood falls to `floor`."""
    for _ in range(_MAX_STEPS):
        fit = _Fit.at(strengths, points)
        uphill = fit.covariance @ fit.gradient
        slack = max(0.0, 2 * (fit.log_likelihood - floor) + fit.gradient @ uphill)
        direction = fit.covariance @ weights
        step = uphill + side * math.sqrt(slack / (weights @ direction)) * direction
        strengths = strengths + _damped(step)
        if np.abs(step).max() < _TOLERANCE:
            break
    return float(weights @ strengths)


def _interval(strengths: np.ndarray, points: np.ndarray, weights: np.ndarray, spread: np.ndarray) -> list[float]:
    """The 95% profile-likelihood interval of a weighted sum of strengths, in Elo. It is lopsided where the results are.

    Games are paired, and some are drawn. `spread` is each pairing's variance over that of independent wins and losses.
    """
    fit = _Fit.at(strengths, points)
    direction = fit.covariance @ weights
    dispersion = direction @ _laplacian(fit.information * spread) @ direction / (weights @ direction)
    floor = fit.log_likelihood - dispersion * Z**2 / 2
    return [_ELO * _bound(strengths, points, weights, side, floor) for side in (-1, 1)]


def _spread(games: np.ndarray, effective: np.ndarray) -> np.ndarray:
    return np.asarray(np.divide(games, effective, out=np.zeros(games.shape), where=games > 0))


def fit_ratings(scores: np.ndarray, games: np.ndarray, effective: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ratings, and their 95% intervals (players, 2).

    The arguments are each pairing's score, its games, and the effective number of those.
    """
    strengths, points = _maximise(scores * games)
    bounds = [_interval(strengths, points, player, _spread(games, effective)) for player in np.eye(len(games))]
    return _ELO * strengths, np.array(bounds)


def fit_lead(
    scores: np.ndarray, games: np.ndarray, effective: np.ndarray, player: int, other: int
) -> tuple[float, float, float]:
    """One player's rating above another's, and the ends of its 95% interval.

    Where no set of ratings explains the matches, as when each snapshot of a run has learned to beat the one before it,
    the interval is wider in proportion.
    """
    strengths, points = _maximise(scores * games)
    expected = 1 / (1 + np.exp(strengths[None, :] - strengths[:, None]))
    chi_square = (effective * (scores - expected) ** 2 / (expected * expected.T)).sum() / 2
    freedom = np.count_nonzero(games) / 2 - (len(games) - 1)
    misfit = max(1.0, chi_square / freedom) if freedom else 1.0
    weights = np.zeros(len(games))
    weights[player] = 1
    weights[other] = -1
    low, high = _interval(strengths, points, weights, misfit * _spread(games, effective))
    return float(_ELO * weights @ strengths), low, high


@dataclass(frozen=True)
class SprtResult:
    low: float  # the two leads in Elo that the test chose between
    high: float
    decision: str  # "low", "high" or "undecided"
    llr: float  # the logarithm of how much likelier the games are with the high lead


class SequentialTest:
    """The generalised test: for each lead, it takes the likeliest spread of pair scores that has that lead's mean."""

    def __init__(self, leads: Any) -> None:
        words = (
            [as_number(word) for word in re.split(r"[,;\s]+", leads.strip(" []()"))]
            if isinstance(leads, str)
            else leads
        )
        if not isinstance(words, list | tuple) or len(words) != 2:
            raise PlygroundError(f"sprt takes two leads in Elo, such as 0,20, not {quote(leads)}")
        self._leads = [real_number("a lead in sprt", word, -1000, 1000) for word in words]
        if self._leads[0] >= self._leads[1]:
            raise PlygroundError(f"sprt takes the lower lead first, and then a higher one, not {quote(leads)}")
        self._counts = np.full(len(_PAIR_SCORES), _TRACE)

    def add(self, pair_score: float) -> None:
        self._counts[round(4 * pair_score)] += 1

    def result(self) -> SprtResult:
        low, high = (self._log_likelihood(score_of(lead)) for lead in self._leads)
        llr = high - low
        if llr >= _DECISIVE_LLR:
            decision = "high"
        elif llr <= -_DECISIVE_LLR:
            decision = "low"
        else:
            decision = "undecided"
        return SprtResult(self._leads[0], self._leads[1], decision, llr)

    def _log_likelihood(self, mean: float) -> float:
        """Less a constant. The likeliest chances are the observed shares, each divided by 1 + tilt * (score - mean)."""
        from scipy.optimize import brentq

        gaps = _PAIR_SCORES - mean
        inside = 1 - 1e-12
        tilt = brentq(lambda t: self._counts @ (gaps / (1 + t * gaps)), -inside / gaps[-1], -inside / gaps[0])
        return float(-self._counts @ np.log1p(tilt * gaps))
