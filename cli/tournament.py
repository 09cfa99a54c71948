"""`plyground tournament`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ..core.errors import PlygroundError
from ..core.files import check_output
from ..core.keywords import keywords_of
from ..core.spreadsheets import csv_lines
from .options import GameName, Json, MatchFlags
from .output import print_json, print_table, quiet_stdout

if TYPE_CHECKING:
    from ..evaluation.tournaments import Tournament


def csv_text(result: "Tournament") -> str:
    rows: list[list[object]] = [["player", "elo", "low", "high", "score", *(one.player for one in result.ratings)]]
    for rating in result.ratings:
        scores = [None if score is None else round(score, 4) for score in (rating.score, *rating.scores)]
        rows.append([rating.player, *(round(elo, 1) for elo in (rating.elo, *rating.interval)), *scores])
    return "".join(csv_lines(rows))


def _check_csv(path: Path) -> None:
    check_output(path, "a table of ratings", re.compile(rb"\W*player\W+elo\W", re.IGNORECASE).match)


def _print_ratings(result: "Tournament") -> None:
    ranks = [str(rank) for rank in range(1, len(result.ratings) + 1)]
    rows = [
        [
            *(rank, rating.player, f"{rating.elo:+.0f}", f"{rating.interval[0]:+.0f} to {rating.interval[1]:+.0f}"),
            *(f"{rating.score:.3f}", *("-" if score is None else f"{score:.2f}" for score in rating.scores)),
        ]
        for rank, rating in zip(ranks, result.ratings, strict=True)
    ]
    print(f"{result.game}, {result.matches[0].games:,} games a match; the mean rating is 0\n")
    print_table(
        ["#", "Player", "Elo", "95% interval", "Score", *(f"vs {rank}" for rank in ranks)], rows, text_columns=(1,)
    )


@keywords_of(MatchFlags)
def tournament(
    game: GameName,
    players: Annotated[list[str] | None, Argument(metavar="SPEC...", help="The players.")] = None,
    snapshots: Annotated[
        list[Path] | None, Option(metavar="RUN", help="Add every snapshot of this run; repeat for more.")
    ] = None,
    csv_file: Annotated[
        Path | None, Option("--csv", metavar="FILE", help="Write the table as CSV; - is stdout.")
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the ratings to a .png, .svg or .pdf.")] = None,
    json: Json = False,
    **flags: Any,
) -> None:
    """Play a round robin, and rate the players."""
    from ..agents.networks.checkpoint import snapshots_of
    from ..core.files import write_whole
    from ..evaluation import plots, tournaments

    runs = {str(run): {str(path): step for step, path in snapshots_of(run).items()} for run in snapshots or ()}
    for run, steps in runs.items():
        if not steps:
            raise PlygroundError(f"{run} is not a run with snapshots")
    to_stdout = str(csv_file) == "-"
    if to_stdout and json:
        raise PlygroundError("--json and --csv - both want stdout: give --csv a file")
    outputs = [path.resolve() for path in (csv_file, plot, flags["record"]) if path is not None]
    if len(set(outputs)) < len(outputs):
        raise PlygroundError("--csv, --plot and --record each need a file of their own")
    if csv_file is not None and not to_stdout:  # Fail before the games, not after them.
        _check_csv(csv_file)
    if plot is not None:
        plots.check_plot(plot)
    with quiet_stdout():
        result = tournaments.tournament(
            game, [*(path for steps in runs.values() for path in steps), *(players or ())], progress=True, **flags
        )
    if to_stdout:
        print(csv_text(result), end="")
    else:
        print_json(result) if json else _print_ratings(result)
        if csv_file is not None:
            _check_csv(csv_file)
            write_whole(csv_file, csv_text(result).encode(errors="replace"))
    if plot is not None:
        plots.plot_ratings(result, runs, plot)
