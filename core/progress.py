"""A progress bar on stderr."""

import contextlib
import math
import sys
from types import TracebackType
from typing import Any, Self, TextIO, cast

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Column

from .text import printable


class ForgivingStream:
    """A stream for notes. If its reader has gone, as after `| head` or a closed terminal, the work still goes on."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with contextlib.suppress(OSError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with contextlib.suppress(OSError):
            self._stream.flush()


class Bar:
    """Where stderr is not a terminal, only notes are printed. With `shown` false, nothing is."""

    def __init__(self, title: str, total: float | None, shown: bool) -> None:
        self._console = Console(
            file=cast(Any, ForgivingStream(sys.stderr)), quiet=not shown, highlight=False, markup=False, emoji=False
        )
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=16),
            TaskProgressColumn(),
            TimeRemainingColumn(compact=True),
            TextColumn("{task.fields[status]}", markup=False, table_column=Column(no_wrap=True)),
            console=self._console,
            transient=True,
            refresh_per_second=4,
            speed_estimate_period=math.inf,  # Rich would forget steps over 30 s old, and an experiment's are slower.
            redirect_stdout=False,
            disable=not (shown and self._console.is_terminal),
        )
        self._task = self._progress.add_task(title, total=total, status="")

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if not self._progress.disable:
            self._progress.stop()

    def advance(self) -> None:
        self._progress.advance(self._task)

    def update(self, done: float, status: str) -> None:
        self._progress.update(self._task, completed=done, status=status)

    def note(self, text: str) -> None:
        self._console.print(printable(text), soft_wrap=True)
