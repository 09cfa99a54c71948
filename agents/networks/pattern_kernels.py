"""The pattern network's forward pass, compiled. `PatternModule` is the same function in torch.

    rows   = one table row for each pattern
    sums   = the sum of those rows                                  (width,)
             A region's rows are summed first, and pass a relu in the columns that are `BENT`.
    hidden = relu(relu(sums) @ hidden_weight + hidden_bias)         (32,)
    logit  = hidden @ output_weight + sums @ skip_weight
    value  = tanh(logit), for the side to move

The weights after the table depend on the stage: the phase of the game, and whether the number of discs is odd.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...core.bits import float32, int64, lowest, popcount, without_lowest
from ...core.jit import implements, inline, kernel, subroutine
from ...core.lanes import (
    Vector,
    claim,
    convert,
    fold,
    load,
    multiply_add,
    prefetch,
    scratch,
    shift_signed,
    smaller,
    splat,
    store,
    where_set,
)
from ...games.rules import ONGOING, Rules, play, result_of, status
from ..knowledge.contract import evaluate, write_planes
from ..knowledge.patterns import MAX_PATTERNS, MAX_PLANES, MAX_REGIONS

LANES = 32  # the hidden layer's size; the width is a multiple of it
_PART = 16  # LLVM is slow with a vector whose length is not a power of two.
BLOCK = 3 * _PART  # patterns whose indices are added up together
SLOTS = MAX_PATTERNS + -MAX_PATTERNS % BLOCK  # the length of an array with an entry for each pattern
MAX_WIDTH = 512
SLICE = 32  # boards that a thread takes at a time
TABLE_SCALE = 512  # The table is int16, in steps of 1 / this. A row of 32 is then one cache line.
SEARCH_SCALE = 4096  # search sees a logit as an integer, times this
UNPROVEN = 1 - 2.0**-20  # keeps an estimate below the value of a finished game
BENT = (np.arange(LANES) < 24).astype(np.float32)  # of every 32 columns
_BITS = 64 * MAX_PLANES

PLAN = np.dtype(
    [
        ("patterns", np.int64),
        ("width", np.int64),
        ("planes", np.int64),
        ("regions", np.int64),
        ("region_start", np.uint64, (MAX_REGIONS + 2,)),  # The patterns in no region come last, as one more.
        ("first_row", np.uint32, (SLOTS,)),
        ("last_index", np.uint16, (SLOTS,)),
        ("body_start", np.uint32, (65,)),  # by the number of discs
    ],
    align=True,
)


class PatternArrays(NamedTuple):
    """All flat."""

    rules: Rules
    plan: Any
    weights: np.ndarray  # (blocks, planes, 64, BLOCK): what each bit adds to each pattern's index
    table: np.ndarray  # (rows, width)
    body: np.ndarray  # for each stage: hidden_weight (width, 32), hidden_bias, output_weight, skip_weight


@inline
def _keep_indices(plan: Any, found: Vector, first: int, indices: np.ndarray, rows: np.ndarray) -> None:
    store(indices, first, found)
    inside = smaller(found, load(plan.last_index, first, _PART))  # This keeps even a hostile file inside its table.
    store(rows, first, load(plan.first_row, first, _PART) + convert(inside, np.uint32))


@inline
def find_rows(
    net: PatternArrays, own: int, other: int, planes: np.ndarray, indices: np.ndarray, rows: np.ndarray
) -> None:
    """Each pattern's row. `planes` and `indices` are those of the last board read, so only changed bits cost time."""
    plan, fresh = net.plan, scratch(np.int64, MAX_PLANES)
    fresh[:] = 0
    write_planes(net.rules, own, other, fresh)
    bits, signs, count = scratch(np.uint16, _BITS), scratch(np.uint16, _BITS), np.uint64(0)
    for plane in range(plan.planes):
        now = fresh[plane]
        changed = now ^ planes[plane]
        while changed:
            square = lowest(changed)
            changed = without_lowest(changed)
            bits[count], signs[count] = (64 * plane + square) * BLOCK, 2 * (now >> square & 1) - 1
            count += np.uint64(1)
    store(planes, 0, load(fresh, 0, MAX_PLANES))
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
def read_board(net: PatternArrays, own: int, other: int, rows: np.ndarray) -> None:
    """`find_rows` with no earlier board."""
    planes, indices = scratch(np.int64, MAX_PLANES), scratch(np.uint16, SLOTS)
    planes[:], indices[:] = 0, 0
    find_rows(net, own, other, planes, indices, rows)


@inline
def _fetch_rows(net: PatternArrays, rows: np.ndarray) -> None:
    width = net.plan.width
    for start in range(0, width, LANES):
        for pattern in range(net.plan.patterns):
            prefetch(net.table, rows[pattern] * width + start)


@inline
def region_patterns(net: PatternArrays, region: int) -> range:
    return range(net.plan.region_start[region], net.plan.region_start[region + 1])


@inline
def region_gate(net: PatternArrays, region: int, total: Vector) -> Vector:
    """1 in the columns where a region's total passes its relu, and 0 in the others."""
    bent = load(BENT, 0, LANES) * splat(region < net.plan.regions, total)
    return splat(1, total) - where_set(splat(0, total) - total, bent)


@inline
def _region_total(net: PatternArrays, region: int, rows: np.ndarray, start: int) -> Vector:
    """A long run's sums outgrow 16 bits, and widening every row is slow. So the high bytes are summed as well.

    Neither they nor the low bytes of `MAX_PATTERNS` rows can overflow, so the wrapped total gives the rest.
    """
    wrapped = high = splat(0, load(net.table, 0, LANES))
    width, byte = net.plan.width, splat(8, high)
    for pattern in region_patterns(net, region):
        row = load(net.table, rows[pattern] * width + start, LANES)
        wrapped, high = wrapped + row, high + shift_signed(row, byte)
    low, wide = convert(convert(wrapped - (high << byte), np.uint16), np.int32), convert(high, np.int32)
    return convert((wide << splat(8, wide)) + low, np.float32)


@inline
def _sum_rows(net: PatternArrays, rows: np.ndarray, sums: np.ndarray) -> None:
    for start in range(0, net.plan.width, LANES):
        total = splat(0, load(sums, 0, LANES))
        for region in range(net.plan.regions + 1):
            part = _region_total(net, region, rows, start)
            total = multiply_add(part, region_gate(net, region, part), total)
        store(sums, start, total * splat(1 / TABLE_SCALE, total))


@inline
def run_body(net: PatternArrays, at: int, sums: np.ndarray, active: np.ndarray) -> tuple[Vector, float]:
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


@subroutine
def _logit(net: PatternArrays, rows: np.ndarray, discs: int) -> float:
    sums, active = scratch(np.float32, MAX_WIDTH), scratch(np.float32, MAX_WIDTH)
    _sum_rows(net, rows, sums)
    return run_body(net, int64(net.plan.body_start[popcount(discs)]), sums, active)[1]


@inline
def tanh(logit: float) -> float:
    """Several times quicker than the C library's."""
    return float32(1) - float32(2) / (math.exp(float32(2) * float32(logit)) + float32(1))


@inline
def search_estimate(net: PatternArrays, own: int, other: int, planes: np.ndarray, indices: np.ndarray) -> int:
    """The logit as an integer. `planes` and `indices` are as `find_rows` takes them."""
    rows = scratch(np.uint32, SLOTS)
    find_rows(net, own, other, planes, indices, rows)
    logit = _logit(net, rows, own ^ other)
    return int64(SEARCH_SCALE * (logit if abs(logit) < 1000 else 1000.0 if logit > 0 else -1000.0))


@implements(evaluate, PatternArrays)
def _evaluate(evaluator: PatternArrays, own: int, other: int) -> int:
    planes, indices = scratch(np.int64, MAX_PLANES), scratch(np.uint16, SLOTS)
    planes[:], indices[:] = 0, 0
    return search_estimate(evaluator, own, other, planes, indices)


@inline
def _write_action_values(net: PatternArrays, boards: np.ndarray, values: np.ndarray) -> None:
    """Q(s, a) = -V(the board after a), or the true result if that ends the game. Illegal actions are left alone."""
    planes, indices = scratch(np.int64, MAX_PLANES), scratch(np.uint16, SLOTS)
    planes[:], indices[:] = 0, 0
    rows, fetched = scratch(np.uint32, SLOTS), scratch(np.uint32, SLOTS)
    due, due_action, due_discs = -1, 0, 0  # the board and action whose rows are in `fetched`
    for i in range(len(boards)):
        legal, result = status(net.rules, boards[i, 0], boards[i, 1])
        for _ in range(max(1, popcount(legal)) if result == ONGOING else 0):
            action = lowest(legal)
            legal = without_lowest(legal)
            own, other = play(net.rules, boards[i, 0], boards[i, 1], action)
            after = result_of(net.rules, own, other)
            if after != ONGOING:
                values[i, action] = -after
                continue
            find_rows(net, own, other, planes, indices, rows)
            _fetch_rows(net, rows)  # The table outgrows the cache, so the board before is valued meanwhile.
            if due >= 0:
                values[due, due_action] = -UNPROVEN * tanh(_logit(net, fetched, due_discs))
            rows, fetched, due, due_action, due_discs = fetched, rows, i, action, own ^ other
    if due >= 0:
        values[due, due_action] = -UNPROVEN * tanh(_logit(net, fetched, due_discs))


@kernel
def write_action_values(net: PatternArrays, boards: np.ndarray, values: np.ndarray, taken: np.ndarray) -> None:
    """Several threads may call this at once. `taken` counts the boards that they have begun."""
    start = claim(taken, SLICE)
    while start < len(boards):
        _write_action_values(net, boards[start : start + SLICE], values[start : start + SLICE])
        start = claim(taken, SLICE)


@kernel
def write_rows(net: PatternArrays, boards: np.ndarray, rows: np.ndarray) -> None:
    found = scratch(np.uint32, SLOTS)
    for i in range(len(boards)):
        read_board(net, boards[i, 0], boards[i, 1], found)
        for pattern in range(net.plan.patterns):
            rows[i, pattern] = found[pattern]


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
