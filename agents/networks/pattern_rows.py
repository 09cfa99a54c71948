"""Finding the table rows of a dense pattern network: for a group of states at once, or for one from the last.

A pattern's index is a sum of terms, each a weight that counts if one bit of the planes is set. Training has many states
at hand, so there a vector holds one bit of each state, and a term costs one addition for the whole group. A search has
one state at a time, so there a vector holds many patterns, and only the bits that have changed cost anything.

An index is never taken past its pattern's last, which keeps even a hostile file inside its table.
"""

from typing import Any, NamedTuple

import numpy as np

from ...core.bit_list import bit_list
from ...core.bits import int64, popcount
from ...core.jit import inline, subroutine
from ...core.lanes import Vector, convert, load, same_bits, scratch, shift_signed, smaller, splat, store, viewed
from ...games.state import MAX_CELLS
from ..knowledge.patterns import MAX_PATTERNS, MAX_PLANES, MAX_REGIONS

GROUP = 32  # states whose rows are found together
_PAIRS = GROUP // 2
GROUP_ROWS = GROUP * (MAX_PATTERNS + 1)  # A group's rows lie pattern by pattern. Prefetching may look past the last.
_PART = 32  # LLVM is slow with a vector whose length is not a power of two.
BLOCK = 3 * _PART  # patterns whose indices are added up together
SLOTS = MAX_PATTERNS + -MAX_PATTERNS % BLOCK  # the length of an array with an entry for each pattern
_BITS = 64 * MAX_PLANES
_GROUP_BITS = GROUP * _BITS

PLAN = np.dtype(
    [
        ("patterns", np.int64),
        ("width", np.int64),
        ("planes", np.int64),
        ("regions", np.int64),
        ("region_start", np.uint64, (MAX_REGIONS + 2,)),  # The patterns in no region come last, as one more.
        ("first_row", np.uint32, (SLOTS,)),
        ("last_index", np.uint16, (SLOTS,)),
        ("term_start", np.uint32, (MAX_PATTERNS + 1,)),
        ("body_start", np.uint32, (MAX_CELLS + 1,)),  # by the number of pieces
    ],
    align=True,
)
# A processor splats 32 bits straight from memory, but not 16. So a term has its weight in both halves of a word.
TERM = np.dtype([("mask_at", np.uint32), ("weight_twice", np.uint32)], align=True)
# What is kept of the last state that was read, so that the next costs only what differs from it.
READING = np.dtype([("planes", np.int64, (MAX_PLANES,)), ("indices", np.uint16, (SLOTS,))], align=True)
Reading = Any


class PatternArrays(NamedTuple):
    """All flat."""

    plan: Any
    weights: np.ndarray  # (blocks, planes, 64, BLOCK): what each bit adds to each pattern's index
    terms: np.ndarray  # of `TERM`: the same weights, pattern by pattern and without the zeros
    table: np.ndarray  # (rows, width)
    body: np.ndarray  # for each stage: hidden_weight (width, 32), hidden_bias, output_weight, skip_weight


@inline
def body_start(net: PatternArrays, planes: np.ndarray) -> int:
    """Where the weights of the state's stage begin."""
    return int64(net.plan.body_start[popcount(planes[0] | planes[1])])


@inline
def _spread_bits(net: PatternArrays, planes: np.ndarray, first: int, masks: np.ndarray) -> None:
    """For each bit of the planes, a lane for each state that is all ones or all zeros."""
    quarters, row = viewed(planes, np.uint16, (4 * planes.size,)), scratch(np.uint16, GROUP)
    for quarter in range(4 * net.plan.planes):
        for lane in range(GROUP):
            row[lane] = quarters[np.uint64(4 * MAX_PLANES * min(first + lane, len(planes) - 1) + quarter)]
        bits = load(row, 0, GROUP)
        for bit in range(16):
            store(masks, GROUP * (16 * quarter + bit), shift_signed(bits << splat(15 - bit, bits), splat(15, bits)))


@subroutine
def find_group_rows(net: PatternArrays, planes: np.ndarray, first: int, rows: np.ndarray, scale: int) -> None:
    """`scale` times each row, at `GROUP * pattern + state`, from the state `first` on. The last fills a short group."""
    plan, terms, masks = net.plan, net.terms, scratch(np.uint16, _GROUP_BITS)
    _spread_bits(net, planes, first, masks)
    pairs = load(rows, 0, _PAIRS)  # only for its type
    for pattern in range(plan.patterns):
        found = splat(0, load(masks, 0, GROUP))
        for term in range(np.uint64(plan.term_start[pattern]), np.uint64(plan.term_start[pattern + 1])):
            weight = same_bits(splat(terms[term].weight_twice, pairs), found)
            found = found + (load(masks, terms[term].mask_at, GROUP) & weight)
        inside = convert(smaller(found, splat(plan.last_index[pattern], found)), np.uint32)
        store(rows, GROUP * pattern, (splat(plan.first_row[pattern], inside) + inside) * splat(scale, inside))


@inline
def _keep_indices(plan: Any, found: Vector, first: int, indices: np.ndarray, rows: np.ndarray) -> None:
    store(indices, first, found)
    inside = smaller(found, load(plan.last_index, first, _PART))
    starts = load(plan.first_row, first, _PART)
    store(rows, first, (starts + convert(inside, np.uint32)) * splat(plan.width, starts))


@inline
def find_rows(net: PatternArrays, planes: np.ndarray, reading: Reading, rows: np.ndarray) -> None:
    """Where each pattern's row starts in the table, for one state."""
    plan, indices = net.plan, reading.indices
    bits, signs, count = scratch(np.uint16, _BITS), scratch(np.uint16, _BITS), np.uint64(0)
    for plane in range(plan.planes):
        now = planes[plane]
        for square in bit_list(now ^ reading.planes[plane], 0):
            bits[count], signs[count] = (64 * plane + square) * BLOCK, 2 * (now >> square & 1) - 1
            count += np.uint64(1)
    store(reading.planes, 0, load(planes, 0, MAX_PLANES))
    for first in range(0, plan.patterns, BLOCK):
        a, b = load(indices, first, _PART), load(indices, first + _PART, _PART)
        c = load(indices, first + 2 * _PART, _PART)
        for k in range(count):
            sign, at = splat(signs[k], a), first * _BITS + bits[k]
            a = a + sign * load(net.weights, at, _PART)
            b = b + sign * load(net.weights, at + _PART, _PART)
            c = c + sign * load(net.weights, at + 2 * _PART, _PART)
        _keep_indices(plan, a, first, indices, rows)
        _keep_indices(plan, b, first + _PART, indices, rows)
        _keep_indices(plan, c, first + 2 * _PART, indices, rows)


@inline
def forget(reading: Reading) -> None:
    store(reading.planes, 0, splat(0, load(reading.planes, 0, MAX_PLANES)))
    for first in range(0, SLOTS, _PART):
        store(reading.indices, first, splat(0, load(reading.indices, 0, _PART)))
