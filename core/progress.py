"""A progress bar on stderr."""

from types import TracebackType

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Column


class Bar:
    """Where stderr is not a terminal, only notes are printed. With `shown` false, nothing is."""

    def __init__(self, title: str, total: float | None, shown: bool) -> None:
        self._console = Console(stderr=True, quiet=not shown, highlight=False, markup=False, emoji=False)
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=16),
            TaskProgressColumn(),
            TimeRemainingColumn(compact=True),
            TextColumn("{task.fields[status]}", markup=False, table_column=Column(no_wrap=True)),
            console=self._console,
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
            disable=not (shown and self._console.is_terminal),
        )
        self._task = self._progress.add_task(title, total=total, status="")

    def __enter__(self) -> "Bar":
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
        self._console.print(text, soft_wrap=True)
