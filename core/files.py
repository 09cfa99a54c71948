"""Writing files so that each is whole or absent, and so that none of another kind is lost.

CSV is written for spreadsheets and pandas, and users' text stays text in it.
"""

import contextlib
import csv
import io
import os
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PureWindowsPath

from .errors import PlygroundError, os_errors

File = str | os.PathLike[str]

MAX_FILES = 10_000  # that one command reads
_REPLACE_WAITS = (0.01, 0.05, 0.2, 0.5, 1.0, 2.0)  # seconds


def _replace(source: Path, target: Path) -> None:
    """Windows refuses while another program is reading the target, which soon passes."""
    for seconds in _REPLACE_WAITS:
        with contextlib.suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(seconds)
    os.replace(source, target)


def _sync_folder(path: Path) -> None:
    """This makes a rename outlast a power cut. Windows and some network file systems refuse, and the file is fine."""
    with contextlib.suppress(OSError):
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def write_whole(path: Path, data: bytes | Iterable[bytes], sync: bool = True) -> None:
    """Write to a temporary name, sync and rename. On failure, what was at `path` is untouched."""
    temporary = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    with os_errors(f"write {path}"):
        try:
            with temporary.open("xb") as file:
                file.writelines([data] if isinstance(data, bytes) else data)
                if sync:
                    file.flush()
                    os.fsync(file.fileno())
            _replace(temporary, path)
        finally:
            temporary.unlink(missing_ok=True)
    if sync:
        _sync_folder(path.parent)


def check_output(path: Path, kind: str, is_that_kind: Callable[[bytes], object]) -> None:
    """Refuse a path that cannot be written, or whose file is of another kind, as its first bytes tell."""
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise PlygroundError(f"cannot write {path}: it is not a plain file, or its folder does not exist")
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(4096)
        if head and not is_that_kind(head):
            raise PlygroundError(f"{path} exists and is not {kind}, so it is not replaced: choose another name")


def file_name(path: str) -> str:
    """A path's last part, whichever system wrote it: a Windows path takes both kinds of slash."""
    return PureWindowsPath(path).name or path.strip("/\\")


def _as_text(name: str) -> str:
    """A spreadsheet takes a cell that starts with one of these for a formula, unless an apostrophe comes first."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) or name.startswith(("\t", "\r")) else name


def csv_lines(rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """None is an empty cell."""
    for row in rows:
        line = io.StringIO()
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(
            _as_text(cell) if isinstance(cell, str) else cell for cell in row
        )
        yield line.getvalue()


def write_csv(path: Path, rows: Iterable[Iterable[object]]) -> None:
    write_whole(path, (line.encode(errors="replace") for line in csv_lines(rows)))
