"""Line-based data files as people save them: with blank lines, comments, titles and a table's header."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from ...core.errors import PlygroundError, quote
from .notes import Found, PassedOverError, SkippedText, attempt
from .tables import Row, Table, further_lines

T = TypeVar("T")
Lines = Iterable[tuple[int, str]]

MAX_TITLE_LINES = 10

_ERROR_CELL = r"#(?:N/A|VALUE!|REF!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!|CALC!|ERROR!|#{2,}[\t,;])|Err:\d{3}"
_COMMENT = re.compile(rf"\s*(?!{_ERROR_CELL})(?:[#%]|//|```)", re.IGNORECASE)
_TRAILING_COMMENT = re.compile(rf"(?<=[\s;])(?!{_ERROR_CELL})(?:[#%]|//)[^{{}}]*$", re.IGNORECASE)
_BLANK_OR_RULE = re.compile(r"[\s,;|\"']*|(?=.*[-=_*~\u2014\u2500]{3})[-=_*~\u2014\u2500+:\s,;|\"']*")
_MARKUP = re.compile(r"\s*(?:<|\[\s*\{|[\[{]\s*$)")  # XML, or JSON that is not a record to a line
_WORD = re.compile(r"[^\W\d_]{3}")
_MOVES = re.compile(r"(?<![\w.:-])(?:[1-8][ ,]?){3,}(?![\w.:-])|(?:[a-h][1-8][ ,-]?){2}", re.IGNORECASE)
# A line that cannot be read is a title only if no part of it looks like data.
_LOOKS_LIKE_DATA = re.compile(
    "|".join(
        [
            r"^[\s,;|\"']*(?:\{|[a-z]?\d)",  # It starts as a record or a move list does.
            r"^[\s,;|\"']*(?:[a-h][\s,;|\"']*)+$",  # columns as letters
            r"(?<![a-z])(?:[xo*.-] ?){3,}?[xo](?:[ ]?[xo*.-]){3}|^[xo*.\s-]+$",  # part of a board
            r"(?:\b[xob][\s,;|\"']{1,4}){12}",  # or its cells, each in a column
            _MOVES.pattern,  # after a label
            _ERROR_CELL,
        ]
    ),
    re.IGNORECASE,
)


def without_comment(line: str) -> str:
    """Empty if the line is a comment, a rule or blank."""
    bare = line if line.lstrip().startswith("{") else _TRAILING_COMMENT.sub("", line)
    return "" if _BLANK_OR_RULE.fullmatch(bare) or _COMMENT.match(line) else bare


def is_title(line: str) -> bool:
    return bool(_WORD.search(line)) and not _LOOKS_LIKE_DATA.search(line)


def data_lines(
    lines: Lines,
    parse: Callable[[str], T],
    parse_row: Callable[[Row], T],
    kinds: str = "",
    header_of: Callable[[str], Table | None] = Table.from_header,
) -> Iterator[Found[T]]:
    """What each line of data holds. A row with a line break in a quoted cell counts as its first line.

    Lines go to `parse`, or to `parse_row` once a header has named the columns. Lines of words before the first data
    are titles. `kinds` tells a user whose file holds no data what the command does read.
    """
    titles: list[tuple[int, str]] = []
    table: Table | None = None
    found = False
    rest = iter(lines)

    def read(line: str, bare: str) -> T:
        return parse(bare) if table is None else parse_row(table.row(line, bare))

    while first := next(rest, None):
        number = first[0]
        line = first[1].lstrip("\ufeff")
        is_row = table is not None and table.is_numbered_row(line)
        if '"' in line and not line.lstrip().startswith("{") and (is_row or not _COMMENT.match(line)):
            rest, ahead = itertools.tee(rest)
            more = further_lines(line, (text for _, text in ahead), table)
            line = "\n".join([line, *(text for _, text in itertools.islice(rest, more))])
            del ahead  # It would keep every later line in memory.
        bare = without_comment(line)
        if is_row and not bare:
            bare = line
        if not bare:
            table = header_of(line) or table
            if _MOVES.search(line):
                yield number, SkippedText("comment", line)
            continue
        if kinds and not found and _MARKUP.match(line):
            titles.append((number, line))
            break
        value = attempt(read, line, bare)
        if isinstance(value, PlygroundError) and (header := header_of(line)):
            if found and header != table:
                yield number, SkippedText("header", line)
            table = header
            continue
        if isinstance(value, PlygroundError) and not found and (table is None or len(table.names) == 1):
            if is_title(bare):
                titles.append((number, line))
                if len(titles) <= MAX_TITLE_LINES:
                    yield number, SkippedText("title", line)
                    continue
                if kinds:
                    break
            if kinds and not isinstance(value, PassedOverError):
                value = PlygroundError(f"{value} ({kinds})")
        found = True
        yield number, value
    if not found and kinds and titles:
        yield titles[0][0], PlygroundError(f"{quote(titles[0][1])} starts no file that is read here: {kinds}")
