"""Patterns for a game that has none written for it, from a recipe such as shared+2x3+line5. See docs/networks.md.

A recipe's first word is its arrangement, which says how tables are shared. The others name shapes of cells, and each
shape is read at every place where it lies on the board.
"""

import dataclasses
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...core.errors import PlygroundError, quote, unknown
from ..game import Game
from ..geometry import board_symmetries
from .patterns import MAX_SPARSE, OTHER, OWN, Pattern, Shared, cell_digits, count, digits, distinct_images, product

Cell = tuple[int, int]
Shape = tuple[Cell, ...]

_TURNS = list(itertools.product((False, True), repeat=3))  # as `board_symmetries` lists them

_MOST_ROWS = 2**15  # of one pattern, which leaves room to double it for the side to move
_ARRANGEMENTS = ("placed", "regions", "shared")
_WORDS = (*_ARRANGEMENTS, "2x3", "line5", "ring", "whole", "wins", "own", "cells", "planes")


def _lines(game: Game, length: int) -> list[Shape]:
    steps = [(0, 1), (1, 0), (1, -1)]
    if game.appearance.grid != "hexagons":
        steps.append((1, 1))
    return [tuple((k * down, k * right) for k in range(length)) for down, right in steps]


def _ring(game: Game) -> list[Shape]:
    """A cell and its neighbours."""
    cross = ((0, 0), (-1, 0), (0, -1), (0, 1), (1, 0))
    return [(*cross, (-1, 1), (1, -1)) if game.appearance.grid == "hexagons" else cross]


def whole_lines(game: Game) -> list[list[int]]:
    """The squares of the rows, the columns and the diagonals of four cells or more."""
    grid = game.squares
    offsets = range(-game.rows, game.columns)
    diagonals = [np.diagonal(turned, offset) for turned in (grid, np.fliplr(grid)) for offset in offsets]
    lines = (_in_use(game, line.tolist()) for line in (*grid, *grid.T, *diagonals))
    return [line for line in lines if len(line) >= 4]


def _in_use(game: Game, squares: Iterable[int]) -> list[int]:
    return _used_squares(game, (divmod(square, game.stride) for square in squares))


def _shapes_of(game: Game, groups: Iterable[Sequence[int]]) -> list[Shape]:
    """The different shapes among groups of squares."""
    cells = ([divmod(square, game.stride) for square in group] for group in groups)
    return list(dict.fromkeys(tuple((row - one[0][0], column - one[0][1]) for row, column in one) for one in cells))


def _places(game: Game, shape: Shape, overhang: int) -> Iterator[Shape]:
    """Wherever none of the shape is more than `overhang` cells off the board."""
    rows, columns = zip(*shape, strict=True)
    for top in range(-overhang - min(rows), game.rows + overhang - max(rows)):
        for left in range(-overhang - min(columns), game.columns + overhang - max(columns)):
            yield tuple((top + row, left + column) for row, column in shape)


def _used_squares(game: Game, cells: Iterable[Cell]) -> list[int]:
    return [game.stride * row + column for row, column in cells if _is_used(game, (row, column))]


def _is_used(game: Game, cell: Cell) -> bool:
    row, column = cell
    return 0 <= row < game.rows and 0 <= column < game.columns and bool(game.square_names[row * game.columns + column])


def _turned(shape: Shape, transpose: bool, flip_rows: bool, flip_columns: bool) -> Shape:
    cells = (cell[::-1] if transpose else cell for cell in shape)
    return tuple((-row if flip_rows else row, -column if flip_columns else column) for row, column in cells)


def _turns_of(game: Game) -> list[tuple[bool, ...]]:
    """Those of the game's symmetries that move a shape as a whole."""
    squares = game.squares.ravel().tolist()
    known = [list(map(symmetry, squares)) for symmetry in game.symmetries]
    possible = zip(_TURNS, board_symmetries(game.rows, game.columns), strict=False)
    return [turn for turn, symmetry in possible if list(map(symmetry, squares)) in known]


def _shared_patterns(game: Game, shapes: Iterable[Shape], planes: dict[int, int], base: int) -> list[Pattern]:
    """Each shape at every place, and in every way round that the game's symmetries allow, on one table.

    A shape may hang over the edge. Which of its cells are off the board is then part of its table's key.
    """
    found: dict[frozenset[Cell], Pattern] = {}
    turns = _turns_of(game)
    for shape in shapes:
        readings: dict[frozenset[Cell], list[Shape]] = {}
        for cells in (cells for turn in turns for cells in _places(game, _turned(shape, *turn), overhang=1)):
            readings.setdefault(frozenset(cells), []).append(cells)
        for place in [place for place in readings if place not in found and _used_squares(game, place)]:
            offs = [tuple(not _is_used(game, cell) for cell in cells) for cells in readings[place]]
            ways = [
                _used_squares(game, one) for one, off in zip(readings[place], offs, strict=True) if off == min(offs)
            ]
            orders = tuple(sorted({tuple(map(ways[0].index, way)) for way in ways}))
            found[place] = cell_digits(Shared((shape, min(offs), *planes), base, orders), ways[0], planes, base)
    return list(found.values())


@dataclass(frozen=True)
class Recipe:
    """Calling it gives the patterns."""

    game: Game
    words: str
    cell: dict[int, int] = field(default_factory=lambda: {OWN: 1, OTHER: 2})  # what each plane adds to a cell's digit
    base: int = 3
    mark: int | None = None  # a plane that an empty cell shows too, where the table has room
    counted: Sequence[int] = ()  # planes that are counted over the board, in pairs
    side: int | None = None  # a plane that gives each player tables of their own
    planes: Sequence[int] = ()  # those that the word `planes` reads
    own: Sequence[Sequence[int]] = ()  # the groups of squares that the word `own` reads
    further: Sequence[Pattern] = ()  # that every recipe has
    classes: Sequence[int] = ()  # those among `planes` that mark only pieces, and no piece twice
    written: Callable[[Game], list[Pattern]] | None = None  # gives the patterns until the user asks for a recipe

    def changed(self, text: str) -> "Recipe":
        """An arrangement alone keeps the shapes, and shapes alone keep the arrangement."""
        given = re.findall(r"[^\s+,]+", text.lower())
        usual = self.words.split("+")
        arrangement = [word for word in given if word in _ARRANGEMENTS] or usual[:1]
        if len(set(arrangement)) > 1 or not given or len(given) > 16:
            raise PlygroundError(
                f"patterns takes one of {', '.join(_ARRANGEMENTS)} and a few shapes, not {quote(text)}"
            )
        shapes = [word for word in given if word not in _ARRANGEMENTS] or usual[1:]
        return dataclasses.replace(self, words="+".join([arrangement[0], *shapes]), written=None)

    def fitting(self, choices: Sequence[str], base: int = 0, most_cells: int = 7, most_rows: int = _MOST_ROWS) -> str:
        """The first of these words whose tables are small enough, or else single cells."""

        def fits(word: str) -> bool:
            found = (cells for shape in self._shapes(word) for cells in _places(self.game, shape, 1))
            longest = max((len(_used_squares(self.game, cells)) for cells in found), default=most_cells + 1)
            return longest <= most_cells and (base or self.base) ** longest <= most_rows

        return next(filter(fits, choices), "1x1")

    def __call__(self) -> list[Pattern]:
        if self.written is not None:
            return self.written(self.game)
        game = self.game
        arrangement, *words = self.words.split("+")
        parts = [word for word in words if word not in ("cells", "planes")]
        board = _used_squares(game, np.ndindex(game.squares.shape))
        if arrangement == "shared":
            shapes = [shape for word in parts for shape in self._shapes(word)]
            patterns = _shared_patterns(game, shapes, self.cell, self.base)
        else:
            patterns = self._placed(group for word in parts for group in self._groups(word))
        if "cells" in words:
            patterns += self._placed(self._groups("1x1"))
        if arrangement == "regions":
            patterns = _in_quadrants(game, patterns)
        for first in range(0, len(self.counted), 2):
            pair = [count(("count", plane), board, [plane], len(board)) for plane in self.counted[first : first + 2]]
            patterns += [product(*pair)] if len(pair) == 2 and pair[0].size ** 2 <= _MOST_ROWS else pair
        patterns += self.further
        if "planes" in words and arrangement == "shared":
            patterns += self._marked()
        if self.side is not None:
            side = count("", [0], [self.side], 1)
            # Where the board may be turned any way, no direction is one player's, so a shape means the same to both.
            alike = Shared if len(_turns_of(game)) == len(_TURNS) else ()
            patterns = [
                one if one.size > _MOST_ROWS or isinstance(one.table, alike) else product(one, side) for one in patterns
            ]
        if "planes" in words and arrangement != "shared":
            patterns += self._plane_rows()
        if len(patterns) >= MAX_SPARSE or max((one.size for one in patterns), default=2**17) > 2 * _MOST_ROWS:
            raise PlygroundError(
                f"the patterns {self.words} do not suit {game.name}: a network has 1 to {MAX_SPARSE:,} patterns, and "
                f"with {self.base} values for a cell, each reads at most {int(16 / np.log2(self.base))} cells"
            )
        return [*patterns, count("discs", board, [OWN, OTHER], len(board))]

    def _shapes(self, word: str) -> list[Shape]:
        if block := re.fullmatch(r"([1-9])x([1-9])", word):
            rows = int(block[1])
            columns = int(block[2])
            both = np.minimum([(rows, columns), (columns, rows)], [self.game.rows, self.game.columns])
            return list(dict.fromkeys(tuple(itertools.product(range(down), range(across))) for down, across in both))
        if line := re.fullmatch(r"line([2-9]|10)", word):
            return _lines(self.game, int(line[1]))
        return _ring(self.game) if word == "ring" else _shapes_of(self.game, self._groups(word))

    def _groups(self, word: str) -> Sequence[Sequence[int]]:
        game = self.game
        listed = {"whole": whole_lines(self.game), "wins": self.game.lines, "own": self.own}
        if word in listed:
            return listed[word]
        if not re.fullmatch(r"[1-9]x[1-9]|line([2-9]|10)|ring", word):
            raise unknown("word for patterns", word, _WORDS)
        found = (_used_squares(game, cells) for shape in self._shapes(word) for cells in _places(game, shape, 0))
        return list(filter(None, found))

    def _placed(self, groups: Iterable[Sequence[int]]) -> list[Pattern]:
        """Groups that a symmetry maps onto each other share a table."""

        def pattern(group: Sequence[int]) -> Pattern:
            marks = {self.mark: self.base} if self.mark and (self.base + 1) ** len(group) <= _MOST_ROWS else {}
            return cell_digits(tuple(group), group, self.cell | marks, self.base + len(marks))

        return distinct_images(map(pattern, groups), self.game.symmetries)

    def _marked(self) -> list[Pattern]:
        """Small shapes whose cells show every plane beside the piece."""
        kinds = self.base // 2  # the values of one side's piece
        values = kinds * (1 + len(self.classes))  # and those with its class
        cell = self.cell | {OTHER: 1 + values} | {plane: kinds * k for k, plane in enumerate(self.classes, start=1)}
        others = [plane for plane in self.planes if plane not in self.classes]
        cell |= {plane: 1 + 2 * values << k for k, plane in enumerate(others)}
        base = 1 + 2 * values << len(others)
        words = [self.fitting(["ring", "2x2", "1x2"], base)] if self.planes else []
        if self.classes:  # These tell more than the bare pieces do, so they are worth two shapes and larger tables.
            words = [self.fitting([word, "1x2"], base, most_rows=2 * _MOST_ROWS) for word in ("ring", "2x2")]
        return _shared_patterns(self.game, [shape for word in words for shape in self._shapes(word)], cell, base)

    def _plane_rows(self) -> list[Pattern]:
        used = (_in_use(self.game, row) for row in self.game.squares.tolist())
        rows = [row[start : start + 10] for row in used for start in range(0, len(row), 10)]
        return [digits((plane, *row), row, {plane: 1}, base=2) for plane in self.planes for row in rows]


def _in_quadrants(game: Game, patterns: list[Pattern]) -> list[Pattern]:
    """Each goes to the quadrant of its middle. One that lies on an axis stays in no region."""

    def placed(pattern: Pattern) -> Pattern:
        cells = np.array([divmod(square, game.stride) for _, square, _ in pattern.terms])
        down, right = np.sign((2 * cells + 1 - [game.rows, game.columns]).sum(axis=0)).tolist()
        return dataclasses.replace(pattern, region=2 * (down > 0) + (right > 0) if down and right else None)

    return sorted(map(placed, patterns), key=lambda pattern: 4 if pattern.region is None else pattern.region)
