"""The solver's driver: exact scores from a game's `probe_score`."""

import numpy as np

from ...core.jit import kernel
from ...games.position import Position, state_of, turn_sign
from ...games.state import Rules, state_at
from ..knowledge.contract import NO_GUESS, Solvable, Solver, guess_score, probe_score
from ..player import by_priority

_WORK = np.dtype([("nodes", np.int64), ("limit", np.int64)])


@kernel
def _narrow(
    rules: Rules, solver: Solver, workspace: np.ndarray, table: np.ndarray, states: np.ndarray, low: int, high: int
) -> int:
    """The exact score, clamped to [low, high]; meaningless once the node limit is passed."""
    work, state = workspace[0], state_at(rules, states, 0)
    guess, probes = guess_score(solver, work, table, state) if high - low > 2 else NO_GUESS, 0
    while low < high and work.nodes <= work.limit:
        # A probe far from zero is cheap, as it looks for a quick or a large win only. So those come first.
        middle = (low + high) // 2
        middle = min(middle, -(-low // 2)) if middle <= 0 else max(middle, high // 2)
        if guess != NO_GUESS:  # A good guess leaves only the two probes that no search can do without.
            middle = max(low, min(high - 1, guess - 1))
        bound = probe_score(solver, work, table, state, middle + 1)
        if guess != NO_GUESS:
            guess, probes = bound + 1 + probes // 2 * 2 if bound > middle else bound - probes // 2 * 2, probes + 1
        if bound > middle:
            low = min(bound, high)
        else:
            high = max(bound, low)
    return low


class UnfinishedError(Exception):
    """The solve passed its node limit."""


class Prover:
    """A table of proven bounds and a count of nodes, for one thread at a time."""

    def __init__(self, solvable: Solvable) -> None:
        self._solvable = solvable
        self._table = np.full(solvable.table_words, 0, np.int64)  # Unlike zeros, it takes its pages now.
        self.workspace = np.zeros(1, _WORK)
        self.work, self._is_used = self.workspace[0], False

    def forget(self) -> None:
        if self._is_used:
            self._table[:], self._is_used = 0, False

    def score(self, position: Position, low: int | None = None, high: int | None = None) -> int:
        """The exact score, clamped to [low, high] if they are given."""
        most, self._is_used = self._solvable.max_score, True
        window = (-most, most) if low is None or high is None else (low, high)
        score = _narrow(
            position.game.rules, self._solvable.solver, self.workspace, self._table, state_of(position), *window
        )
        if self.work["nodes"] > self.work["limit"]:
            raise UnfinishedError
        return score

    def score_after(self, position: Position, action: int, low: int | None = None, high: int | None = None) -> int:
        """`score` of an action, for its mover."""
        after = position.play(action)
        sign = turn_sign(position, after)
        return sign * self.score(after, *(() if low is None or high is None else sorted((sign * low, sign * high))))

    def reaching(self, position: Position, score: int, seed: int) -> int:
        """An action that keeps the position's known score."""
        *actions, last = by_priority(position.legal_actions(), seed)
        return next((a for a in actions if self.score_after(position, a, score - 1, score) == score), last)
