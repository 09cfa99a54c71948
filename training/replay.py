"""Replay: what a ply is, how it gets its target, and the buffer that holds the latest ones."""

from typing import Any, NamedTuple

import numpy as np


def ply_type(words: int, places: int = 0) -> np.dtype:
    """A ply is a state, the action played there, and the target for the network's value, from the mover's side.

    With `places`, it has a policy too: a probability for each of its legal actions, in ascending order.
    """
    fields: list[Any] = [("state", np.int64, (words,)), ("target", np.float32), ("action", np.int32)]
    if places:
        fields.append(("policy", np.float16, (places,)))
    return np.dtype(fields)


def make_plies(states: np.ndarray, actions: np.ndarray, targets: np.ndarray, places: int = 0) -> np.ndarray:
    """In the shape of `actions`. The caller fills in any policy."""
    plies = np.empty(actions.shape, ply_type(states.shape[-1], places))
    plies["state"] = states
    plies["action"] = actions
    plies["target"] = targets
    return plies


class Targets(NamedTuple):
    values: np.ndarray  # for each position
    actions: np.ndarray  # for the Q of the action played


def lambda_returns(
    best: np.ndarray,
    chosen: np.ndarray,
    on_policy: np.ndarray,
    rewards: np.ndarray,
    ended: np.ndarray,
    signs: np.ndarray,
    trace: float,
    discount: float,
    bonuses: np.ndarray | None = None,
) -> Targets:
    """Watkins's Q(lambda) for two players. A ply's sign is +1 if its mover goes again, and -1 if the turn changes.

    All arrays are (plies, games), each entry from the side of that ply's mover. `best` is the target network's highest
    Q among the legal actions, and `chosen` its Q for the action played. `on_policy` is false after an exploratory move,
    which cuts the trace.

    `bonuses` is what was paid for the move that led to each position, if the opponent made it, or its negative. It
    counts against that position's value, so a player that knows only the values of afterstates still seeks it.
    """
    value_targets = np.empty_like(best)
    action_targets = np.empty_like(best)
    for ply in reversed(range(len(best))):
        # What follows the round's last ply is not known yet, so the estimate stands.
        following = signs[ply] * value_targets[ply + 1] if ply + 1 < len(best) else chosen[ply]
        action_targets[ply] = np.where(ended[ply], rewards[ply], following)
        surprise = np.where(on_policy[ply], action_targets[ply] - chosen[ply], 0)
        value = discount * (best[ply] + trace * surprise)
        value_targets[ply] = np.clip(value if bonuses is None else value - bonuses[ply], -1, 1)
    return Targets(value_targets, action_targets)


class Replay:
    """The replay buffer: a ring, in which new plies overwrite the oldest."""

    def __init__(self, capacity: int, words: int, places: int = 0) -> None:
        self._ring = np.zeros(capacity, ply_type(words, places))
        self._written = 0  # into this ring, which is a new one if the run was extended

    @property
    def plies(self) -> np.ndarray:
        """All that it holds, in no order."""
        return self._ring[: self._written]

    def add(self, plies: np.ndarray) -> None:
        """A round is never larger than the buffer."""
        start = self._written % len(self._ring)
        before_end = min(len(plies), len(self._ring) - start)
        self._ring[start : start + before_end] = plies[:before_end]
        self._ring[: len(plies) - before_end] = plies[before_end:]
        self._written += len(plies)

    def state(self) -> dict[str, np.ndarray]:
        return {"plies": self.plies.view(np.uint8), "written": np.array(self._written)}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        plies = state["plies"].view(self._ring.dtype)
        self._written = int(state["written"])
        if 0 < len(plies) < len(self._ring):  # They go in oldest first, with the free room after them.
            plies = np.roll(plies, -(self._written % len(plies)))
            self._written = len(plies)
        self.plies[:] = plies
