"""Round robins, rated."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..agents.specs import PlayerLike, is_spec
from ..core.errors import PlygroundError, whole_number
from ..core.keywords import keywords_of
from ..games.game import Game
from ..games.registry import make_game
from .matches import MatchOptions, MatchResult, play_matches
from .ratings import fit_ratings

MAX_PLAYERS = 100


@dataclass(frozen=True)
class Rating:
    player: str
    elo: float  # the players' mean is 0
    interval: tuple[float, float]  # 95%
    score: float  # over all its games
    scores: list[float | None]  # its row of the cross table, in the order of the ratings


@dataclass(frozen=True)
class Tournament:
    game: str
    ratings: list[Rating]  # strongest first
    matches: list[MatchResult]


@keywords_of(MatchOptions)
def tournament(
    game: Game | str,
    players: Sequence[PlayerLike],
    games: int | None = None,
    **options: Any,
) -> Tournament:
    """A match of `games` games between every two players."""
    game = make_game(game)
    if is_spec(players) or not isinstance(players, Sequence):
        raise PlygroundError("a tournament takes a list of players")
    count = whole_number("the number of players", len(players), 2, MAX_PLAYERS)
    pairings = list(itertools.combinations(range(count), 2))
    matches = play_matches(
        game,
        players,
        pairings,
        games,
        MatchOptions(**options),
        shared_openings=False,  # The fit takes the matches as independent.
    )
    scores, played, effective = np.zeros((3, count, count))
    for (a, b), result in zip(pairings, matches, strict=True):
        scores[a, b], scores[b, a] = result.score, 1 - result.score
        played[a, b] = played[b, a] = result.games
        effective[a, b] = effective[b, a] = result.effective_games
    elo, intervals = fit_ratings(scores, played, effective)
    names = [matches[0].player, *(result.opponent for result in matches[: count - 1])]
    order = np.argsort(-elo, kind="stable")
    ratings = [
        Rating(
            player=names[i],
            elo=float(elo[i]),
            interval=(float(intervals[i, 0]), float(intervals[i, 1])),
            score=float(scores[i].sum() / (count - 1)),
            scores=[None if i == j else float(scores[i, j]) for j in order],
        )
        for i in order
    ]
    return Tournament(game.name, ratings, matches)
