"""Reading users' text files."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from .errors import PlygroundError

MAX_LINE = 20_000
_NOT_TEXT = "is not UTF-8 text: save it as UTF-8"


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except OSError as error:
        raise PlygroundError(f"cannot read {path}: {error.strerror or error}") from None
    except UnicodeDecodeError:
        raise PlygroundError(f"{path} {_NOT_TEXT}") from None


def read_text(path: Path, limit: int) -> str:
    with _opened(path) as file:
        text = file.read(limit + 1)
    if len(text) > limit:
        raise PlygroundError(f"{path} is longer than the limit of {limit:,} characters")
    return text


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line without its ending, one at a time."""
    with _opened(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 2), ""), start=1):
            if len(line) > MAX_LINE + 1:
                raise PlygroundError(f"{path}, line {number}: longer than the limit of {MAX_LINE:,} characters")
            if "\0" in line:
                raise PlygroundError(f"{path} {_NOT_TEXT}")
            yield number, line.rstrip("\n")
