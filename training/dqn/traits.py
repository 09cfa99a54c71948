"""The DQN's settings and sizes."""

from typing import Any

from ...agents.knowledge.contract import knowledge_of
from ...agents.networks.kinds import KINDS
from ...agents.networks.network import Kind
from ...games.game import Game
from ..algorithm import Traits
from ..settings import MAX_REPLAY, Config


class DqnTraits(Traits):
    network, settings = "pattern", ("epsilon", "temperature")
    needs_policy, plies_a_worker, takes_cluster = False, 1_000_000, False

    def defaults(self, game: Game, kind: Kind, rates_actions: bool) -> dict[str, Any]:
        defaults = knowledge_of(game).training | kind.defaults(game, rates_actions)
        return {name: value for name, value in defaults.items() if name != "table_rate" or name in kind.settings}

    def groups(self, config: Config) -> int:
        """Each pair of workers has a copy of the network to learn on, and a group of games to play."""
        return (config.workers + 1) // 2 if "workers" in KINDS[config.network].settings else 1

    def plies_a_second(self, game: Game, config: Config) -> float:
        return self.groups(config) * KINDS[config.network].plies_a_second * knowledge_of(game).pace

    def most_replay(self, game: Game) -> int:
        return MAX_REPLAY
