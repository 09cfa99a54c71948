"""A run's folder. docs/formats.md lists what it holds."""

import contextlib
import itertools
import logging
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from ...agents.networks.checkpoint import MODEL_FILE, SNAPSHOT_FOLDER, snapshot_name
from ...agents.networks.network import Tensors
from ...agents.networks.storage import packed_pieces, peek
from ...core.advice import argument
from ...core.errors import PlygroundError, os_errors
from ...core.files import write_csv, write_whole
from ...evaluation.curves import PLOT_FILE, Curve, curves_picture
from ..settings import Config, as_toml
from .monitor import Metrics

STATE_VERSION = 4
METRICS_FILE = "metrics.csv"
STATE_KIND = "training state"
STATE_FILE = "resume.safetensors"
_CONFIG_FILE = "config.toml"


def claim_new_path(game: str) -> Path:
    """Making the folder is what claims its name, so runs that start together each get their own."""
    stem = f"{re.sub('[:,]', '-', game).replace('=', '')}-{time.strftime('%Y%m%d-%H%M%S')}"
    path = Path("runs", stem)
    with os_errors(f"use {path} as a run's folder"):
        path.parent.mkdir(exist_ok=True)
        for number in itertools.count(2):
            with contextlib.suppress(FileExistsError):
                path.mkdir()
                break
            path = path.with_name(f"{stem}-{number}")
    return path


def holds_a_run(path: Path) -> bool:
    return os.path.isfile(path / STATE_FILE)


def check_holds_a_run(path: Path) -> None:
    if not holds_a_run(path):
        raise PlygroundError(f"{path} holds no run to resume: it has no {STATE_FILE}")


def state_header(path: Path) -> dict[str, Any]:
    return peek(path / STATE_FILE)


def check_free(path: Path) -> None:
    if holds_a_run(path):
        raise PlygroundError(
            f"{path} already holds a run: continue it with {argument('resume')}, or choose another {argument('out')}"
        )
    for name in (MODEL_FILE, _CONFIG_FILE, METRICS_FILE, PLOT_FILE, SNAPSHOT_FOLDER):
        if os.path.exists(path / name):
            raise PlygroundError(
                f"{path} already holds {name}, which a run would overwrite: choose another {argument('out')}"
            )


@contextlib.contextmanager
def _unless_it_is_open() -> Iterator[None]:
    """For a file that follows from the training state, and so is not worth stopping a run for."""
    try:
        yield
    except PlygroundError as error:
        if not isinstance(error.__cause__, PermissionError):
            raise
        logging.getLogger("plyground").warning("%s", error)


class RunFolder:
    """Holds the folder's lock from `with` to its end. The system frees the lock if the process dies."""

    def __init__(self, path: Path, resuming: bool) -> None:
        self.path = path
        self._resuming = resuming
        self.model = path / MODEL_FILE
        self._lock = filelock.FileLock(path / ".lock", timeout=0)

    def __enter__(self) -> "RunFolder":
        if self._resuming:
            check_holds_a_run(self.path)
        with os_errors(f"use {self.path} as a run's folder"):
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                self._lock.acquire()
            except filelock.Timeout:
                raise PlygroundError(f"another trainer is writing to {self.path}") from None
        try:
            if not self._resuming:
                check_free(self.path)
            for folder in (self.path, self.path / SNAPSHOT_FOLDER):  # what a killed trainer left half written
                for leftover in folder.glob(".*.safetensors.*.tmp"):
                    leftover.unlink()
        except BaseException:
            self._lock.release()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        self._lock.release()

    def write_config(self, config: Config) -> None:
        write_whole(self.path / _CONFIG_FILE, as_toml(config).encode())

    def write_metrics(self, columns: list[str], rows: list[Metrics]) -> None:
        """The state holds the rows too. So if a spreadsheet on Windows has the file open, the next save catches up."""
        with _unless_it_is_open():
            write_csv(self.path / METRICS_FILE, [columns, *([row.get(name) for name in columns] for row in rows)])

    def write_curves(self, curves: list[Curve]) -> None:
        with _unless_it_is_open():
            write_whole(self.path / PLOT_FILE, curves_picture(curves).data)

    def write_model(self, checkpoint: bytes) -> None:
        write_whole(self.model, checkpoint)

    def write_state(self, header: dict[str, Any], tensors: Tensors) -> None:
        write_whole(self.path / STATE_FILE, packed_pieces(STATE_KIND, STATE_VERSION, header, tensors))

    def add_snapshot(self, steps: int, checkpoint: bytes) -> None:
        (self.path / SNAPSHOT_FOLDER).mkdir(exist_ok=True)
        write_whole(self.path / SNAPSHOT_FOLDER / snapshot_name(steps), checkpoint)
