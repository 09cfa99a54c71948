"""The `plyground` command."""

import _thread
import gc
import io
import logging
import os
import signal
import sys
import threading
from typing import Annotated, Any, cast

import typer

from .. import __version__
from ..core.advice import on_command_line
from ..core.errors import PlygroundError
from ..core.machine import is_out_of_memory
from ..core.progress import ForgivingStream
from ..core.signals import stop_signals
from ..core.text import printable
from . import analyze, evaluate, experiment, play, tools, train
from .common import Command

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
    experiment.experiment,
    tools.report,
    evaluate.evaluate,
    evaluate.match,
    evaluate.tournament,
    evaluate.suite,
    analyze.review,
    tools.dataset,
    analyze.analyze,
    play.play,
    play.serve,
    play.gtp,
    play.nboard,
    tools.export,
    analyze.draw,
    tools.info,
    tools.check,
):
    app.command(
        cls=train.ListsSettings if _command is train.train else Command,
        context_settings=_TAKES_DASHES if _command in (analyze.analyze, analyze.draw) else None,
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
            print("Compiling for this machine. It takes up to half a minute, once for each part.", file=sys.stderr)


def run(arguments: list[str] | None = None) -> int:
    """Run a command, and return its exit status.

    Without `arguments`, Typer takes the program's own, and on Windows expands `*` and `~` as other systems' shells do.
    """
    log = logging.getLogger("plyground")
    notices = _Notices()
    log.setLevel(logging.INFO)
    log.addHandler(notices)
    try:
        with on_command_line():
            return int(app(arguments, prog_name="plyground", standalone_mode=False) or 0)
    except Exception as error:
        if isinstance(error, typer.TyperException):
            message = error.format_message()
        elif is_out_of_memory(error):
            message = "out of memory: free some, or use smaller settings (such as width and envs) or fewer jobs"
        elif isinstance(error, PlygroundError | OSError):
            message = str(error)
        else:
            raise
        print(f"error: {printable(message)}", file=sys.stderr)
        return 2
    finally:
        log.removeHandler(notices)


def _keep_interrupts(dropped: Any) -> None:
    """Python drops an exception that a signal raises inside a destructor. Raise it again a moment later."""
    if issubclass(dropped.exc_type, KeyboardInterrupt):
        threading.Timer(0.01, _thread.interrupt_main, [signal.SIGTERM]).start()
    else:
        sys.__unraisablehook__(dropped)


def main() -> None:
    gc.set_threshold(50_000)  # Importing Numba and torch makes so many objects that the usual 700 slows each start.
    for stream in (sys.stdin, sys.stdout):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # Torch's threads would otherwise spin on a busy machine.
    sys.stderr = cast(Any, ForgivingStream(sys.stderr))
    sys.unraisablehook = _keep_interrupts
    for number in set(stop_signals()) - {signal.SIGINT}:
        signal.signal(number, signal.default_int_handler)  # Unwinding ends the engines and workers.
    sys.exit(run())
