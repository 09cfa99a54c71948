"""What a result shows: sentences, tables and pictures, for a terminal, a notebook or a report.

Users' text stays text in each of them.
"""

import base64
import html
import io
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .text import printable


class Heading(NamedTuple):
    text: str

    def as_html(self) -> str:
        return f"<h2>{escaped(self.text)}</h2>"


class Table(NamedTuple):
    """Numbers stand to the right, and the `text_columns` to the left."""

    headers: Sequence[str]
    rows: Sequence[Sequence[object]]
    text_columns: Sequence[int] = (0,)
    caption: str = ""

    def as_text(self) -> str:
        """No cell is ever wrapped or cut, so rows can be piped."""
        cells = [[printable(str(cell)) for cell in row] for row in [self.headers, *self.rows]]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        lines = [printable(self.caption)] if self.caption else []
        for row in cells:
            padded = [
                cell.ljust(width) if column in self.text_columns else cell.rjust(width)
                for column, (cell, width) in enumerate(zip(row, widths, strict=True))
            ]
            lines.append("  ".join(padded).rstrip())
        return "\n".join(lines)

    def as_html(self) -> str:
        def row_of(tag: str, cells: Sequence[object]) -> str:
            sides = ["left" if column in self.text_columns else "right" for column in range(len(cells))]
            pairs = zip(sides, cells, strict=True)
            return "<tr>" + "".join(f'<{tag} style="text-align:{s}">{escaped(c)}</{tag}>' for s, c in pairs) + "</tr>"

        caption = f"<caption>{escaped(self.caption)}</caption>" if self.caption else ""
        body = "\n".join(row_of("td", row) for row in self.rows)
        return f"<table>{caption}<thead>{row_of('th', self.headers)}</thead><tbody>\n{body}\n</tbody></table>"


class Picture(NamedTuple):
    name: str  # of the file that it would be saved as
    data: bytes
    about: str  # for those who cannot see it

    @classmethod
    def of_figure(cls, name: str, figure: Any, about: str) -> "Picture":
        """From Matplotlib's."""
        file = io.BytesIO()
        figure.savefig(file, format=name.rpartition(".")[2])
        return cls(name, file.getvalue(), about)

    @property
    def address(self) -> str:
        """One that holds the picture itself."""
        kind = self.name.rpartition(".")[2].replace("svg", "svg+xml")
        return f"data:image/{kind};base64,{base64.b64encode(self.data).decode()}"

    def as_html(self) -> str:
        return f'<img src="{self.address}" alt="{escaped(self.about)}" style="max-width:100%">'


Block = str | Heading | Table | Picture  # Text is a paragraph.


def escaped(value: object) -> str:
    return html.escape(printable(str(value)))


def as_text(blocks: Iterable[Block]) -> str:
    """A terminal gets the paragraphs and the tables."""
    shown = [block for block in blocks if isinstance(block, str | Table)]
    return "\n\n".join(printable(block) if isinstance(block, str) else block.as_text() for block in shown)


def as_html(blocks: Iterable[Block]) -> str:
    return "\n".join(f"<p>{escaped(block)}</p>" if isinstance(block, str) else block.as_html() for block in blocks)


class Shown:
    """A result that a notebook shows as its blocks. Those are its fields, unless it has better ones."""

    def _blocks(self) -> list[Block]:
        return [Table(list(vars(self)), [list(vars(self).values())], text_columns=())]

    def _repr_html_(self) -> str:
        return as_html(self._blocks())
