"""Elo ratings from one maximum-likelihood fit of the Bradley-Terry model. A draw is half a win."""

import math

import numpy as np

from .intervals import Z

_ELO = 400 / math.log(10)


def fit_ratings(scores: np.ndarray, games: np.ndarray, effective: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ratings with a mean of zero, and the half-widths of their 95% intervals.

    The arguments are (players, players): the row's score against the column, the games they played, and the effective
    number of those. Each player also gets about two imagined draws, spread over its opponents, which keeps a clean
    sweep finite.
    """
    players = len(scores)
    imagined = (games > 0) * 2 / players
    points, played = scores * games + imagined / 2, games + imagined
    strengths = np.zeros(players)
    for _ in range(500):
        expected = 1 / (1 + np.exp(strengths[None, :] - strengths[:, None]))
        information = played * expected * (1 - expected)
        inverse = np.linalg.pinv(_laplacian(information), hermitian=True, rtol=1e-12)
        step = inverse @ (points - played * expected).sum(axis=1)
        strengths += step / max(1.0, np.abs(step).max())  # Newton's method, damped
        if np.abs(step).max() < 1e-9:
            break
    # The model takes games as independent wins and losses. Scale each pairing's variance to what its games were worth.
    variance = information * np.divide(games, effective, out=np.zeros_like(information), where=games > 0)
    covariance = inverse @ _laplacian(variance) @ inverse
    return _ELO * (strengths - strengths.mean()), _ELO * Z * np.sqrt(np.diag(covariance))


def _laplacian(weights: np.ndarray) -> np.ndarray:
    return np.diag(weights.sum(axis=1)) - weights
