"""The pattern network's update on a CPU: backpropagation by hand, compiled, and the merge of what its copies learned.

The usual loss is the cross-entropy between (value + 1) / 2 and (target + 1) / 2, whose slope at the logit is
value - target.

The body learns by Adam, once a batch. A table row learns at once from each sample, while it is still in the cache, at
a rate of its own: RMSprop with one running mean square for the whole row.

In a merge, a row that is seldom seen takes the sum of its changes, since each came from other samples. A row that many
samples touch has been corrected in full by every copy, so it takes their mean: the sum would overshoot.
"""

import math
from typing import NamedTuple

import numpy as np

from ...agents.networks.pattern.dense import (
    GROUP,
    GROUP_ROWS,
    LANES,
    MAX_WIDTH,
    Net,
    PatternArrays,
    body_start,
    find_group_rows,
    fixed_point,
    region_gate,
    region_patterns,
    run_body,
    tanh,
)
from ...agents.networks.pattern.sparse import SparseArrays, list_rows, sparse_body_start
from ...core.kernels.bits import float32, int64
from ...core.kernels.jit import generic, implements, inline, kernel
from ...core.kernels.lanes import (
    Vector,
    claim,
    fold,
    load,
    multiply_add,
    prefetch,
    scratch,
    splat,
    store,
    viewed,
    where_set,
)
from ...games.patterns.patterns import MAX_REGIONS, MAX_SPARSE

_BETA_1 = 0.9
_BETA_2 = 0.995
_LOSS_EVERY = 8  # The loss is only shown, so a share of the samples is enough.
_AHEAD = 8  # samples that are fetched while one is copied
_GATES = (MAX_REGIONS + 1) * MAX_WIDTH
_SPARSE_ROWS = MAX_SPARSE + 1


LOSSES = ("cross_entropy", "huber", "mse")
CROSS_ENTROPY, HUBER, MSE = range(len(LOSSES))


class Samples(NamedTuple):
    planes: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    errors: np.ndarray  # to be filled with each sample's value less its target
    loss: int  # its place in `LOSSES`


class Optimiser(NamedTuple):
    gradient: np.ndarray  # of the body, summed over the batch so far
    mean: np.ndarray
    mean_square: np.ndarray
    rows: np.ndarray  # (rows, 2): each row's rate, and its sum of squared gradients in this round


@inline
def _accumulate(array: np.ndarray, at: int, scale: float, vector: Vector) -> None:
    store(array, at, multiply_add(splat(scale, vector), vector, load(array, at, LANES)))


@inline
def _row(rows: np.ndarray, pattern: int, lane: int) -> int:
    return int64(rows[np.uint64(GROUP) * np.uint64(pattern) + np.uint64(lane)])


@inline
def _sum_rows(net: PatternArrays, rows: np.ndarray, lane: int, sums: np.ndarray, gates: np.ndarray) -> None:
    width = net.plan.width
    for start in range(0, width, LANES):
        total = splat(0, load(sums, 0, LANES))
        for region in range(net.plan.regions + 1):
            part = splat(0, total)
            for pattern in region_patterns(net, region):
                part = part + load(net.table, _row(rows, pattern, lane) * width + start, LANES)
            gate = region_gate(net, region, part)
            store(gates, region * width + start, gate)
            total = multiply_add(part, gate, total)
        store(sums, start, total)


@inline
def _backward(
    net: Net,
    gradient: np.ndarray,
    at: int,
    sums: np.ndarray,
    hidden: Vector,
    error: float,
    slopes: np.ndarray,
) -> float:
    """Add to the body's gradient, and put the loss's slope at each sum in `slopes`. Returns their mean square."""
    width = net.plan.width
    bias_at = at + width * LANES
    hidden_slope = where_set(hidden, splat(error, hidden) * load(net.body, bias_at + LANES, LANES))
    _accumulate(gradient, bias_at, 1, hidden_slope)
    _accumulate(gradient, bias_at + LANES, error, hidden)
    active = scratch(np.uint16, MAX_WIDTH)
    count = 0
    for unit in range(width):
        active[np.uint16(count)] = unit
        count += sums[unit] > 0
    for k in range(count):
        weights_at = at + int64(active[k]) * LANES
        slopes[active[k]] = fold(load(net.body, weights_at, LANES) * hidden_slope)
        _accumulate(gradient, weights_at, sums[active[k]], hidden_slope)
    squares = splat(0, hidden)
    for start in range(0, width, LANES):
        chunk = load(sums, start, LANES)
        skip_at = bias_at + 2 * LANES + start
        slope = where_set(chunk, load(slopes, start, LANES))
        slope = multiply_add(splat(error, slope), load(net.body, skip_at, LANES), slope)
        store(slopes, start, slope)
        squares = multiply_add(slope, slope, squares)
        _accumulate(gradient, skip_at, error, chunk)
    return fold(squares) / np.float32(width)


@inline
def _update_rows(
    net: PatternArrays,
    tallies: np.ndarray,
    rows: np.ndarray,
    lane: int,
    slopes: np.ndarray,
    gates: np.ndarray,
    square: float,
) -> None:
    """These rows are in the cache, which leaves the memory free to fetch the next sample's."""
    width = net.plan.width
    flat = viewed(tallies, np.float32, (tallies.size,))
    for start in range(0, width, LANES):
        for region in range(net.plan.regions + 1):
            slope = load(slopes, start, LANES) * load(gates, region * width + start, LANES)
            step = splat(0, slope) - slope
            for pattern in region_patterns(net, region):
                row = _row(rows, pattern, lane)
                coming = _row(rows, pattern, lane + 1)
                _accumulate(net.table, row * width + start, flat[np.uint64(2 * row)], step)
                prefetch(net.table, coming * width + start)
                prefetch(net.table, coming * width + start + LANES // 2)
                if start == 0:
                    flat[np.uint64(2 * row + 1)] += square
                    prefetch(flat, 2 * coming)


@inline
def _update_body(body: np.ndarray, optimiser: Optimiser, rate: float, batch: int) -> None:
    """One step of Adam, with its correction for the first batches."""
    step = np.float32(rate * math.sqrt(1 - _BETA_2 ** np.float64(batch)) / (1 - _BETA_1 ** np.float64(batch)))
    gradient, mean, mean_square, _ = optimiser
    tiny = np.float32(1e-12)  # Added to keep an idle weight's averages from decaying into slow denormal numbers.
    for k in range(len(body)):
        mean[k] += np.float32(1 - _BETA_1) * (gradient[k] + tiny - mean[k])
        mean_square[k] += np.float32(1 - _BETA_2) * (gradient[k] * gradient[k] + tiny - mean_square[k])
        body[k] -= step * mean[k] / (math.sqrt(mean_square[k]) + np.float32(1e-4))
        gradient[k] = 0


@inline
def _slope(samples: Samples, sample: int, logit: float) -> float:
    """Of the weighted loss, at the logit. It notes the sample's error too."""
    value = tanh(logit)
    slope = samples.errors[sample] = value - samples.targets[sample]
    if samples.loss != CROSS_ENTROPY:
        at_value = float32(2) * slope if samples.loss == MSE else min(float32(1), max(float32(-1), slope))
        slope = at_value * (float32(1) - value * value)
    return slope * samples.weights[sample]


@inline
def _loss(samples: Samples, sample: int, logit: float) -> float:
    size = abs(samples.errors[sample])
    if samples.loss == CROSS_ENTROPY:
        loss = abs(logit) + math.log1p(math.exp(-2 * abs(logit))) - samples.targets[sample] * logit
    elif samples.loss == MSE:
        loss = size * size
    else:
        loss = size * size / 2 if size < 1 else size - 0.5
    return loss * samples.weights[sample]


@generic
def learn_samples(net: Net, optimiser: Optimiser, samples: Samples) -> tuple[float, float]:
    """Learn from each sample, all but the body's update. Returns the mean loss and the slopes' squares."""
    raise NotImplementedError


@implements(learn_samples, PatternArrays)
def _learn_dense(net: PatternArrays, optimiser: Optimiser, samples: Samples) -> tuple[float, float]:
    rows = scratch(np.uint32, GROUP_ROWS)
    sums = scratch(np.float32, MAX_WIDTH)
    active = scratch(np.float32, MAX_WIDTH)
    slopes = scratch(np.float32, MAX_WIDTH)
    gates = scratch(np.float32, _GATES)
    loss = 0.0
    squares = 0.0
    planes = samples.planes
    count = len(planes)
    for sample in range(count):
        at = body_start(net, planes[sample])
        lane = sample % GROUP
        if lane == 0:
            find_group_rows(net, planes, sample, rows, int64(1))
        _sum_rows(net, rows, lane, sums, gates)
        hidden, logit = run_body(net, at, sums, active)
        square = _backward(net, optimiser.gradient, at, sums, hidden, _slope(samples, sample, logit), slopes)
        _update_rows(net, optimiser.rows, rows, lane, slopes, gates, square)
        squares += square
        if sample % _LOSS_EVERY == 0:
            loss += _loss(samples, sample, logit)
    return loss / ((count + _LOSS_EVERY - 1) // _LOSS_EVERY), squares


@implements(learn_samples, SparseArrays)
def _learn_sparse(net: SparseArrays, optimiser: Optimiser, samples: Samples) -> tuple[float, float]:
    rows = scratch(np.uint32, _SPARSE_ROWS)
    sums = scratch(np.float32, MAX_WIDTH)
    active = scratch(np.float32, MAX_WIDTH)
    slopes = scratch(np.float32, MAX_WIDTH)
    width = net.plan.width
    loss = 0.0
    squares = 0.0
    planes = samples.planes
    for sample in range(len(planes)):
        count = list_rows(net, planes[sample], rows)
        at = sparse_body_start(net, planes[sample])
        for start in range(0, width, LANES):
            total = splat(0, load(sums, 0, LANES))
            for k in range(count):
                total = total + load(net.table, rows[k] * width + start, LANES)
            store(sums, start, total)
        hidden, logit = run_body(net, at, sums, active)
        square = _backward(net, optimiser.gradient, at, sums, hidden, _slope(samples, sample, logit), slopes)
        for k in range(count):
            optimiser.rows[rows[k], 1] += square
        for start in range(0, width, LANES):
            step = splat(0, hidden) - load(slopes, start, LANES)
            for k in range(count):
                _accumulate(net.table, rows[k] * width + start, optimiser.rows[rows[k], 0], step)
        loss += _loss(samples, sample, logit)
        squares += square
    return loss / len(planes), squares


@kernel
def learn_batches(
    net: Net, optimiser: Optimiser, samples: Samples, size: int, done: int, rate: float, totals: np.ndarray
) -> None:
    """In batches of this `size`, after `done` earlier ones. `totals` sums the batches' losses and squares."""
    planes, targets, weights, errors, kind = samples
    for batch in range((len(targets) + size - 1) // size):
        rows = slice(batch * size, (batch + 1) * size)
        part = Samples(planes[rows], targets[rows], weights[rows], errors[rows], kind)
        loss, squares = learn_samples(net, optimiser, part)
        _update_body(net.body, optimiser, rate, done + batch + 1)
        totals[0] += loss
        totals[1] += squares


@kernel
def draw_samples(plies: np.ndarray, at: int, stride: int, states: np.ndarray, targets: np.ndarray) -> None:
    """Take every `stride`th ply from `at` on, round and round."""
    coming = (at + _AHEAD * stride) % len(plies)
    for sample in range(len(targets)):
        prefetch(plies, coming)
        targets[sample] = plies[at].target
        for word in range(states.shape[1]):
            states[sample, word] = plies[at].state[word]
        at = at + stride
        coming = coming + stride
        at = at - len(plies) * (at >= len(plies))
        coming = coming - len(plies) * (coming >= len(plies))


@kernel
def set_row_rates(rows: np.ndarray, squares: np.ndarray, rate: float, floor: float) -> None:
    for row in range(len(squares)):
        rows[row, 0] = np.float32(rate) / math.sqrt(squares[row] + np.float32(floor))
        rows[row, 1] = 0


_SLICE = 2048  # rows that a thread takes at a time
_ROWS_AHEAD = 6  # rows that are fetched while one is merged


class Tables(NamedTuple):
    agreed: np.ndarray  # (rows, width), in full precision
    frozen: np.ndarray  # the same as int16, for acting
    copies: np.ndarray  # (copies, rows, width)
    tallies: np.ndarray  # (copies, rows, 2): each copy's `Optimiser.rows`
    twins: np.ndarray  # (rows,)
    squares: np.ndarray  # (rows,): the running mean of a row's squared gradients


@inline
def _merge_row(tables: Tables, row: int, twin: int, gain: float) -> None:
    agreed, frozen, copies, tallies, _, _ = tables
    rows, width = agreed.shape
    for start in range(0, width, LANES):
        before = load(agreed, row * width + start, LANES)
        twin_before = load(agreed, twin * width + start, LANES)
        change = splat(0, before)
        for copy in range(len(copies)):
            if tallies[copy, row, 1] != 0:
                change = change + (load(copies, (copy * rows + row) * width + start, LANES) - before)
            if twin != row and tallies[copy, twin, 1] != 0:
                change = change + (load(copies, (copy * rows + twin) * width + start, LANES) - twin_before)
        merged = multiply_add(splat(gain, change), change, (before + twin_before) * splat(0.5, before))
        whole = fixed_point(merged)
        for at in (row, twin):
            store(agreed, at * width + start, merged)
            store(frozen, at * width + start, whole)
            for copy in range(len(copies)):
                store(copies, (copy * rows + at) * width + start, merged)


@inline
def _fetch_row(tables: Tables, row: int) -> None:
    rows, width = tables.agreed.shape
    for at in range(row * width, (row + 1) * width, LANES // 2):
        prefetch(tables.agreed, at)
        prefetch(tables.frozen, at)
        for copy in range(len(tables.copies)):
            prefetch(tables.copies, copy * rows * width + at)


@kernel
def merge_tables(tables: Tables, busy: float, share: float, scale: float, taken: np.ndarray) -> None:
    """A row whose squared gradients add up to `busy` in each copy is half way from the sum to the mean.

    Its running mean moves by `share` towards `scale` times their total. Several threads may call this at once.
    """
    twins = tables.twins
    squares = tables.squares
    copies = len(tables.copies)
    touched = scratch(np.uint32, _SLICE)
    totals = scratch(np.float32, _SLICE)
    first = claim(taken, _SLICE)
    while first < len(twins):
        count = 0
        for row in range(first, min(first + _SLICE, len(twins))):
            twin = int64(twins[row])
            if twin < row:
                continue
            total = float32(0)
            for copy in range(copies):
                total += tables.tallies[copy, row, 1] + (tables.tallies[copy, twin, 1] if twin != row else float32(0))
            touched[count] = row
            totals[count] = total
            count += total != 0
            squares[row] += float32(share) * (float32(scale) * total + float32(1e-20) - squares[row])
            squares[twin] = squares[row]
        for k in range(count):
            coming = int64(touched[min(k + _ROWS_AHEAD, count - 1)])
            _fetch_row(tables, coming)
            if twins[coming] != coming:
                _fetch_row(tables, int64(twins[coming]))
            row = int64(touched[k])
            total = totals[k]
            twin = int64(twins[row])
            parts = copies * (1 if twin == row else 2)
            _merge_row(tables, row, twin, 1 / (1 + (parts - 1) * total / (total + busy * parts)))
        first = claim(taken, _SLICE)
