"""Line-based data files as people save them: with blank lines, comments and titles."""

import logging
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from ...core.errors import PlygroundError, quote
from ...core.text import numbered_lines

T = TypeVar("T")

log = logging.getLogger("plyground.files")

_COMMENT = re.compile(r"^\s*(?:[#%]|//|```).*|\s+(?:#|//)[^{}]*$")
_BLANK = re.compile(r"[\s,;|\"']*")
# Data starts with a board, a JSON object, or a move. Anything else that has a word in it can be a title.
_DATA = re.compile(r"[\s,;|\"']*(?:[xo*.-]{12}|\{|[a-z]?\d)", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]{3}")
MAX_TITLE_LINES = 10


def data_lines(
    path: Path, parse: Callable[[str], T], header: Callable[[str], bool] | None = None
) -> Iterator[tuple[int, T]]:
    """(line number, parsed line) for each line of data. An error names the file and the line.

    Lines of words before the first data are titles, and each is logged, unless `header` takes it as column names.
    """
    titles, found = 0, False
    for number, raw in numbered_lines(path):
        line = _COMMENT.sub("", raw.lstrip("\ufeff"))
        if _BLANK.fullmatch(line) or (header is not None and header(line)):
            continue
        try:
            value = parse(line)
        except PlygroundError as error:
            if found or titles == MAX_TITLE_LINES or _DATA.match(line) or not _WORD.search(line):
                raise PlygroundError(f"{path}, line {number}: {error}") from None
            log.warning("%s, line %d: taken as a title: %s", path, number, quote(line))
            titles += 1
            continue
        found = True
        yield number, value
    if not found:
        raise PlygroundError(f"{path} holds no data")
