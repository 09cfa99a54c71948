"""Finding a module's `CallingConvention` by trying it, and advice for a module that fits a game in no way.

The advice says what the module was given, what it seems to want, and what would join the two.
"""

import contextlib
import copy
import inspect
import sys
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from ....core.advice import argument
from ....core.errors import CheckpointError, PlygroundError, quote, unknown
from ....games.game import Game
from ..inputs import further_planes
from .adapters import BOARD_LAYOUTS, LAYOUTS, TO_LOGIT, CallingConvention, Heads, MisfitError, own_heads, run_module

_CONVOLUTIONS = (torch.conv1d, torch.conv2d, torch.conv3d)
_RESHAPES = ("View", "UnsafeView", "Reshape", "Squeeze", "Unsqueeze", "Select", "Slice", "Alias", "Clone", "ToCopy")
_LAST_FUNCTIONS = {"Tanh": "tanh", "Sigmoid": "sigmoid", "Softmax": "softmax", "LogSoftmax": "log-softmax"}
_UNSEEN = "unseen"  # the last function of a module that turns gradients off

_MOST_PLANES = 128  # that a row of numbers is taken to hold


class _Scrambles(TorchFunctionMode):
    """Each plane of the input holds one number. This counts the uses of it in a shape that mixes the planes up."""

    def __init__(self, planes: Tensor) -> None:
        super().__init__()
        self._size = planes.numel()
        self._channels = planes.shape[-1]
        self.count = 0

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        given: Any = args[0] if args else None
        is_shaped = isinstance(given, Tensor) and not isinstance(given, nn.Parameter) and given.ndim > 2
        if is_shaped and given.numel() == self._size and len(given.unique()) == self._channels:
            axes = [axis for axis in range(1, given.ndim) if given.shape[axis] == self._channels]
            clean = [axis for axis in axes if not given.movedim(axis, 0).flatten(1).diff().any()]
            if axes and not clean:
                self.count += 1
            if func in _CONVOLUTIONS and 1 not in clean:
                self.count += 1
        return func(*args, **(kwargs or {}))


def _scrambles(module: nn.Module, convention: CallingConvention, example: Tensor, num_actions: int) -> int:
    planes = torch.ones_like(example).cumsum(dim=-1)
    with contextlib.suppress(MisfitError), _Scrambles(planes) as seen:
        own_heads(module, convention, planes, num_actions)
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


def _fitting_heads(
    game: Game, module: nn.Module, convention: CallingConvention, example: Tensor
) -> tuple[CallingConvention, Heads]:
    """Raises `MisfitError`."""
    try:
        return convention, own_heads(module, convention, example, game.num_actions)
    except MisfitError as error:
        if error.output is None and not convention.loose_views:
            return _fitting_heads(game, module, convention._replace(loose_views=True), example)
        if error.output is not None and game.has_forced_pass and not convention.lacks_pass:
            return _fitting_heads(game, module, convention._replace(lacks_pass=True), example)
        raise


def _tried(game: Game, module: nn.Module, inputs: str, example: Tensor) -> CallingConvention:
    """Its `value` may be any last function, also one that `TO_LOGIT` lacks. Raises `MisfitError`."""
    convention, (policy, value) = _fitting_heads(game, module, CallingConvention(inputs), example)
    if policy is not None:
        convention = convention._replace(policy="probabilities" if _are_shares(policy, 1e-3) else "logits")
    return convention._replace(value=_last_function(value))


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


def _best_convention(game: Game, module: nn.Module, example: Tensor, layout: Any) -> CallingConvention:
    """With no `layout`, it is the one that works and scrambles least."""
    if layout is not None and (not isinstance(layout, str) or layout not in LAYOUTS):
        raise unknown("input_layout", layout, LAYOUTS)
    layouts = [layout] if layout else [one for one in LAYOUTS if example.shape[-1] == 2 or one not in BOARD_LAYOUTS]
    scrambles: dict[CallingConvention, int] = {}
    misfits: dict[str, MisfitError] = {}
    with _as_written():
        for inputs in layouts:
            if scrambles and not inputs.startswith("planes"):
                break
            trial = _trial_copy(module)
            try:
                convention = _tried(game, trial, inputs, example.clone())
                scrambles[convention] = 0 if layout else _scrambles(trial, convention, example, game.num_actions)
            except MisfitError as error:
                misfits[inputs] = error
        if not scrambles:
            raise _misfit_error(game, module, example, misfits)
    return min(scrambles, key=scrambles.__getitem__)


def find_convention(game: Game, module: nn.Module, example: Tensor) -> CallingConvention:
    """For a user's module that is about to be trained. `example` is a few boards' planes."""
    convention = _best_convention(game, module, example, getattr(module, "input_layout", None))
    if convention.inputs in BOARD_LAYOUTS and len(game.pieces) > 1:
        raise PlygroundError(
            f'the input_layout "{convention.inputs}" cannot show the kinds of piece of {game.name}: take its '
            'planes, with "planes_first", "planes_last" or "flat"'
        )
    last = convention.value
    if last.endswith("softmax"):
        raise PlygroundError(
            f"the network's values end in a {last}, which makes them shares of a whole, and a value is no such "
            f"share: remove the {last}. If it is a policy, return a value too, and use "
            + argument("algorithm", "alphazero")
        )
    return convention._replace(value="logit") if convention.value == _UNSEEN else convention


def described(convention: CallingConvention) -> dict[str, Any]:
    """What a checkpoint says of a user's module."""
    description: dict[str, Any] = {"inputs": convention.inputs, "value": convention.value}
    if convention.lacks_pass:
        description["pass"] = False
    return description


def stored_convention(
    game: Game, module: nn.Module, example: Tensor, layout: Any = "planes_last", trained: Any = None
) -> CallingConvention:
    """For a module that was trained with this layout, and with values that end in the function `trained`.

    With no such function, as in a built-in module, a lone output is a logit whatever it ends in.
    """
    convention = _best_convention(game, module, example, layout)
    if trained is None:
        return convention if convention.policy and convention.value in TO_LOGIT else convention._replace(value="logit")
    if not isinstance(trained, str) or trained not in TO_LOGIT:
        raise CheckpointError(f"its values end in {quote(trained)}, which this release does not know")
    if convention.value == _UNSEEN:
        return convention._replace(value=trained)
    # A logit and its tanh mean the same value.
    if convention.value != trained and {convention.value, trained} != {"logit", "tanh"}:
        before, now = ("no such function" if one == "logit" else f"a {one}" for one in (trained, convention.value))
        raise CheckpointError(f"it was trained with values that end in {before}, and this network's end in {now}")
    return convention


class _Advice(NamedTuple):
    layout: str  # the one that came nearest
    wish: str  # a sentence on what the module seems to want
    remedy: str  # completes "To join the two, ..."


class _Call(NamedTuple):
    """One use of a layer with weights."""

    layer: nn.Conv2d | nn.Linear
    shape: tuple[int, ...]  # of its input


def contract(game: Game, count: int) -> str:
    return (
        f"must map {count} boards to one value each {(count, 1)}, to action values {(count, game.num_actions)}, or to "
        "both as a policy and a value"
    )


def _misfit_error(game: Game, module: nn.Module, example: Tensor, misfits: dict[str, MisfitError]) -> PlygroundError:
    """`misfits` says how the module failed on the example in each layout that it may have."""
    advice = (
        _for_arguments(module, misfits)
        or _for_one_board(game, module, example, misfits)
        or _for_outputs(game, len(example), misfits)
        or _for_layers(game, module, example, misfits)
        or _for_anything(misfits)
    )
    shape = tuple(LAYOUTS[advice.layout](example).shape)
    error = PlygroundError(
        f"the network does not fit {game.name}. {advice.wish} To join the two, {advice.remedy}. It "
        f'{contract(game, len(example))}. It was given floats of shape {shape}, as "{advice.layout}", and '
        f"{misfits[advice.layout]}"
    )
    error.__cause__ = misfits[advice.layout].__cause__
    return error


def _for_arguments(module: nn.Module, misfits: dict[str, MisfitError]) -> _Advice | None:
    try:
        parameters = inspect.signature(module.forward).parameters.values()
    except ValueError:  # A scripted module has none.
        return None
    needed = [
        one.name
        for one in parameters
        if one.default is one.empty and one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)
    ]
    if len(needed) < 2:
        return None
    given = ", ".join(f"{name}=..." for name in needed[1:])
    return _Advice(
        next(iter(misfits)),
        f"Its forward wants {' and '.join(needed)}, and gets only the boards. Illegal actions are masked for you.",
        f"subclass it with `def forward(self, boards): return super().forward(boards, {given})`",
    )


def _tensors(output: Any) -> list[Tensor]:
    if isinstance(output, Mapping):
        output = list(output.values())
    parts = output if isinstance(output, tuple | list) else [output]
    return [part for part in parts if isinstance(part, Tensor)]


def _fits_one_board(game: Game, module: nn.Module, board: Tensor) -> bool:
    try:
        outputs = _tensors(run_module(copy.deepcopy(module), CallingConvention(loose_views=True), board))
    except MisfitError:
        return False
    sizes = (1, game.num_actions, game.num_actions - game.has_forced_pass)
    return bool(outputs) and all(one.is_floating_point() and one.numel() in sizes for one in outputs)


def _for_one_board(game: Game, module: nn.Module, example: Tensor, misfits: dict[str, MisfitError]) -> _Advice | None:
    if any(_has_a_row_each(misfit, len(example)) for misfit in misfits.values()):
        return None
    # A convolution takes a batch of one "board" for one plane, and would then blame a larger batch on its channels.
    layouts = sorted(misfits, key=lambda layout: layout == "board")
    for is_batch in (True, False):
        each = "board[None]" if is_batch else "board"
        for layout in layouts:
            boards = LAYOUTS[layout](example.clone())
            board = boards[:1] if is_batch else boards[0]
            if _fits_one_board(game, module, board):
                return _Advice(
                    layout,
                    f"It fails on a batch, and seems to want one board of shape {tuple(board.shape)} at a time.",
                    "keep the first axis for the boards, as with `x.flatten(1)` in place of `x.view(1, -1)` or "
                    "`x.view(-1)`. A slower way is to call it on each board: "
                    f"`torch.stack([net({each}).flatten() for board in boards])`",
                )
    return None


def _has_a_row_each(misfit: MisfitError, count: int) -> bool:
    outputs = _tensors(misfit.output)
    return bool(outputs) and all(one.shape[:1] == (count,) for one in outputs)


def _for_outputs(game: Game, count: int, misfits: dict[str, MisfitError]) -> _Advice | None:
    layout = next((layout for layout, misfit in misfits.items() if _has_a_row_each(misfit, count)), None)
    if layout is None:
        return None
    outputs = _tensors(misfits[layout].output)
    sizes = [one.numel() // count for one in outputs]
    widest = max(sizes)
    actions = game.num_actions
    if not all(one.is_floating_point() for one in outputs):
        return _Advice(layout, "It seems to choose an action itself.", "return the numbers before its `argmax`")
    if widest in (1, actions, actions - game.has_forced_pass):
        if len(outputs) == 1:
            return _Advice(layout, "It has the right outputs in another form.", "return one tensor: `x.flatten(1)`")
        return _Advice(
            layout,
            f"Its outputs have {' and '.join(map(str, sizes))} numbers for each board.",
            "return only one of them, or `policy, value` with a last layer of `nn.Linear(..., 1)` for the value",
        )
    if game.has_pass and widest == actions - 1:
        wish = "It seems to have no output for the pass, which a player may choose in this game."
    else:
        wish = f"It has {widest} outputs for each board, and the game has {actions} actions."
    remedy = f"give that output's last layer a size of {actions}, or follow it with "
    return _Advice(layout, wish, remedy + f"`nn.Flatten(), nn.Linear({widest}, {actions})`")


def _calls(module: nn.Module, inputs: Tensor) -> list[_Call]:
    """Those that the module makes until it fails. The last may be the one that failed."""
    trial = copy.deepcopy(module)
    calls: list[_Call] = []

    def note(layer: Any, given: tuple[Any, ...]) -> None:
        if given and isinstance(given[0], Tensor):
            calls.append(_Call(layer, tuple(given[0].shape)))

    for layer in _layers(trial):
        layer.register_forward_pre_hook(note)
    try:
        run_module(trial, CallingConvention(loose_views=True), inputs)
    except MisfitError:
        return calls
    return []


def _layers(module: nn.Module) -> list[nn.Conv2d | nn.Linear]:
    return [layer for layer in module.modules() if isinstance(layer, nn.Conv2d | nn.Linear)]


def _for_layers(game: Game, module: nn.Module, example: Tensor, misfits: dict[str, MisfitError]) -> _Advice | None:
    """The layout with which the module gets furthest shows which of its layers is the wrong size."""
    calls = {layout: _calls(module, LAYOUTS[layout](example.clone())) for layout in misfits}
    furthest = max(calls, key=lambda layout: len(calls[layout]))
    if len(calls[furthest]) > 1:
        layer, shape = calls[furthest][-1]
        if isinstance(layer, nn.Linear) and shape[-1:] not in ((), (layer.in_features,)):
            return _Advice(
                furthest,
                f"A later layer wants {layer.in_features} numbers and gets {shape[-1]}, so it seems to be made for "
                f"another board than {game.rows}x{game.columns}.",
                f"make that layer `nn.Linear({shape[-1]}, {layer.out_features})`",
            )
        return _for_anything({furthest: misfits[furthest]})
    first = next(iter([call.layer for call in calls[furthest]] or _layers(module)), None)
    if isinstance(first, nn.Conv2d):
        layout = "planes_first" if "planes_first" in misfits else furthest
        layer_text = f"nn.Conv2d({example.shape[-1]}, {first.out_channels}, ...)"
        if first.in_channels != example.shape[-1]:
            return _for_planes(game, module, example, first.in_channels, layout, layer_text)
    if isinstance(first, nn.Linear) and first.in_features not in (0, example[0].numel()):  # A lazy layer wants 0.
        layout = "flat" if "flat" in misfits else furthest
        layer_text = f"nn.Linear({example[0].numel()}, {first.out_features})"
        planes, rest = divmod(first.in_features, game.squares.size)
        if not rest and planes <= _MOST_PLANES:
            return _for_planes(game, module, example, planes, layout, layer_text)
        wish = f"It wants a row of {first.in_features} numbers and gets {example[0].numel()}."
        return _Advice(layout, wish, f"make its first layer `{layer_text}`")
    return None


def _for_planes(game: Game, module: nn.Module, example: Tensor, wanted: int, layout: str, layer: str) -> _Advice:
    given = example.shape[-1]
    wish = f"It wants {wanted} {'plane' if wanted == 1 else 'planes'} and gets {given}."
    remedy = f"make its first layer `{layer}`"
    listed = list(getattr(module, "further_planes", ()))
    spare = [name for name in further_planes(game) if name not in listed]
    if 0 < wanted - given <= len(spare):
        remedy = (
            f"give the module the attribute `further_planes = {listed + spare[: wanted - given]}`, with any of "
            f"{', '.join(further_planes(game))}; or {remedy}"
        )
    elif wanted > given:
        remedy += (
            f", or begin forward by adding planes of your own: `x = torch.cat([x, x.new_ones(len(x), {wanted - given}, "
            f'{game.rows}, {game.columns})], 1)`, with the attribute `input_layout = "planes_first"`'
        )
    elif wanted == 1 and len(game.pieces) < 2:
        board = "board_plane" if layer.startswith("nn.Conv2d") else "flat_board"
        remedy += f', or give the module the attribute `input_layout = "{board}"`, which shows it only the pieces'
    return _Advice(layout, wish, remedy)


def _for_anything(misfits: dict[str, MisfitError]) -> _Advice:
    layout = "planes_first" if "planes_first" in misfits else next(iter(misfits))
    return _Advice(
        layout,
        "It seems to want its boards in a form of its own.",
        f'subclass it with `input_layout = "{layout}"` and `def forward(self, x): return super().forward(convert(x))`, '
        "where `convert` makes that form from a batch",
    )
