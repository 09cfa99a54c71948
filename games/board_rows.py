"""An 8x8 board that is printed on several lines, turned into a board line."""

import re
from collections.abc import Iterable, Iterator

_ROW = re.compile(r"[\s|]*[1-8]?((?:[\s|\[\]]*[xo*.+-]){8})[\s|\]]*[1-8]?[\s|]*(?:(?<=\s)([xo*bw].*))?", re.IGNORECASE)
_COLUMN_NAMES = re.compile(r"[\s|]*" + r"[\s|]*".join("abcdefgh") + r"[\s|]*", re.IGNORECASE)
_CAPTION = re.compile(r"\s*(black|white|[xo*bw])\b(?: \([xo]\))? to (?:move|play)(?:, discs \d+-\d+)?", re.IGNORECASE)


def board_row(line: str) -> tuple[str, str] | None:
    """The row's eight cells, and any side to move that follows them."""
    row = _ROW.fullmatch(line)
    return (re.sub(r"[\s|\[\]]", "", row[1]).replace("+", "-"), row[2] or "") if row else None


def joined_boards(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """The lines, with each eight rows and the side to move after them as one. Anything less is passed on as it is."""
    held: list[tuple[int, str]] = []

    def board(side: str) -> tuple[int, str]:
        cells = "".join(row[0] for _, line in held if (row := board_row(line)))
        return held[0][0], f"{cells} {_CAPTION.sub(lambda caption: caption[1], side).strip()}"

    for number, line in lines:
        row = board_row(line)
        if len(held) == 8 and row and not held[0][1].strip(" -"):  # That was a rule of eight dashes.
            del held[0]
        if len(held) == 8 and not row:
            if line.strip() and not _COLUMN_NAMES.fullmatch(line):
                yield board(line)
                held = []
        elif row:
            if len(held) == 8:
                yield board("")
            held = [*held[: len(held) % 8], (number, line)]
            if len(held) == 8 and row[1]:
                yield board(row[1])
                held = []
        else:
            yield from held
            held = []
            if not _COLUMN_NAMES.fullmatch(line):
                yield number, line
    yield from [board("")] if len(held) == 8 else held
