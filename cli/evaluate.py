"""The commands that measure players: `evaluate`, `match`, `tournament` and `suite`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ..core.errors import PlygroundError
from ..core.files import check_output, csv_lines, write_whole
from ..core.options import keywords_of
from ..core.text import printable
from .common import (
    Cluster,
    GameName,
    Jobs,
    Json,
    MatchFlags,
    Networks,
    PlayerSpec,
    Seed,
    print_json,
    print_table,
    quiet_stdout,
)

if TYPE_CHECKING:
    from ..evaluation.matches import MatchResult
    from ..evaluation.tournaments import Tournament


def print_matches(results: "list[MatchResult]") -> None:
    print(f"{printable(results[0].player)} at {results[0].game}, {results[0].games:,} games a match\n")
    rows = [
        [
            *(r.opponent, r.wins, r.draws, r.losses, f"{r.score:.3f}", f"{r.interval[0]:.3f}-{r.interval[1]:.3f}"),
            *(f"{r.score_first:.3f}", f"{r.score_second:.3f}", r.distinct_games),
        ]
        for r in results
    ]
    print_table(["Against", "Win", "Draw", "Loss", "Score", "95% interval", "First", "Second", "Distinct"], rows)
    if (test := results[0].sprt) is not None:
        verdict = {
            "high": f"Decided: the player leads by more than {test.low:g} Elo.",
            "low": f"Decided: the player does not lead by as much as {test.high:g} Elo.",
            "undecided": f"Undecided between leads of {test.low:g} and {test.high:g} Elo: allow more --games.",
        }
        print(f"\n{verdict[test.decision]} (log-likelihood ratio {test.llr:+.2f})")
    if any(2 * result.distinct_games < result.games for result in results):
        print("\nMany games were repeats, which do not narrow the interval. More --opening-plies would vary them.")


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
        print_matches(result.results)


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
        print_matches([result])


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
            _print_ratings(result)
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
    parts = [*result.files, suites.FileResult("Total", result.positions, result.mistakes, result.rate)]
    print_table(
        ["File", "Positions", "Mistakes", "Rate"], [[p.file, p.positions, p.mistakes, f"{p.rate:.2%}"] for p in parts]
    )
    if result.worst:
        print()
        rows = [
            [f"{Path(m.file).name}:{m.line}", m.action, f"{m.score:+}", f"{m.best_score:+}", m.position]
            for m in result.worst
        ]
        print_table(["Worst mistakes", "Played", "Score", "Best", "Position"], rows, text_columns=(0, 4))
