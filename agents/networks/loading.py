"""`load_network`: a checkpoint as a torch module that takes observations."""

import os
from typing import TYPE_CHECKING, Any

from ...core.errors import CheckpointError, PlygroundError, require_torch
from ...games.game import Game
from ...games.registry import built_in_named, make_game
from ..specs import check_network_is_used, network_brought_by
from .checkpoint import MODEL_FILE, checkpoint_path, read_checkpoint, shipped_path

if TYPE_CHECKING:
    from torch import nn


def load_network(
    checkpoint: "str | os.PathLike[str] | Game", *, network: Any = None, game: Game | str | None = None
) -> "nn.Module":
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
    require_torch("load_network")
    from .torch.observing import on_observations

    return on_observations(found.network(game, network_brought_by(checkpoint) if network is None else network))
