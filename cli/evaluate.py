"""The commands that measure players: `evaluate`, `match`, `tournament` and `suite`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ..core.errors import PlygroundError
from ..core.files import check_output, csv_lines, write_whole
from ..core.options import keywords_of
from .common import (
    Cluster,
    GameName,
    Jobs,
    Json,
    MatchFlags,
    Networks,
    PlayerSpec,
    Seed,
    print_blocks,
    print_json,
    quiet_stdout,
)

if TYPE_CHECKING:
    from ..evaluation.tournaments import Tournament


@keywords_of(MatchFlags)
def evaluate(
    game: GameName,
    player: PlayerSpec,
    against: Annotated[
        list[str] | None,
        Option(metavar="SPEC", help="An opponent; repeat for more.  [default: random, alphabeta 1 2 4 6]"),
    ] = None,
    json: Json = False,
    **flags: Any,
) -> None:
    """Set a player against random and alpha-beta."""
    from ..evaluation import matches

    with quiet_stdout():
        result = matches.evaluate(game, player, against or None, progress=True, **flags)
    if json:
        print_json(result)
    else:
        print_blocks(*matches.match_blocks(result.results))


@keywords_of(MatchFlags)
def match(
    game: GameName,
    a: Annotated[str, Argument(metavar="A", help="The player whose side the result is from.")],
    b: Annotated[str, Argument(metavar="B", help="Its opponent.")],
    sprt: Annotated[
        str | None,
        Option(
            metavar="LOW,HIGH", help="Stop once it is clear which of these leads in Elo is nearer to A's, such as 0,20."
        ),
    ] = None,
    json: Json = False,
    **flags: Any,
) -> None:
    """Play paired games between two players."""
    from ..evaluation import matches

    with quiet_stdout():
        result = matches.match(game, a, b, sprt=sprt, progress=True, **flags)
    if json:
        print_json(result)
    else:
        print_blocks(*matches.match_blocks([result]))


def csv_text(result: "Tournament") -> str:
    rows: list[list[object]] = [["player", "elo", "low", "high", "score", *(one.player for one in result.ratings)]]
    for rating in result.ratings:
        scores = [None if score is None else round(score, 4) for score in (rating.score, *rating.scores)]
        rows.append([rating.player, *(round(elo, 1) for elo in (rating.elo, *rating.interval)), *scores])
    return "".join(csv_lines(rows))


def _check_csv(path: Path) -> None:
    check_output(path, "a table of ratings", re.compile(rb"\W*player\W+elo\W", re.IGNORECASE).match)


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
    from ..evaluation import tournaments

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
        tournaments.check_plot(plot)
    with quiet_stdout():
        result = tournaments.tournament(
            game, [*(path for steps in runs.values() for path in steps), *(players or ())], progress=True, **flags
        )
    if to_stdout:
        print(csv_text(result), end="")
    else:
        if json:
            print_json(result)
        else:
            print_blocks(*tournaments.rating_blocks(result))
        if csv_file is not None:
            _check_csv(csv_file)
            write_whole(csv_file, csv_text(result).encode(errors="replace"))
    if plot is not None:
        tournaments.plot_ratings(result, runs, plot)


def suite(
    game: GameName,
    player: PlayerSpec,
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Moves or boards with their scores, or OBF.")],
    worst: Annotated[int, Option(metavar="N", help="How many of the worst mistakes to list.")] = 5,
    seed: Seed = 0,
    jobs: Jobs = 0,
    cluster: Cluster = None,
    network: Networks = None,
    json: Json = False,
) -> None:
    """Count a player's mistakes on positions with known scores."""
    from ..evaluation import suites

    with quiet_stdout():
        result = suites.suite(
            game, player, files, worst=worst, seed=seed, jobs=jobs, progress=True, network=network, cluster=cluster
        )
    if json:
        return print_json(result)
    print_blocks(*suites.suite_blocks(result))
