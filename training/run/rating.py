"""A run's rating: each snapshot plays fixed references, and the matches are fitted together.

The anchor is the first snapshot, or the network that the run started from, and its rating is 0. A match against a much
weaker player says little, so a snapshot that clearly beats the latest reference becomes the next one.
"""

from typing import NamedTuple

import numpy as np

from ...evaluation.intervals import effective_games
from ...evaluation.ratings import fit_lead

PROMOTION_SCORE = 0.75  # against the latest reference
_RECENT = 50  # snapshots in a fit, besides the references. Older ones would slow it, and hardly move it.


class Rating(NamedTuple):
    elo: float
    low: float  # of its 95% interval
    high: float


ANCHOR = Rating(0.0, 0.0, 0.0)


class Match(NamedTuple):
    """Between two of a run's networks, each known by its steps."""

    player: int
    opponent: int
    score: float
    games: int
    effective_games: float

    @classmethod
    def of(cls, player: int, opponent: int, pair_scores: np.ndarray) -> "Match":
        return cls(player, opponent, float(pair_scores.mean()), 2 * len(pair_scores), effective_games(pair_scores))


def rating_of(player: int, references: list[int], matches: list[Match]) -> Rating:
    """Above the first of the references."""
    recent = sorted({match.player for match in matches})[-_RECENT:]
    among = {*references, *recent}
    fitted = [match for match in matches if len({match.player, match.opponent} & among) == 2]
    players = sorted({steps for match in fitted for steps in (match.player, match.opponent)})
    scores, games, effective = np.zeros((3, len(players), len(players)))
    for match in fitted:
        a = players.index(match.player)
        b = players.index(match.opponent)
        scores[a, b] = match.score
        scores[b, a] = 1 - match.score
        games[a, b] = games[b, a] = match.games
        effective[a, b] = effective[b, a] = match.effective_games
    return Rating(*fit_lead(scores, games, effective, players.index(player), players.index(references[0])))
