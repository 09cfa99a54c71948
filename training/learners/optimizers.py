"""The optimiser of a torch network: SOAP, Adam or the user's own, and its state as arrays.

SOAP is Adam, run in the axes along which each weight matrix's gradients are uncorrelated. A board's planes are far from
independent, which slows plain Adam badly. Rotating the gradient first costs a few small matrix products a step, and a
network then learns much more from each ply.
"""

import collections
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import nn

from ...agents.networks.network import Tensors
from ...agents.networks.storage import section
from ...core.errors import PlygroundError, quote
from ..hooks import Hooks
from ..settings import Config

_BETA_1 = 0.9
_BETA_2 = 0.99
_MEMORY = 0.95  # of the gradients' covariances
_OBSERVE_EVERY = 4  # steps between updates of the covariances
_TURN_EVERY = 40  # and of the axes
_FIRST_TURN = 8
_MAX_SIDE = 512  # A longer side of a matrix keeps its own axes, since rotating it would cost more than it gains.
_DECAY = 0.05  # of a matrix, for each unit of the learning rate

State = dict[str, Any]


def _rotated(matrix: torch.Tensor, state: State, back: bool = False) -> torch.Tensor:
    if "axes0" in state:
        matrix = (state["axes0"] if back else state["axes0"].T) @ matrix
    if "axes1" in state:
        matrix = matrix @ (state["axes1"].T if back else state["axes1"])
    return matrix


def _begin(state: State, gradient: torch.Tensor, is_matrix: bool) -> None:
    state.update(steps=0, mean=torch.zeros_like(gradient), mean_square=torch.zeros_like(gradient))
    for side, size in enumerate(gradient.shape if is_matrix else ()):
        if 1 < size <= _MAX_SIDE:
            state[f"axes{side}"] = torch.eye(size, dtype=gradient.dtype, device=gradient.device)
            state[f"covariance{side}"] = gradient.new_zeros(size, size)


def _observe(state: State, gradient: torch.Tensor) -> None:
    for side, rows in enumerate((gradient, gradient.T)):
        if f"axes{side}" in state:
            state[f"covariance{side}"].addmm_(rows, rows.T, beta=_MEMORY, alpha=1 - _MEMORY)


def _turn_axes(state: State) -> None:
    """Move the axes towards the covariances' eigenvectors, by one step of power iteration."""
    mean = _rotated(state["mean"], state, back=True)
    for side in (0, 1):
        if f"axes{side}" in state:
            axes = state[f"axes{side}"]
            covariance = state[f"covariance{side}"]
            stretched = covariance / (covariance.trace() + 1e-30) @ axes + 1e-8 * axes
            order = (axes * stretched).sum(dim=0).argsort(descending=True, stable=True)
            state["mean_square"] = state["mean_square"].index_select(side, order)
            state[f"axes{side}"] = torch.linalg.qr(stretched[:, order].cpu()).Q.contiguous().to(axes.device)
    state["mean"] = _rotated(mean, state)
    # The mean squares cannot be rotated. Where momentum has moved onto an axis that had none, they must not be tiny.
    state["mean_square"] = torch.maximum(state["mean_square"], state["mean"].square())


class Soap(torch.optim.Optimizer):
    """Biases and other vectors learn by plain Adam, with no decay."""

    def __init__(self, parameters: Iterable[torch.Tensor], lr: float) -> None:
        super().__init__(parameters, {"lr": lr})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weights in group["params"]:
                if weights.grad is not None:
                    self._step(weights, weights.grad.to_dense(), group["lr"])

    def _step(self, weights: torch.Tensor, gradient: torch.Tensor, rate: float) -> None:
        state = self.state[weights]
        is_matrix = weights.ndim > 1
        gradient = gradient.flatten(1) if is_matrix else gradient
        if not state:
            _begin(state, gradient, is_matrix)
        state["steps"] = steps = state["steps"] + 1
        if is_matrix and steps % _OBSERVE_EVERY == 0:
            _observe(state, gradient)
        if is_matrix and (steps == _FIRST_TURN or steps % _TURN_EVERY == 0):
            _turn_axes(state)
        gradient = _rotated(gradient, state)
        state["mean"].lerp_(gradient, 1 - _BETA_1)
        state["mean_square"].lerp_(gradient.square().add_(1e-16), 1 - _BETA_2)  # It stays clear of slow denormals.
        direction = _rotated(state["mean"] * state["mean_square"].rsqrt(), state, back=True)
        if is_matrix:
            weights.mul_(1 - rate * _DECAY)
        weights.sub_(direction.view(weights.shape), alpha=rate * math.sqrt(1 - _BETA_2**steps) / (1 - _BETA_1**steps))


def make_optimizer(module: nn.Module, config: Config, hooks: Hooks) -> torch.optim.Optimizer:
    parameters = list(module.parameters())
    hook = hooks.optimizer
    if hook is None and config.optimizer == "soap":
        return Soap(parameters, config.learning_rate)
    if hook is None:
        return torch.optim.Adam(parameters, config.learning_rate)
    made = hook(parameters, lr=config.learning_rate) if hooks.takes_rate else hook(parameters)
    if not isinstance(made, torch.optim.Optimizer) or isinstance(made, torch.optim.LBFGS):
        raise PlygroundError(
            f"the optimizer hook must return a torch optimizer that needs no closure, not {quote(made)}"
        )
    if not {id(one) for group in made.param_groups for one in group["params"]} <= set(map(id, parameters)):
        raise PlygroundError("the optimizer hook must use the parameters that it is given: they are a copy of yours")
    return made


def optimizer_state(optimizer: torch.optim.Optimizer) -> Tensors:
    """Tensors go under adam/, whatever the optimiser is, and Python's own numbers under numbers/."""
    arrays = {}
    for index, entry in optimizer.state_dict()["state"].items():
        for name, value in entry.items():
            if isinstance(value, torch.Tensor):
                arrays[f"adam/{index}/{name}"] = value.detach().cpu().numpy()
            elif isinstance(value, int | float):
                arrays[f"numbers/{index}/{name}"] = np.array(value)
            elif value is not None:
                raise PlygroundError(f"a run stores only tensors and numbers, and the optimizer's {name} is neither")
    return arrays


def restore_optimizer(optimizer: torch.optim.Optimizer, arrays: Tensors) -> None:
    entries: dict[int, dict[str, Any]] = collections.defaultdict(dict)
    for part, convert in (("adam", torch.tensor), ("numbers", np.ndarray.item)):
        for key, values in section(arrays, part).items():
            index, _, name = key.partition("/")
            entries[int(index)][name] = convert(values)
    optimizer.load_state_dict({**optimizer.state_dict(), "state": entries})
