"""Replay: what a ply is, how it gets its target, and the buffer that holds the latest ones.

By default a ply's target is a lambda-return, and is fixed when the ply is played. With `target_period`, the ply is
stored open, with an n-step return, and the target network completes that each time the ply is replayed.
"""

from typing import Any, NamedTuple

import numpy as np

from ..agents.networks.network import Network

_LEAST_PRIORITY = 1e-3  # added to each error, so that every ply may be drawn again
_FIRST_BETA = 0.4  # the exponent of the importance weights, which rises to 1 over the run


def ply_type(words: int, places: int = 0) -> np.dtype:
    """A ply is a state, the action played there, and the target for the network's value, from the mover's side.

    With `places`, it has a policy too: a probability for each of its legal actions, in ascending order.
    """
    fields: list[Any] = [("state", np.int64, (words,)), ("target", np.float32), ("action", np.int32)]
    if places:
        fields.append(("policy", np.float16, (places,)))
    return np.dtype(fields)


def open_ply_type(words: int) -> np.dtype:
    """A ply whose whole target is `target + factor * the best Q in later_state`."""
    return np.dtype([*ply_type(words).descr, ("later_state", np.int64, (words,)), ("factor", np.float64)])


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


class Returns(NamedTuple):
    """For each ply, as (plies, games), from its mover's side."""

    rewards: np.ndarray  # their discounted sum
    factors: np.ndarray  # of the value at the end: the discounts and the changes of side, or 0 if the game is over
    ends: np.ndarray  # the ply at which each stops


def n_step_returns(
    played: np.ndarray, rewards: np.ndarray, ended: np.ndarray, signs: np.ndarray, plies: int, n: int, discount: float
) -> Returns:
    """Follow each of the first `plies` plies for `n` plies, or until its game ends or waits for an opponent."""
    total = np.zeros(rewards[:plies].shape)
    factors = np.ones_like(total)
    ends = np.zeros(total.shape, np.int64) + np.arange(plies)[:, None]
    is_going = np.ones(total.shape, bool)
    for ahead in range(n):
        now = slice(ahead, ahead + plies)
        is_going &= played[now]
        total += np.where(is_going, factors * rewards[now], 0)
        factors *= np.where(is_going, np.where(ended[now], 0, discount * signs[now]), 1)
        ends += is_going
        is_going &= ~ended[now]
    return Returns(total, factors, ends)


def replayed_targets(plies: np.ndarray, target: Network, chooser: Network | None = None) -> np.ndarray:
    """The whole targets of open plies. Only legal actions count. For Double DQN, `chooser` picks the best one."""
    is_open = plies["factor"] != 0
    states = plies["later_state"][is_open]
    later = np.zeros(len(plies))
    if len(states) and chooser is None:
        later[is_open] = target.legal_values(states).best()
    elif len(states) and chooser is not None:
        q = chooser.legal_values(states)
        greedy = q.actions[np.arange(len(states)), q.padded().argmax(axis=1)]
        later[is_open] = target.legal_values(states).at(greedy.astype(np.int64))
    return np.asarray(plies["target"] + plies["factor"] * later)


class Learned(NamedTuple):
    """What a learner reports of some samples."""

    loss: float
    errors: np.ndarray  # the TD errors: each sample's value less its target, before its step


class Sample(NamedTuple):
    places: np.ndarray  # in the buffer
    plies: np.ndarray  # a copy
    weights: np.ndarray | None  # importance weights, which undo the bias of drawing by priority


class Replay:
    """The replay buffer: a ring, in which new plies overwrite the oldest."""

    def __init__(self, capacity: int, ply: np.dtype, priority: float = 0) -> None:
        """With a `priority`, a ply is drawn in proportion to its last error, raised to that power."""
        self._ring = np.zeros(capacity, ply)
        self._written = 0  # into this ring, which is a new one if the run was extended
        self._exponent = priority
        self._priorities = SumTree(capacity) if priority else None
        self._highest = 1.0  # of all priorities so far. A new ply gets it, so that it is soon drawn.

    @property
    def plies(self) -> np.ndarray:
        """All that it holds, in no order."""
        return self._ring[: self._written]

    @property
    def fill(self) -> float:
        return len(self.plies) / len(self._ring)

    def add(self, plies: np.ndarray) -> None:
        """A round is never larger than the buffer."""
        start = self._written % len(self._ring)
        before_end = min(len(plies), len(self._ring) - start)
        self._ring[start : start + before_end] = plies[:before_end]
        self._ring[: len(plies) - before_end] = plies[before_end:]
        self._written += len(plies)
        if self._priorities is not None:
            self._priorities.put((start + np.arange(len(plies))) % len(self._ring), self._highest)

    def sample(self, count: int, generator: np.random.Generator, progress: float = 1.0) -> Sample:
        """`progress` is the share of the run that is done."""
        if self._priorities is None:
            places = generator.integers(len(self.plies), size=count)
            return Sample(places, self._ring.take(places), None)
        places = self._priorities.find(generator.random(count)).clip(max=len(self.plies) - 1)
        beta = _FIRST_BETA + (1 - _FIRST_BETA) * progress
        weights = self._priorities.leaves[places] ** -beta
        return Sample(places, self._ring.take(places), (weights / weights.max()).astype(np.float32))

    def note_errors(self, places: np.ndarray, errors: np.ndarray) -> None:
        if self._priorities is not None and np.isfinite(errors).all():  # If not, the loss stops the run.
            priorities = (np.abs(errors, dtype=np.float64) + _LEAST_PRIORITY) ** self._exponent
            self._priorities.put(places, priorities)
            self._highest = max(self._highest, float(priorities.max()))

    def state(self) -> dict[str, np.ndarray]:
        state = {"plies": self.plies.view(np.uint8), "written": np.array(self._written)}
        if self._priorities is not None:
            state["priorities"] = self._priorities.leaves[: len(self.plies)]
            state["highest"] = np.array(self._highest)
        return state

    def restore(self, state: dict[str, np.ndarray]) -> None:
        plies = state["plies"].view(self._ring.dtype)
        self._written = int(state["written"])
        oldest = 0
        if 0 < len(plies) < len(self._ring):  # They go in oldest first, with the free room after them.
            oldest = self._written % len(plies)
            self._written = len(plies)
        self.plies[:] = np.roll(plies, -oldest)
        if self._priorities is not None:
            self._priorities.put(np.arange(len(plies)), np.roll(state["priorities"], -oldest))
            self._highest = float(state["highest"])


class SumTree:
    """Numbers that can be changed, and drawn in proportion to their size, in time that grows with their logarithm.

    Node k holds the sum of nodes 2k and 2k + 1. Node 1 is the root, and the last half are the leaves.
    """

    def __init__(self, size: int) -> None:
        self._depth = (size - 1).bit_length()
        self._nodes = np.zeros(2 << self._depth)
        self.leaves = self._nodes[1 << self._depth :]

    def put(self, places: np.ndarray, values: np.ndarray | float) -> None:
        self.leaves[places] = values
        nodes = places + len(self.leaves)
        for _ in range(self._depth):
            nodes >>= 1
            self._nodes[nodes] = self._nodes[2 * nodes] + self._nodes[2 * nodes + 1]

    def find(self, shares: np.ndarray) -> np.ndarray:
        """The leaves at which the running sum passes these shares of the total."""
        rest = shares * self._nodes[1]
        nodes = np.ones(len(shares), np.int64)
        for _ in range(self._depth):
            left = self._nodes[2 * nodes]
            goes_right = rest >= left
            rest -= left * goes_right
            nodes = 2 * nodes + goes_right
        return nodes - len(self.leaves)
