"""The forward pass of a sparse pattern network, which may have thousands of patterns.

An accumulator keeps one state's sums, and another is valued by the rows of only those patterns that read a changed bit.
The sums are integers, so a value does not depend on which state was kept.
"""

from typing import Any, NamedTuple

import numpy as np

from ....core.kernels.bits import bit_list, int64, popcount
from ....core.kernels.jit import implements, inline, kernel, subroutine
from ....core.kernels.lanes import convert, keep_apart, load, scratch, splat, store, viewed
from ....games.knowledge import evaluate, write_planes
from ....games.patterns.patterns import MAX_SPARSE, MAX_WORDS
from ....games.state import MAX_CELLS, Rules, State
from .dense import LANES, MAX_WIDTH, TABLE_SCALE, Accumulator, as_estimate, run_body, search_estimate, tanh

_LIST = MAX_SPARSE + 1
_NEAR = 4  # bits by which a state may be further from the kept one than it need be

SPARSE_PLAN = np.dtype(
    [
        ("patterns", np.int64),
        ("width", np.int64),
        ("words", np.int64),  # of all the planes
        ("plane_words", np.int64),
        ("body_start", np.uint32, (MAX_CELLS + 1,)),  # by the number of pieces
        ("term_start", np.uint32, (64 * MAX_WORDS + 1,)),  # by bit
        ("reach", np.uint32, (MAX_SPARSE, 2)),  # each pattern's start in `row_map`, and its last index
    ],
    align=True,
)
_ACCUMULATOR = np.dtype(
    [
        ("is_begun", np.int64),
        ("planes", np.int64, (MAX_WORDS,)),
        ("sums", np.int32, (MAX_WIDTH,)),
        ("rows", np.uint32, (MAX_SPARSE,)),
        ("indices", np.uint16, (MAX_SPARSE,)),
        ("changes", np.uint16, (MAX_SPARSE,)),  # to the indices; all zero between calls
    ],
    align=True,
)
ACCUMULATOR_WORDS = _ACCUMULATOR.itemsize // 8  # more than a dense network needs


class SparseArrays(NamedTuple):
    """All flat. The table and the body are as in `PatternArrays`, and the table's first row is all zeros."""

    plan: Any
    terms: np.ndarray  # by bit: | pattern | what the bit adds to its index: 16 |
    row_map: np.ndarray  # from indices to rows. Mirror images share a row, and an empty shape has the first.
    table: np.ndarray
    body: np.ndarray


@inline
def _row_of(net: SparseArrays, pattern: int, index: Any) -> int:
    reach = net.plan.reach
    return int64(net.row_map[reach[pattern, 0] + min(np.uint32(index), reach[pattern, 1])])


@inline
def _terms_of(net: SparseArrays, bit: int) -> range:
    return range(np.uint64(net.plan.term_start[np.uint64(bit)]), np.uint64(net.plan.term_start[np.uint64(bit + 1)]))


@inline
def sparse_body_start(net: SparseArrays, planes: np.ndarray) -> int:
    pieces = 0
    for word in range(2 * net.plan.plane_words):
        pieces += popcount(planes[word])
    return int64(net.plan.body_start[pieces])


@inline
def list_rows(net: SparseArrays, planes: np.ndarray, rows: np.ndarray) -> int:
    """Write the rows of the patterns that are not empty, and return their number."""
    indices = scratch(np.uint16, MAX_SPARSE)
    count = 0
    for pattern in range(net.plan.patterns):
        indices[pattern] = 0
    for word in range(net.plan.words):
        for bit in bit_list(planes[word], 0):
            for term in _terms_of(net, 64 * word + bit):
                indices[np.uint16(net.terms[term] >> 16)] += np.uint16(net.terms[term])
    for pattern in range(net.plan.patterns):
        row = _row_of(net, pattern, indices[pattern])
        rows[np.uint64(count)] = row
        count = count + (row != 0)
    return count


@subroutine
def _begin(net: SparseArrays, accumulator: Accumulator) -> None:
    """Keep the state with no bit set."""
    width = net.plan.width
    accumulator.is_begun = 1
    for word in range(net.plan.words):
        accumulator.planes[word] = 0
    for column in range(width):
        accumulator.sums[column] = 0
    for pattern in range(net.plan.patterns):
        row = _row_of(net, pattern, 0)
        accumulator.rows[pattern] = row
        accumulator.indices[pattern] = 0
        accumulator.changes[pattern] = 0
        if row:
            for column in range(width):
                accumulator.sums[column] += net.table[row * width + column]


@inline
def _note_changes(net: SparseArrays, planes: np.ndarray, accumulator: Accumulator, touched: np.ndarray) -> int:
    """List the patterns whose indices may differ from the kept ones, and return their number."""
    count = 0
    most = net.plan.patterns
    for word in range(net.plan.words):
        now = planes[word]
        for bit in bit_list(now ^ accumulator.planes[word], 0):
            sign = 2 * (now >> bit & 1) - 1
            for term in _terms_of(net, 64 * word + bit):
                pattern = np.uint16(net.terms[term] >> 16)
                before = accumulator.changes[pattern]
                accumulator.changes[pattern] = before + sign * net.terms[term]
                touched[np.uint64(count)] = pattern
                count = min(most, count + (before == 0))
    if count == most:  # One may be listed twice, so a full list may lack another.
        for every in range(most):
            touched[every] = every
    return count


@subroutine
def _sum_rows(net: SparseArrays, planes: np.ndarray, accumulator: Accumulator, sums: np.ndarray, keeps: int) -> None:
    """The sums for these planes. With `keeps`, they become the kept state."""
    touched = scratch(np.uint16, _LIST)
    old = scratch(np.uint32, _LIST)
    new = scratch(np.uint32, _LIST)
    width = net.plan.width
    count = 0
    for k in range(_note_changes(net, planes, accumulator, touched)):
        pattern = touched[k]
        index = np.uint16(accumulator.indices[pattern] + accumulator.changes[pattern])
        before = accumulator.rows[pattern]
        row = _row_of(net, pattern, index)
        accumulator.changes[pattern] = 0
        old[np.uint64(count)] = before
        new[np.uint64(count)] = row
        count = count + (row != before)
        if keeps:
            accumulator.indices[pattern] = index
            accumulator.rows[pattern] = row
    for start in range(0, width, LANES):
        total = load(accumulator.sums, start, LANES)
        for k in range(count):
            added = convert(load(net.table, new[k] * width + start, LANES), np.int32)
            total = total + added - convert(load(net.table, old[k] * width + start, LANES), np.int32)
        store(sums, start, convert(total, np.float32) * splat(1 / TABLE_SCALE, load(sums, 0, LANES)))
        if keeps:
            store(accumulator.sums, start, total)
    if keeps:
        for word in range(net.plan.words):
            accumulator.planes[word] = planes[word]


@inline
def _logit(net: SparseArrays, planes: np.ndarray, accumulator: Accumulator, keeps: int) -> float:
    sums = scratch(np.float32, MAX_WIDTH)
    active = scratch(np.float32, MAX_WIDTH)
    _sum_rows(net, planes, accumulator, sums, int64(keeps))
    return run_body(net, sparse_body_start(net, planes), sums, active)[1]


@implements(search_estimate, SparseArrays)
def _search_estimate(net: SparseArrays, rules: Rules, state: State, room: np.ndarray) -> int:
    planes = scratch(np.int64, MAX_WORDS)
    accumulator = viewed(room, _ACCUMULATOR, (1,))[0]
    if not accumulator.is_begun:
        _begin(net, accumulator)
    for word in range(net.plan.words):
        planes[word] = 0
    write_planes(rules, state, planes)
    return as_estimate(_logit(net, planes, accumulator, 1))


@subroutine
def _estimate_afresh(net: SparseArrays, rules: Rules, state: State) -> int:
    keep_apart()
    room = scratch(np.int64, ACCUMULATOR_WORDS)
    room[0] = 0
    return search_estimate(net, rules, state, room)


@implements(evaluate, SparseArrays)
def _evaluate(evaluator: SparseArrays, rules: Rules, state: State) -> int:
    return _estimate_afresh(evaluator, rules, state)


@inline
def _distance(net: SparseArrays, planes: np.ndarray, other: np.ndarray) -> int:
    bits = 0
    for word in range(net.plan.words):
        bits += popcount(planes[word] ^ other[word])
    return bits


@kernel
def write_sparse_values(net: SparseArrays, planes: np.ndarray, values: np.ndarray) -> None:
    """Afterstates come parent by parent. What most of three siblings agree on is their parent's board, and is kept."""
    accumulator = scratch(_ACCUMULATOR, 1)[0]
    common = scratch(np.int64, MAX_WORDS)
    last = len(planes) - 1
    _begin(net, accumulator)
    for i in range(len(planes)):
        distance = _distance(net, planes[i], accumulator.planes)
        if distance > _NEAR:
            for word in range(net.plan.words):
                a = planes[i, word]
                b = planes[min(i + 1, last), word]
                c = planes[min(i + 2, last), word]
                common[word] = a & b | c & (a | b)
            if _distance(net, planes[i], common) + _NEAR < distance:
                _sum_rows(net, common, accumulator, scratch(np.float32, MAX_WIDTH), int64(1))
        values[i] = tanh(_logit(net, planes[i], accumulator, 0))


@kernel
def write_sparse_rows(net: SparseArrays, planes: np.ndarray, rows: np.ndarray) -> None:
    found = scratch(np.uint32, _LIST)
    for i in range(len(planes)):
        count = list_rows(net, planes[i], found)
        for place in range(net.plan.patterns):
            rows[i, place] = found[place] if place < count else 0
