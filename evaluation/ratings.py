"""Elo ratings from one maximum-likelihood fit of the Bradley-Terry model. A draw is half a win.

Strengths are in logits with a mean of zero. Every matrix is (players, players), from the row's side.
"""

import math
from dataclasses import dataclass

import numpy as np

from .intervals import Z

_ELO = 400 / math.log(10)
_MAX_STEPS = 300
_TOLERANCE = 1e-4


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
        expected, played = np.exp(log_expected), points + points.T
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
    strengths, padded = np.zeros(len(points)), points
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
