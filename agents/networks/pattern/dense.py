"""The pattern network's forward pass, compiled. `PatternModule` is the same function in torch.

    rows   = one table row for each pattern
    sums   = the sum of those rows                                  (width,)
             A region's rows are summed first, and pass a relu in the columns that are `BENT`.
    hidden = relu(relu(sums) @ hidden_weight + hidden_bias)         (32,)
    logit  = hidden @ output_weight + sums @ skip_weight
    value  = tanh(logit), for the side to move

The weights after the table depend on the stage: the phase of the game, and whether the number of pieces is odd.

This file finds the rows of a dense network, and `sparse.py` those of a sparse one. A pattern's index is a sum of terms,
each a weight that counts if one bit of the planes is set. Training has many states at hand, so there a vector holds one
bit of each state, and a term costs one addition for the whole group. A search has one state at a time, so there a
vector holds many patterns, and an accumulator lets only the bits that have changed cost anything.

An index is never taken past its pattern's last, which keeps even a hostile file inside its table.

`int64(1)` and the like stand where a literal would make Numba compile another copy of the function that it is given to.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ....core.kernels.bits import bit_list, float32, int64, popcount
from ....core.kernels.jit import generic, implements, inline, kernel, subroutine
from ....core.kernels.lanes import (
    Vector,
    convert,
    fold,
    keep_apart,
    larger,
    load,
    multiply_add,
    prefetch,
    same_bits,
    scratch,
    shift_signed,
    smaller,
    splat,
    store,
    viewed,
    where_set,
)
from ....games.knowledge import evaluate, write_first_planes
from ....games.patterns.patterns import MAX_PATTERNS, MAX_PLANES, MAX_REGIONS
from ....games.state import MAX_CELLS, Rules, State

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
_ACCUMULATOR = np.dtype([("planes", np.int64, (MAX_PLANES,)), ("indices", np.uint16, (SLOTS,))], align=True)
Accumulator = Any

LANES = 32  # the hidden layer's size; the width is a multiple of it
MAX_WIDTH = 512
TABLE_SCALE = 512  # The table is int16, in steps of 1 / this. A row of 32 is then one cache line.
SEARCH_SCALE = 4096  # search sees a logit as an integer, times this
BENT = (np.arange(LANES) < 24).astype(np.float32)  # of every 32 columns

_FLOOR = np.where(BENT, 0, -(2**31)).astype(np.int32)  # of a region's total
Net = Any  # the arrays of a dense or a sparse network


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
    quarters = viewed(planes, np.uint16, (4 * planes.size,))
    row = scratch(np.uint16, GROUP)
    for quarter in range(4 * net.plan.planes):
        for lane in range(GROUP):
            row[lane] = quarters[np.uint64(4 * MAX_PLANES * min(first + lane, len(planes) - 1) + quarter)]
        bits = load(row, 0, GROUP)
        for bit in range(16):
            store(masks, GROUP * (16 * quarter + bit), shift_signed(bits << splat(15 - bit, bits), splat(15, bits)))


@subroutine
def find_group_rows(net: PatternArrays, planes: np.ndarray, first: int, rows: np.ndarray, scale: int) -> None:
    """`scale` times each row, at `GROUP * pattern + state`, from the state `first` on. The last fills a short group."""
    plan = net.plan
    terms = net.terms
    masks = scratch(np.uint16, _GROUP_BITS)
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
def _find_rows(net: PatternArrays, planes: np.ndarray, accumulator: Accumulator, rows: np.ndarray) -> None:
    """Where each pattern's row starts in the table, for one state."""
    plan = net.plan
    indices = accumulator.indices
    bits = scratch(np.uint16, _BITS)
    signs = scratch(np.uint16, _BITS)
    count = np.uint64(0)
    for plane in range(plan.planes):
        now = planes[plane]
        for square in bit_list(now ^ accumulator.planes[plane], 0):
            bits[count] = (64 * plane + square) * BLOCK
            signs[count] = 2 * (now >> square & 1) - 1
            count += np.uint64(1)
    store(accumulator.planes, 0, load(planes, 0, MAX_PLANES))
    for first in range(0, plan.patterns, BLOCK):
        a = load(indices, first, _PART)
        b = load(indices, first + _PART, _PART)
        c = load(indices, first + 2 * _PART, _PART)
        for k in range(count):
            sign = splat(signs[k], a)
            at = first * _BITS + bits[k]
            a = a + sign * load(net.weights, at, _PART)
            b = b + sign * load(net.weights, at + _PART, _PART)
            c = c + sign * load(net.weights, at + 2 * _PART, _PART)
        _keep_indices(plan, a, first, indices, rows)
        _keep_indices(plan, b, first + _PART, indices, rows)
        _keep_indices(plan, c, first + 2 * _PART, indices, rows)


@inline
def _clear(accumulator: Accumulator) -> None:
    store(accumulator.planes, 0, splat(0, load(accumulator.planes, 0, MAX_PLANES)))
    for first in range(0, SLOTS, _PART):
        store(accumulator.indices, first, splat(0, load(accumulator.indices, 0, _PART)))


@inline
def region_patterns(net: PatternArrays, region: int) -> range:
    return range(net.plan.region_start[region], net.plan.region_start[region + 1])


@inline
def region_gate(net: PatternArrays, region: int, total: Vector) -> Vector:
    """1 in the columns where a region's total passes its relu, and 0 in the others."""
    bent = load(BENT, 0, LANES) * splat(region < net.plan.regions, total)
    return splat(1, total) - where_set(splat(0, total) - total, bent)


@inline
def _region_total(net: PatternArrays, region: int, rows: np.ndarray, lane: int, stride: int, start: int) -> Vector:
    """A long run's sums outgrow 16 bits, and widening every row is slow. So the high bytes are summed as well.

    Neither they nor the low bytes of `MAX_PATTERNS` rows can overflow, so the wrapped total gives the rest.
    A state's rows are `stride` apart from `lane` on. In a group, those of the next state are fetched meanwhile.
    """
    wrapped = high = splat(0, load(net.table, 0, LANES))
    byte = splat(8, high)
    for pattern in region_patterns(net, region):
        at = np.uint64(stride) * pattern + np.uint64(lane)
        row = load(net.table, rows[at] + start, LANES)
        if stride > 1:
            prefetch(net.table, rows[at + np.uint64(1)] + start)
        wrapped = wrapped + row
        high = high + shift_signed(row, byte)
    low = convert(convert(wrapped - (high << byte), np.uint16), np.int32)
    widened = convert(high, np.int32)
    return (widened << splat(8, widened)) + low


@inline
def _sum_rows(net: PatternArrays, rows: np.ndarray, lane: int, stride: int, sums: np.ndarray) -> None:
    for start in range(0, net.plan.width, LANES):
        floor = load(_FLOOR, 0, LANES)
        total = splat(0, floor)
        for region in range(net.plan.regions + 1):
            part = _region_total(net, region, rows, lane, stride, start)
            total = total + (larger(part, floor) if region < net.plan.regions else part)
        store(sums, start, convert(total, np.float32) * splat(1 / TABLE_SCALE, load(sums, 0, LANES)))


@inline
def run_body(net: Net, at: int, sums: np.ndarray, active: np.ndarray) -> tuple[Vector, float]:
    """(hidden, logit), with the stage's weights from `at` in the body. `active` gets relu(sums)."""
    width = net.plan.width
    bias_at = at + width * LANES
    hidden = load(net.body, bias_at, LANES)
    output = more = splat(0, hidden)
    for start in range(0, width, LANES):
        chunk = load(sums, start, LANES)
        store(active, start, where_set(chunk, chunk))
        output = multiply_add(chunk, load(net.body, bias_at + 2 * LANES + start, LANES), output)
    for pair in range(width // 2):  # Two chains of additions, so that neither waits for the other.
        weights_at = at + 2 * pair * LANES
        hidden = multiply_add(splat(active[2 * pair], hidden), load(net.body, weights_at, LANES), hidden)
        more = multiply_add(splat(active[2 * pair + 1], more), load(net.body, weights_at + LANES, LANES), more)
    hidden = where_set(hidden + more, hidden + more)
    return hidden, fold(multiply_add(hidden, load(net.body, bias_at + LANES, LANES), output))


@inline
def _logit(net: PatternArrays, rows: np.ndarray, lane: int, stride: int, at: int) -> float:
    sums = scratch(np.float32, MAX_WIDTH)
    active = scratch(np.float32, MAX_WIDTH)
    _sum_rows(net, rows, lane, stride, sums)
    return run_body(net, at, sums, active)[1]


@inline
def tanh(logit: float) -> float:
    """Several times quicker than the C library's."""
    return float32(1) - float32(2) / (math.exp(float32(2) * float32(logit)) + float32(1))


@generic
def search_estimate(net: Net, rules: Rules, state: State, room: np.ndarray) -> int:
    """The logit as an integer. `room` is zeros at first, and holds the accumulator from one call to the next."""
    raise NotImplementedError


@inline
def as_estimate(logit: float) -> int:
    limit = 1000.0 if logit > 0 else -1000.0
    return int64(SEARCH_SCALE * (logit if abs(logit) < 1000 else limit))


@implements(search_estimate, PatternArrays)
def _search_estimate(net: PatternArrays, rules: Rules, state: State, room: np.ndarray) -> int:
    planes = scratch(np.int64, MAX_PLANES)
    rows = scratch(np.uint32, SLOTS)
    store(planes, 0, splat(0, load(planes, 0, MAX_PLANES)))
    write_first_planes(rules, state, planes, net.plan.planes)
    _find_rows(net, planes, viewed(room, _ACCUMULATOR, (1,))[0], rows)
    for start in range(0, net.plan.width, LANES):  # The table outgrows the cache, so all are asked for at once.
        for pattern in range(net.plan.patterns):
            prefetch(net.table, rows[pattern] + start)
    return as_estimate(_logit(net, rows, int64(0), int64(1), body_start(net, planes)))


@subroutine
def _estimate_afresh(net: PatternArrays, rules: Rules, state: State) -> int:
    keep_apart()
    room = scratch(_ACCUMULATOR, 1)
    _clear(room[0])
    return search_estimate(net, rules, state, room)


@implements(evaluate, PatternArrays)
def _evaluate(evaluator: PatternArrays, rules: Rules, state: State) -> int:
    return _estimate_afresh(evaluator, rules, state)


@kernel
def write_values(net: PatternArrays, planes: np.ndarray, values: np.ndarray) -> None:
    rows = scratch(np.uint32, GROUP_ROWS)
    for first in range(0, len(planes), GROUP):
        find_group_rows(net, planes, first, rows, net.plan.width)
        for i in range(first, min(first + GROUP, len(planes))):
            values[i] = _logit(net, rows, i - first, int64(GROUP), body_start(net, planes[i]))
    for i in range(len(values)):
        values[i] = tanh(values[i])


@kernel
def write_rows(net: PatternArrays, planes: np.ndarray, rows: np.ndarray) -> None:
    found = scratch(np.uint32, GROUP_ROWS)
    for first in range(0, len(planes), GROUP):
        find_group_rows(net, planes, first, found, int64(1))
        for i in range(first, min(first + GROUP, len(planes))):
            for pattern in range(net.plan.patterns):
                rows[i, pattern] = found[GROUP * pattern + i - first]


@inline
def fixed_point(weights: Vector) -> Vector:
    """Float lanes as the table holds them."""
    most = splat(32767, weights)
    opposite = smaller(weights * splat(-TABLE_SCALE, weights), most)
    return convert(convert(smaller(opposite * splat(-1, weights), most), np.int32), np.int16)


@kernel
def write_table(weights: np.ndarray, table: np.ndarray) -> None:
    for start in range(0, len(table), LANES):
        store(table, start, fixed_point(load(weights, start, LANES)))
