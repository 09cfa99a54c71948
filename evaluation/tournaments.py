"""Round robins, rated, and the picture of their ratings."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..agents.specs import PlayerLike, is_spec
from ..core.documents import Block, Picture, Shown, Table
from ..core.errors import PlygroundError, whole_number
from ..core.files import check_output, write_whole
from ..core.options import keywords_of
from ..core.text import printable
from ..games.game import Game
from ..games.registry import make_game
from .matches import MatchOptions, MatchResult, play_matches
from .statistics import fit_ratings

MAX_PLAYERS = 100

# How a file of each kind starts.
_FORMATS = {
    ".png": rb"\x89PNG",
    ".svg": rb"\s*(<\?xml[^>]*>\s*)?(<!DOCTYPE svg|<svg)",
    ".pdf": rb"%PDF",
}
Runs = dict[str, dict[str, int]]  # for each run, the training steps of each of its snapshots

_BLUE = "#1f5fbf"
_GREY = "#6b6b6b"


@dataclass(frozen=True)
class Rating:
    player: str
    elo: float  # the players' mean is 0
    interval: tuple[float, float]  # 95%
    score: float  # over all its games
    scores: list[float | None]  # its row of the cross table, in the order of the ratings


@dataclass(frozen=True)
class Tournament(Shown):
    game: str
    ratings: list[Rating]  # strongest first
    matches: list[MatchResult]

    def _blocks(self) -> list[Block]:
        return [*rating_blocks(self), _ratings_picture(self, {}, ".png")]


def rating_blocks(result: Tournament) -> list[Block]:
    ranks = range(1, len(result.ratings) + 1)
    rows = [
        [
            rank,
            rating.player,
            f"{rating.elo:+.0f}",
            "{:+.0f} to {:+.0f}".format(*rating.interval),
            f"{rating.score:.3f}",
            *("-" if score is None else f"{score:.2f}" for score in rating.scores),
        ]
        for rank, rating in zip(ranks, result.ratings, strict=True)
    ]
    headers = ["#", "Player", "Elo", "95% interval", "Score", *(f"vs {rank}" for rank in ranks)]
    title = f"{result.game}, {result.matches[0].games:,} games a match; the mean rating is 0"
    return [title, Table(headers, rows, text_columns=(1,))]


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
        same_openings=False,  # The fit takes the matches as independent.
    )
    scores, played, effective = np.zeros((3, count, count))
    for (a, b), result in zip(pairings, matches, strict=True):
        scores[a, b] = result.score
        scores[b, a] = 1 - result.score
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


def check_plot(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise PlygroundError(f"a plot's name must end in {', '.join(_FORMATS)}, and {path} does not")
    check_output(path, f"a {path.suffix} picture", re.compile(_FORMATS[path.suffix.lower()]).match)


def _draw_ladder(axes: Any, ratings: list[Rating]) -> None:
    margins = [[abs(rating.interval[side] - rating.elo) for rating in ratings] for side in (0, 1)]
    axes.errorbar(
        [rating.elo for rating in ratings], range(len(ratings)), xerr=margins, fmt="o", color=_BLUE, capsize=3
    )
    axes.set_yticks(range(len(ratings)), [printable(rating.player)[-50:] for rating in ratings], parse_math=False)
    axes.set_ylim(len(ratings) - 0.5, -0.5)
    axes.set_xlabel("Elo, with its 95% interval")


def _draw_curve(axes: Any, ratings: list[Rating], runs: Runs) -> None:
    lines = []
    for steps in runs.values():
        snapshots = sorted((one for one in ratings if one.player in steps), key=lambda one: steps[one.player])
        millions = [steps[rating.player] / 1e6 for rating in snapshots]
        lines += axes.plot(millions, [rating.elo for rating in snapshots], "o-")
        bounds = zip(*(rating.interval for rating in snapshots), strict=True)
        axes.fill_between(millions, *bounds, color=lines[-1].get_color(), alpha=0.2, lw=0)
    if len(runs) > 1:
        for text in axes.legend(lines, [printable(run)[-50:] for run in runs], loc="lower right").get_texts():
            text.set_parse_math(False)
    for rating in ratings:
        if not any(rating.player in steps for steps in runs.values()):
            axes.axhline(rating.elo, color=_GREY, linestyle="--", linewidth=1)
            place = axes.get_yaxis_transform()
            axes.text(
                0.99,
                rating.elo,
                printable(rating.player)[-50:],
                transform=place,
                ha="right",
                va="bottom",
                color=_GREY,
                parse_math=False,
            )
    axes.set(xlabel="Millions of moves learned from", ylabel="Elo, with its 95% interval", xlim=(0, None))


def _ratings_picture(result: Tournament, runs: Runs, suffix: str) -> Picture:
    """A ladder; or, where some players are the snapshots of runs, a learning curve for each run."""
    from matplotlib.figure import Figure  # It is slow to import, and most tournaments draw nothing.

    height = 4.2 if runs else 1.4 + 0.35 * len(result.ratings)
    figure = Figure(figsize=(7.5, height), dpi=110, layout="constrained")
    axes = figure.subplots()
    if runs:
        _draw_curve(axes, result.ratings, runs)
    else:
        _draw_ladder(axes, result.ratings)
    axes.set_title(f"{result.game}, {result.matches[0].games:,} games a match")
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return Picture.of_figure(f"ratings{suffix}", figure, "Each player's rating, with its 95% interval")


def plot_ratings(result: Tournament, runs: Runs, path: Path) -> None:
    picture = _ratings_picture(result, runs, path.suffix.lower())
    check_plot(path)
    write_whole(path, picture.data)
