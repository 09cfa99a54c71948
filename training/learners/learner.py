"""What an algorithm needs of a learner, and which one a run gets."""

import contextlib
import logging
import threading
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from ...agents.networks.network import Frozen, Head, Network, Tensors
from ...agents.networks.pattern.network import PatternNetwork
from ...core.errors import PlygroundError, require_torch
from ...core.threads import ALONE, Team
from ..hooks import Hooks
from ..replay import Learned
from ..settings import Config
from .pattern import PatternLearner

_MPS_TURN = threading.RLock()  # The threads of a cluster's worker take turns on Apple's GPU.


class Learner(Protocol):
    overlaps: bool  # whether `update` may run while the frozen network acts
    batches_at_once: int  # the fewest that it takes without a loss of speed

    @property
    def network(self) -> Network: ...

    def freeze(self) -> Frozen:
        """The networks for the next round, which no update changes until this is called again."""

    def update(self, plies: np.ndarray, batches: int, schedule: float, seed: int) -> Learned:
        """Learn from batches that it draws evenly from these plies, with the rates times `schedule`."""

    def learn(self, samples: np.ndarray, weights: np.ndarray | None, schedule: float, seed: int) -> Learned:
        """Learn from each of these plies once, in their order. A sample's loss is multiplied by its weight."""

    def state(self) -> Tensors: ...
    def restore(self, state: Tensors) -> None: ...


def _kind(device: str) -> str:
    return device.strip().lower().partition(":")[0]


def _learns_compiled(network: Network, device: str) -> bool:
    return isinstance(network, PatternNetwork) and device.strip().lower() == "cpu"


def make_learner(network: Any, config: Config, device: str, hooks: Hooks, team: Team = ALONE) -> Learner:
    if _learns_compiled(network, device):
        return PatternLearner(network, config, team)
    from ...agents.networks.torch.network import find_device
    from .torch import MlpLearner, PatternModuleLearner, PolicyLearner, TorchLearner

    found = find_device(device)
    if isinstance(network, PatternNetwork):
        return PatternModuleLearner(network, config, found)
    if MlpLearner.suits(network, config, found, hooks):
        return MlpLearner(network, config, found, hooks)
    learner = PolicyLearner if network.head is Head.POLICY else TorchLearner
    return learner(network, config, found, hooks)


def usable_device(stored: str) -> str:
    """The device that a run was using, or the CPU if this machine lacks it."""
    if stored != "cpu":
        try:
            require_torch(f"the device {stored}")
            from ...agents.networks.torch.network import find_device

            find_device(stored)
        except PlygroundError:
            logging.getLogger("plyground").warning(
                "This machine has no device %s, so the run goes on on the CPU.", stored
            )
            return "cpu"
    return stored


def allows_threads(network: Network, device: str) -> bool:
    """Two threads that use Apple's GPU at once kill the process (pytorch issue 197805).

    A pattern network learns there on the run's own thread, and acts on the CPU, so it may have others.
    """
    return _kind(device) != "mps" or isinstance(network, PatternNetwork)


@contextlib.contextmanager
def using_device(network: Network, device: str, threads: int | None) -> Iterator[None]:
    """Set torch up for a run, or for a share of one on a cluster, and leave it as it was found.

    Acting and learning each run torch on one thread, or on half of `threads` if the user gives that. Torch's threads
    spin while they wait for each other, so a team of them crawls on a machine that is busy.
    """
    with contextlib.ExitStack() as stack:
        if not _learns_compiled(network, device):
            require_torch(f"the device {device}")
            from ...agents.networks.torch.network import repeatable_on_cuda, torch_threads

            if _kind(device) == "mps":
                stack.enter_context(_MPS_TURN)
            if _kind(device) == "cuda":
                stack.enter_context(repeatable_on_cuda())
            stack.enter_context(torch_threads(max(1, (threads or 1) // 2)))
        yield
