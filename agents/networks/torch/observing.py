"""Networks as the torch modules that `load_network` gives, which take observations."""

from typing import Any

import numpy as np
import torch
from torch import nn

from ....games.game import Game
from ....games.observations import checked_observations, checked_seats, read_observations
from ..pattern.module import PatternModule
from ..pattern.network import PatternNetwork


def on_observations(network: Any) -> nn.Module:
    if isinstance(network, PatternNetwork):
        return PatternOnObservations(network).eval()
    game = network.game
    module: nn.Module = network.module
    if network.planes.shape != (game.rows, game.columns, game.encoding.channels):
        module.register_forward_pre_hook(_AddPlanes(game, network.planes), with_kwargs=True)
    return module


def _states(game: Game, observations: Any, to_move: Any) -> np.ndarray:
    given = [one.detach().cpu().float() if isinstance(one, torch.Tensor) else one for one in (observations, to_move)]
    checked = checked_observations(game, given[0])
    return read_observations(game, checked, checked_seats(given[1], len(checked))).states


class PatternOnObservations(PatternModule):
    """Observations (n, rows, columns, channels) to (n, 1) logits. Compiled code finds each pattern's row."""

    def __init__(self, network: PatternNetwork) -> None:
        super().__init__(network)
        self._network = network

    def rows(self, observations: Any, to_move: Any = None) -> tuple[torch.Tensor, torch.Tensor]:
        """The rows of `table` that each observation reads, (n, patterns), and its stage in `body`, (n,)."""
        rows, stages = self._network.inputs(_states(self._network.game, observations, to_move))
        return torch.from_numpy(rows).to(self.table.device), torch.from_numpy(stages).to(self.table.device)

    def forward(self, observations: Any, to_move: Any = None) -> torch.Tensor:
        return super().forward(*self.rows(observations, to_move))[:, None]


class _AddPlanes:
    """A hook that turns bare observations into what its module reads. Any other input is left as it is."""

    def __init__(self, game: Game, planes: Any) -> None:
        self._game = game
        self._planes = planes

    def __call__(self, module: nn.Module, inputs: tuple[Any, ...], named: dict[str, Any]) -> Any:
        game = self._game
        observation_shape = (game.rows, game.columns, game.encoding.channels)
        if not inputs or tuple(getattr(inputs[0], "shape", ()))[1:] != observation_shape:
            return None
        planes = torch.from_numpy(self._planes(_states(game, inputs[0], named.pop("to_move", None))))
        return (planes.to(next(module.parameters())), *inputs[1:]), named
