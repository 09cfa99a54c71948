"""The pattern network's forward pass, compiled. `PatternModule` is the same function in torch.

`pattern_rows.py` finds the rows of a dense network, and `sparse_kernels.py` those of a sparse one.

    rows   = one table row for each pattern
    sums   = the sum of those rows                                  (width,)
             A region's rows are summed first, and pass a relu in the columns that are `BENT`.
    hidden = relu(relu(sums) @ hidden_weight + hidden_bias)         (32,)
    logit  = hidden @ output_weight + sums @ skip_weight
    value  = tanh(logit), for the side to move

The weights after the table depend on the stage: the phase of the game, and whether the number of pieces is odd.
"""

import math
from typing import Any

import numpy as np

from ...core.bits import float32, int64
from ...core.jit import generic, implements, inline, kernel
from ...core.lanes import (
    Vector,
    convert,
    fold,
    larger,
    load,
    multiply_add,
    prefetch,
    scratch,
    shift_signed,
    smaller,
    splat,
    store,
    viewed,
    where_set,
)
from ...games.state import Rules, State
from ..knowledge.contract import evaluate, write_planes
from ..knowledge.patterns import MAX_PLANES
from .pattern_rows import (
    GROUP,
    GROUP_ROWS,
    READING,
    SLOTS,
    PatternArrays,
    body_start,
    find_group_rows,
    find_rows,
    forget,
)

LANES = 32  # the hidden layer's size; the width is a multiple of it
MAX_WIDTH = 512
TABLE_SCALE = 512  # The table is int16, in steps of 1 / this. A row of 32 is then one cache line.
SEARCH_SCALE = 4096  # search sees a logit as an integer, times this
BENT = (np.arange(LANES) < 24).astype(np.float32)  # of every 32 columns

_FLOOR = np.where(BENT, 0, -(2**31)).astype(np.int32)  # of a region's total
Net = Any  # the arrays of a dense or a sparse network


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
        wrapped, high = wrapped + row, high + shift_signed(row, byte)
    low, wide = convert(convert(wrapped - (high << byte), np.uint16), np.int32), convert(high, np.int32)
    return (wide << splat(8, wide)) + low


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
    sums, active = scratch(np.float32, MAX_WIDTH), scratch(np.float32, MAX_WIDTH)
    _sum_rows(net, rows, lane, stride, sums)
    return run_body(net, at, sums, active)[1]


@inline
def tanh(logit: float) -> float:
    """Several times quicker than the C library's."""
    return float32(1) - float32(2) / (math.exp(float32(2) * float32(logit)) + float32(1))


@generic
def search_estimate(net: Net, rules: Rules, state: State, room: np.ndarray) -> int:
    """The logit as an integer. `room` is zeros at first, and keeps what was read for the next call."""
    raise NotImplementedError


@inline
def as_estimate(logit: float) -> int:
    return int64(SEARCH_SCALE * (logit if abs(logit) < 1000 else 1000.0 if logit > 0 else -1000.0))


@implements(search_estimate, PatternArrays)
def _search_estimate(net: PatternArrays, rules: Rules, state: State, room: np.ndarray) -> int:
    planes, rows = scratch(np.int64, MAX_PLANES), scratch(np.uint32, SLOTS)
    store(planes, 0, splat(0, load(planes, 0, MAX_PLANES)))
    write_planes(rules, state, planes)
    find_rows(net, planes, viewed(room, READING, (1,))[0], rows)
    for start in range(0, net.plan.width, LANES):  # The table outgrows the cache, so all are asked for at once.
        for pattern in range(net.plan.patterns):
            prefetch(net.table, rows[pattern] + start)
    return as_estimate(_logit(net, rows, int64(0), int64(1), body_start(net, planes)))


@implements(evaluate, PatternArrays)
def _evaluate(evaluator: PatternArrays, rules: Rules, state: State) -> int:
    room = scratch(READING, 1)
    forget(room[0])
    return search_estimate(evaluator, rules, state, room)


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
