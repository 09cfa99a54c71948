"""The defaults that differ by game and by network. docs/training.md lists them."""

from typing import Any

from ..agents.knowledge.contract import knowledge_of
from ..games.game import Game

_ACTIONS = {
    "optimizer": "soap",
    "envs": 256,
    "replay_rounds": 16,
    "batch_size": 512,
    "epsilon": 0.08,
    "learning_rate": 0.002,
}
_VALUES = {"optimizer": "soap", "envs": 256, "replay_rounds": 8, "batch_size": 512, "learning_rate": 0.003}
_BY_NETWORK: dict[str, dict[str, Any]] = {
    "value-mlp": {**_VALUES, "width": 128},
    "value-conv": {**_VALUES, "width": 32},
    "mlp": {**_ACTIONS, "width": 256},
    "conv": {**_ACTIONS, "width": 32},
}


def defaults_for(game: Game, network: str, rates_actions: bool) -> dict[str, Any]:
    if network == "pattern":
        return knowledge_of(game).training
    return knowledge_of(game).training | _BY_NETWORK.get(network, _ACTIONS if rates_actions else _VALUES)
