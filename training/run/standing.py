"""Where a run stands, apart from its learner and its games: the header of its training state."""

from dataclasses import dataclass, field
from typing import Any

from ...agents.networks.checkpoint import network_header
from ...agents.networks.network import Network
from ..config import as_dict, checked_settings, make_config
from ..settings import FIRST_RELEASE, Config
from ..stored.games import Source
from .budget import Budget, Ramp
from .judging import Best
from .metrics import Metrics


@dataclass
class Standing:
    budget: Budget
    best: Best
    device: str
    hooks: list[str]
    fitted_envs: bool  # whether `envs` was chosen to suit the budget, and not by the user
    seconds: float = 0.0  # when this process took the run up
    metrics: list[Metrics] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)  # the files of the `data` setting
    init_steps: int = 0  # the plies that the network had learned from before this run

    def header(self, steps: int, seconds: float) -> dict[str, Any]:
        return {
            **network_header(self.best.network),
            "config": as_dict(self.budget.config),
            "steps": steps,
            "seconds": seconds,
            "best_steps": self.best.steps,
            "init_steps": self.init_steps,
            "ramp": self.budget.ramp,
            "device": self.device,
            "hooks": self.hooks,
            "fitted_envs": self.fitted_envs,
            "metrics": self.metrics,
        } | ({"sources": self.sources} if self.sources else {})

    @classmethod
    def from_header(cls, header: dict[str, Any], best: Network) -> "Standing":
        """The first release stored nothing after `best_steps`."""
        settings = FIRST_RELEASE | checked_settings(header["config"])
        config = Config(**settings)
        unfixed = {name: value for name, value in settings.items() if name != "envs"}
        return cls(
            Budget(best.game, config, Ramp(*header["ramp"]) if header.get("ramp") else None),
            Best(best, header["best_steps"]),
            header.get("device", "cpu"),
            header.get("hooks", []),
            header.get("fitted_envs", make_config(best.game, unfixed).envs == config.envs),
            header["seconds"],
            header.get("metrics", []),
            [Source(str(path), digest) for path, digest in header["sources"]] if config.data else [],
            header.get("init_steps", 0),
        )
