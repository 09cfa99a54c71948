"""The `plyground` command."""

import io
import logging
import signal
import sys
from typing import Annotated

import typer

from .. import __version__
from ..core.errors import PlygroundError
from . import analyze, export, gtp, info, matches, play, review, serve, suite, tournament, train
from .output import printable

app = typer.Typer(
    help="Train, evaluate and play agents for two-player board games.",
    epilog="A player is a spec such as random, alphabeta:depth=4, mcts:sims=1000, solver, dqn, or a checkpoint's path.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
)
# An Othello board line may start with dashes, and go on to hold an h.
_TAKES_DASHES = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
for _command in (
    train.train,
    matches.evaluate,
    matches.match,
    tournament.tournament,
    suite.suite,
    review.review,
    analyze.analyze,
    play.play,
    serve.serve,
    gtp.gtp,
    export.export,
    info.info,
):
    app.command(
        cls=train.ListsSettings if _command is train.train else None,
        context_settings=_TAKES_DASHES if _command is analyze.analyze else None,
    )(_command)


@app.callback(invoke_without_command=True)
def _without_command(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    if version or context.invoked_subcommand is None:
        print(f"plyground {__version__}" if version else context.get_help())
        raise typer.Exit


class _Notices(logging.Handler):
    """Warnings as they come, and one line for all the compiling."""

    _said_compiling = False

    def emit(self, record: logging.LogRecord) -> None:
        if record.name != "plyground.compile":
            print(printable(record.getMessage()), file=sys.stderr)
        elif not self._said_compiling:
            self._said_compiling = True
            print("Compiling for this machine. It takes up to half a minute, and only the first time.", file=sys.stderr)


def run(arguments: list[str]) -> int:
    """Run a command, and return its exit status."""
    log, notices = logging.getLogger("plyground"), _Notices()
    log.setLevel(logging.INFO)
    log.addHandler(notices)
    try:
        return int(app(arguments, prog_name="plyground", standalone_mode=False) or 0)
    except (PlygroundError, OSError, typer.TyperException) as error:
        message = error.format_message() if isinstance(error, typer.TyperException) else str(error)
        print(f"error: {printable(message)}", file=sys.stderr)
        return 2
    finally:
        log.removeHandler(notices)


def main() -> None:
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Unwinding ends the engines and workers.
    sys.exit(run(sys.argv[1:]))
