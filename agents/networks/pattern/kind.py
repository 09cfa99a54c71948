"""The pattern network as a kind: how one is made, stored, searched with and exported."""

from typing import Any

import numpy as np

from ....core.errors import PlygroundError
from ....games.game import Game
from ...player import Analyst
from ...search.alphabeta_player import SearchPlayer
from ..network import Kind, Network, Tensors
from .dense import LANES
from .network import PatternNetwork, search_value
from .storage import INDEXING, in_bytes, is_sparse, largest_rows


class PatternKind(Kind):
    is_compiled = True
    plies_a_second = 300_000
    width_step = LANES
    layout = (*INDEXING, "table_used", "table_shifts", "table_places")

    def fresh(
        self, game: Game, width: int, seed: int, user_network: Any = None, patterns: str | None = None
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
        from .module import PatternOnPlanes

        return PatternOnPlanes(network)

    def widened(self, network: PatternNetwork, width: int, seed: int) -> Network:
        return network.widened(width, np.random.default_rng(seed)) if width > network.width else network

    def stored(self, tensors: Tensors, settings: dict[str, Any]) -> Tensors:
        if "stored_rows" in settings:
            tensors = largest_rows(tensors, settings["stored_rows"])
        return in_bytes(tensors) if settings.get("stored_bits") == 8 else tensors
