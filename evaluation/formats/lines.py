"""Line-based data files as people save them: with blank lines, comments, titles and a table's header."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from ...core.errors import PlygroundError, quote
from ...core.text import numbered_lines
from ...games.board_rows import joined_boards
from .tables import Row, Table

T = TypeVar("T")
Lines = Iterable[tuple[int, str]]

log = logging.getLogger("plyground.files")

MAX_TITLE_LINES = 10

_ERROR_CELL = r"#(?:N/A|VALUE!|REF!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!|CALC!|ERROR!|#{2,}[\t,;])|Err:\d{3}"
_COMMENT = re.compile(rf"\s*(?!{_ERROR_CELL})(?:[#%]|//|```)", re.IGNORECASE)
_TRAILING_COMMENT = re.compile(rf"(?<=[\s;])(?!{_ERROR_CELL})(?:[#%]|//)[^{{}}]*$", re.IGNORECASE)
_BLANK_OR_RULE = re.compile(r"[\s,;|\"']*|(?=.*[-=_*~\u2014\u2500]{3})[-=_*~\u2014\u2500+:\s,;|\"']*")
_MARKUP = re.compile(r"\s*(?:<|\[\s*\{|[\[{]\s*$)")  # XML, or JSON that is not a record to a line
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


def data_lines(
    path: Path, parse: Callable[[str], T], parse_row: Callable[[Row], T], lines: Lines | None = None, kinds: str = ""
) -> Iterator[tuple[int, T]]:
    """(line number, what it holds) for each line of data. An error names the file and the line.

    Lines go to `parse`, or to `parse_row` once a header has named the columns. Lines of words before the first data
    are titles, and each is logged. A parser may raise `TornLineError` to have its line passed over, with a note.
    `lines` stands in for the file's. `kinds` tells a user whose file holds no data what the command does read.
    """
    titles: list[tuple[int, str]] = []
    found, table = False, None
    for number, raw in joined_boards(numbered_lines(path) if lines is None else lines):
        line = raw.lstrip("\ufeff")
        if header := Table.from_header(line):
            table = header
            continue
        bare = line if line.lstrip().startswith("{") else _TRAILING_COMMENT.sub("", line)
        if _BLANK_OR_RULE.fullmatch(bare) or (_COMMENT.match(line) and not (table and table.is_numbered_row(line))):
            continue
        if kinds and not found and _MARKUP.match(line):
            titles.append((number, line))
            break
        try:
            value = parse(bare) if table is None else parse_row(table.row(line, bare))
        except TornLineError as error:
            log.warning("%s, line %d: passed over: %s", path, number, error)
            continue
        except PlygroundError as error:
            in_data = found or (table is not None and len(table.names) > 1)
            is_title = not in_data and not _LOOKS_LIKE_DATA.search(bare) and _WORD.search(bare)
            if is_title and len(titles) < MAX_TITLE_LINES:
                titles.append((number, line))
                continue
            if kinds and is_title:
                titles.append((number, line))
                break
            raise PlygroundError(
                f"{path}, line {number}: {error}{'' if in_data or not kinds else f' ({kinds})'}"
            ) from None
        for place, title in () if found else titles:
            log.warning("%s, line %d: taken as a title: %s", path, place, quote(title))
        found = True
        yield number, value
    if not found and kinds and titles:
        raise PlygroundError(
            f"{path}, line {titles[0][0]}: {quote(titles[0][1])} starts no file that is read here: {kinds}"
        )
    if not found:
        raise PlygroundError(f"{path} holds no data")


def move_lines(path: Path, parse: Callable[[str], T], lines: Lines | None, kinds: str) -> Iterator[tuple[int, T]]:
    """`data_lines` for a file of move lists, which may be a table's moves column."""

    def parse_row(row: Row) -> T:
        if not row.get("moves"):
            raise PlygroundError("it has no moves")
        return parse(row["moves"])

    return data_lines(path, parse, parse_row, lines, kinds)


class TornLineError(PlygroundError):
    """A line that a full disk or a kill cut short while Plyground was writing it."""
