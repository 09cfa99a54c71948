"""Networks as torch modules. Only training, and playing a network other than the pattern one, import this."""

import copy
import inspect
from typing import Any

import numpy as np
import torch
from torch import nn

from ...core.errors import CheckpointError, PlygroundError, quote, unknown
from ...games.game import Game
from .pattern_network import PatternNetwork, Tensors


class PatternModule(nn.Module):
    """The pattern network: (table rows, stages) to the logit of the value for the side to move."""

    def __init__(self, network: PatternNetwork) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.tensor(network.float_table()))
        self.body = nn.ParameterDict({name: torch.tensor(part) for name, part in network.body_parts().items()})

    def forward(self, rows: torch.Tensor, stages: torch.Tensor) -> torch.Tensor:
        sums = nn.functional.embedding(rows, self.table).sum(dim=1)
        hidden = (sums.relu().unsqueeze(1) @ self.body["hidden_weight"][stages]).squeeze(1)
        hidden = (hidden + self.body["hidden_bias"][stages]).relu()
        output = (hidden * self.body["output_weight"][stages]).sum(dim=1)
        return output + (sums * self.body["skip_weight"][stages]).sum(dim=1)

    def write_to(self, network: PatternNetwork) -> None:
        network.set_table(self.table.detach().cpu().numpy())
        for name, part in network.body_parts().items():
            part[:] = self.body[name].detach().cpu().numpy()


class Mlp(nn.Module):
    def __init__(self, game: Game, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Flatten(),
            nn.Linear(game.rows * game.columns * 2, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, game.num_actions),
        )

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return self.layers(observations)


class Conv(nn.Module):
    """Residual blocks, then a dueling head: the position's value plus each action's advantage."""

    def __init__(self, game: Game, width: int) -> None:
        super().__init__()

        def convolution(inputs: int) -> nn.Conv2d:
            return nn.Conv2d(inputs, width, 3, padding=1)

        self.stem = convolution(2)
        self.blocks = nn.ModuleList(nn.Sequential(convolution(width), nn.ReLU(), convolution(width)) for _ in range(2))
        self.neck = nn.Sequential(nn.Flatten(), nn.Linear(width * game.rows * game.columns, 128), nn.ReLU())
        self.value, self.advantage = nn.Linear(128, 1), nn.Linear(128, game.num_actions)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        planes = self.stem(observations.permute(0, 3, 1, 2)).relu()
        for block in self.blocks:
            planes = (planes + block(planes)).relu()
        features = self.neck(planes)
        advantage = self.advantage(features)
        return self.value(features) + advantage - advantage.mean(dim=1, keepdim=True)


MODULES = {"mlp": Mlp, "conv": Conv}


def user_module(network: Any, game: Game) -> nn.Module:
    """A user's module, copied; or one made by their class, which gets the game if it needs an argument."""
    module = network
    if isinstance(network, nn.Module):
        module = copy.deepcopy(network)
    elif callable(network):
        parameters = inspect.signature(network).parameters.values()
        needs_game = any(p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) for p in parameters)
        module = network(game) if needs_game else network()
    if not isinstance(module, nn.Module) or not list(module.parameters()):
        raise PlygroundError(f"network must be a name, or a torch module with parameters, not {quote(network)}")
    shape = (2, game.rows, game.columns, 2)
    contract = f"a network must map float observations {shape} to action values {(2, game.num_actions)}"
    try:
        with torch.no_grad():
            found = tuple(module.cpu().eval()(torch.zeros(shape)).shape)
    except Exception as error:
        raise PlygroundError(f"{contract}, and this one raised {quote(error)}") from error
    if found != (2, game.num_actions):
        raise PlygroundError(f"{contract}, and this one gives {found}")
    return module


def find_device(name: str) -> torch.device:
    kind, _, number = name.strip().lower().partition(":")
    counts = {"cpu": lambda: 1, "cuda": torch.cuda.device_count, "mps": lambda: int(torch.backends.mps.is_available())}
    if kind not in counts or (number and not number.isdecimal()):
        raise unknown("device", name, counts)
    if int(number or 0) >= counts[kind]():
        raise PlygroundError(f"device {name} is not available to torch {torch.__version__} on this machine: use cpu")
    return torch.device(kind, int(number)) if number else torch.device(kind)


class TorchNetwork:
    """A module from float observations (n, rows, columns, 2) to one logit an action. Q is its tanh."""

    def __init__(self, game: Game, module: nn.Module, description: dict[str, Any]) -> None:
        self.game, self.module, self._description = game, module.eval(), description

    @classmethod
    def fresh(cls, game: Game, network: Any, width: int, seed: int) -> "TorchNetwork":
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            if isinstance(network, str):
                return cls(game, MODULES[network](game, width), {"name": network, "width": width})
            module = user_module(network, game)
        return cls(game, module, {"name": "custom", "class": type(module).__name__})

    @classmethod
    def from_tensors(
        cls, game: Game, tensors: Tensors, description: dict[str, Any], user_network: Any
    ) -> "TorchNetwork":
        name, width = description["name"], description.get("width", 1)
        if name != "custom" and (name not in MODULES or type(width) is not int or not 1 <= width <= 512):
            raise CheckpointError(f"its network {quote(description)} is not one that this release knows")
        network = cls.fresh(game, user_network if name == "custom" else name, width, 0)
        network.load(tensors)
        return network

    def load(self, tensors: Tensors) -> None:
        try:
            self.module.load_state_dict({name: torch.tensor(values) for name, values in tensors.items()})
        except RuntimeError as error:
            raise CheckpointError(f"its weights do not fit the network: {' '.join(str(error).split())[:300]}") from None

    def tensors(self) -> Tensors:
        return {name: values.detach().cpu().numpy().copy() for name, values in self.module.state_dict().items()}

    def describe(self) -> dict[str, Any]:
        return self._description

    def copy(self) -> "TorchNetwork":
        return TorchNetwork(self.game, copy.deepcopy(self.module), self._description)

    def action_values(self, boards: np.ndarray) -> np.ndarray:
        """float32 (n, num_actions), for the side to move; -inf where an action is illegal."""
        observations, masks = self.game.observe_boards(boards)
        device = next(self.module.parameters()).device
        with torch.no_grad():
            parts = [
                self.module(part.to(device).float()).tanh().cpu() for part in torch.tensor(observations).split(4096)
            ]
        # A value that is not a number would lose to an illegal action in no comparison, and win in none.
        return np.where(masks, torch.cat(parts).nan_to_num(-1.0).numpy(), -np.inf).astype(np.float32)
