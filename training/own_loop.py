"""`Learner`: a network and its optimiser, for a training loop of the user's own. See docs/learner.md."""

import dataclasses
import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from ..agents.bulk import read_positions
from ..agents.networks.checkpoint import checkpoint_bytes
from ..agents.networks.network import Head, Network
from ..agents.networks.players import NetworkPlayer
from ..agents.networks.storage import peek
from ..core.errors import NotANumberError, PlygroundError, quote, real_number
from ..core.files import File, check_output, write_whole
from ..core.kernels.bits import derive_seed
from ..games.game import Game
from ..games.registry import make_game
from .learners.learner import make_learner, using_device
from .replay import make_plies
from .request import Request, check_used, fresh_start
from .run.run import public_settings
from .settings import as_dict

# The settings that say what the network is, how it takes a step, and what its values mean.
_SETTINGS = (
    *("network", "init", "seed", "preset", "width", "dueling", "output", "patterns", "stored_rows", "stored_bits"),
    *("batch_size", "symmetries", "loss", "optimizer", "learning_rate", "table_rate", "margin_scale"),
)
_MOST_TARGET = 1e6  # for a linear output, and the largest weight


class LearnedPlayer(NetworkPlayer):
    """A frozen copy of a learner's network, which knows how to be stored."""

    def __init__(self, network: Network, settings: dict[str, Any], steps: int, init_steps: int) -> None:
        super().__init__(network, "learner")
        self.margin_scale = settings.get("margin_scale", 0.0)
        self._settings = settings
        self._steps = steps
        self._init_steps = init_steps

    def checkpoint(self, steps: int | None = None) -> bytes:
        """Its steps are the samples that it has learned from, unless the caller has counted plies."""
        steps = self._steps if steps is None else steps
        return checkpoint_bytes(self.network, self._settings, steps, self._settings["seed"], self._init_steps)

    def save(self, path: File) -> None:
        """Write an ordinary checkpoint. It replaces another checkpoint, and no other kind of file."""
        if not isinstance(path, str | os.PathLike):
            raise PlygroundError(f"a checkpoint's path must be text or a Path, not {quote(path)}")
        file = Path(path).expanduser()
        check_output(file, "a checkpoint", lambda head: peek(file).get("format") == "checkpoint")
        write_whole(file, self.checkpoint())


class Learner:
    """A network with its optimiser. You choose the samples and their targets, and it takes the steps.

    `network` and `init` are as in `train`, and so are the settings that concern the network and its update.
    """

    def __init__(
        self, game: Game | str, *, seed: int = 0, network: Any = None, init: File | None = None, **settings: Any
    ) -> None:
        self.game = make_game(game)
        request = Request.of([*settings.items(), ("seed", seed), ("network", network), ("init", init)])
        for name in (*request.settings, *request.hooks.names):
            if name not in _SETTINGS:
                raise PlygroundError(f"{name} is for your own loop to settle: a Learner takes {', '.join(_SETTINGS)}")
        # It learns from exactly what it is given, and cannot know that its targets are margins.
        plain: dict[str, Any] = {"workers": 1, "symmetries": False}
        if init is None:
            plain["margin_scale"] = 0.0
        start = fresh_start(self.game, dataclasses.replace(request, settings=plain | request.settings))
        if start.network.head is Head.POLICY:
            raise PlygroundError(f"{init} gives a policy and a value, and a Learner is for the DQN's networks")
        check_used(self.game, request.settings, [(request, as_dict(start.config))])
        self._config = start.config
        self._init_steps = start.init_steps
        self._learner = make_learner(start.network, start.config, "cpu", request.hooks)
        self._head = start.network.head
        self._calls = 0
        self.samples = 0  # that it has learned from

    def __repr__(self) -> str:
        return f"<Learner for {self.game.name}: the {self._config.network} network, after {self.samples:,} samples>"

    def learn(
        self,
        observations: Any,
        targets: Any,
        *,
        actions: Any = None,
        weights: Any = None,
        schedule: float = 1.0,
        to_move: Any = None,
    ) -> np.ndarray:
        """One pass over these samples, in the order given and in batches of `batch_size`.

        Targets are for the side to move. `actions` is for a network with an output for each, `weights` multiply the
        samples' losses, and `schedule` the learning rates. `observations` and `to_move` are as `act` takes them.
        Returns float32 (n,): each sample's value less its target, before its step.
        """
        schedule = real_number("schedule", schedule, 0, _MOST_TARGET)
        states, is_ongoing = read_positions(self.game, observations, to_move)
        count = len(is_ongoing)
        if not is_ongoing.all():
            raise PlygroundError(
                f"observation {np.argmin(is_ongoing)} is of a finished game, whose value the rules give: leave it out"
            )
        bound = 1 if self._config.loss == "cross_entropy" else _MOST_TARGET
        targets = _checked_numbers("targets", targets, count, -bound, bound)
        if weights is not None:
            weights = _checked_numbers("weights", weights, count, 0, _MOST_TARGET)
        plies = make_plies(states, self._checked_actions(actions, states), targets)
        if not count:
            return np.empty(0, np.float32)

        with using_device(self._learner.network, "cpu", None):
            learned = self._learner.learn(plies, weights, schedule, derive_seed(self._config.seed, self._calls))
        self._calls += 1
        self.samples += count
        if not math.isfinite(learned.loss):
            raise NotANumberError("the learner has diverged, and its loss is not a number: lower its rates")
        return learned.errors

    def player(self) -> LearnedPlayer:
        """A frozen copy: a target network for `act` and `action_values`, and a player anywhere."""
        stored = {name: value for name, value in public_settings(self._config).items() if name in _SETTINGS}
        return LearnedPlayer(self._learner.network.copy(), stored, self.samples, self._init_steps)

    def save(self, path: File) -> None:
        """Write an ordinary checkpoint. It replaces another checkpoint, and no other kind of file."""
        self.player().save(path)

    def _checked_actions(self, actions: Any, states: np.ndarray) -> np.ndarray:
        if self._head is Head.VALUE:
            if actions is not None:
                raise PlygroundError(
                    "this network has one value for each position, so it takes no actions: give each position's value"
                )
            return np.zeros(len(states), np.int64)
        if actions is None:
            raise PlygroundError(
                "this network has a value for each action, so give the actions that the targets are for"
            )
        numbers = _checked_numbers("actions", actions, len(states), 0, self.game.num_actions - 1)
        whole = numbers.astype(np.int64)
        masks = self.game.observe(states)[1]
        is_wrong = (whole != numbers) | (masks[np.arange(len(states)), whole] == 0)
        if is_wrong.any():
            row = int(np.argmax(is_wrong))
            raise PlygroundError(f"actions[{row}] is {numbers[row]:g}, which is not legal in observation {row}")
        return whole


def _checked_numbers(name: str, given: Any, count: int, low: float, high: float) -> np.ndarray:
    try:
        numbers = np.asarray(given)
    except (TypeError, ValueError, RuntimeError):
        numbers = np.asarray(None)
    if numbers.dtype.kind not in "biuf" or numbers.shape != (count,):
        found = f"an array of shape {numbers.shape}" if numbers.dtype.kind in "biuf" else quote(given)
        raise PlygroundError(f"{name} must have the shape ({count},), a number for each observation, not {found}")
    is_within = (numbers >= low - 1e-5) & (numbers <= high + 1e-5)  # Rounding may carry a sum just past a bound.
    if not is_within.all():
        row = int(np.argmin(is_within))
        raise PlygroundError(f"{name}[{row}] is {numbers[row]}, and each must be a number from {low:g} to {high:g}")
    return np.asarray(numbers.astype(np.float32).clip(low, high))
