"""`plyground evaluate` and `plyground match`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ..core.keywords import keywords_of
from ..core.text import printable
from .options import GameName, Json, MatchFlags, PlayerSpec
from .output import print_json, print_table, quiet_stdout

if TYPE_CHECKING:
    from ..evaluation.matches import MatchResult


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
    print_json(result) if json else print_matches(result.results)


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
    print_json(result) if json else print_matches([result])
