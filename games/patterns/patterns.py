"""Patterns: how a board becomes rows of the network's table.

A pattern's index is a weighted count of bits: the sum of `weight` over its terms (plane, square, weight) whose bit is
set. Weights 1 and 2 on the own and other planes, times powers of three, read squares as a base-3 number; equal
weights count discs or moves.

Patterns may be gathered in regions of the board. A region's rows are summed apart and pass a ReLU, so the network can
tell what stands together in one part of the board from the same things in different parts.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..geometry import Symmetry

# Kernels read these.
MAX_PLANES = 8  # of a dense network, which reads every pattern of every state
MAX_PATTERNS = 256
MAX_WORDS = 96  # in the planes of a sparse network, which reads only what has changed
MAX_SPARSE = 8192  # its patterns
MAX_REGIONS = 16
OWN = 0  # every game's first plane: the pieces of the side to move
OTHER = 1  # and its second


@dataclass(frozen=True)
class Pattern:
    table: object  # patterns with the same key share their rows
    size: int
    terms: tuple[tuple[int, int, int], ...]
    region: int | None = None


class Shared(NamedTuple):
    """The key of a table for a shape, wherever it lies. An index's lowest digits are the shape's cells."""

    shape: object
    base: int
    orders: tuple[tuple[int, ...], ...]  # of the cells, in which the shape's own symmetries read them

    def alike(self) -> np.ndarray:
        """For each index, the lowest that is a mirror image of it."""
        cells = len(self.orders[0])
        indices = np.arange(self.base**cells).reshape([self.base] * cells).T
        return np.asarray(np.min([indices.transpose(order).T.ravel() for order in self.orders], axis=0))


def digits(table: object, squares: Sequence[int], planes: dict[int, int] | None = None, base: int = 3) -> Pattern:
    """The squares as digits; `planes` maps a plane to what its bit adds to a digit."""
    planes = planes or {OWN: 1, OTHER: 2}
    terms = tuple(
        (plane, square, digit * base**place) for place, square in enumerate(squares) for plane, digit in planes.items()
    )
    return Pattern(table, max(planes.values()) * (base ** len(squares) - 1) // (base - 1) + 1, terms)


def cell_digits(table: object, squares: Sequence[int], planes: dict[int, int], base: int) -> Pattern:
    """As `digits`, where several planes may add up to one digit."""
    return replace(digits(table, squares, planes, base), size=base ** len(squares))


def count(table: object, squares: Iterable[int], planes: Sequence[int], most: int) -> Pattern:
    return Pattern(table, most + 1, tuple((plane, square, 1) for square in squares for plane in planes))


def product(first: Pattern, second: Pattern) -> Pattern:
    """One row for each pair of their indices."""
    scaled = tuple((plane, square, weight * first.size) for plane, square, weight in second.terms)
    return Pattern(first.table, first.size * second.size, first.terms + scaled, first.region)


def images(pattern: Pattern, symmetries: Iterable[Symmetry]) -> list[Pattern]:
    """The pattern wherever a symmetry takes it, once for each set of squares, all on one table."""
    found: dict[frozenset[tuple[int, int]], Pattern] = {}
    for symmetry in symmetries:
        terms = tuple((plane, symmetry(square), weight) for plane, square, weight in pattern.terms)
        found.setdefault(frozenset(term[:2] for term in terms), Pattern(pattern.table, pattern.size, terms))
    return list(found.values())


def distinct_images(patterns: Iterable[Pattern], symmetries: Sequence[Symmetry]) -> list[Pattern]:
    """Of patterns that are images of each other, the first lends its table to all."""
    found: dict[frozenset[tuple[int, int]], Pattern] = {}
    for pattern in patterns:
        for image in images(pattern, symmetries):
            found.setdefault(frozenset(term[:2] for term in image.terms), image)
    return list(found.values())


def in_regions(symmetries: Sequence[Symmetry], *kinds: tuple[Sequence[int], Sequence[Pattern]]) -> list[Pattern]:
    """Each kind of region is some squares that anchor it, and its patterns. Every image of an anchor gets a region."""
    regions = [
        (patterns, [symmetry for symmetry in symmetries if tuple(sorted(map(symmetry, anchor))) == place])
        for anchor, patterns in kinds
        for place in sorted({tuple(sorted(map(symmetry, anchor))) for symmetry in symmetries})
    ]
    return [
        replace(image, region=region)
        for region, (patterns, turns) in enumerate(regions)
        for pattern in patterns
        for image in images(pattern, turns)
    ]
