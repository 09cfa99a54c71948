"""The built-in torch modules. Each is made from a game and a width, and takes planes (n, rows, columns, channels).

Its outputs settle its head. A DQN's module gives logits whose tanh is a value: one for the position, or one for each
action. AlphaZero's gives a policy's logits, and the logit of the position's value.
"""

import functools
from collections.abc import Callable, Sequence
from typing import TypeVar

import torch
from torch import Tensor, nn

from ....games.game import Game
from ..inputs import further_planes

MODULES: dict[str, type[nn.Module]] = {}  # by the name of their kind
ADVANTAGE_SHARE = 0.25  # in the MLP's dueling head, since moves differ less than positions
_RANK = 4  # the numbers that a square has as a move's origin, and again as its target

_Class = TypeVar("_Class", bound=type[nn.Module])


def _built_in(name: str) -> Callable[[_Class], _Class]:
    def register(module: _Class) -> _Class:
        MODULES[name] = module
        return module

    return register


@_built_in("mlp")
class Mlp(nn.Module):
    """Two hidden layers, then an output for each action. A dueling head adds the position's value to those."""

    def __init__(self, game: Game, width: int, *, dueling: bool = True) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Flatten(),
            nn.Linear(game.rows * game.columns * game.encoding.channels, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, game.num_actions),
        )
        self.value = nn.Linear(width, 1) if dueling else None

    def forward(self, observations: Tensor) -> Tensor:
        *hidden, advantage = self.layers
        features = functools.reduce(lambda inputs, layer: layer(inputs), hidden, observations)
        if self.value is None:
            return advantage(features)
        return torch.add(self.value(features), advantage(features), alpha=ADVANTAGE_SHARE)


@_built_in("conv")
class Conv(nn.Module):
    """Residual blocks, then an output for each action. A dueling head adds the position's value to those."""

    def __init__(self, game: Game, width: int, *, dueling: bool = True) -> None:
        super().__init__()

        def convolution(inputs: int) -> nn.Conv2d:
            return nn.Conv2d(inputs, width, 3, padding=1)

        self.stem = convolution(game.encoding.channels)
        self.blocks = nn.ModuleList(nn.Sequential(convolution(width), nn.ReLU(), convolution(width)) for _ in range(2))
        self.neck = nn.Sequential(nn.Flatten(), nn.Linear(width * game.rows * game.columns, 128), nn.ReLU())
        self.value = nn.Linear(128, 1) if dueling else None
        self.advantage = nn.Linear(128, game.num_actions)

    def forward(self, observations: Tensor) -> Tensor:
        planes = self.stem(observations.permute(0, 3, 1, 2)).relu()
        for block in self.blocks:
            planes = (planes + block(planes)).relu()
        features = self.neck(planes)
        advantage = self.advantage(features)
        if self.value is None:
            return advantage
        return self.value(features) + advantage - advantage.mean(dim=1, keepdim=True)


@_built_in("value-mlp")
class ValueMlp(nn.Module):
    def __init__(self, game: Game, width: int, *, planes: Sequence[str] | None = None) -> None:
        super().__init__()
        self.further_planes = further_planes(game) if planes is None else planes
        inputs = game.rows * game.columns * (game.encoding.channels + len(self.further_planes))
        narrow = max(1, width // 2)
        self.first = nn.Linear(inputs, width)
        self.second = nn.Linear(width, narrow)
        self.output = nn.Linear(narrow, 1)

    def forward(self, planes: Tensor) -> Tensor:
        return self.output(self.second(self.first(planes.flatten(1)).relu_()).relu_())


@_built_in("value-conv")
class ValueConv(nn.Module):
    """One convolution, as wide as a winning line if the game has those, and a hidden layer."""

    def __init__(self, game: Game, width: int, *, planes: Sequence[str] | None = None) -> None:
        super().__init__()
        self.further_planes = further_planes(game) if planes is None else planes
        size = min(len(game.lines[0]) if game.lines else 3, game.rows, game.columns)
        self.window = nn.Conv2d(game.encoding.channels + len(self.further_planes), width, size)
        self.hidden = nn.Linear(width * (game.rows - size + 1) * (game.columns - size + 1), 2 * width)
        self.output = nn.Linear(2 * width, 1)

    def forward(self, planes: Tensor) -> Tensor:
        features = self.window(planes.permute(0, 3, 1, 2)).relu_().permute(0, 2, 3, 1)  # Channels stay last in memory.
        return self.output(self.hidden(features.flatten(1)).relu_())


def _move_logits(squares: Tensor) -> Tensor:
    """From (n, cells, 2 * _RANK). A move's logit is a product of numbers for its origin and for its target.

    A layer with an output for every pair of squares would cost more than the rest of the network.
    """
    origins, targets = (squares + 0.5).split(_RANK, dim=2)  # Near zero, a product would have no gradient.
    return (origins @ targets.transpose(1, 2)).flatten(1)


@_built_in("policy-mlp")
class PolicyMlp(nn.Module):
    def __init__(self, game: Game, width: int, *, planes: Sequence[str] | None = None) -> None:
        super().__init__()
        self.further_planes = further_planes(game) if planes is None else planes
        cells = game.squares.size
        narrow = max(1, width // 2)
        self.first = nn.Linear(cells * (game.encoding.channels + len(self.further_planes)), width)
        self.second = nn.Linear(width, narrow)
        self._of_squares = 2 * _RANK * cells if game.action_kind == "moves" else 0
        self.policy = nn.Linear(narrow, self._of_squares + game.has_pass if self._of_squares else game.num_actions)
        self.value = nn.Linear(narrow, 1)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        features = self.second(self.first(planes.flatten(1)).relu_()).relu_()
        policy = self.policy(features)
        split = self._of_squares
        if split:
            policy = torch.cat([_move_logits(policy[:, :split].unflatten(1, (-1, 2 * _RANK))), policy[:, split:]], 1)
        return policy, self.value(features)


class _Block(nn.Module):
    """It starts as the identity, so a deep stack needs no normalisation. The mean brings in the whole board."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1)
        self.second = nn.Conv2d(width, width, 3, padding=1)
        self.whole = nn.Linear(width, width, bias=False)
        nn.init.zeros_(self.second.weight)

    def forward(self, planes: Tensor) -> Tensor:
        inner = self.first(planes).add_(self.whole(planes.mean(dim=(2, 3)))[:, :, None, None]).relu_()
        return self.second(inner).add_(planes).relu_()


@_built_in("resnet")
class Resnet(nn.Module):
    """It has a block for every eight channels, from 2 to 12."""

    def __init__(self, game: Game, width: int, *, planes: Sequence[str] | None = None) -> None:
        super().__init__()
        self.further_planes = further_planes(game) if planes is None else planes
        self._kind = game.action_kind
        self.stem = nn.Conv2d(game.encoding.channels + len(self.further_planes), width, 3, padding=1)
        self.places = nn.Parameter(torch.zeros(game.rows * game.columns * width))  # tells each cell where it is
        self.blocks = nn.Sequential(*(_Block(width) for _ in range(min(12, max(2, width // 8)))))
        self.squares = nn.Linear(width, 2 * _RANK if self._kind == "moves" else 1)
        self.narrow = nn.Linear(width, 4)
        self.hidden = nn.Linear(4 * game.squares.size + width, 64)
        self.rest = nn.Linear(64, 1 + (game.num_actions if self._kind == "names" else game.has_pass))

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        first = self.stem(planes.permute(0, 3, 1, 2))  # Channels stay last in memory.
        places = self.places.view(1, *planes.shape[1:3], -1).permute(0, 3, 1, 2)
        cells = self.blocks(first.add_(places).relu_()).permute(0, 2, 3, 1)
        whole = torch.cat([self.narrow(cells).relu_().flatten(1), cells.mean(dim=(1, 2))], dim=1)
        rest = self.rest(self.hidden(whole).relu_())  # the value, and the actions that are not on the board
        return torch.cat([self._on_board(self.squares(cells)), rest[:, 1:]], dim=1), rest[:, 0]

    def _on_board(self, squares: Tensor) -> Tensor:
        if self._kind == "moves":
            return _move_logits(squares.flatten(1, 2))
        if self._kind == "columns":
            return squares.sum(dim=(1, 3))
        return squares.flatten(1)[:, : 0 if self._kind == "names" else None]
