"""The update for the pattern network on a CPU: backpropagation by hand, compiled.

The loss is the cross-entropy between (value + 1) / 2 and (target + 1) / 2, whose slope at the logit is value - target.
The body learns by Adam, once a batch. A table row learns at once from each sample, while it is still in the cache, at
a rate of its own: RMSprop with one running mean square for the whole row.
"""

import math
from typing import NamedTuple

import numpy as np

from ..agents.pattern_kernels import (
    LANES,
    MAX_PATTERNS,
    MAX_WIDTH,
    PatternArrays,
    fixed_point,
    read_board,
    run_body,
    tanh,
)
from ..agents.pattern_network import PatternNetwork, Tensors
from ..games.bits import below, draw, int64, popcount
from ..games.jit import inline, kernel
from ..games.lanes import Vector, aligned, fold, load, multiply_add, prefetch, scratch, splat, store, where_set
from .config import Config

_BETA_1, _BETA_2 = 0.9, 0.995
_ROW_MEMORY = 0.8  # of a row's mean square, from one round to the next
_RATE_UNIT = 1024  # A row's rate is what Adam would give it with batches of this size.
_FLOOR = 0.3  # of a row's mean square, in typical samples. It bounds the step of a row that is seldom seen.
_LOSS_EVERY = 8  # The loss is only shown, so a share of the samples is enough.


class Optimiser(NamedTuple):
    gradient: np.ndarray  # of the body, summed over the batch so far
    mean: np.ndarray
    mean_square: np.ndarray
    rows: np.ndarray  # (rows, 2): each row's rate, and its sum of squared gradients in this round


@inline
def _accumulate(array: np.ndarray, at: int, scale: float, vector: Vector) -> None:
    store(array, at, multiply_add(splat(scale, vector), vector, load(array, at, LANES)))


@inline
def _sum_rows(net: PatternArrays, rows: np.ndarray, sums: np.ndarray) -> None:
    width = net.plan.width
    for start in range(0, width, LANES):
        total = load(net.table, rows[0] * width + start, LANES)
        for pattern in range(1, net.plan.patterns):
            total = total + load(net.table, rows[pattern] * width + start, LANES)
        store(sums, start, total)


@inline
def _backward(
    net: PatternArrays,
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
    active, count = scratch(np.uint16, MAX_WIDTH), 0
    for unit in range(width):
        active[np.uint16(count)] = unit
        count += sums[unit] > 0
    for k in range(count):
        weights_at = at + int64(active[k]) * LANES
        slopes[active[k]] = fold(load(net.body, weights_at, LANES) * hidden_slope)
        _accumulate(gradient, weights_at, sums[active[k]], hidden_slope)
    squares = splat(0, hidden)
    for start in range(0, width, LANES):
        chunk, skip_at = load(sums, start, LANES), bias_at + 2 * LANES + start
        slope = where_set(chunk, load(slopes, start, LANES))
        slope = multiply_add(splat(error, slope), load(net.body, skip_at, LANES), slope)
        store(slopes, start, slope)
        squares = multiply_add(slope, slope, squares)
        _accumulate(gradient, skip_at, error, chunk)
    return fold(squares) / np.float32(width)


@inline
def _update_rows(net: PatternArrays, optimiser: Optimiser, rows: np.ndarray, slopes: np.ndarray, square: float) -> None:
    for pattern in range(net.plan.patterns):
        optimiser.rows[rows[pattern], 1] += square
    for start in range(0, net.plan.width, LANES):
        slope = load(slopes, start, LANES)
        for pattern in range(net.plan.patterns):
            _accumulate(net.table, rows[pattern] * net.plan.width + start, -optimiser.rows[rows[pattern], 0], slope)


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


@kernel
def learn_samples(
    net: PatternArrays, optimiser: Optimiser, plies: np.ndarray, count: int, seed: int
) -> tuple[float, float]:
    """Learn from `count` random plies, all but the body's update. Returns the mean loss and the slopes' squares."""
    rows, sums = scratch(np.uint32, MAX_PATTERNS), scratch(np.float32, MAX_WIDTH)
    active, slopes = scratch(np.float32, MAX_WIDTH), scratch(np.float32, MAX_WIDTH)
    loss = squares = 0.0
    for sample in range(count):
        prefetch(plies, below(draw(seed, sample + 2), len(plies)))
        ply = plies[below(draw(seed, sample), len(plies))]
        at = int64(net.plan.body_start[popcount(ply.own | ply.other)])
        read_board(net, ply.own, ply.other, rows)
        _sum_rows(net, rows, sums)
        hidden, logit = run_body(net, at, sums, active)
        square = _backward(net, optimiser.gradient, at, sums, hidden, tanh(logit) - ply.target, slopes)
        _update_rows(net, optimiser, rows, slopes, square)
        squares += square
        if sample % _LOSS_EVERY == 0:
            loss += abs(logit) + math.log1p(math.exp(-2 * abs(logit))) - ply.target * logit
    return loss / ((count + _LOSS_EVERY - 1) // _LOSS_EVERY), squares


@kernel
def _learn_batches(
    net: PatternArrays,
    optimiser: Optimiser,
    plies: np.ndarray,
    batches: tuple[int, int],
    size: int,
    rate: float,
    seed: int,
) -> tuple[float, float]:
    loss = squares = 0.0
    for batch in range(batches[0], batches[1]):
        batch_loss, batch_squares = learn_samples(net, optimiser, plies, size, draw(seed, batch))
        _update_body(net.body, optimiser, rate, batch + 1)
        loss, squares = loss + batch_loss, squares + batch_squares
    return loss / max(1, batches[1] - batches[0]), squares


@kernel
def _set_row_rates(rows: np.ndarray, squares: np.ndarray, rate: float, floor: float) -> None:
    for row in range(len(squares)):
        rows[row, 0], rows[row, 1] = np.float32(rate) / math.sqrt(squares[row] + np.float32(floor)), 0


@kernel
def _average_squares(rows: np.ndarray, squares: np.ndarray, share: float, scale: float) -> None:
    for row in range(len(squares)):
        squares[row] += np.float32(share) * (np.float32(scale) * rows[row, 1] + np.float32(1e-20) - squares[row])


@kernel
def _copy_changed_rows(rows: np.ndarray, weights: np.ndarray, table: np.ndarray) -> None:
    for row in range(len(rows)):
        if rows[row, 1] != 0:
            for k in range(table.shape[1]):
                table[row, k] = fixed_point(weights[row, k])


class PatternLearner:
    """Its update holds no lock and shares nothing with the frozen network, so it can run beside acting."""

    learns_actions = False
    overlaps = True

    def __init__(self, network: PatternNetwork, config: Config) -> None:
        self._frozen, self._config = network, config
        body, rows = aligned(network.arrays.body), len(network.table)
        self.arrays = network.arrays._replace(table=aligned(network.float_table()), body=body)  # in full precision
        gradient, mean, mean_square = (aligned(np.zeros_like(body)) for _ in range(3))
        self.optimiser = Optimiser(gradient, mean, mean_square, np.zeros((rows, 2), np.float32))
        self._row_squares = np.zeros(rows, np.float32)  # summed over `_RATE_UNIT` samples
        self._counters = np.zeros(3)  # updates, batches, and the mean square of one sample's slopes

    @property
    def network(self) -> PatternNetwork:
        return self.freeze()[0]

    def freeze(self) -> tuple[PatternNetwork, PatternNetwork]:
        """Refresh the target network; due after every update. Returns (acting, target), which here are the same."""
        table = self._frozen.table
        _copy_changed_rows(self.optimiser.rows, self.arrays.table.reshape(table.shape), table)
        np.copyto(self._frozen.arrays.body, self.arrays.body)
        return self._frozen, self._frozen

    def update(self, plies: np.ndarray, batches: int, schedule: float, seed: int) -> float:
        """Learn from the replay buffer, with the rates times `schedule`. Returns the loss."""
        config, (updates, done, typical) = self._config, self._counters
        # The first update only measures the gradients. Then the rate warms up.
        rate = config.table_rate * schedule * min(1.0, updates / 8)
        _set_row_rates(self.optimiser.rows, self._row_squares, rate, _FLOOR * typical + 1e-20)
        span = (int(done), int(done) + batches)
        loss, squares = _learn_batches(
            self.arrays, self.optimiser, plies, span, config.batch_size, config.learning_rate * schedule, seed
        )
        samples, share = batches * config.batch_size, max(1 - _ROW_MEMORY, 1 / (updates + 1))
        _average_squares(self.optimiser.rows, self._row_squares, share, _RATE_UNIT / samples)
        self._counters += 1, batches, share * (squares / samples - typical)
        return loss

    def rebuild(self, tensors: Tensors) -> PatternNetwork:
        """A network like this one, with a checkpoint's weights."""
        return PatternNetwork.from_tensors(self._frozen.game, tensors)

    def state(self) -> Tensors:
        return {
            "table": self.arrays.table,
            "body": self.arrays.body,
            "mean": self.optimiser.mean,
            "mean_square": self.optimiser.mean_square,
            "row_squares": self._row_squares,
            "counters": self._counters,
        }

    def restore(self, state: Tensors) -> None:
        for name, values in self.state().items():
            values[:] = state[name]
        self._frozen.set_table(self.arrays.table)
