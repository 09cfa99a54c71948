"""Steps of Adam on an MLP with two hidden layers, compiled. They are the steps that torch would take, only sooner.

Most of a board's inputs are 0, a ReLU turns off most of a layer, and only one output has a target. So for each sample,
only the rows of weights that belong to what is not 0 are read, and only their gradients are written.

All weights lie in one flat array. A hidden layer has a row for each of its inputs, and then a row of biases. The output
layer has a row for each output, and its biases follow those. Each row is padded with zeros to whole vectors.
"""

import math
from typing import NamedTuple

import numpy as np

from ...agents.networks.pattern.dense import LANES
from ...core.kernels.bits import float32, int64
from ...core.kernels.jit import inline, kernel
from ...core.kernels.lanes import fold, load, multiply_add, scratch, splat, store, where_set
from .pattern_update import CROSS_ENTROPY, HUBER

MAX_INPUTS = 8192
MAX_UNITS = 512
_BETA_1 = 0.9  # These three are torch's defaults.
_BETA_2 = 0.999
_EPSILON = 1e-8
_TINY = 1e-30  # A mean that fades below this becomes 0, since denormal numbers are slow.


class Layer(NamedTuple):
    start: int  # in the flat array
    rows: int  # before its biases
    width: int  # of a row


class Mlp(NamedTuple):
    weights: np.ndarray
    gradient: np.ndarray  # summed over the batch so far
    mean: np.ndarray
    mean_square: np.ndarray
    first: Layer
    second: Layer
    last: Layer
    action_share: float  # An action's logit is this times its own output, plus `value_share` times the last output.
    value_share: float
    is_linear: bool  # whether that logit is the value itself, or else its tanh is


class MlpSamples(NamedTuple):
    inputs: np.ndarray  # float32 (n, inputs)
    actions: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    errors: np.ndarray  # to be filled with each sample's value less its target
    loss: int  # its place in `LOSSES`


@inline
def _list_nonzero(values: np.ndarray, size: int, places: np.ndarray) -> int:
    count = 0
    for place in range(size):
        places[np.uint16(count)] = place
        count += values[place] != 0
    return count


@inline
def _forward(net: Mlp, layer: Layer, inputs: np.ndarray, places: np.ndarray, count: int, units: np.ndarray) -> None:
    """`places` are the `count` inputs that are not 0."""
    for lane in range(0, layer.width, LANES):
        total = load(net.weights, layer.start + layer.rows * layer.width + lane, LANES)
        for k in range(count):
            row = load(net.weights, layer.start + int64(places[k]) * layer.width + lane, LANES)
            total = multiply_add(splat(inputs[places[k]], row), row, total)
        store(units, lane, where_set(total, total))


@inline
def _add_to_gradient(net: Mlp, at: int, scale: float, slopes: np.ndarray, width: int) -> None:
    for lane in range(0, width, LANES):
        slope = load(slopes, lane, LANES)
        store(net.gradient, at + lane, multiply_add(splat(scale, slope), slope, load(net.gradient, at + lane, LANES)))


@inline
def _dot(net: Mlp, at: int, values: np.ndarray, width: int) -> float:
    total = splat(0, load(values, 0, LANES))
    for lane in range(0, width, LANES):
        total = multiply_add(load(net.weights, at + lane, LANES), load(values, lane, LANES), total)
    return fold(total)


@inline
def _output(net: Mlp, number: int, units: np.ndarray) -> float:
    start, rows, width = net.last
    return _dot(net, start + number * width, units, width) + net.weights[start + rows * width + number]


@inline
def _back_from_output(net: Mlp, number: int, slope: float, units: np.ndarray, slopes: np.ndarray) -> None:
    """It adds to the loss's `slopes` at the second layer's sums."""
    start, rows, width = net.last
    _add_to_gradient(net, start + number * width, slope, units, width)
    net.gradient[start + rows * width + number] += slope
    for lane in range(0, width, LANES):
        row = where_set(load(units, lane, LANES), load(net.weights, start + number * width + lane, LANES))
        store(slopes, lane, multiply_add(splat(slope, row), row, load(slopes, lane, LANES)))


@inline
def _loss_and_slope(kind: int, logit: float, value: float, target: float, is_linear: bool) -> tuple[float, float]:
    """The slope is at the logit."""
    error = value - target
    if kind == CROSS_ENTROPY:
        return abs(logit) + math.log1p(math.exp(-2 * abs(logit))) - target * logit, error
    gain = 1.0 if is_linear else 1 - value * value
    if kind == HUBER:
        clipped = max(-1.0, min(1.0, error))
        return clipped * (error - clipped / 2), gain * clipped
    return error * error, gain * 2 * error


@inline
def _learn_sample(net: Mlp, samples: MlpSamples, sample: int, share: float) -> float:
    """Add `share` of its gradient to the batch's, and return that share of its loss."""
    first = net.first
    second = net.second
    set_inputs = scratch(np.uint16, MAX_INPUTS)
    active = scratch(np.uint16, MAX_UNITS)
    first_units = scratch(np.float32, MAX_UNITS)
    second_units = scratch(np.float32, MAX_UNITS)
    first_slopes = scratch(np.float32, MAX_UNITS)
    second_slopes = scratch(np.float32, MAX_UNITS)

    inputs = samples.inputs[sample]
    set_count = _list_nonzero(inputs, first.rows, set_inputs)
    _forward(net, first, inputs, set_inputs, set_count, first_units)
    active_count = _list_nonzero(first_units, second.rows, active)
    _forward(net, second, first_units, active, active_count, second_units)
    action = samples.actions[sample]
    shared = net.last.rows - 1
    logit = net.action_share * _output(net, action, second_units)
    if net.value_share:
        logit += net.value_share * _output(net, shared, second_units)
    value = logit if net.is_linear else math.tanh(logit)
    samples.errors[sample] = value - samples.targets[sample]
    loss, slope = _loss_and_slope(samples.loss, logit, value, samples.targets[sample], net.is_linear)

    second_slopes[: second.width] = 0
    _back_from_output(net, action, float32(share * slope * net.action_share), second_units, second_slopes)
    if net.value_share:
        _back_from_output(net, shared, float32(share * slope * net.value_share), second_units, second_slopes)
    _add_to_gradient(net, second.start + second.rows * second.width, float32(1), second_slopes, second.width)
    first_slopes[: first.width] = 0
    for k in range(active_count):
        at = second.start + int64(active[k]) * second.width
        first_slopes[active[k]] = _dot(net, at, second_slopes, second.width)
        _add_to_gradient(net, at, first_units[active[k]], second_slopes, second.width)
    _add_to_gradient(net, first.start + first.rows * first.width, float32(1), first_slopes, first.width)
    for k in range(set_count):
        at = first.start + int64(set_inputs[k]) * first.width
        _add_to_gradient(net, at, inputs[set_inputs[k]], first_slopes, first.width)
    return share * loss


@inline
def _adam_step(net: Mlp, rate: float, step: int) -> None:
    size = float32(rate / (1 - _BETA_1**step))
    correction = float32(1 / math.sqrt(1 - _BETA_2**step))
    for k in range(len(net.weights)):
        gradient = net.gradient[k]
        mean = float32(_BETA_1) * net.mean[k] + float32(1 - _BETA_1) * gradient
        square = float32(_BETA_2) * net.mean_square[k] + float32(1 - _BETA_2) * gradient * gradient
        net.mean[k] = float32(0) if abs(mean) < float32(_TINY) else mean
        net.mean_square[k] = float32(0) if square < float32(_TINY) else square
        net.weights[k] -= size * mean / (math.sqrt(square) * correction + float32(_EPSILON))
        net.gradient[k] = 0


@kernel
def learn_mlp_batches(net: Mlp, samples: MlpSamples, size: int, done: int, rate: float) -> float:
    """In batches of this `size`, after `done` earlier ones. Returns the sum of the batches' losses."""
    count = len(samples.targets)
    loss = 0.0
    for batch in range((count + size - 1) // size):
        start = batch * size
        end = min(count, start + size)
        for sample in range(start, end):
            loss += _learn_sample(net, samples, sample, samples.weights[sample] / (end - start))
        _adam_step(net, rate, done + batch + 1)
    return loss
