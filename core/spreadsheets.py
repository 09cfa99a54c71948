"""CSV for spreadsheets and pandas, in which users' text stays text."""

import csv
import io
from collections.abc import Iterable, Iterator
from pathlib import Path

from .files import write_whole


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
