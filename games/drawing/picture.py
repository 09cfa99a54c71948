"""A board as an image."""

import functools

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from .scene import Scene

_CELL, _MARGIN = 48, 24  # Their sums are even, as video codecs need.
_SMOOTH = 3  # Drawn this many times larger and scaled down, since Pillow does not anti-alias shapes.
_PAPER, _INK, _MARK = "#f4f1ea", "#33302b", "#ff8c1a"
# By style: the board, its grid, the first player, the second player.
_COLOURS = {
    "discs": ("#2e7d55", "#1d5638", "#17181a", "#fafaf7"),
    "drop": ("#2456b8", "#2456b8", "#d9362b", "#f7cf36"),
    "marks": ("#ffffff", "#b9b3a6", "#1f5fbf", "#c8372d"),
}


@functools.cache
def _tile(style: str, owner: int, last: bool, winning: bool) -> Image.Image:
    size = _CELL * _SMOOTH
    board, grid, first, second = _COLOURS[style]
    colour = first if owner > 0 else second
    tile = Image.new("RGB", (size, size), "#ffe9a8" if winning and style == "marks" else board)
    pen = ImageDraw.Draw(tile)

    def box(inset: float) -> tuple[float, float, float, float]:
        return inset * size, inset * size, (1 - inset) * size, (1 - inset) * size

    pen.rectangle((0, 0, size - 1, size - 1), outline=grid, width=_SMOOTH)
    if style != "marks":
        if owner or style == "drop":
            pen.ellipse(
                box(0.1), fill=colour if owner else _PAPER, outline="white" if winning else None, width=size // 12
            )
        if last:
            pen.ellipse(box(0.41), fill=_MARK if style == "discs" else _INK)
    else:
        left, top, right, bottom = box(0.26)
        if owner > 0:
            pen.line((left, top, right, bottom), fill=colour, width=size // 10)
            pen.line((left, bottom, right, top), fill=colour, width=size // 10)
        elif owner < 0:
            pen.ellipse(box(0.21), outline=colour, width=size // 10)
        if last:
            pen.rectangle(box(0.04), outline=_MARK, width=size // 16)
    return tile.reduce(_SMOOTH)


def picture(scene: Scene) -> Image.Image:
    """The board with its coordinates, the last move and any winning line."""
    rows, columns = scene.board.shape
    image = Image.new("RGB", (columns * _CELL + 2 * _MARGIN, rows * _CELL + 2 * _MARGIN), _PAPER)
    for (row, column), owner in np.ndenumerate(scene.board):
        tile = _tile(scene.style, int(owner), (row, column) == scene.last, (row, column) in scene.winning)
        image.paste(tile, (_MARGIN + column * _CELL, _MARGIN + row * _CELL))
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(14)
    for column, text in enumerate(scene.column_names):
        pen.text((_MARGIN + (column + 0.5) * _CELL, _MARGIN / 2), text, _INK, font, anchor="mm")
    for row, text in enumerate(scene.row_names):
        pen.text((_MARGIN / 2, _MARGIN + (row + 0.5) * _CELL), text, _INK, font, anchor="mm")
    return image
