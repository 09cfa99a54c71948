"""Patterns: how a board becomes rows of the network's table.

A pattern's index is a weighted count of bits: the sum of `weight` over its terms (plane, square, weight) whose bit is
set. Weights 1 and 2 on the own and other planes, times powers of three, read squares as a base-3 number; equal
weights count discs or moves.

Patterns may be gathered in regions of the board. A region's rows are summed apart and pass a ReLU, so the network can
tell what stands together in one part of the board from the same things in different parts.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...games.geometry import Symmetry

# Kernels read these.
MAX_PLANES = 8
MAX_PATTERNS = 256
MAX_REGIONS = 16
OWN, OTHER = 0, 1  # every game's first two planes


@dataclass(frozen=True)
class Pattern:
    table: object  # patterns with the same key share their rows
    size: int
    terms: tuple[tuple[int, int, int], ...]
    region: int | None = None


def digits(table: object, squares: Sequence[int], planes: dict[int, int] | None = None, base: int = 3) -> Pattern:
    """The squares as digits; `planes` maps a plane to what its bit adds to a digit."""
    planes = planes or {OWN: 1, OTHER: 2}
    terms = tuple(
        (plane, square, digit * base**place) for place, square in enumerate(squares) for plane, digit in planes.items()
    )
    return Pattern(table, max(planes.values()) * (base ** len(squares) - 1) // (base - 1) + 1, terms)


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


def in_regions(patterns: Sequence[Pattern], symmetries: Sequence[Symmetry], anchor: int) -> list[Pattern]:
    """The patterns of the region round the square `anchor`, and their images, in a region for each image of it."""
    return [
        replace(image, region=region)
        for region in sorted({symmetry(anchor) for symmetry in symmetries})
        for pattern in patterns
        for image in images(pattern, [symmetry for symmetry in symmetries if symmetry(anchor) == region])
    ]


def pattern_tensors(patterns: Sequence[Pattern]) -> dict[str, np.ndarray]:
    """Patterns as a checkpoint stores them. They must come region by region, and those in none last."""
    weights = np.zeros((len(patterns), MAX_PLANES, 64), np.uint16)
    starts: dict[object, int] = {}
    rows = 0
    for index, pattern in enumerate(patterns):
        for plane, square, weight in pattern.terms:
            weights[index, plane, square] += weight
        if pattern.table not in starts:
            starts[pattern.table] = rows
            rows += pattern.size
    ends = {pattern.region: index + 1 for index, pattern in enumerate(patterns) if pattern.region is not None}
    return {
        "region_ends": np.array(list(ends.values()), np.int32),
        "pattern_weights": weights,
        "pattern_starts": np.array([starts[pattern.table] for pattern in patterns], np.int32),
        "pattern_sizes": np.array([pattern.size for pattern in patterns], np.int32),
    }
