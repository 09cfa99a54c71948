"""Line-based data files as people save them: with blank lines, comments, titles and a table's header."""

import logging
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from ...core.errors import PlygroundError, quote
from ...core.text import numbered_lines
from .tables import Row, Table

T = TypeVar("T")

log = logging.getLogger("plyground.files")

MAX_TITLE_LINES = 10

_ERROR_CELL = r"#(?:N/A|VALUE!|REF!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!|CALC!|ERROR!|#{2,}[\t,;])|Err:\d{3}"
_COMMENT = re.compile(rf"\s*(?!{_ERROR_CELL})(?:[#%]|//|```)", re.IGNORECASE)
_TRAILING_COMMENT = re.compile(rf"(?<=[\s;])(?!{_ERROR_CELL})(?:[#%]|//)[^{{}}]*$", re.IGNORECASE)
_BLANK_OR_RULE = re.compile(r"[\s,;|\"']*|(?=.*[-=_*~\u2014\u2500]{3})[-=_*~\u2014\u2500+:\s,;|\"']*")
_WORD = re.compile(r"[^\W\d_]{3}")
# A line that cannot be read is a title only if no part of it looks like data.
_LOOKS_LIKE_DATA = re.compile(
    "|".join(
        [
            r"^[\s,;|\"']*(?:\{|[a-z]?\d)",  # It starts as a record or a move list does.
            r"^[\s,;|\"']*(?:[a-h][\s,;|\"']*)+$",  # columns as letters
            r"(?<![a-z])(?:[xo*.-] ?){3,}?[xo](?:[ ]?[xo*.-]){3}|^[xo*.\s-]+$",  # part of a board
            r"(?<![\w.:-])(?:[1-8][ ,]?){3,}(?![\w.:-])|(?:[a-h][1-8][ ,-]?){2}",  # moves after a label
            _ERROR_CELL,
        ]
    ),
    re.IGNORECASE,
)


def data_lines(path: Path, parse: Callable[[str], T], parse_row: Callable[[Row], T]) -> Iterator[tuple[int, T]]:
    """(line number, what it holds) for each line of data. An error names the file and the line.

    Lines go to `parse`, or to `parse_row` once a header has named the columns. Lines of words before the first data
    are titles, and each is logged. A parser may raise `TornLineError` to have its line passed over, with a note.
    """
    titles, found, table = 0, False, None
    for number, raw in numbered_lines(path):
        line = raw.lstrip("\ufeff")
        if header := Table.from_header(line):
            table = header
            continue
        bare = line if line.lstrip().startswith("{") else _TRAILING_COMMENT.sub("", line)
        if _BLANK_OR_RULE.fullmatch(bare) or (_COMMENT.match(line) and not (table and table.is_numbered_row(line))):
            continue
        try:
            value = parse(bare) if table is None else parse_row(table.row(line, bare))
        except TornLineError as error:
            log.warning("%s, line %d: passed over: %s", path, number, error)
            continue
        except PlygroundError as error:
            in_data = found or (table is not None and len(table.names) > 1) or titles == MAX_TITLE_LINES
            if in_data or _LOOKS_LIKE_DATA.search(bare) or not _WORD.search(bare):
                raise PlygroundError(f"{path}, line {number}: {error}") from None
            log.warning("%s, line %d: taken as a title: %s", path, number, quote(line))
            titles += 1
            continue
        found = True
        yield number, value
    if not found:
        raise PlygroundError(f"{path} holds no data")


def move_lines(path: Path, parse: Callable[[str], T]) -> Iterator[tuple[int, T]]:
    """`data_lines` for a file of move lists, which may be a table's moves column."""

    def parse_row(row: Row) -> T:
        if not row.get("moves"):
            raise PlygroundError("it has no moves")
        return parse(row["moves"])

    return data_lines(path, parse, parse_row)


class TornLineError(PlygroundError):
    """A line that a full disk or a kill cut short while Plyground was writing it."""
