"""The defaults that differ by game and by network. docs/training.md and docs/networks.md list them."""

from typing import Any

from ..agents.knowledge.contract import knowledge_of
from ..games.game import Game
from ..games.registry import GAMES
from .settings import Config

# In each, `reuse` is set so that learning takes about as long as acting, which keeps two cores busy.
_VALUES = {"optimizer": "soap", "envs": 256, "replay_rounds": 16, "reuse": 2.25, "learning_rate": 0.005}
_ACTIONS = {"optimizer": "soap", "envs": 1024, "replay_rounds": 3, "reuse": 0.75, "learning_rate": 0.007}
_BY_NETWORK: dict[str, dict[str, Any]] = {
    "value-mlp": {**_VALUES, "width": 128},
    "value-conv": {**_VALUES, "width": 32, "batch_size": 512},
    "mlp": {**_ACTIONS, "width": 128},
    "conv": {**_ACTIONS, "width": 32, "envs": 128, "replay_rounds": 16, "batch_size": 256, "learning_rate": 0.002},
}
# An output for each action learns only from the moves that are played. Among many, a search's moves show good ones.
_MANY_ACTIONS = {"opponent": ("self@0.35", "curriculum@0.6", "random@0.05"), "epsilon": 0.06, "envs": 512}
_PLIES_A_SECOND = {"pattern": 300_000, "mlp": 100_000, "conv": 4_000}


def defaults_for(game: Game, network: str, rates_actions: bool) -> dict[str, Any]:
    knowledge = knowledge_of(game)
    defaults = {"opening_plies": Config.opening_plies} | knowledge.training
    if network != "pattern":
        defaults |= knowledge.torch_training | _BY_NETWORK.get(network, _ACTIONS if rates_actions else _VALUES)
    if game.name not in GAMES:
        defaults["opening_plies"] = min(
            defaults["opening_plies"], game.rows * game.columns // 3, game.most_opening_plies
        )
    if network == "value-conv" and game.rows * game.columns > 48:  # Each channel costs more on a large board.
        defaults["width"] = 16
    if (network == "mlp" or (network == "custom" and rates_actions)) and game.num_actions > 48:
        defaults |= _MANY_ACTIONS
    return defaults


def usual_speed(network: str) -> float:
    """Roughly, its plies a second on two cores."""
    return _PLIES_A_SECOND.get(network, 30_000)
