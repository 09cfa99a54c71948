"""Calling a torch module as its author wrote it: how it takes a board, and what its outputs mean."""

import contextlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from ....core.errors import one_line

# From planes (n, rows, columns, channels). A board has +1 for the mover's pieces, and -1 for the opponent's.
LAYOUTS: dict[str, Callable[[Tensor], Tensor]] = {
    "planes_last": lambda planes: planes,
    "planes_first": lambda planes: planes.permute(0, 3, 1, 2).contiguous(),
    "board": lambda planes: planes[..., 0] - planes[..., 1],
    "board_plane": lambda planes: (planes[..., 0] - planes[..., 1])[:, None],
    "flat": lambda planes: planes.flatten(1),
    "flat_board": lambda planes: (planes[..., 0] - planes[..., 1]).flatten(1),
}
BOARD_LAYOUTS = ("board", "board_plane", "flat_board")
_ALMOST = 1 - 1e-6
TO_LOGIT: dict[str, Callable[[Tensor], Tensor]] = {
    "logit": lambda value: value,
    "tanh": lambda value: (1 + _ALMOST * value).log() / 2 - (1 - _ALMOST * value).log() / 2,  # ONNX may lack atanh.
    "sigmoid": lambda value: TO_LOGIT["tanh"](2 * value - 1),
}


class CallingConvention(NamedTuple):
    """How a module is given its boards, and how its outputs are read. `probing.py` finds it."""

    inputs: str = "planes_last"  # its layout
    loose_views: bool = False  # whether it calls `view` where only `reshape` can serve
    policy: str | None = None  # "logits", which covers log-probabilities, or "probabilities"
    value: str = "logit"  # or the last function of its value, or of each action's Q
    lacks_pass: bool = False  # whether it has no output for a pass that is always forced


class Heads(NamedTuple):
    policy: Tensor | None  # logits (n, num_actions)
    value: Tensor  # logits whose tanh is a value: (n,), or (n, num_actions) for each action's Q


class MisfitError(Exception):
    """Its text completes "the module ..."."""

    def __init__(self, text: str, output: Any = None) -> None:
        super().__init__(text)
        self.output = output  # None if it raised


class _LooseViews(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is Tensor.view and not any(isinstance(one, torch.dtype) for one in args):
            func = Tensor.reshape
        return func(*args, **(kwargs or {}))


def _shown(output: Any) -> str:
    if not isinstance(output, Tensor):
        return type(output).__name__
    return f"the shape {tuple(output.shape)}" if output.is_floating_point() else str(output.dtype)


def _two_heads(output: Any, count: int, num_actions: int) -> Heads:
    """Sizes tell the heads apart. Where more outputs fit, a key's name settles it, or else their order."""
    named = dict(output if isinstance(output, Mapping) else enumerate(output))
    fitting = {key: one for key, one in named.items() if isinstance(one, Tensor) and one.is_floating_point()}

    def take(size: int, word: str) -> Tensor:
        keys = [key for key, one in fitting.items() if one.numel() == count * size and one.shape[:1] in ((count,), ())]
        if not keys:
            raise MisfitError(f"gives {' and '.join(map(_shown, list(named.values())[:4])) or 'nothing'}", output)
        return fitting.pop(min(keys, key=lambda key: word not in str(key).lower()))

    return Heads(take(num_actions, "pol").reshape(count, num_actions), take(1, "val").reshape(count))


def run_module(module: nn.Module, convention: CallingConvention, inputs: Tensor) -> Any:
    """Raises `MisfitError`."""
    try:
        with _LooseViews() if convention.loose_views else contextlib.nullcontext():
            return module(inputs)
    except (MemoryError, torch.OutOfMemoryError):
        raise
    except Exception as error:
        raise MisfitError(f"raised {one_line(error)}") from error


def own_heads(module: nn.Module, convention: CallingConvention, planes: Tensor, num_actions: int) -> Heads:
    """The module's outputs as it gives them, before they are made logits. Raises `MisfitError`."""
    count = planes.shape[0]
    listed = num_actions - 1 if convention.lacks_pass else num_actions
    output = run_module(module, convention, LAYOUTS[convention.inputs](planes))
    if isinstance(output, tuple | list | Mapping):
        return _two_heads(output, count, listed)
    if isinstance(output, Tensor) and output.is_floating_point():
        if output.numel() == count and output.shape in ((count, 1), (count,), ()):
            return Heads(None, output.reshape(count))
        if output.shape == (count, listed):
            return Heads(None, output)
    raise MisfitError(f"gives {_shown(output)}", output)


def call_module(module: nn.Module, convention: CallingConvention, planes: Tensor, num_actions: int) -> Heads:
    """A pass that the module lacks gets the logit 0. Raises `MisfitError`."""
    policy, value = own_heads(module, convention, planes, num_actions)
    value = TO_LOGIT[convention.value](value)
    if policy is None:
        return Heads(None, nn.functional.pad(value, (0, 1)) if convention.lacks_pass else value)
    if convention.policy == "probabilities":
        policy = (policy + 1e-30).log()
    return Heads(nn.functional.pad(policy, (0, 1)) if convention.lacks_pass else policy, value)
