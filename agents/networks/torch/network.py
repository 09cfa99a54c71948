"""A torch module as a network. Only training, and playing a network other than the pattern one, import this.

Torch's global state, its generators and its threads, belongs to the user's program, and is left as it was found.
"""

import contextlib
import copy
import inspect
import os
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import nn

from ....core.errors import CheckpointError, NotANumberError, PlygroundError, one_line, quote, unknown
from ....core.user_code import import_named
from ....games.game import Game
from ....games.position import state_of
from ..inputs import Planes
from ..network import UNPROVEN, Head, LegalValues, Tensors, value_afterstates
from .adapters import LAYOUTS, Heads, MisfitError, call_module
from .modules import MODULES
from .probing import contract, described, find_convention, stored_convention

_MOST_WORDS = 1 << 23  # of afterstates at a time
_CHUNK = 1024  # states in one forward pass: enough to hide torch's overhead, and few enough to stay in the cache
_LOGIT_WORTH = 0.15  # what a policy's logit counts for, beside a value's


def find_device(name: str) -> torch.device:
    kind, _, number = name.strip().lower().partition(":")
    counts = {"cpu": lambda: 1, "cuda": torch.cuda.device_count, "mps": lambda: int(torch.backends.mps.is_available())}
    if kind not in counts or (number and not number.isdecimal()):
        raise unknown("device", name, counts)
    if int(number or 0) >= counts[kind]():
        raise PlygroundError(f"device {name} is not available to torch {torch.__version__} on this machine: use cpu")
    return torch.device(kind, int(number)) if number else torch.device(kind)


_seeding = threading.RLock()  # The generators are shared by every thread.


@contextlib.contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed the generators of the CPU and of one device. `torch.manual_seed` would seed every GPU's, for good."""
    gpus = [] if device is None or device.type == "cpu" else [device]
    with _seeding, torch.random.fork_rng(gpus, device_type=gpus[0].type if gpus else "cuda"):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.get_device_module(gpu).set_rng_state(torch.Generator(gpu).manual_seed(seed).get_state(), gpu)
        yield


@contextlib.contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextlib.contextmanager
def repeatable_on_cuda() -> Iterator[None]:
    """Ask for what torch's notes on reproducibility list. An operation that has no repeatable form gives a warning."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # cuBLAS reads it once, when it starts.
    is_asked = torch.are_deterministic_algorithms_enabled()
    only_warns = torch.is_deterministic_algorithms_warn_only_enabled()
    cudnn = torch.backends.cudnn
    before = cudnn.deterministic, cudnn.benchmark
    torch.use_deterministic_algorithms(True, warn_only=only_warns or not is_asked)
    cudnn.deterministic = True
    cudnn.benchmark = False
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(is_asked, warn_only=only_warns)
        cudnn.deterministic, cudnn.benchmark = before


def _user_module(network: Any, game: Game) -> nn.Module:
    """A user's module, copied; or one made by their class, which gets the game if it needs an argument."""
    module = network
    if isinstance(network, nn.Module):
        module = copy.deepcopy(network)
    elif callable(network):
        parameters = inspect.signature(network).parameters.values()
        needs_game = any(p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in parameters)
        try:
            module = network(game) if needs_game else network()
        except Exception as error:
            raise PlygroundError(f"making the network failed: {one_line(error)}") from error
    if not isinstance(module, nn.Module) or not list(module.parameters()):
        raise PlygroundError(f"network must be a name, or a torch module with parameters, not {quote(module)}")
    return module.cpu()


def weights_of(module: nn.Module) -> Tensors:
    return {name: values.detach().cpu().numpy().copy() for name, values in module.state_dict().items()}


def load_weights(module: nn.Module, tensors: Tensors) -> None:
    """`torch.compile` puts `_orig_mod.` into the names, and either side may have been compiled, in whole or in part."""
    names = {name.replace("_orig_mod.", ""): name for name in module.state_dict()}
    module.load_state_dict(
        {names.get(name.replace("_orig_mod.", ""), name): torch.tensor(v) for name, v in tensors.items()}
    )


def _policy_as_values(policy: torch.Tensor, value: torch.Tensor, legal: torch.Tensor) -> torch.Tensor:
    """The policy's best action has the position's value, and the others have less as their logits do."""
    gaps = policy - torch.where(legal, policy, -torch.inf).amax(dim=1, keepdim=True)
    return UNPROVEN * (value.clamp(-3, 3)[:, None] + _LOGIT_WORTH * gaps).tanh()


def _numbers(*tensors: Any) -> list[np.ndarray]:
    arrays = [tensor.float().contiguous().cpu().numpy() for tensor in tensors]
    if any(np.isnan(array.max()) for array in arrays):
        raise NotANumberError("the network gives values that are not numbers (NaN)")
    return arrays


class _ClipMemory:
    """A hook that does for observations what `Planes` does for states, since `load_network` hands the module on."""

    def __init__(self, planes: Planes, layout: str) -> None:
        self._shape = planes.shape
        self._axis = 1 if layout == "planes_first" else 3
        self._memory = slice(planes.game.encoding.channels - planes.game.memory_size, planes.game.encoding.channels)

    def __call__(self, module: nn.Module, inputs: tuple[Any, ...]) -> Any:
        given = inputs[0] if inputs else None
        if not isinstance(given, torch.Tensor) or given.ndim != 4:
            return None
        planes = given.movedim(self._axis, 3).clone()
        if planes.shape[1:] != self._shape:
            return None
        planes[..., self._memory] = planes[:, :1, :1, self._memory].clone()
        return planes.movedim(3, self._axis), *inputs[1:]


class TorchNetwork:
    """A module with a logit for the position's value, one for each action's Q, or a policy and a value."""

    gains_from_threads = False  # Torch has threads of its own.
    is_quick = False

    def __init__(
        self, game: Game, module: nn.Module, description: dict[str, Any], stored: dict[str, Any] | None = None
    ) -> None:
        """`stored` is a `Checkpoint.description`, which settles how the module is called. Otherwise trials do."""
        self.game = game
        self.module = module.eval()
        clips_memory = game.memory_size > 0 and stored is not None and not stored["whole_memory"]
        self.planes = Planes(game, getattr(module, "further_planes", ()), clips_memory)
        example = torch.from_numpy(self.planes(state_of(game.start()).repeat(2, axis=0)))
        self._description = dict(description)
        self.is_linear = description.get("output") == "linear"  # Its outputs are then values, and not their logits.
        if description["name"] in MODULES:
            self.convention = stored_convention(game, module, example)
        else:
            if stored is None:
                self.convention = find_convention(game, module, example)
            else:
                self.convention = stored_convention(game, module, example, stored["inputs"], stored["value"])
            self._description |= described(self.convention)
            if stored is not None and stored["value"] is None:  # It goes on as it began, in a run that resumes too.
                del self._description["value"]
            if self.planes.names:
                self._description["planes"] = self.planes.names
        self.reads_planes = "planes" in self._description
        if self.convention.policy:
            self._description["policy"] = True
        if game.memory_size and not clips_memory:
            self._description["whole_memory"] = True
        if clips_memory and not isinstance(module, torch.jit.ScriptModule):  # That takes no hooks.
            module.register_forward_pre_hook(_ClipMemory(self.planes, self.convention.inputs))
        with torch.no_grad():
            has_one_output = self.logits(example).ndim == 1
        if self.convention.policy is not None:
            self.head = Head.POLICY
        else:
            self.head = Head.VALUE if has_one_output else Head.ACTION_VALUES
        self.legal_values(state_of(game.start()))

    @classmethod
    def fresh(
        cls,
        game: Game,
        network: Any,
        width: int,
        seed: int,
        variant: dict[str, Any] | None = None,
        stored: dict[str, Any] | None = None,
    ) -> "TorchNetwork":
        """`network` is a name in `MODULES`, or a user's module, class or py: spec.

        `variant` may say that a built-in one has no dueling head, or a linear output.
        """
        variant = variant or {}
        is_built_in = isinstance(network, str) and network in MODULES
        network = import_named(network) if isinstance(network, str) and not is_built_in else network
        with seeded(seed):
            if is_built_in:
                options = {name: value for name, value in variant.items() if name != "output"}
                module = MODULES[network](game, width, **options)
                return cls(game, module, {"name": network, "width": width, **variant}, stored)
            module = _user_module(network, game)
            description = {"name": "custom", "class": type(getattr(module, "_orig_mod", module)).__name__}
            if hasattr(network, "__name__"):
                description["maker"] = network.__name__
            return cls(game, module, description, stored)

    def load(self, tensors: Tensors) -> None:
        try:
            load_weights(self.module, tensors)
        except RuntimeError as error:
            raise CheckpointError(f"its weights do not fit the network: {' '.join(str(error).split())[:300]}") from None

    def tensors(self) -> Tensors:
        return weights_of(self.module)

    def describe(self) -> dict[str, Any]:
        return self._description

    def copy(self) -> "TorchNetwork":
        clone = copy.copy(self)
        clone.module = copy.deepcopy(self.module)
        return clone

    def with_tensors(self, tensors: Tensors) -> "TorchNetwork":
        clone = self.copy()
        clone.load(tensors)
        return clone

    def heads(self, planes: torch.Tensor) -> Heads:
        try:
            return call_module(self.module, self.convention, planes, self.game.num_actions)
        except MisfitError as error:
            shape = tuple(LAYOUTS[self.convention.inputs](planes).shape)
            raise PlygroundError(
                f"the network {contract(self.game, len(planes))}. It was given floats of shape {shape}, and {error}"
            ) from error.__cause__

    def logits(self, planes: torch.Tensor) -> torch.Tensor:
        """(n,) for the position's value, or (n, num_actions) for each action's Q."""
        return self.heads(planes).value

    def policy_and_value(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """float32 logits (n, num_actions) and values (n,), if it has a policy."""
        with torch.inference_mode():
            policy, value = self.heads(self._inputs(states))
            assert policy is not None
            logits, values = _numbers(policy, value.tanh())
        return logits, values

    def legal_values(self, states: np.ndarray) -> LegalValues:
        game = self.game
        if self.head is not Head.VALUE:
            legal = game.inspect(states)
            found = LegalValues(legal.counts, legal.actions, np.empty(legal.actions.shape, np.float32))
            for rows in (slice(start, start + _CHUNK) for start in range(0, len(states), _CHUNK)):
                self._rate_actions(states[rows], found.part(rows))
            return found
        found = LegalValues.empty(game, len(states))
        size = _MOST_WORDS // (game.most_legal * game.encoding.words)
        for rows in (slice(start, start + size) for start in range(0, len(states), size)):
            value_afterstates(game, states[rows], found.part(rows), self._values)
        return found

    def _inputs(self, states: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(self.planes(states)).to(next(self.module.parameters()).device)

    def _rate_actions(self, states: np.ndarray, found: LegalValues) -> None:
        width = found.counts.max(initial=1)
        actions = found.actions[:, :width].clip(0, self.game.num_actions - 1)
        if self.convention.policy is None:
            found.values[:, :width] = np.take_along_axis(self._values(states), actions, axis=1)
            if self.convention.lacks_pass:
                self._rate_passes(states, found)
            return
        with torch.inference_mode():
            policy, value = (torch.from_numpy(head) for head in _numbers(*self.heads(self._inputs(states))))
            listed = policy.gather(1, torch.from_numpy(actions).long())
            legal = torch.from_numpy(np.arange(width) < found.counts[:, None])
            found.values[:, :width] = _policy_as_values(listed, value, legal).numpy()

    def _rate_passes(self, states: np.ndarray, found: LegalValues) -> None:
        """A forced pass needs no output of its own: it is worth what the best action after it is worth."""
        rows = np.flatnonzero((found.counts == 1) & (found.actions[:, 0] == self.game.pass_action))
        if len(rows):
            passes = LegalValues.empty(self.game, len(rows))
            value_afterstates(self.game, states[rows], passes, lambda after: self.legal_values(after).best())
            found.values[rows, 0] = passes.values[:, 0]

    def _values(self, states: np.ndarray) -> np.ndarray:
        if len(states) == 0:
            return np.empty(0, np.float32)
        with torch.inference_mode():
            parts = [self.logits(self._inputs(states[at : at + _CHUNK])) for at in range(0, len(states), _CHUNK)]
            outputs = torch.cat(parts)
            return _numbers(outputs if self.is_linear else outputs.tanh())[0]


class ModuleOnPlanes(nn.Module):
    """The rules' planes, each (..., 64), to a torch network's values. One with a policy needs the legal actions."""

    def __init__(self, network: TorchNetwork) -> None:
        super().__init__()
        self.module = network.module
        self.numbers = [0, 1, *network.planes.numbers]
        self.size = network.planes.shape
        self.flags = network.game.knowledge.flag_planes
        self.convention = network.convention
        self.actions = network.game.num_actions
        self.is_linear = network.is_linear

    def forward(self, planes: list[torch.Tensor], legal: Any = None) -> torch.Tensor:
        chosen = [planes[k][..., :1].expand_as(planes[k]) if k in self.flags else planes[k] for k in self.numbers]
        inputs = torch.stack(chosen, dim=-1).reshape(-1, 8, 8, len(chosen))[:, : self.size[0], : self.size[1]]
        policy, value = call_module(self.module, self.convention, inputs.contiguous(), self.actions)
        if policy is not None:
            return _policy_as_values(policy, value, legal)
        return (value if self.is_linear else value.tanh()).reshape(planes[0].shape[0], -1)


def _with_planes_that_fit(network: TorchNetwork, tensors: Tensors, description: dict[str, Any]) -> TorchNetwork:
    """A built-in module reads the planes that its game had when it was trained, and any later ones follow those."""
    names = network.planes.names
    for count in range(len(names) - 1, 0, -1):
        if all(
            np.shape(tensors.get(name, ())) == weights.shape for name, weights in network.module.state_dict().items()
        ):
            break
        with seeded(0):
            module = MODULES[description["name"]](network.game, description["width"], planes=names[:count])
        network = TorchNetwork(network.game, module, network.describe(), description)
    return network


def load_fitting(
    game: Game, tensors: Tensors, description: dict[str, Any], makers: list[Any], variant: dict[str, Any]
) -> TorchNetwork:
    """A checkpoint's network, from the one maker that fits it, or that has the name of the one that made it."""
    fitting = []
    misfits = []
    for maker in makers:
        try:
            network = TorchNetwork.fresh(game, maker, description["width"], 0, variant, description)
            if network.planes.names and description["name"] in MODULES:
                network = _with_planes_that_fit(network, tensors, description)
            trained = description["planes"]
            if trained != network.describe().get("planes", []):
                raise CheckpointError(f"it was trained with the further planes {trained}, not {network.planes.names}")
            network.load(tensors)
            fitting.append(network)
        except PlygroundError as error:
            misfits.append(error)
    if not fitting:
        raise misfits[0]
    if len(fitting) > 1:
        fitting = [one for one in fitting if one.describe().get("maker") == description.get("maker")]
    if len(fitting) != 1:
        raise CheckpointError("its weights fit several of the given networks, and their names do not tell which it is")
    return fitting[0]
