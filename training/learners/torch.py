"""The update by torch: for every torch network, and for the pattern network on a GPU."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import nn

from ...agents.networks.network import Frozen, Head, Tensors
from ...agents.networks.pattern.dense import LANES
from ...agents.networks.pattern.module import PatternModule
from ...agents.networks.pattern.network import PatternNetwork
from ...agents.networks.storage import section
from ...agents.networks.torch.modules import ADVANTAGE_SHARE
from ...agents.networks.torch.network import TorchNetwork, load_weights, seeded, weights_of
from ...core.errors import PlygroundError, quote
from ...core.kernels.lanes import aligned
from ...games.batches import RandomPly, play_at_random
from ...games.game import Game
from ...games.symmetry import state_symmetries, turned, turned_states, usual_images
from ..hooks import Hooks
from ..replay import Learned
from ..settings import Config
from .mlp_update import MAX_INPUTS, Layer, Mlp, MlpSamples, learn_mlp_batches
from .optimizers import make_optimizer, optimizer_state, restore_optimizer
from .pattern_update import LOSSES


def cross_entropy(logits: torch.Tensor, targets: torch.Tensor, reduction: str = "mean") -> torch.Tensor:
    """Between (tanh(logit) + 1) / 2 and (target + 1) / 2."""
    return nn.functional.binary_cross_entropy_with_logits(2 * logits, (targets + 1) / 2, reduction=reduction)


_LOSSES = {"huber": nn.functional.smooth_l1_loss, "mse": nn.functional.mse_loss}  # of the values themselves
_INPUTS_AT_ONCE = 1 << 20  # numbers, for the compiled steps


class _TorchUpdate:
    """Steps of an optimiser on random batches of plies, each ply under a random symmetry of the board."""

    batches_at_once = 1
    _head = Head.VALUE

    def __init__(
        self, game: Game, module: nn.Module, optimizer: torch.optim.Optimizer, config: Config, loss: Any = None
    ) -> None:
        self._game = game
        self._module = module
        self._optimizer = optimizer
        self._config = config
        self._user_loss = loss
        self._device = next(module.parameters()).device
        self._rates = [group["lr"] for group in optimizer.param_groups]

    def _logits(self, states: np.ndarray, actions: np.ndarray) -> torch.Tensor:
        raise NotImplementedError

    def _tensor(self, values: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(values).to(self._device)

    def update(self, plies: np.ndarray, batches: int, schedule: float, seed: int) -> Learned:
        generator = np.random.default_rng(seed % 2**63)
        samples = plies.take(generator.integers(len(plies), size=batches * self._config.batch_size))
        return self._learn(samples, None, schedule, seed, generator)

    def learn(self, samples: np.ndarray, weights: np.ndarray | None, schedule: float, seed: int) -> Learned:
        return self._learn(samples, weights, schedule, seed, np.random.default_rng(seed % 2**63))

    def _learn(
        self,
        samples: np.ndarray,
        weights: np.ndarray | None,
        schedule: float,
        seed: int,
        generator: np.random.Generator,
    ) -> Learned:
        for group, rate in zip(self._optimizer.param_groups, self._rates, strict=True):
            group["lr"] = rate * schedule
        images = state_symmetries(self._game) if self._config.symmetries else 1
        return self._steps(samples, weights, generator.integers(images, size=len(samples)), seed)

    def _steps(self, samples: np.ndarray, weights: np.ndarray | None, symmetries: np.ndarray, seed: int) -> Learned:
        size = self._config.batch_size
        losses = []
        values = []
        self._module.train()
        with seeded(seed % 2**63, self._device), torch.enable_grad():  # A user's network may have dropout.
            for batch in (slice(start, start + size) for start in range(0, len(samples), size)):
                outputs, other_loss = self._outputs(samples[batch], symmetries[batch])
                targets = self._tensor(samples["target"][batch].copy())
                loss = self._loss(outputs, targets, None if weights is None else self._tensor(weights[batch]))
                loss = loss if other_loss is None else other_loss + loss
                loss.backward()
                self._optimizer.step()
                self._module.zero_grad()
                losses.append(loss.detach())
                values.append(outputs.detach())
        self._module.eval()
        errors = self._values(torch.cat(values)).float().cpu().numpy() - samples["target"]
        return Learned(float(torch.stack(losses).mean()), errors)

    def _outputs(self, samples: np.ndarray, symmetries: np.ndarray) -> tuple[torch.Tensor, torch.Tensor | None]:
        """The output that each sample's target is for, and the loss of any other head."""
        return self._logits(*self._turned(samples, symmetries)), None

    def _turned(self, samples: np.ndarray, symmetries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The samples' states and actions."""
        states = samples["state"]
        actions = samples["action"]
        if not self._config.symmetries:
            return states, actions.astype(np.int64)
        if self._head is Head.ACTION_VALUES:
            return turned(self._game, states, actions, symmetries)
        return turned_states(self._game, states, symmetries), actions

    def _values(self, outputs: torch.Tensor) -> torch.Tensor:
        return outputs if self._config.output == "linear" else outputs.tanh()

    def _loss(self, outputs: torch.Tensor, targets: torch.Tensor, weights: torch.Tensor | None) -> torch.Tensor:
        if not outputs.requires_grad:
            raise PlygroundError("the network cannot learn: its output does not depend on any trainable parameter")
        if self._user_loss is not None:
            loss = self._user_loss(self._values(outputs), targets)
            if not isinstance(loss, torch.Tensor) or loss.numel() != 1 or not loss.requires_grad:
                raise PlygroundError(
                    f"the loss hook must return a tensor of one number, made from the values: {quote(loss)}"
                )
            return loss
        reduction = "mean" if weights is None else "none"
        if self._config.loss in _LOSSES:
            loss = _LOSSES[self._config.loss](self._values(outputs), targets, reduction=reduction)
        else:
            loss = cross_entropy(outputs, targets, reduction)
        return loss if weights is None else (weights * loss).mean()

    def state(self) -> Tensors:
        weights = {f"module/{name}": values for name, values in weights_of(self._module).items()}
        return weights | optimizer_state(self._optimizer)

    def restore(self, state: Tensors) -> None:
        load_weights(self._module, section(state, "module"))
        restore_optimizer(self._optimizer, state)


class TorchLearner(_TorchUpdate):
    """Learns a position's value or, as a Double DQN, each action's Q. Only frozen copies act."""

    overlaps = True

    def __init__(self, network: TorchNetwork, config: Config, device: torch.device, hooks: Hooks) -> None:
        module = network.module.to(device)
        super().__init__(network.game, module, make_optimizer(module, config, hooks), config, hooks.loss)
        self.network = network
        self._frozen = network.copy()
        self._head = network.head
        self._older = network.copy() if self._head is Head.ACTION_VALUES else self._frozen

    def freeze(self) -> Frozen:
        """For Double DQN, the target network is the acting network of the round before."""
        self._older, self._frozen = self._frozen, self._older
        self._frozen.module.load_state_dict(self._module.state_dict())
        return Frozen(self._frozen, self._older)

    def state(self) -> Tensors:
        frozen = self._frozen.tensors() if self._head is Head.ACTION_VALUES else {}
        return super().state() | {f"frozen/{name}": values for name, values in frozen.items()}

    def restore(self, state: Tensors) -> None:
        super().restore(state)
        self._frozen.load(section(state, "frozen") or section(state, "module"))

    def _logits(self, states: np.ndarray, actions: np.ndarray) -> torch.Tensor:
        logits = self.network.logits(self._tensor(self.network.planes(states)))
        return logits.gather(1, self._tensor(actions)[:, None])[:, 0] if self._head is Head.ACTION_VALUES else logits


class MlpLearner(TorchLearner):
    """For `mlp` and `value-mlp` with Adam on a CPU. Compiled code takes the steps, and torch keeps the state."""

    @staticmethod
    def suits(network: TorchNetwork, config: Config, device: torch.device, hooks: Hooks) -> bool:
        is_plain = config.optimizer == "adam" and hooks.optimizer is None and hooks.loss is None
        is_mlp = config.network in ("mlp", "value-mlp") and math.prod(network.planes.shape) <= MAX_INPUTS
        return is_plain and is_mlp and device.type == "cpu"

    def __init__(self, network: TorchNetwork, config: Config, device: torch.device, hooks: Hooks) -> None:
        super().__init__(network, config, device, hooks)
        first, second, *heads = (layer for layer in self._module.modules() if isinstance(layer, nn.Linear))
        layers = []
        size = 0
        for rows, units in (
            (first.in_features, first.out_features),
            (second.in_features, second.out_features),
            (sum(head.out_features for head in heads), second.out_features),
        ):
            layers.append(Layer(size, rows, math.ceil(units / LANES) * LANES))
            size += (rows + 1) * layers[-1].width
        arrays = [aligned(np.zeros(size + layers[-1].rows, np.float32)) for _ in range(4)]
        shares = (ADVANTAGE_SHARE, 1.0) if len(heads) > 1 else (1.0, 0.0)
        self._net = Mlp._make([*arrays, *layers, *shares, network.is_linear])
        self._parameters = [part for layer in (first, second, *heads) for part in (layer.weight, layer.bias)]

    def _views(self, flat: np.ndarray) -> Iterator[np.ndarray]:
        """Each parameter's part of one of the kernel's arrays, in the shape that torch gives it."""
        weights = self._parameters[::2]
        for (start, rows, width), weight in zip((self._net.first, self._net.second), weights, strict=False):
            block = flat[start : start + (rows + 1) * width].reshape(rows + 1, width)[:, : len(weight)]
            yield block[:rows].T
            yield block[rows]
        start, rows, width = self._net.last
        block = flat[start : start + rows * width].reshape(rows, width)
        biases = flat[start + rows * width :]
        first = 0
        for weight in weights[2:]:
            outputs = slice(first, first + len(weight))
            yield block[outputs, : weight.shape[1]]
            yield biases[outputs]
            first = outputs.stop

    def _twins(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each of torch's arrays, of the weights and of Adam's state, with the kernel's."""
        states = [self._optimizer.state[parameter] for parameter in self._parameters]
        for parameter, state in zip(self._parameters, states, strict=True):
            if not state:
                state["step"] = torch.tensor(0.0)
                state["exp_avg"] = torch.zeros_like(parameter)
                state["exp_avg_sq"] = torch.zeros_like(parameter)
        tensors = [*self._parameters, *(state[name] for name in ("exp_avg", "exp_avg_sq") for state in states)]
        net = self._net
        views = [view for flat in (net.weights, net.mean, net.mean_square) for view in self._views(flat)]
        return [(tensor.detach().numpy(), view) for tensor, view in zip(tensors, views, strict=True)]

    def _steps(self, samples: np.ndarray, weights: np.ndarray | None, symmetries: np.ndarray, seed: int) -> Learned:
        size = self._config.batch_size
        count = len(samples)
        states, actions = self._turned(samples, symmetries)
        actions = actions.astype(np.int64) if self._head is Head.ACTION_VALUES else np.zeros(count, np.int64)
        weights = np.ones(count, np.float32) if weights is None else weights
        errors = np.empty(count, np.float32)
        kind = LOSSES.index(self._config.loss or LOSSES[0])
        rate = self._optimizer.param_groups[0]["lr"]
        twins = self._twins()
        done = int(self._optimizer.state[self._parameters[0]]["step"])

        for torchs, ours in twins:
            ours[...] = torchs
        loss = 0.0
        at_once = size * max(1, _INPUTS_AT_ONCE // (size * self._net.first.rows))
        for rows in (slice(start, start + at_once) for start in range(0, count, at_once)):
            inputs = self.network.planes(states[rows]).reshape(-1, self._net.first.rows)
            part = MlpSamples(inputs, actions[rows], samples["target"][rows].copy(), weights[rows], errors[rows], kind)
            loss += learn_mlp_batches(self._net, part, size, done + rows.start // size, rate)
        for torchs, ours in twins:
            torchs[...] = ours
        batches = math.ceil(count / size)
        for parameter in self._parameters:
            self._optimizer.state[parameter]["step"] += batches
        return Learned(loss / batches, errors)


class PatternModuleLearner(_TorchUpdate):
    """The pattern network learns on the device, and still acts through the compiled forward pass."""

    overlaps = False
    batches_at_once = 1 << 30  # Each call ends by copying the whole table back.

    def __init__(self, network: PatternNetwork, config: Config, device: torch.device) -> None:
        self.network = network
        self._pattern = PatternModule(network).to(device)
        groups: list[dict[str, Any]] = [
            {"params": [self._pattern.table], "lr": config.table_rate},
            {"params": self._pattern.body.parameters(), "lr": config.learning_rate},
        ]
        super().__init__(network.game, self._pattern, torch.optim.Adam(groups), config)

    def freeze(self) -> Frozen:
        frozen = self.network.copy()
        return Frozen(frozen, frozen)

    def _learn(self, *arguments: Any) -> Learned:
        learned = super()._learn(*arguments)
        self._pattern.write_to(self.network)
        return learned

    def restore(self, state: Tensors) -> None:
        """From a run that learned in compiled code, only the weights carry over. The optimiser starts afresh."""
        if "table" in state:
            self.network.arrays.body[:] = state["body"]
            weights = {f"module/body.{name}": part for name, part in self.network.body_parts().items()}
            state = {**weights, "module/table": state["table"].reshape(self.network.table.shape)}
        super().restore(state)
        self._pattern.write_to(self.network)

    def _logits(self, states: np.ndarray, actions: np.ndarray) -> torch.Tensor:
        return self._pattern(*map(self._tensor, self.network.inputs(states)))


@functools.cache
def _turns_as_usual(game: Game) -> bool:
    """Whether a symmetry moves each action as it moves its squares. For a user's game, random games must show it."""
    generator = np.random.default_rng(0)
    agreed = [True]

    def see(ply: RandomPly) -> None:
        which = generator.integers(state_symmetries(game), size=len(ply.actions))
        images = turned(game, ply.turns.states, ply.actions, which)[1]
        agreed.append(np.array_equal(images, usual_images(game, ply.actions, which)))

    if game.is_users:
        play_at_random(game, 256, see)
    return all(agreed)


def turned_actions(game: Game, states: np.ndarray, which: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each state's symmetry takes each of its legal actions, and which places of a row hold one."""
    facts = game.inspect(states)
    actions = facts.actions
    is_legal = np.arange(facts.counts.max()) < facts.counts[:, None]
    rows, places = np.nonzero(is_legal)
    images = np.zeros(is_legal.shape, np.int64)
    legal = actions[rows, places]
    if _turns_as_usual(game):
        images[rows, places] = usual_images(game, legal, which[rows])
    else:
        images[rows, places] = turned(game, states[rows], legal, which[rows])[1]
    return images, is_legal


class PolicyLearner(TorchLearner):
    """The loss is the value's, plus the cross-entropy between the two policies over the legal actions."""

    def _outputs(self, samples: np.ndarray, symmetries: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        states = np.ascontiguousarray(samples["state"])
        actions, is_legal = turned_actions(self._game, states, symmetries)
        planes = self.network.planes(turned_states(self._game, states, symmetries))
        policy, value = self.network.heads(self._tensor(planes))
        assert policy is not None
        logits = policy.gather(1, self._tensor(actions)).masked_fill(self._tensor(~is_legal), -1e9)
        wanted = self._tensor(samples["policy"][:, : actions.shape[1]].copy()).float()
        policy_loss = -(wanted * logits.log_softmax(dim=1)).sum() / len(samples)
        return value, policy_loss
