"""A user's own functions inside the learning loop, and the rewards that they or a margin give. See docs/networks.md."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..core.errors import PlygroundError, quote
from ..games.game import Game
from .settings import Config


class Transitions(NamedTuple):
    """What a `reward` hook gets: a batch of plies, each seen from its mover's side."""

    before: np.ndarray  # int8 (n, rows, columns, channels): the observation, with the mover's pieces first
    actions: np.ndarray
    after: np.ndarray  # as `before`, once the action is played
    rewards: np.ndarray  # the game's own, which is 0 until it ends
    ended: np.ndarray


@dataclass(frozen=True)
class Hooks:
    callback: Callable[[dict[str, Any], Any], object] | None = None
    optimizer: Callable[..., Any] | None = None
    loss: Callable[[Any, Any], Any] | None = None
    reward: Callable[[Transitions], Any] | None = None

    @property
    def names(self) -> list[str]:
        """Those that are given."""
        return [name for name, hook in vars(self).items() if hook is not None]

    @property
    def takes_rate(self) -> bool:
        """Whether the optimiser is given `learning_rate`: ours is, and a hook that has an `lr` still to be filled."""
        hook = self.optimizer
        return hook is None or (
            "lr" in inspect.signature(hook).parameters and "lr" not in getattr(hook, "keywords", ())
        )

    def check(self, config: Config) -> None:
        network = config.network
        if self.loss is not None and config.priority:
            raise PlygroundError(
                "priority gives each sample a weight, which a loss hook cannot take: name a loss instead"
            )
        for name in self.names:
            if not callable(getattr(self, name)):
                raise PlygroundError(f"{name} must be a function, not {quote(getattr(self, name))}")
            if network == "pattern" and name in ("optimizer", "loss"):
                raise PlygroundError(
                    f"the {network} network's update is compiled, so it cannot use {name}= with a function: "
                    "choose a torch network, such as network='value-mlp'"
                )

    def check_resumed(self, stored: Sequence[str]) -> None:
        """A file holds no code, so a run stores only which hooks it had. A callback may be added to any run."""
        if missing := [f"{name}=..." for name in stored if name not in self.names]:
            raise PlygroundError(
                f"this run had hooks, so resume it in Python: train(game, resume=..., {', '.join(missing)})"
            )
        if added := [name for name in self.names if name not in (*stored, "callback")]:
            raise PlygroundError(f"this run had no {added[0]} hook: to add one, start a new run with init=")


NO_HOOKS = Hooks()


def margin_rewards(game: Game, scale: float, states: np.ndarray) -> np.ndarray:
    """For finished states of a game that is won by a margin, from the side to move."""
    margins = game.knowledge.final_margins
    assert margins is not None
    return np.tanh(margins(states) / scale)


class Rewards:
    """What a mover is paid, where that is not simply the game's result."""

    def __init__(self, game: Game, config: Config, hook: Callable[[Transitions], Any] | None) -> None:
        self._game = game
        self._hook = hook
        self._scale = config.margin_scale
        self.differ_from_results = bool(self._scale or hook)
        self._last_paid = np.zeros(config.envs, np.float32)  # for each game's ply before this round's first

    def paid(
        self,
        before: np.ndarray,
        actions: np.ndarray,
        after: np.ndarray,
        played: np.ndarray,
        results: np.ndarray,
        ended: np.ndarray,
        signs: np.ndarray,
        is_counted: np.ndarray | None = None,
    ) -> np.ndarray:
        """For one ply in every game. `played` says which boards made one.

        `is_counted` leaves out of `ended` the games that their board did not decide, which have no margin.
        """
        rewards = results.copy()
        if self._scale:
            counted = ended if is_counted is None else is_counted
            rewards[counted] = signs[counted] * margin_rewards(self._game, self._scale, after[counted])
        if self._hook and played.any():
            first, second = (self._game.observe(states[played], with_masks=False)[0] for states in (before, after))
            second = np.where(signs[played, None, None, None] > 0, second, self._game.encoding.from_other_side(second))
            plies = Transitions(first, actions[played], second, rewards[played], ended[played])
            rewards[played] = _checked(self._hook(plies), len(first))
        return rewards

    def bonuses(
        self, rewards: np.ndarray, ended: np.ndarray, waiting: np.ndarray, signs: np.ndarray
    ) -> np.ndarray | None:
        """For each ply of a round, the reward of the ply before it in that game. Only a hook pays before the end."""
        if self._hook is None:
            return None
        earlier = np.empty_like(rewards)
        for ply in range(len(rewards)):
            earlier[ply] = self._last_paid
            self._last_paid[:] = np.where(
                waiting[ply], self._last_paid, np.where(ended[ply], 0, -signs[ply] * rewards[ply])
            )
        return earlier

    def state(self) -> dict[str, np.ndarray]:
        return {"bonuses": self._last_paid} if self._hook else {}


def _checked(answer: Any, count: int) -> np.ndarray:
    try:
        rewards = np.asarray(answer, np.float64)
    except (TypeError, ValueError):
        rewards = np.array(np.nan)
    if rewards.shape != (count,) or not np.isfinite(rewards).all():
        raise PlygroundError(
            f"the reward hook must return {count} finite numbers, one for each ply, not {quote(answer)}"
        )
    return rewards
