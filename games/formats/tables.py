"""Tables of moves, read by their header."""

import contextlib
import csv
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from ...core.errors import PlygroundError

Row = dict[str, str]  # by column name, in lower case and without spaces

_DELIMITERS = "\t;,|"
# What the column of moves may be called. The first of these that fits a column decides.
_MOVES = (
    "moves",
    "movelist",
    "transcript",
    "(?:game|all|full|played|listof|sequenceof)*(?:moves|transcripts?|moves?(?:list|seq|str|text|hist|played)[a-z]*)",
    "opening",
    "position",
    "move",
    "(?!n(?:o|r|b)?(?:of)?moves|.*(?:num|count|total|len|time|best|legal))[a-z\\d]*(?:moves|transcript)[a-z]*",
)
# And the column of results, in the same way.
_RESULTS = ("(?:game|final|match)?(?:winner|whowon|wonby)", "(?:game|final|match)?(?:results?|outcome)", "res?")
# With spaces only, a header needs one of these to differ from a title.
_COMPANIONS = {"score", "result", "winner", "outcome", "id", "name"}
_LABELS = {"score", "class", "label", "target", "value"}
_ROW_NUMBERS = {"", "#", "id", "gameid", "index", "unnamed0", "no", "number"}
_ONE_MOVE = re.compile(r"(?:move|ply|turn|m)(\d{1,4})")  # a column of a table that has one for each move
_DATA = re.compile(r"[+\d,]+|(?:\d*[a-h][1-8],?){2,}")


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        found = next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise PlygroundError(f"it is not a row of a table: {error}") from None
    return [cell.strip().strip(" \"'") for cell in found]


def _names(line: str, delimiter: str) -> list[str]:
    return [re.sub(r"[\s_.:-]|\(.*\)", "", cell.lower()) for cell in _cells(line, delimiter)]


def result_column(names: Iterable[str]) -> str | None:
    given = list(names)
    return next((name for one in _RESULTS for name in given if re.fullmatch(one, name)), None)


def moves_of(row: Row) -> str:
    """From the column of moves, or from a column for each."""
    if "moves" in row:
        return row["moves"]
    numbered = sorted((int(found[1]), cell) for name, cell in row.items() if (found := _ONE_MOVE.fullmatch(name)))
    return " ".join(cell.removesuffix(".0") for _, cell in numbered if cell)


def cell_columns(names: Iterable[str], cells: int) -> list[str]:
    """The names of the columns that hold a board's cells, as `cell_0` or `a1` do. Empty if there are none."""
    parts = [found for name in names if (found := re.fullmatch(r"([a-z]*)(\d{1,9})([a-z]+\d+)?", name))]
    parts = [found for found in parts if not _ONE_MOVE.fullmatch(found[0])]
    for word in dict.fromkeys(found[1] for found in parts):
        numbered = [found[0] for found in parts if found[1] == word]
        if len(numbered) == len(set(numbered)) == cells:  # A tool may have sorted them as text.
            return sorted(numbered, key=lambda name: list(map(int, re.findall(r"\d{1,9}", name))))
    squares = [found for found in parts if len(found[1]) == 1 and not found[3]]
    lines: list[list[object]] = [[found[1] for found in squares], [int(found[2]) for found in squares]]
    is_in_order = any(len(list(itertools.groupby(line))) == len(set(line)) for line in lines)  # unlike a game's moves
    listed = [found[0] for found in squares]
    return listed if is_in_order and len(listed) == len(set(listed)) == cells else []


def _ends_in_a_quote(line: str, delimiter: str) -> bool:
    """Whether the line opens a quoted cell and leaves it open."""
    reader = csv.reader([line, ""], delimiter=delimiter, skipinitialspace=True)
    try:
        return '"' in line and bool(next(reader)) and reader.line_num > 1
    except csv.Error:
        return False


def further_lines(line: str, ahead: Iterator[str], table: "Table | None") -> int:
    """How many of the lines ahead belong to this row, because a quoted cell runs on. 0 if it is never closed."""
    for delimiter in table.delimiter if table else _DELIMITERS:
        if _ends_in_a_quote(line, delimiter):
            ahead, trial = itertools.tee(ahead)
            reader = csv.reader(itertools.chain([line], trial), delimiter=delimiter, skipinitialspace=True, strict=True)
            with contextlib.suppress(csv.Error):
                next(reader)
                return reader.line_num - 1
    return 0


@dataclass(frozen=True)
class Table:
    names: tuple[str, ...]
    delimiter: str

    @classmethod
    def from_header(cls, line: str) -> "Table | None":
        """None if the line is not a header. Its delimiter is the one that cuts it into the most columns."""
        if line.lstrip().startswith("{") or not re.search("move|transcript|opening|position", line, re.IGNORECASE):
            return None
        unquoted = re.sub(r'"[^"]*"', "", line).strip(" ")
        delimiters = [one for one in _DELIMITERS if one in unquoted] or [" " if " " in unquoted else ","]
        tables = [table for one in delimiters if (table := cls._with(line, one))]
        return max(tables, key=lambda table: len(table.names), default=None)

    @classmethod
    def with_columns(cls, line: str, are_wanted: Callable[[list[str]], bool]) -> "Table | None":
        """A table that is told by other columns than the moves. None if the line is not its header."""
        if re.match(r"\s*(?:[{%/]|# )", line):  # JSON, or a comment
            return None
        for delimiter in (*_DELIMITERS, " "):
            names = _names(line, delimiter)
            if len(names) > 1 and are_wanted(names) and (delimiter != " " or len(names) > 8 or "score" in names):
                while not names[-1]:
                    names.pop()
                return cls(tuple(names), delimiter)
        return None

    @classmethod
    def of_other_names(cls, line: str) -> "Table | None":
        """A table that is told by its results or its column for each move. A lone other column holds the moves."""

        def is_label(name: str) -> bool:
            return name in _LABELS or result_column([name]) is not None

        def are_wanted(names: list[str]) -> bool:
            is_wide = sum(_ONE_MOVE.fullmatch(name) is not None for name in names) > 1
            return is_wide or (any(map(is_label, names)) and not any(map(_DATA.fullmatch, names)))

        table = cls.with_columns(line, are_wanted)
        is_sentence = ", " in line and re.search(r"\w \w", line)
        if table is None or table.delimiter == " " or is_sentence:
            return None
        others = [name for name in table.names if not is_label(name) and name not in _ROW_NUMBERS]
        return cls(tuple("moves" if [name] == others else name for name in table.names), table.delimiter)

    @classmethod
    def _with(cls, line: str, delimiter: str) -> "Table | None":
        names = _names(line, delimiter)
        moves = next(filter(None, ([name for name in names if re.fullmatch(one, name)] for one in _MOVES)), [])
        is_comment = re.match(r"[#%/]", names[0]) and (names[0] != "#" or delimiter == " ")
        is_title = delimiter == " " and len(names) > 1 and not _COMPANIONS & set(names)
        is_row = moves != ["moves"] and any(map(_DATA.fullmatch, names))  # One cell only happens to read like a name.
        if len(moves) != 1 or is_comment or is_title or is_row:
            return None
        while not names[-1]:
            names.pop()
        return cls(tuple("moves" if name in moves else name for name in names), delimiter)

    def is_numbered_row(self, line: str) -> bool:
        """Whether a line such as `#1,4453` is a row, though it starts as a comment does."""
        return (
            self.names[0] != "moves"
            and re.match(r"[\s;]*#\d", line) is not None
            and len(_cells(line, self.delimiter)) >= len(self.names)
        )

    def row(self, line: str, bare: str) -> Row:
        """`bare` is the line less any trailing comment. Where that would cut off cells, it was no comment."""
        if _ends_in_a_quote(line, self.delimiter):
            raise PlygroundError('a quoted cell is not closed: end it with ", and write a " inside it as ""')
        if len(self.names) == 1:
            return {"moves": bare.strip(" \t,;|")}
        found = _cells(bare, self.delimiter)
        whole = _cells(line, self.delimiter)
        if len(found) < len(self.names) <= len(whole):
            found = whole
        if any(found[len(self.names) :]):
            raise PlygroundError(f"it has {len(found)} fields, and the header has {len(self.names)}")
        return dict(zip(self.names, found, strict=False))
