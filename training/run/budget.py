"""How far a run has come, and what follows from that: its learning rate and its milestones."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from ...games.game import Game
from ..config import expected_size
from ..settings import Config

_CLIMB = 10  # An extended run's rate is back on its line within a tenth of the extension.


class Ramp(NamedTuple):
    """Where a run was extended, as a share of its new budget, and the share of the rate that it had there."""

    progress: float
    rate: float


@dataclass(frozen=True)
class Budget:
    game: Game
    config: Config
    ramp: Ramp | None = None

    @property
    def seconds(self) -> float:
        return 60 * (self.config.minutes or math.inf)

    @property
    def milestones(self) -> int:
        """By default, about one in twelve seconds."""
        return self.config.milestones or max(4, min(20, round(expected_size(self.game, self.config)[1] / 12)))

    def progress(self, steps: int, seconds: float) -> float:
        """From 0 to 1, towards whichever limit is nearer."""
        return min(1.0, max(steps / (self.config.steps or math.inf), seconds / self.seconds))

    def rate(self, progress: float) -> float:
        """The share of the starting learning rate. It falls in a line to zero, and never jumps up."""
        if self.ramp is None:
            return 1 - progress
        return min(1 - progress, self.ramp.rate + _CLIMB * max(0.0, progress - self.ramp.progress))

    def changed_to(self, config: Config, steps: int, seconds: float) -> "Budget":
        if (config.steps, config.minutes) == (self.config.steps, self.config.minutes):
            return Budget(self.game, config, self.ramp)
        return Budget(
            self.game,
            config,
            Ramp(Budget(self.game, config).progress(steps, seconds), self.rate(self.progress(steps, seconds))),
        )

    def passed(self, steps: int, seconds: float) -> int:
        """How many milestones lie behind."""
        by_steps = steps * self.milestones // self.config.steps if self.config.steps else 0
        return min(self.milestones, max(by_steps, int(seconds / self.seconds * self.milestones)))

    def steps_of(self, milestone: int, steps: int) -> int:
        """The ply that a milestone, counted from 1, stands for. In a run by steps it is the same for every seed.

        The network has not yet learned from the round that passed that ply, so it knows nothing that came later.
        """
        return min(steps, -(-milestone * self.config.steps // self.milestones)) if self.config.steps else steps
