"""Tables of moves, read by their header."""

import csv
import re
from dataclasses import dataclass

from ...core.errors import PlygroundError

Row = dict[str, str]  # by column name, in lower case and without spaces

_DELIMITERS = "\t;,|"
_MOVES = ("moves", "movelist", "transcript", "opening", "position", "move")  # the first that is present
_COMPANIONS = {"score", "result", "id", "name"}  # With spaces only, a header needs one of these to differ from a title.


def cells(line: str, delimiter: str | None = None) -> list[str]:
    """A line's cells, cut at the given delimiter, or else at the first kind that it has, or else at spaces."""
    unquoted = re.sub(r'"[^"]*"', "", line)
    delimiter = next((one for one in (delimiter or "") + _DELIMITERS if one in unquoted), None)
    found = next(csv.reader([line if delimiter else line.strip()], delimiter=delimiter or " ", skipinitialspace=True))
    return [cell.strip(" \"'") for cell in found]


@dataclass(frozen=True)
class Table:
    names: tuple[str, ...]
    delimiter: str | None

    @classmethod
    def from_header(cls, line: str) -> "Table | None":
        """None if the line is not a header."""
        if line.lstrip().startswith("{") or not any(name[:4] in line.lower() for name in _MOVES):
            return None
        names = [re.sub(r"[\s_]", "", cell.lower()) for cell in cells(line)]
        moves = next((name for name in _MOVES if name in names), None)
        delimiter = next((one for one in _DELIMITERS if one in line), None)
        is_comment = re.match(r"[#%/]", names[0]) and not (names[0] == "#" and delimiter)
        is_title = delimiter is None and len(names) > 1 and not _COMPANIONS & set(names)
        if moves is None or is_comment or is_title or (moves != "moves" and _holds_a_number(names)):
            return None
        while not names[-1]:
            names.pop()
        if names.count(moves) > 1:
            return None
        return cls(tuple("moves" if name == moves else name for name in names), delimiter)

    def is_numbered_row(self, line: str) -> bool:
        """Whether a line such as `#1,4453` is a row, though it starts as a comment does."""
        return (
            self.names[0] != "moves"
            and re.match(r"\s*#\d+[\t;,| ]", line) is not None
            and len(cells(line, self.delimiter)) >= len(self.names)
        )

    def row(self, line: str, bare: str) -> Row:
        """`bare` is the line less any trailing comment. Where that would cut off cells, it was no comment."""
        if len(self.names) == 1:
            return {"moves": bare.strip(" \t,;|")}
        found = cells(bare, self.delimiter)
        if len(found) < len(self.names) <= len(whole := cells(line, self.delimiter)):
            found = whole
        if any(found[len(self.names) :]):
            raise PlygroundError(f"it has {len(found)} fields, and the header has {len(self.names)}")
        return dict(zip(self.names, found, strict=False))


def _holds_a_number(names: list[str]) -> bool:
    """Then the line is a row in which some cell happens to read like a column's name."""
    return any(re.fullmatch(r"[-+\d,]+|(?:[a-h][1-8],?){2,}", name) for name in names)
