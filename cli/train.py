"""`plyground train`."""

import collections
import dataclasses
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Exit, Option

from ..core.advice import command
from ..core.errors import PlygroundError, quote
from ..core.text import printable
from ..core.user_code import names_code
from ..evaluation.curves import PLOT_FILE
from ..training.defaults import help_line, shown
from ..training.settings import SETTINGS, as_dict
from .common import Command, GameName, Json, print_blocks, print_json, quiet_stdout


class ListsSettings(Command):
    """A command whose help ends with the settings that have no flag of their own."""

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        flags = {parameter.name for parameter in self.params} - {"game"}
        with formatter.section(
            "Settings, for --set and --config (--dry-run shows the defaults of any other game or network)"
        ):
            formatter.write_dl([(name, help_line(name)) for name in SETTINGS if name not in flags])


def given_settings(items: list[str] | None, flags: dict[str, Any]) -> dict[str, Any]:
    """From --set, and from the flags that are settings. A setting that holds a list gets every value given for it."""
    from ..training.settings import LISTS, checked_settings, setting_name

    pairs = []
    lists = collections.defaultdict(list)
    for item in items or ():
        if "=" not in item:
            raise PlygroundError(f"--set takes KEY=VALUE, not {quote(item)}")
        key, value = item.split("=", 1)
        lists[setting_name(key)].append(value) if setting_name(key) in LISTS else pairs.append((key, value))
    given = checked_settings([*pairs, *lists.items(), *flags.items()])
    if "game" in given:
        raise PlygroundError("the game is the command's first argument, not a --set")
    return given


def _print_settings(planned: Any) -> None:
    values = {name: shown(value) for name, value in planned.values.items() if name not in planned.unused}
    width = min(24, max(map(len, values.values())))
    for name, value in values.items():
        print(printable(f"{name:<17}{value:<{width}}  {planned.origins[name]}"))
    print(f"Not used by this run: {', '.join(name for name in SETTINGS if name in planned.unused)}")


def _print_next_steps(game: str, run: str, plies: int, given: dict[str, Any]) -> None:
    """A run stores no code, so each command names the user's own again."""
    own_network = ["--network", given["network"]] if names_code(given.get("network")) else []
    opponents = [word for spec in given.get("opponent", ()) for word in ("--opponent", spec)]
    own_game = ["--game", game] if names_code(game) else []
    steps = {
        "See what it has learned": ["report", run, *own_game],
        "Play against it": ["play", game, "human", run],
        "Train it as long again": ["train", game, "--resume", run, "--steps", str(2 * plies), *opponents],
    }
    print()
    print(printable(f"Its learning curves are in {Path(run, PLOT_FILE)}. What to do next:"))
    for purpose, words in steps.items():
        print(printable(f"  {purpose + ':':<25}{command([*words, *own_network])}"))


def train(
    game: GameName,
    minutes: Annotated[float | None, Option(metavar="M", help=help_line("minutes"))] = None,
    steps: Annotated[int | None, Option(metavar="N", help=help_line("steps"))] = None,
    seed: Annotated[int | None, Option(metavar="S", help=help_line("seed"))] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="The run's folder.  [default: a new one in runs/]")] = None,
    algorithm: Annotated[str | None, Option(metavar="NAME", help=help_line("algorithm"))] = None,
    opponent: Annotated[list[str] | None, Option(metavar="SPEC[@WEIGHT]", help=help_line("opponent"))] = None,
    network: Annotated[str | None, Option(metavar="NAME", help=help_line("network"))] = None,
    config: Annotated[Path | None, Option(metavar="FILE", help="Settings in TOML; flags win over it.")] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Any of the settings listed below.")
    ] = None,
    resume: Annotated[Path | None, Option(metavar="DIR", help="Continue this run.")] = None,
    init: Annotated[Path | None, Option(metavar="CHECKPOINT", help=help_line("init"))] = None,
    data: Annotated[list[Path] | None, Option(metavar="FILE...", help=help_line("data"))] = None,
    threads: Annotated[int | None, Option(metavar="N", help="Cores to use.  [default: all]")] = None,
    device: Annotated[
        str | None, Option(metavar="D", help="cpu, cuda or mps.  [default: cpu, or the resumed run's]")
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run AlphaZero's self-play on this Dask scheduler's workers.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print the settings that the run would use, and their origins. Train nothing.")
    ] = False,
    evaluate: Annotated[bool, Option("--evaluate", help="Print the evaluation table afterwards.")] = False,
    json: Json = False,
) -> None:
    """Train a DQN or AlphaZero, by self-play, against other players, or from stored games."""
    from ..evaluation import matches
    from ..training import train as trainer

    flags = {
        "minutes": minutes,
        "steps": steps,
        "seed": seed,
        "algorithm": algorithm,
        "opponent": opponent or None,
        "network": network,
        "init": init,
        "data": data or None,
    }
    given = given_settings(settings, flags)
    if dry_run:
        with quiet_stdout():
            planned = trainer.dry_run(game, given, config, out, resume)
        return print_json(as_dict(planned.config)) if json else _print_settings(planned)
    try:
        with quiet_stdout():
            result = trainer.train(
                game,
                out=out,
                config=config,
                resume=resume,
                threads=threads,
                device=device,
                cluster=cluster,
                progress=True,
                **given,
            )
    except trainer.TrainingInterrupted as stop:
        print(printable(str(stop)), file=sys.stderr)
        if json:
            print_json({**dataclasses.asdict(stop.result), "interrupted": True})
        raise Exit(130) from None
    if not json:
        print(
            f"Learned from {result.steps:,} moves in {result.seconds:.0f} s. Saved {printable(result.checkpoint)}",
            flush=True,
        )
    evaluation = None
    if evaluate:
        with quiet_stdout():
            evaluation = matches.evaluate(
                game, Path(result.checkpoint), jobs=0, progress=True, network=given.get("network")
            )
    if json:
        return print_json(dataclasses.asdict(result) | ({"results": evaluation.results} if evaluation else {}))
    if evaluation:
        print()
        print_blocks(*matches.match_blocks(evaluation.results))
    _print_next_steps(game, result.run, result.steps, given)
