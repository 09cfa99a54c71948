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


def _bound(strengths: np.ndarray, points: np.ndarray, player: int, side: int, floor: float) -> float:
    """How far one strength can go, the others adjusting, before the log-likelihood falls to `floor`."""
    for _ in range(_MAX_STEPS):
        fit = _Fit.at(strengths, points)
        uphill = fit.covariance @ fit.gradient
        slack = max(0.0, 2 * (fit.log_likelihood - floor) + fit.gradient @ uphill)
        step = uphill + side * math.sqrt(slack / fit.covariance[player, player]) * fit.covariance[player]
        strengths = strengths + _damped(step)
        if np.abs(step).max() < _TOLERANCE:
            break
    return float(strengths[player])


def fit_ratings(scores: np.ndarray, games: np.ndarray, effective: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ratings, and their 95% profile-likelihood intervals (players, 2), which are lopsided where the results are.

    The arguments are each pairing's score, its games, and the effective number of those.
    """
    strengths, points = _maximise(scores * games)
    fit = _Fit.at(strengths, points)
    # Games are paired, and some are drawn. Scale each pairing's variance to what its games were worth.
    variance = fit.information * np.divide(games, effective, out=np.zeros(games.shape), where=games > 0)
    dispersion = np.diag(fit.covariance @ _laplacian(variance) @ fit.covariance) / np.diag(fit.covariance)
    floors = fit.log_likelihood - dispersion * Z**2 / 2
    bounds = [
        [_bound(strengths, points, player, side, floor) for side in (-1, 1)] for player, floor in enumerate(floors)
    ]
    return _ELO * strengths, _ELO * np.array(bounds)
