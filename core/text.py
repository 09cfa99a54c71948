"""Reading users' text files and our own JSON, and printing users' text safely."""

import contextlib
import io
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

import charset_normalizer

from .errors import PlygroundError, os_errors

MAX_LINE = 20_000
_NOT_TEXT = "is not text in UTF-8, UTF-16 or a Windows encoding: save it as UTF-8"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # UTF-16 needs its byte order mark, which Windows always writes.
_SAMPLE = 1 << 20  # bytes, by which the encoding is told
_NOT_ASCII = bytes(range(128, 256))


def encoding_of(data: bytes) -> str:
    """Text in another Windows code page is read as Western, which garbles a name but never a move."""
    sample = data[:_SAMPLE].rstrip(_NOT_ASCII) if len(data) >= _SAMPLE else data  # The last letter may be cut.
    found = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=math.inf).best()
    return "utf-8-sig" if found is None or found.encoding == "utf_8" else found.encoding


@contextlib.contextmanager
def _opened(path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    with os_errors(f"read {path}"), io.BufferedReader(io.FileIO(path), _SAMPLE) as file:
        yield io.TextIOWrapper(file, encoding or encoding_of(file.peek()), errors="replace")


def read_text(path: Path, limit: int, encoding: str | None = None) -> str:
    """`encoding` is for a file that names its own."""
    with _opened(path, encoding) as file:
        text = file.read(limit + 1).removeprefix("\ufeff")
    if "\0" in text:
        raise PlygroundError(f"{path} {_NOT_TEXT}")
    if len(text) > limit:
        raise PlygroundError(f"{path} is longer than the limit of {limit:,} characters")
    return text


def read_head(path: Path, size: int, kinds: str) -> str:
    """A file's start, to tell its kind by. `kinds` says what is read, for a file that is not text."""
    with _opened(path) as file:
        head = file.read(size)
    if "\0" in head:
        raise PlygroundError(f"{path} {_NOT_TEXT} ({kinds})")
    return head


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line without its ending, one at a time."""
    with _opened(path) as file:
        yield from _numbered(str(path), file)


def lines_of(source: str, text: str) -> Iterator[tuple[int, str]]:
    """As `numbered_lines`, for text that is in memory."""
    return _numbered(source, io.StringIO(text, newline=None))


def _numbered(source: str, file: TextIO) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 2), ""), start=1):
        if len(line) > MAX_LINE + 1:
            raise PlygroundError(f"{source}, line {number}: longer than the limit of {MAX_LINE:,} characters")
        if "\0" in line:
            raise PlygroundError(f"{source} {_NOT_TEXT}")
        yield number, line.rstrip("\n")


@contextlib.contextmanager
def reading_json(path: Path, kind: str, version: int) -> Iterator[dict[str, Any]]:
    """One of our own JSON files. A field that the block finds missing or malformed means that the file is damaged."""
    try:
        fields = json.loads(read_text(path, limit=1 << 26))
        if fields["format"] != kind:
            raise KeyError("format")
        if fields["version"] > version:
            raise PlygroundError(f"{path} has the newer format version {fields['version']}: upgrade Plyground")
        yield fields
    except PlygroundError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, RecursionError):
        raise PlygroundError(f"{path} is damaged, or is not Plyground's") from None


def printable(text: str) -> str:
    """One line, with no control character that a terminal would obey."""
    return "".join(char if char.isprintable() else _escaped(char) for char in text)


def _escaped(char: str) -> str:
    return " " if char.isspace() else ascii(char)[1:-1]
