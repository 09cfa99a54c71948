"""Tables and JSON on stdout. Users' text stays text."""

import contextlib
import dataclasses
import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from ..core.text import printable


def quiet_stdout() -> contextlib.AbstractContextManager[Any]:
    """While users' bots run, what they print goes to stderr."""
    return contextlib.redirect_stdout(sys.stderr)


def print_json(result: Any) -> None:
    print(json.dumps(result, default=dataclasses.asdict, allow_nan=False))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], text_columns: Sequence[int] = (0,)) -> None:
    """Numbers to the right and text to the left. No cell is ever wrapped or cut, so rows can be piped."""
    cells = [[printable(str(cell)) for cell in row] for row in [headers, *rows]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    for row in cells:
        padded = (cell.ljust(widths[k]) if k in text_columns else cell.rjust(widths[k]) for k, cell in enumerate(row))
        print("  ".join(padded).rstrip())
