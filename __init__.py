"""Reinforcement learning on two-player board games. docs/api.md describes all that is public."""

import importlib
from typing import TYPE_CHECKING, Any

from .core.errors import CheckpointError, IllegalActionError, OutOfReachError, PlayerError, PlygroundError
from .envs.registration import pettingzoo_env
from .envs.registration import register_environments as _register_environments
from .games.registry import make_game

if TYPE_CHECKING:
    from .agents.bulk import act, action_values
    from .agents.networks.inputs import further_planes
    from .agents.networks.loading import load_network
    from .agents.player import Analysis, Player
    from .agents.specs import load_player
    from .evaluation.datasets import DatasetResult, dataset
    from .evaluation.matches import Evaluation, MatchResult, evaluate, match
    from .evaluation.review import Review, review
    from .evaluation.suites import SuiteResult, suite
    from .evaluation.tournaments import Tournament, tournament
    from .experiments.experiment import experiment
    from .experiments.results import Experiment
    from .exporting.export import export
    from .exporting.figures import Drawing, draw
    from .exporting.report import Report, report
    from .games.checking import CheckResult, check
    from .games.defined.definition import define_game
    from .games.game import Game
    from .games.position import Position
    from .training.own_loop import Learner
    from .training.train import TrainResult, train

__version__ = "0.1.0"
__all__ = [
    "Analysis",
    "CheckResult",
    "CheckpointError",
    "DatasetResult",
    "Drawing",
    "Evaluation",
    "Experiment",
    "Game",
    "IllegalActionError",
    "Learner",
    "MatchResult",
    "OutOfReachError",
    "Player",
    "PlayerError",
    "PlygroundError",
    "Position",
    "Report",
    "Review",
    "SuiteResult",
    "Tournament",
    "TrainResult",
    "act",
    "action_values",
    "check",
    "dataset",
    "define_game",
    "draw",
    "evaluate",
    "experiment",
    "export",
    "further_planes",
    "load_network",
    "load_player",
    "make_game",
    "match",
    "pettingzoo_env",
    "report",
    "review",
    "suite",
    "tournament",
    "train",
]

# These load on first use, so that `import plyground` waits for neither Numba nor torch.
_LAZY = {
    ".exporting.export": ("export",),
    ".agents.bulk": ("act", "action_values"),
    ".agents.networks.inputs": ("further_planes",),
    ".agents.networks.loading": ("load_network",),
    ".agents.player": ("Analysis", "Player"),
    ".agents.specs": ("load_player",),
    ".evaluation.datasets": ("DatasetResult", "dataset"),
    ".evaluation.matches": ("Evaluation", "MatchResult", "evaluate", "match"),
    ".evaluation.suites": ("SuiteResult", "suite"),
    ".evaluation.tournaments": ("Tournament", "tournament"),
    ".experiments.experiment": ("experiment",),
    ".experiments.results": ("Experiment",),
    ".evaluation.review": ("Review", "review"),
    ".exporting.figures": ("Drawing", "draw"),
    ".exporting.report": ("Report", "report"),
    ".training.own_loop": ("Learner",),
    ".games.checking": ("CheckResult", "check"),
    ".games.defined.definition": ("define_game",),
    ".games.game": ("Game",),
    ".games.position": ("Position",),
    ".training.train": ("TrainResult", "train"),
}


def __getattr__(name: str) -> Any:
    for module, names in _LAZY.items():
        if name in names:
            return getattr(importlib.import_module(module, __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)


_register_environments()
