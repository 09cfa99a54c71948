"""A board as a picture, in pixels or as SVG, and a game as an animated GIF.

One piece of code draws both kinds of picture, with Pillow's pen or with one that takes the same calls and writes SVG.
"""

import functools
import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ...core.text import printable
from .scene import Cell, Scene

Point = tuple[float, float]
Box = Sequence[float]  # left, top, right, bottom

_MARGIN = 24  # The image's sides come out even, as video codecs need.
_SMOOTH = 3  # Drawn this many times larger and scaled down, since Pillow does not anti-alias shapes.
_PAPER = "#f4f1ea"
_INK = "#33302b"
_FAINT = "#b9b3a6"
_MARK = "#ff8c1a"
_GOLD = "#e0a81c"
_BEST = "#ffd54a"
_ROW_STEP = math.sqrt(3) / 2  # between rows of hexagons, in cells
_FOOTER_TEXT = 13  # its height in pixels
_FOOTER_LINE = 20
_FOOTER_WIDTH = 340  # at least
_CROWN = ((-0.2, 0.13), (-0.24, -0.13), (-0.1, -0.01), (0, -0.19), (0.1, -0.01), (0.24, -0.13), (0.2, 0.13))
# By style: the board, its grid, the first player, the second player.
_COLOURS = {
    "discs": ("#2e7d55", "#1d5638", "#17181a", "#fafaf7"),
    "drop": ("#2456b8", "#2456b8", "#d9362b", "#f7cf36"),
    "marks": ("#ffffff", "#b9b3a6", "#1f5fbf", "#c8372d"),
    "stones": ("#dcb46e", "#6b4d1e", "#17181a", "#fafaf7"),
    "seeds": ("#a9713a", "#a9713a", "#fbeed3", "#fbeed3"),
}

_SAMPLES = 6  # frames that choose the colours
_GIF_COLOURS = 127
_LAST_FRAME = 3.0  # seconds, at least


@functools.cache
def _font(height: int, is_free_text: bool = False) -> Any:
    """Pillow's own font has few letters beyond ASCII, so text that may hold a name takes Matplotlib's."""
    if not is_free_text:
        return ImageFont.load_default(height)
    import matplotlib

    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), height)


class _PixelPen(ImageDraw.ImageDraw):
    def __init__(self, width: int, height: int, paper: str) -> None:
        self.image = Image.new("RGB", (width, height), paper)
        super().__init__(self.image)

    def centred(self, place: Point, text: str, colour: str, height: int, is_free_text: bool = False) -> None:
        self.text(place, text, colour, _font(height, is_free_text), anchor="mm")


class _SvgPen:
    """As in Pillow, an outline lies inside its box."""

    def __init__(self, width: int, height: int, paper: str) -> None:
        self._size = width, height
        self._root = ElementTree.Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {width} {height}")
        self._root.attrib |= {"font-family": "sans-serif", "text-anchor": "middle"}
        self.rectangle((0, 0, width, height), paper)

    def _add(self, tag: str, fill: str | None, outline: str | None, thickness: int, **places: float | str) -> Any:
        texts = {name: f"{one:.1f}" if isinstance(one, float) else str(one) for name, one in places.items()}
        stroke = {"stroke": outline, "stroke-width": str(thickness)} if outline else {}
        return ElementTree.SubElement(self._root, tag, {**texts, "fill": fill or "none", **stroke})

    def polygon(self, points: Sequence[Point], fill: str | None, outline: str | None = None, width: int = 1) -> None:
        self._add("polygon", fill, outline, width, points=" ".join(f"{x:.1f},{y:.1f}" for x, y in points))

    def line(self, ends: Sequence[Point], fill: str, width: int) -> None:
        (x1, y1), (x2, y2) = ends
        self._add("line", None, fill, width, x1=x1, y1=y1, x2=x2, y2=y2)

    def rectangle(self, box: Box, fill: str | None = None, outline: str | None = None, width: int = 1) -> None:
        left, top, right, bottom = box
        rim = width if outline else 0
        sides = {"width": right - left - rim, "height": bottom - top - rim}
        shape = self._add("rect", fill, outline, width, x=left + rim / 2, y=top + rim / 2, **sides)
        shape.set("shape-rendering", "crispEdges")  # Smoothing would leave seams between the cells.

    def ellipse(self, box: Box, fill: str | None = None, outline: str | None = None, width: int = 1) -> None:
        left, top, right, bottom = box
        rim = width if outline else 0
        self._add(
            "circle", fill, outline, width, cx=(left + right) / 2, cy=(top + bottom) / 2, r=(right - left - rim) / 2
        )

    def centred(self, place: Point, text: str, colour: str, height: int, is_free_text: bool = False) -> None:
        element = self._add("text", colour, None, 0, x=place[0], y=place[1] + 0.35 * height)
        element.set("font-size", str(height))
        if len(text) > 2 and not is_free_text:  # The viewer's font may be wider, and a label must fit its place.
            element.attrib |= {"textLength": f"{_font(height).getlength(text):.1f}", "lengthAdjust": "spacingAndGlyphs"}
        element.text = text

    def document(self, shrink: int) -> bytes:
        self._root.attrib |= {"width": str(self._size[0] // shrink), "height": str(self._size[1] // shrink)}
        return bytes(ElementTree.tostring(self._root, "utf-8"))


class _Canvas:
    """Drawing in cells, from the middle of one."""

    def __init__(self, scene: Scene, make_pen: Any) -> None:
        look = scene.look
        self.look = look
        self.rows = len(look.names)
        self.columns = len(look.names[0])
        self.size = 48 if max(self.rows, self.columns) <= 11 else 32
        is_slanted = look.grid == "hexagons"
        self.slant = 0.5 if is_slanted else 0.0
        self.step = _ROW_STEP if is_slanted else 1.0
        self.margin = _MARGIN + self.size // 2 if is_slanted or look.edges else _MARGIN
        sides = self.columns + self.slant * (self.rows - 1), 1 + self.step * (self.rows - 1)
        width, self.bottom = (2 * (math.ceil(side * self.size / 2) + self.margin) for side in sides)
        self.width = max(width, _FOOTER_WIDTH) if scene.footer else width
        self.left = self.margin + (self.width - width) // 2
        self.pen = make_pen(_SMOOTH * self.width, _SMOOTH * (self.bottom + _FOOTER_LINE * len(scene.footer)), _PAPER)

    def at(self, cell: tuple[float, float], right: float = 0, down: float = 0) -> tuple[float, float]:
        x = cell[1] + self.slant * cell[0] + 0.5 + right
        y = self.step * cell[0] + 0.5 + down
        return _SMOOTH * (self.left + self.size * x), _SMOOTH * (self.margin + self.size * y)

    def box(self, cell: Cell, radius: float) -> tuple[float, ...]:
        return *self.at(cell, -radius, -radius), *self.at(cell, radius, radius)

    def thick(self, share: float) -> int:
        return round(share * self.size * _SMOOTH)

    def text(self, place: tuple[float, float], text: str, colour: str, height: float) -> None:
        self.pen.centred(place, text, colour, round(height * _SMOOTH))


def _draw_edges(canvas: _Canvas, sides: list[str]) -> None:
    top = -0.9
    bottom = canvas.rows - 0.1
    right = canvas.columns - 0.1
    corners = [canvas.at(corner) for corner in ((top, top), (top, right), (bottom, right), (bottom, top))]
    middle = canvas.at(((canvas.rows - 1) / 2, (canvas.columns - 1) / 2))
    for number in range(4):
        canvas.pen.polygon([middle, corners[number], corners[number - 3]], sides[number % 2], _INK, _SMOOTH)


def _draw_ground(canvas: _Canvas, cell: Cell, fill: str, grid: str) -> None:
    look = canvas.look
    pen = canvas.pen
    row, column = cell
    if look.grid == "hexagons":
        turns = (corner * math.pi / 3 for corner in range(6))
        corners = [canvas.at(cell, math.sin(turn) / math.sqrt(3), math.cos(turn) / math.sqrt(3)) for turn in turns]
        pen.polygon(corners, fill, grid, _SMOOTH)
    elif look.grid == "points":
        pen.rectangle(canvas.box(cell, 0.5), fill)
        for down, right in ((0, 1), (1, 0), (0, -1), (-1, 0)):
            if 0 <= row + down < canvas.rows and 0 <= column + right < canvas.columns:
                pen.line([canvas.at(cell), canvas.at(cell, right / 2, down / 2)], grid, _SMOOTH)
    else:
        pen.rectangle(canvas.box(cell, 0.5), fill, grid, _SMOOTH)


def _draw_piece(canvas: _Canvas, cell: Cell, value: int, sides: list[str], is_winning: bool) -> None:
    look = canvas.look
    pen = canvas.pen
    colour = sides[value < 0]
    if look.style == "seeds":
        pen.ellipse(canvas.box(cell, 0.45), colour)
        canvas.text(canvas.at(cell), str(abs(value)), _INK, 0.4 * canvas.size)
    elif look.style == "marks":
        if value > 0:
            for rise in (0.24, -0.24):
                pen.line([canvas.at(cell, -0.24, -rise), canvas.at(cell, 0.24, rise)], colour, canvas.thick(0.1))
        elif value < 0:
            pen.ellipse(canvas.box(cell, 0.29), outline=colour, width=canvas.thick(0.1))
    elif look.is_neutral(value):
        canvas.text(canvas.at(cell), look.symbol(value), _INK, 0.9 * canvas.size)
    elif value or look.style == "drop":
        rim: Any = (_MARK if look.style == "stones" else "white") if is_winning else None
        pen.ellipse(canvas.box(cell, 0.4), colour if value else _PAPER, rim, canvas.thick(1 / 12))
        letter = look.letters[abs(value) - 1] if value else ""
        if letter and list(look.pieces)[abs(value) - 1].lower() == "king":
            pen.polygon([canvas.at(cell, *point) for point in _CROWN], _GOLD)
        elif letter:
            canvas.text(canvas.at(cell), letter, sides[value > 0], 0.45 * canvas.size)


def _mark_move(canvas: _Canvas, scene: Scene) -> None:
    style = scene.look.style
    if scene.origin is not None:
        canvas.pen.ellipse(canvas.box(scene.origin, 0.12), outline=_MARK, width=canvas.thick(0.04))
    if scene.last is not None and style == "marks":
        canvas.pen.rectangle(canvas.box(scene.last, 0.46), outline=_MARK, width=canvas.thick(1 / 16))
    elif scene.last is not None and (style == "seeds" or scene.look.pieces):
        canvas.pen.ellipse(canvas.box(scene.last, 0.46), outline=_MARK, width=canvas.thick(1 / 16))
    elif scene.last is not None:
        canvas.pen.ellipse(canvas.box(scene.last, 0.09), _INK if style == "drop" else _MARK)


def _draw_values(canvas: _Canvas, scene: Scene) -> None:
    """Each on a label, which leaves a piece in sight. The best has a dark frame as well as a colour."""
    for cell, text in scene.values.items():
        height = canvas.size * min(0.3, 1.6 / len(text))
        half = _font(round(height * _SMOOTH)).getlength(text) / _SMOOTH / canvas.size / 2 + 0.06
        down = -0.4 if scene.look.style == "seeds" else -0.3 if scene.board[cell] else 0
        box = *canvas.at(cell, -half, down - 0.18), *canvas.at(cell, half, down + 0.18)
        canvas.pen.rectangle(box, *((_BEST, _INK) if cell == scene.best else (_PAPER, _FAINT)), _SMOOTH)
        canvas.text(canvas.at(cell, 0, down), text, _INK, height)


def _draw_footer(canvas: _Canvas, lines: tuple[str, ...]) -> None:
    height = _SMOOTH * _FOOTER_TEXT
    for number, line in enumerate(printable(line[:200]) for line in lines):
        while _font(height, True).getlength(line) > _SMOOTH * (canvas.width - _MARGIN / 2):
            line = line[:-2] + "\u2026"
        place = _SMOOTH * canvas.width / 2, _SMOOTH * (canvas.bottom + _FOOTER_LINE * number - 2.0)
        canvas.pen.centred(place, line, _INK, height, is_free_text=True)


def _drawn(scene: Scene, make_pen: Any) -> Any:
    """The pen, once it has drawn the board with its coordinates, the last move and any winning line."""
    look = scene.look
    canvas = _Canvas(scene, make_pen)
    board, grid, *sides = _COLOURS[look.style]
    if look.style == "stones" and not look.is_dark_first:
        sides.reverse()
    if look.edges:
        _draw_edges(canvas, sides)
    cells = [(row, column) for row, column in np.ndindex(scene.board.shape)]
    for row, column in cells:
        if look.names[row][column] or look.style == "seeds":
            is_lit = look.style == "marks" and (row, column) in scene.winning
            _draw_ground(canvas, (row, column), "#ffe9a8" if is_lit else board, grid)
    for row, column in cells:
        if name := look.names[row][column]:
            _draw_piece(canvas, (row, column), int(scene.board[row, column]), sides, (row, column) in scene.winning)
            if not look.axes:
                corner = (0, 0.3) if look.style == "seeds" else (-0.37, -0.38)
                canvas.text(canvas.at((row, column), *corner), name, _INK, 9)
    _mark_move(canvas, scene)
    across, down = look.axes or ([], [])
    out = -0.5 - (canvas.margin - _MARGIN / 2) / canvas.size
    for column, text in enumerate(across):
        canvas.text(canvas.at((out, column)), text, _INK, 14)
    for row, text in enumerate(down):
        canvas.text(canvas.at((row, out)), text, _INK, 14)
    _draw_values(canvas, scene)
    _draw_footer(canvas, scene.footer)
    return canvas.pen


def picture(scene: Scene) -> Image.Image:
    image: Image.Image = _drawn(scene, _PixelPen).image
    return image.reduce(_SMOOTH)


def vector_picture(scene: Scene) -> bytes:
    """The same picture as an SVG file."""
    return bytes(_drawn(scene, _SvgPen).document(_SMOOTH))


def animation(scenes: Sequence[Scene], seconds: float) -> bytes:
    """All frames share their colours, so nothing flickers, and each stores only what has changed."""
    chosen = np.unique(np.linspace(0, len(scenes) - 1, _SAMPLES).round().astype(int))
    samples = Image.fromarray(np.vstack([np.asarray(picture(scenes[at])) for at in chosen]))
    colours = samples.quantize(_GIF_COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=1)
    first, *others = (picture(scene).quantize(palette=colours, dither=Image.Dither.NONE) for scene in scenes)
    durations = [seconds] * len(others) + [max(seconds, _LAST_FRAME)]
    file = io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=others, duration=[round(1000 * s) for s in durations], loop=0)
    return file.getvalue()
