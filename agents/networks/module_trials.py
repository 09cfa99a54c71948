"""Finding a module's `Form` by trying it."""

import contextlib
import copy
import sys
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from ...core.errors import CheckpointError, PlygroundError, quote, unknown
from ...games.game import Game
from .module_forms import BOARD_LAYOUTS, LAYOUTS, TO_LOGIT, Form, Heads, MisfitError, own_heads
from .module_misfits import misfit_error

_CONVOLUTIONS = (torch.conv1d, torch.conv2d, torch.conv3d)
_RESHAPES = ("View", "UnsafeView", "Reshape", "Squeeze", "Unsqueeze", "Select", "Slice", "Alias", "Clone", "ToCopy")
_LAST_FUNCTIONS = {"Tanh": "tanh", "Sigmoid": "sigmoid", "Softmax": "softmax", "LogSoftmax": "log-softmax"}
_UNSEEN = "unseen"  # the last function of a module that turns gradients off


class _Scrambles(TorchFunctionMode):
    """Each plane of the input holds one number. This counts the uses of it in a shape that mixes the planes up."""

    def __init__(self, planes: Tensor) -> None:
        super().__init__()
        self._size, self._channels, self.count = planes.numel(), planes.shape[-1], 0

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        given: Any = args[0] if args else None
        is_shaped = isinstance(given, Tensor) and not isinstance(given, nn.Parameter) and given.ndim > 2
        if is_shaped and given.numel() == self._size and len(given.unique()) == self._channels:
            axes = [axis for axis in range(1, given.ndim) if given.shape[axis] == self._channels]
            clean = [axis for axis in axes if not given.movedim(axis, 0).flatten(1).diff().any()]
            self.count += (bool(axes) and not clean) + (func in _CONVOLUTIONS and 1 not in clean)
        return func(*args, **(kwargs or {}))


def _scrambles(module: nn.Module, form: Form, example: Tensor, num_actions: int) -> int:
    planes = torch.ones_like(example).cumsum(dim=-1)
    with contextlib.suppress(MisfitError), _Scrambles(planes) as seen:
        own_heads(module, form, planes, num_actions)
    return seen.count


def _are_shares(rows: Tensor, tolerance: float) -> bool:
    return bool((rows >= 0).all() and (rows.sum(dim=1) - 1).abs().max() < tolerance)


def _last_function(value: Tensor) -> str:
    """Gradients show one of torch's own. Over a row of actions, the numbers show a softmax however it is written."""
    step: Any = value.grad_fn
    while step is not None and step.name().startswith(_RESHAPES):
        step = step.next_functions[0][0]
    for start, name in _LAST_FUNCTIONS.items():
        if step is not None and step.name().startswith(start):
            return name
    if value.ndim == 2 and _are_shares(value, 1e-5):
        return "softmax"
    if value.ndim == 2 and _are_shares(value.exp(), 1e-5):
        return "log-softmax"
    return "logit" if value.requires_grad else _UNSEEN


def _fitting_heads(game: Game, module: nn.Module, form: Form, example: Tensor) -> tuple[Form, Heads]:
    """Raises `MisfitError`."""
    try:
        return form, own_heads(module, form, example, game.num_actions)
    except MisfitError as error:
        if error.output is None and not form.loose_views:
            return _fitting_heads(game, module, form._replace(loose_views=True), example)
        if error.output is not None and game.has_forced_pass and not form.lacks_pass:
            return _fitting_heads(game, module, form._replace(lacks_pass=True), example)
        raise


def _tried(game: Game, module: nn.Module, inputs: str, example: Tensor) -> Form:
    """Its `value` may be any last function, also one that `TO_LOGIT` lacks. Raises `MisfitError`."""
    form, (policy, value) = _fitting_heads(game, module, Form(inputs), example)
    if policy is not None:
        form = form._replace(policy="probabilities" if _are_shares(policy, 1e-3) else "logits")
    return form._replace(value=_last_function(value))


@contextlib.contextmanager
def _as_written() -> Iterator[None]:
    """Gradients are on, since they show the last function, and nothing is compiled."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        if "torch._dynamo" in sys.modules:
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        yield


def _trial_copy(module: nn.Module) -> nn.Module:
    """A lazy layer takes its size from its first input, and a frozen one would hide the last function."""
    trial = copy.deepcopy(module)
    for parameter in trial.parameters():
        if not parameter.requires_grad and parameter.is_floating_point():
            parameter.requires_grad = True
    return trial


def _best_form(game: Game, module: nn.Module, example: Tensor, layout: Any) -> Form:
    """With no `layout`, it is the one that works and scrambles least."""
    if layout is not None and (not isinstance(layout, str) or layout not in LAYOUTS):
        raise unknown("input_layout", layout, LAYOUTS)
    layouts = [layout] if layout else [one for one in LAYOUTS if example.shape[-1] == 2 or one not in BOARD_LAYOUTS]
    scrambles: dict[Form, int] = {}
    misfits: dict[str, MisfitError] = {}
    with _as_written():
        for inputs in layouts:
            if scrambles and not inputs.startswith("planes"):
                break
            trial = _trial_copy(module)
            try:
                form = _tried(game, trial, inputs, example.clone())
                scrambles[form] = 0 if layout else _scrambles(trial, form, example, game.num_actions)
            except MisfitError as error:
                misfits[inputs] = error
        if not scrambles:
            raise misfit_error(game, module, example, misfits)
    return min(scrambles, key=scrambles.__getitem__)


def find_form(game: Game, module: nn.Module, example: Tensor) -> Form:
    """For a user's module that is about to be trained. `example` is a few boards' planes."""
    form = _best_form(game, module, example, getattr(module, "input_layout", None))
    if form.inputs in BOARD_LAYOUTS and len(game.pieces) > 1:
        raise PlygroundError(
            f'the input_layout "{form.inputs}" cannot show the kinds of piece of {game.name}: take its planes, with '
            '"planes_first", "planes_last" or "flat"'
        )
    if form.value.endswith("softmax"):
        raise PlygroundError(
            f"the network's values end in a {form.value}, which makes them shares of a whole, and a value is no such "
            f"share: remove the {form.value}. If it is a policy, return a value too, and use --algorithm alphazero"
        )
    return form._replace(value="logit") if form.value == _UNSEEN else form


def form_facts(form: Form) -> dict[str, Any]:
    """What a checkpoint says of a user's module."""
    return {"inputs": form.inputs, "value": form.value} | ({"pass": False} if form.lacks_pass else {})


def stored_form(game: Game, module: nn.Module, example: Tensor, description: dict[str, Any]) -> Form:
    """The form in which a checkpoint's module was trained. A built-in module has the defaults.

    With no `inputs` it took planes last, and with no `value` a lone output was a logit, whatever its last function.
    """
    form = _best_form(game, module, example, description.get("inputs", Form().inputs))
    if "value" not in description:
        return form if form.policy and form.value in TO_LOGIT else form._replace(value="logit")
    trained = description["value"]
    if not isinstance(trained, str) or trained not in TO_LOGIT:
        raise CheckpointError(f"its values end in {quote(trained)}, which this release does not know")
    if form.value == _UNSEEN:
        return form._replace(value=trained)
    if form.value != trained and {form.value, trained} != {"logit", "tanh"}:  # Those two mean the same value.
        before, now = ("no such function" if one == "logit" else f"a {one}" for one in (trained, form.value))
        raise CheckpointError(f"it was trained with values that end in {before}, and this network's end in {now}")
    return form
