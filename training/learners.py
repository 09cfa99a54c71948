"""What the trainer needs of a learner, and which one a run gets."""

import logging
from typing import Any, Protocol

import numpy as np

from ..agents.networks.checkpoint import Network
from ..agents.networks.pattern_network import PatternNetwork, Tensors
from ..core.errors import PlygroundError
from ..games.game import Game
from .pattern_learner import PatternLearner
from .settings import Config


class Learner(Protocol):
    learns_actions: bool  # whether targets are for an action's Q, or for a position's value
    overlaps: bool  # whether `update` may run while the frozen network acts

    @property
    def network(self) -> Network: ...
    def freeze(self) -> tuple[Network, Network]: ...
    def update(self, plies: np.ndarray, batches: int, schedule: float, seed: int) -> float: ...
    def rebuild(self, tensors: Tensors) -> Network: ...
    def state(self) -> Tensors: ...
    def restore(self, state: Tensors) -> None: ...


def fresh_network(game: Game, config: Config, user_network: Any) -> Network:
    if config.network == "pattern":
        return PatternNetwork.fresh(game, config.width, np.random.default_rng(config.seed))
    from ..agents.networks.torch_networks import TorchNetwork

    return TorchNetwork.fresh(
        game, user_network if config.network == "custom" else config.network, config.width, config.seed
    )


def make_learner(network: Any, config: Config, device: str, threads: int) -> Learner:
    if isinstance(network, PatternNetwork) and device.strip().lower() == "cpu":
        return PatternLearner(network, config)
    import torch

    from ..agents.networks.torch_networks import find_device
    from .torch_learner import ActionLearner, PatternModuleLearner

    torch.set_num_threads(threads)
    if isinstance(network, PatternNetwork):
        return PatternModuleLearner(network, config, find_device(device))
    return ActionLearner(network, config, find_device(device))


def usable_device(stored: str) -> str:
    """The device that a run was using, or the CPU if this machine lacks it."""
    if stored != "cpu":
        from ..agents.networks.torch_networks import find_device

        try:
            find_device(stored)
        except PlygroundError:
            logging.getLogger("plyground").warning(
                "This machine has no device %s, so the run goes on on the CPU.", stored
            )
            return "cpu"
    return stored
