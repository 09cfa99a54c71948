"""`load_network`: a checkpoint as a torch module that takes observations."""

import os
from typing import Any

import numpy as np
import torch
from torch import nn

from ...core.errors import CheckpointError, PlygroundError
from ...games.game import Game
from ...games.observations import checked_observations, checked_seats, read_observations
from ...games.registry import built_in_named, make_game
from ..specs import check_network_is_used, network_brought_by
from .checkpoint import MODEL_FILE, checkpoint_path, read_checkpoint, shipped_path
from .pattern.module import PatternModule
from .pattern.network import PatternNetwork


def load_network(
    checkpoint: "str | os.PathLike[str] | Game", *, network: Any = None, game: Game | str | None = None
) -> nn.Module:
    """A new torch module with the checkpoint's weights, in eval mode. docs/data.md says what goes in and comes out.

    `checkpoint` may also be a game or its name, for the shipped network. `network` is your own module, class or py:
    spec, for a checkpoint trained with one, and `game` is needed only for a game of your own.
    """
    if isinstance(checkpoint, Game):
        checkpoint = shipped_path(checkpoint)
    elif not isinstance(checkpoint, str | os.PathLike):
        raise PlygroundError(f"a checkpoint is a path or a game's name, not {type(checkpoint).__name__}")
    elif isinstance(checkpoint, str) and not any(map(os.path.isfile, (checkpoint, f"{checkpoint}/{MODEL_FILE}"))):
        checkpoint = checkpoint_path(checkpoint)
    found = read_checkpoint(checkpoint)
    game = built_in_named(found.header["game"]) if game is None else make_game(game)
    if game is None:
        raise CheckpointError(f"{found.path} is for a game of your own, {found.header['game']}: give it as game=")
    check_network_is_used([found.path], game, network)
    loaded: Any = found.network(game, network_brought_by(checkpoint) if network is None else network)
    if isinstance(loaded, PatternNetwork):
        return PatternOnObservations(loaded).eval()
    module: nn.Module = loaded.module
    if loaded.planes.shape != (game.rows, game.columns, game.encoding.channels):
        module.register_forward_pre_hook(_AddPlanes(game, loaded.planes), with_kwargs=True)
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
