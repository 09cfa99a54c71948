"""What a run may spend: how far it has come, its learning rate and milestones, and its room in memory and on disk."""

import contextlib
import functools
import math
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

from ...agents.networks.network import Head, Network
from ...agents.networks.pattern.network import PatternNetwork
from ...core.advice import argument
from ...core.errors import PlygroundError
from ...games.game import Game
from ..replay import open_ply_type, ply_type
from ..settings import Config
from ..sizes import copy_count, expected_size, milestone_count, replay_capacity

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

    @functools.cached_property
    def milestones(self) -> int:
        return milestone_count(self.game, self.config)

    def progress(self, steps: int, seconds: float) -> float:
        """From 0 to 1, towards whichever limit is nearer."""
        return min(1.0, max(steps / (self.config.steps or math.inf), seconds / self.seconds))

    def rate(self, progress: float) -> float:
        """The share of the starting learning rate. It falls in a line to `final_rate`, and never jumps up."""
        final = self.config.final_rate or 0
        return final + (1 - final) * self._falling(progress)

    def _falling(self, progress: float) -> float:
        if self.ramp is None:
            return 1 - progress
        return min(1 - progress, self.ramp.rate + _CLIMB * max(0.0, progress - self.ramp.progress))

    def changed_to(self, config: Config, steps: int, seconds: float) -> "Budget":
        if (config.steps, config.minutes) == (self.config.steps, self.config.minutes):
            return Budget(self.game, config, self.ramp)
        return Budget(
            self.game,
            config,
            Ramp(Budget(self.game, config).progress(steps, seconds), self._falling(self.progress(steps, seconds))),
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


_USED_SHARE = 0.2  # of a pattern table's rows, which are all that a checkpoint stores
_PLIES_A_ROW = 100  # A shorter run uses fewer.
_EDGE_BYTES = 16  # of each action of each node in AlphaZero's trees


class Needs(NamedTuple):
    """In bytes. The estimates are low, so that only a run that clearly cannot fit is refused."""

    memory: float
    state: float
    snapshot: float


def needs_of(network: Network, budget: Budget) -> Needs:
    game = network.game
    config = budget.config
    steps = expected_size(game, config).steps
    ply = ply_type(game.encoding.words, game.most_legal if network.head is Head.POLICY else 0)
    if config.target_period:
        ply = open_ply_type(game.encoding.words)
    replay = min(replay_capacity(config), steps) * ply.itemsize
    if isinstance(network, PatternNetwork):
        weights = 4 * network.table.size
        copies = copy_count(config)
        rows = max(network.table.any(axis=1).sum(), min(_USED_SHARE * len(network.table), steps / _PLIES_A_ROW))
        snapshot = min(rows, config.stored_rows or rows) * network.width * (config.stored_bits or 16) / 8
    else:
        weights = snapshot = sum(values.nbytes for values in network.tensors().values())
        copies = 3  # the frozen network, the gradients and the optimiser's averages
    searches = network.head is Head.POLICY and not config.data
    trees = config.envs * (config.sims or 0) * game.most_legal * _EDGE_BYTES if searches else 0
    state = weights + replay + snapshot
    return Needs(2 * state + copies * weights + trees, state, snapshot)  # A save holds a copy of the state.


def check_room(network: Network, budget: Budget, folder: Path, passed: int = 0) -> None:
    """`passed` is the number of milestones that a resumed run has behind it."""
    needs = needs_of(network, budget)
    memory = psutil.virtual_memory().total
    with contextlib.suppress(OSError, RuntimeError):  # Windows cannot tell if its performance counters are off.
        memory += psutil.swap_memory().total
    if needs.memory > memory:
        raise PlygroundError(
            f"this run needs at least {_size(needs.memory)} of memory, and this machine has {_size(memory)}: "
            "lower width, workers, envs, replay_rounds or sims"
        )
    snapshots = budget.milestones - passed
    # A new state is written beside the old one, which a resumed run has on the disk already.
    disk = (snapshots + 1) * needs.snapshot + (1 if passed else 2) * needs.state
    free = shutil.disk_usage(next(path for path in (folder, *folder.absolute().parents) if path.exists())).free
    if disk > free:
        raise PlygroundError(
            f"this run needs at least {_size(disk)} in {folder}, with its {snapshots:,} snapshots, and the disk has "
            f"{_size(free)} free: make room, choose another {argument('out')}, or lower milestones or width"
        )


def _size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"
