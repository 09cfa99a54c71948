"""A sequential test (SPRT) on pairs of games, which stops a match as soon as its question is answered."""

import math
import re
from dataclasses import dataclass
from typing import Any

from ..core.errors import PlygroundError, as_number, quote, real_number
from .ratings import score_of

ERROR_RATE = 0.05  # of deciding for the lead that is not the true one
_BOUND = math.log((1 - ERROR_RATE) / ERROR_RATE)
_DOUBT = 2  # imagined pairs at each of the scores 0 and 1, so that a short run of equal pairs decides nothing


@dataclass(frozen=True)
class SprtResult:
    low: float  # the two leads in Elo that the test chose between
    high: float
    decision: str  # "low", "high" or "undecided"
    llr: float  # the logarithm of how much likelier the games are with the high lead


class SequentialTest:
    """The generalised test, with a normal approximation to the pairs' mean score."""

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
        self._pairs, self._sum, self._squares = 0, 0.0, 0.0

    def add(self, pair_score: float) -> None:
        self._pairs += 1
        self._sum += pair_score
        self._squares += pair_score**2

    def result(self) -> SprtResult:
        low, high = map(score_of, self._leads)
        count = self._pairs + 2 * _DOUBT
        variance = (self._squares + _DOUBT) / count - ((self._sum + _DOUBT) / count) ** 2
        llr = (high - low) * (self._sum - self._pairs * (low + high) / 2) / variance
        decision = "high" if llr >= _BOUND else "low" if llr <= -_BOUND else "undecided"
        return SprtResult(self._leads[0], self._leads[1], decision, llr)
