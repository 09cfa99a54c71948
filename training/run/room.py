"""Whether a run will fit the memory and the disk. The estimates are low, so only a clear misfit is refused."""

import shutil
from pathlib import Path
from typing import NamedTuple

import psutil

from ...agents.networks.network import Network, has_policy
from ...agents.networks.pattern_network import PatternNetwork
from ...core.errors import PlygroundError
from ..config import expected_size, group_count, replay_capacity
from ..replay import ply_type
from .budget import Budget

_USED_SHARE = 0.2  # of a pattern table's rows, which are all that a checkpoint stores
_PLIES_A_ROW = 100  # A shorter run uses fewer.
_EDGE_BYTES = 16  # of each action of each node in AlphaZero's trees


class Needs(NamedTuple):
    """In bytes."""

    memory: float
    state: float
    snapshot: float


def needs_of(network: Network, budget: Budget) -> Needs:
    game = network.game
    config = budget.config
    steps = expected_size(game, config)[0]
    ply = ply_type(game.layout.words, game.most_legal if has_policy(network) else 0)
    replay = min(replay_capacity(config), steps) * ply.itemsize
    if isinstance(network, PatternNetwork):
        weights = 4 * network.table.size
        copies = group_count(config)
        rows = max(network.table.any(axis=1).sum(), min(_USED_SHARE * len(network.table), steps / _PLIES_A_ROW))
        snapshot = min(rows, config.stored_rows or rows) * network.width * (config.stored_bits or 16) / 8
    else:
        weights = snapshot = sum(values.nbytes for values in network.tensors().values())
        copies = 3  # the frozen network, the gradients and the optimiser's averages
    searches = has_policy(network) and not config.data
    trees = config.envs * (config.sims or 0) * game.most_legal * _EDGE_BYTES if searches else 0
    state = weights + replay + snapshot
    # A save holds the state twice more: as a copy, and as the file's bytes.
    return Needs(3 * state + copies * weights + trees, state, snapshot)


def check_room(network: Network, budget: Budget, folder: Path, passed: int = 0) -> None:
    """`passed` is the number of milestones that a resumed run has behind it."""
    needs = needs_of(network, budget)
    memory = psutil.virtual_memory().total + psutil.swap_memory().total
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
            f"{_size(free)} free: make room, choose another --out, or lower milestones or width"
        )


def _size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"
