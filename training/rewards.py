"""What a mover is paid, where that is not simply the game's result: a margin, or what a user's hook says."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..agents.knowledge.contract import knowledge_of
from ..core.errors import PlygroundError, quote
from ..games.game import Game
from .hooks import Transitions
from .settings import Config


def margin_rewards(game: Game, scale: float, states: np.ndarray) -> np.ndarray:
    """For finished states of a game that is won by a margin, from the side to move."""
    margins = knowledge_of(game).final_margins
    assert margins is not None
    return np.tanh(margins(states) / scale)


class Rewards:
    def __init__(self, game: Game, config: Config, hook: Callable[[Transitions], Any] | None) -> None:
        self._game, self._hook, self._scale = game, hook, config.margin_scale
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
            second = np.where(signs[played, None, None, None] > 0, second, self._game.layout.from_other_side(second))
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
