"""A sequential test (SPRT) on pairs of games, which stops a match as soon as its question is answered."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.errors import PlygroundError, as_number, quote, real_number
from .ratings import score_of

ERROR_RATE = 0.05  # of deciding for the lead that is not the true one
_BOUND = math.log((1 - ERROR_RATE) / ERROR_RATE)
_SCORES = np.linspace(0, 1, 5)  # that a pair of games can have
_TRACE = 1e-3  # of a pair, counted at each score so that none is held impossible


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
        self._counts = np.full(len(_SCORES), _TRACE)

    def add(self, pair_score: float) -> None:
        self._counts[round(4 * pair_score)] += 1

    def result(self) -> SprtResult:
        low, high = (self._log_likelihood(score_of(lead)) for lead in self._leads)
        llr = high - low
        decision = "high" if llr >= _BOUND else "low" if llr <= -_BOUND else "undecided"
        return SprtResult(self._leads[0], self._leads[1], decision, llr)

    def _log_likelihood(self, mean: float) -> float:
        """Less a constant. The likeliest chances are the observed shares, each divided by 1 + tilt * (score - mean)."""
        from scipy.optimize import brentq

        gaps, inside = _SCORES - mean, 1 - 1e-12
        tilt = brentq(lambda t: self._counts @ (gaps / (1 + t * gaps)), -inside / gaps[-1], -inside / gaps[0])
        return float(-self._counts @ np.log1p(tilt * gaps))
