"""`plyground experiment`."""

import re
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ..core.advice import command
from ..core.errors import PlygroundError, quote
from ..core.text import printable
from ..core.user_code import names_code
from ..training.defaults import help_line
from .common import Cluster, GameName, Json, print_blocks, print_json, quiet_stdout
from .train import given_settings

if TYPE_CHECKING:
    from ..experiments.results import Experiment


def _choices(items: list[str]) -> dict[str, list[Any]]:
    """From each KEY=A,B. In a setting that holds specs, + joins a mix, and a spec keeps its own commas."""
    from ..training.settings import LISTS, setting_name

    choices: dict[str, list[Any]] = {}
    for item in items:
        key, _, text = item.partition("=")
        name = setting_name(key)
        values = list[str]()
        for part in re.split(r"[,;]", text):
            if values and name in LISTS and re.match(r"\s*\w+\s*=", part):
                values[-1] += f",{part}"
            else:
                values.append(part.strip())
        if not all(values):
            raise PlygroundError(f"--vary takes KEY=A,B with no empty value, not {quote(item)}")
        choices.setdefault(name, []).extend(re.split(r"(?<!\de)\+", one) if name in LISTS else one for one in values)
    return choices


def _print_report(result: "Experiment", game: str) -> None:
    from ..experiments.results import remarks, score_blocks

    print_blocks(*score_blocks(result))
    print()
    for line in remarks(result):
        print(textwrap.fill(printable(line), 100, break_on_hyphens=False, break_long_words=False))
    print(printable(f"results.csv, curves.csv and curves.png are in {result.folder}"))
    words = ["report", result.folder, "--game", game] if names_code(game) else ["report", result.folder]
    print(printable(f"For all of it on one page: {command(words)}"))


def experiment(
    game: GameName,
    vary: Annotated[
        list[str] | None, Option(metavar="KEY=A,B", help="A setting's values to try; repeat for more.")
    ] = None,
    config: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Settings in TOML to try; repeat for more.")
    ] = None,
    seeds: Annotated[int, Option(metavar="N", help="Runs of each arm, with the seeds 1 to N.")] = 5,
    steps: Annotated[int | None, Option(metavar="N", help="Plies for each run.")] = None,
    minutes: Annotated[
        float | None, Option(metavar="M", help="Minutes for each run, on one core.  [default: 2 without --steps]")
    ] = None,
    against: Annotated[
        list[str] | None,
        Option(metavar="SPEC", help="Who scores each run; repeat for more.  [default: alpha-beta, as in train]"),
    ] = None,
    games: Annotated[int, Option(metavar="N", help="Games that score each run, against each opponent.")] = 400,
    opening_plies: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Random plies that open each pair of those games; --set opening_plies=N is for training.  "
            "[default: as in match; more against a checkpoint]",
        ),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Its folder; give it again to continue.  [default: a new one in runs/]")
    ] = None,
    algorithm: Annotated[
        str | None, Option(metavar="NAME", help="dqn, alphazero, or your own as py:MODULE:NAME.  [default: dqn]")
    ] = None,
    opponent: Annotated[list[str] | None, Option(metavar="SPEC[@WEIGHT]", help=help_line("opponent"))] = None,
    network: Annotated[str | None, Option(metavar="NAME", help=help_line("network"))] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A setting for every arm, as listed by train --help."),
    ] = None,
    jobs: Annotated[int, Option(metavar="N", help="Runs at once, at most one for each core; 0 takes all cores.")] = 0,
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Compare settings over several seeds."""
    from ..experiments.experiment import experiment as run_experiment

    flags = {
        "steps": steps,
        "minutes": minutes,
        "algorithm": algorithm,
        "opponent": opponent or None,
        "network": network,
    }
    common = given_settings(settings, flags)
    with quiet_stdout():
        result = run_experiment(
            game,
            _choices(vary or []),
            config=config,
            seeds=seeds,
            against=against or None,
            games=games,
            match_opening_plies=opening_plies,
            out=out,
            jobs=jobs,
            cluster=cluster,
            progress=True,
            **common,
        )
    if json:
        print_json(result)
    else:
        _print_report(result, game)
