"""Every kind of network, by the name that the `network` setting and a checkpoint give it.

A new torch network needs a class in `torch/modules.py` and a line in `KINDS`. Torch is imported only once a torch
network is made.
"""

from typing import Any

import numpy as np

from ...core.errors import CheckpointError, PlygroundError, quote, require_torch
from ...games.game import Game
from ..player import Analyst
from ..search.alphabeta_player import SearchPlayer
from .network import Kind, Network, Tensors
from .pattern.dense import LANES
from .pattern.network import PatternNetwork, search_value
from .pattern.storage import INDEXING, in_bytes, is_sparse, largest_rows
from .torch.kind import TorchSearchPlayer

_USUAL = {"dueling": True, "output": "tanh"}  # of a built-in network with an output for each action
_UNUSUAL = {"dueling": False, "output": "linear"}


class PatternKind(Kind):
    plies_a_second = 300_000
    width_step = LANES
    not_weights = (*INDEXING, "table_used", "table_shifts", "table_places")

    def fresh(
        self, game: Game, width: int, seed: int, user_network: Any = None, patterns: str | None = None, **variant: Any
    ) -> Network:
        return PatternNetwork.fresh(game, width, np.random.default_rng(seed), patterns)

    def load(self, game: Game, tensors: Tensors, description: dict[str, Any], user_networks: list[Any]) -> Network:
        return PatternNetwork.from_tensors(game, tensors)

    def searcher(self, network: PatternNetwork, name: str, depth: int | None, seconds: float | None) -> Analyst:
        return SearchPlayer(network.game, name, network.arrays, search_value, depth, seconds)

    def check_export(self, tensors: Tensors) -> None:
        if is_sparse(tensors):
            raise PlygroundError(
                "a network with shared patterns, or more than 256, cannot be exported: use placed ones"
            )

    def on_planes(self, network: PatternNetwork) -> Any:
        from .pattern.module import PatternOnPlanes

        return PatternOnPlanes(network)

    def widened(self, network: PatternNetwork, width: int, seed: int) -> Network:
        return network.widened(width, np.random.default_rng(seed)) if width > network.width else network

    def stored(self, tensors: Tensors, settings: dict[str, Any]) -> Tensors:
        if "stored_rows" in settings:
            tensors = largest_rows(tensors, settings["stored_rows"])
        return in_bytes(tensors) if settings.get("stored_bits") == 8 else tensors


class TorchKind(Kind):
    def __init__(self, module: str, plies_a_second: float, variants: dict[str, Any] | None = None) -> None:
        """`module` is its name in `torch/modules.py`."""
        self._module = module
        self.plies_a_second = plies_a_second
        self.variants = variants or {}

    def fresh(
        self, game: Game, width: int, seed: int, user_network: Any = None, patterns: str | None = None, **variant: Any
    ) -> Network:
        require_torch(f"the network {self._module}")
        from .torch.network import TorchNetwork

        return TorchNetwork.fresh(
            game, user_network if self.is_users else self._module, width, seed, self._unusual(variant)
        )

    def load(self, game: Game, tensors: Tensors, description: dict[str, Any], user_networks: list[Any]) -> Network:
        require_torch(f"the network {self._module}")
        from .torch.network import load_fitting

        width = description["width"]
        if type(width) is not int or not 1 <= width <= 512:
            raise CheckpointError(f"its network, of width {quote(width)}, is not one that this release knows")
        variant = self._unusual(description)
        if not variant.items() <= _UNUSUAL.items():
            raise CheckpointError(f"its network, with {quote(variant)}, is not one that this release knows")
        return load_fitting(game, tensors, description, user_networks if self.is_users else [self._module], variant)

    def _unusual(self, entries: dict[str, Any]) -> dict[str, Any]:
        return {name: entries[name] for name, usual in self.variants.items() if entries.get(name, usual) != usual}

    def searcher(self, network: Network, name: str, depth: int | None, seconds: float | None) -> Analyst:
        return TorchSearchPlayer(network, name, depth, seconds)

    def on_planes(self, network: Any) -> Any:
        from .torch.network import ModuleOnPlanes

        return ModuleOnPlanes(network)


class UsersKind(TorchKind):
    is_users = True


KINDS: dict[str, Kind] = {
    "pattern": PatternKind(),
    "value-mlp": TorchKind("value-mlp", plies_a_second=30_000),
    "value-conv": TorchKind("value-conv", plies_a_second=30_000),
    "mlp": TorchKind("mlp", plies_a_second=100_000, variants=_USUAL),
    "conv": TorchKind("conv", plies_a_second=4_000, variants=_USUAL),
    "policy-mlp": TorchKind("policy-mlp", plies_a_second=16_000),
    "resnet": TorchKind("resnet", plies_a_second=1_000),
    "custom": UsersKind("custom", plies_a_second=30_000),
}


def kind_of(network: Network) -> Kind:
    return KINDS[network.describe()["name"]]
