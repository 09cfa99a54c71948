"""One progress bar for all of an experiment's runs."""

import contextlib
import threading
from pathlib import Path
from typing import Any, Self

from ..core.errors import PlygroundError
from ..core.progress import Bar
from .runs import RunResult, read_metrics


class RunsBar(Bar):
    """Runs in other processes report nothing, so it counts the milestones in their folders."""

    def __init__(self, runs: int, shown: bool) -> None:
        super().__init__("Experiment", runs, shown)
        self._runs, self._done = runs, 0
        self._begun: dict[Path, tuple[str, int]] = {}
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._watch, daemon=True).start()
        return super().__enter__()

    def __exit__(self, *error: Any) -> None:
        self._closed.set()
        super().__exit__(*error)

    def begin(self, folder: Path, name: str, milestones: int) -> None:
        self._begun[folder] = name, milestones

    def finish(self, folder: Path, result: RunResult) -> None:
        self._done += 1
        name, _ = self._begun.pop(folder)
        self.note(f"{self._done}/{self._runs}  {name}: {result.score:.3f}{', diverged' * result.diverged}")

    def _watch(self) -> None:
        while not self._closed.wait(1):
            with contextlib.suppress(PlygroundError):
                shares = [len(read_metrics(path)) / (count + 1) for path, (_, count) in self._begun.copy().items()]
                self.update(self._done + sum(shares), f"{self._done} of {self._runs} runs")
