"""What the commands have in common: arguments, flags, and printing tables and JSON. Users' text stays text."""

import collections
import contextlib
import dataclasses
import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand, TyperOption

from ..core.documents import Block, as_text
from ..core.errors import PlygroundError, quote, report_repeat
from ..core.user_code import names_code
from ..games.registry import FURTHER_GAMES, GAMES

_TAKE_FILES = ("--from", "--data")


def _with_flag_for_each_file(words: list[str]) -> list[str]:
    spread: list[str] = []
    for word in words:
        if len(spread) >= 2 and spread[-2] in _TAKE_FILES and os.path.exists(word) and not word.startswith("-"):
            is_output = word.lower().endswith(".npz") and not spread[-1].lower().endswith(".npz")
            spread += [] if is_output else [spread[-2]]
        spread.append(word)
    return spread


class Command(TyperCommand):
    """Of a repeated flag that takes one value, the last counts, so a script can override its own. This says so.

    A flag for files of games also takes the files that follow its value, as a shell's `*.sgf` gives them.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, left_over, order = self.make_parser(ctx).parse_args(args=list(args))
        for flag, count in collections.Counter(order).items():
            if count > 1 and isinstance(flag, TyperOption) and not flag.multiple and not flag.is_flag:
                report_repeat(flag.opts[0], values[flag.name])
        return super().parse_args(ctx, _with_flag_for_each_file(args) if left_over else args)


GameName = Annotated[
    str,
    Argument(
        metavar="GAME",
        help=f"{', '.join([*GAMES, *FURTHER_GAMES])}, a variant such as othello:size=6, or py:MODULE:NAME.",
    ),
]
PlayerSpec = Annotated[
    str, Argument(metavar="PLAYER", help="A spec such as dqn or alphabeta:depth=4, or a checkpoint.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object on stdout.")]
Seed = Annotated[int, Option(metavar="S", help="The same seed gives the same result.")]
Jobs = Annotated[int, Option(metavar="N", help="Processes to use; 0 takes all cores once the work proves long.")]


Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")]


def _check_networks(specs: list[str] | None) -> list[str] | None:
    for spec in specs or ():
        if not names_code(spec):
            raise PlygroundError(
                f"--network here takes py:MODULE:NAME, not {quote(spec)}: built-in networks need no flag"
            )
    return specs


Networks = Annotated[
    list[str] | None,
    Option(
        "--network",
        metavar="py:MODULE:NAME",
        callback=_check_networks,
        help="Your own network, for its checkpoints; repeat for more.",
    ),
]


@dataclass(frozen=True)
class MatchFlags:
    """The flags of match, evaluate and tournament, which pass them on under the same names."""

    games: Annotated[
        int | None, Option(metavar="N", help="Single games in a match, rounded up to even.  [default: 200]")
    ] = None
    opening_plies: Annotated[
        int | None, Option(metavar="K", help="Random plies that open each pair of games.  [default: 4; tictactoe: 1]")
    ] = None
    openings: Annotated[Path | None, Option(metavar="FILE", help="Start from these move lists, one a line.")] = None
    seed: Seed = 0
    jobs: Jobs = 0
    record: Annotated[Path | None, Option(metavar="FILE", help="Add each game to this JSON Lines file as it ends.")] = (
        None
    )
    cluster: Cluster = None
    network: Networks = None


def quiet_stdout() -> contextlib.AbstractContextManager[Any]:
    """While users' bots run, what they print goes to stderr."""
    return contextlib.redirect_stdout(sys.stderr)


def print_json(result: Any) -> None:
    print(json.dumps(result, default=dataclasses.asdict, allow_nan=False))


def print_blocks(*blocks: Block) -> None:
    print(as_text(blocks))
