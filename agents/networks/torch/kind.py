"""Alpha-beta in Python, for networks that compiled code cannot call. Their Q is the last ply."""

import contextlib
import math

import numpy as np

from ....core.clock import awake_time
from ....core.threads import check_time_cap
from ....games.position import Position, empty_squares, state_of
from ....games.solving import window
from ...player import Analysis, Analyst, by_priority
from ...search.alphabeta_player import check_reach, plies_left
from ...search.values import WIN_VALUE, plies_to_end
from ..network import Afterstates, LegalValues, Network, expand


class _TimeUpError(Exception):
    pass


class _Search:
    """One move's search. The last two plies below a state are not pruned, so that their leaves make one batch."""

    def __init__(self, network: Network, deadline: float) -> None:
        self._network = network
        self._deadline = deadline
        self.nodes = 0

    def values(
        self, state: np.ndarray, depth: int, ply: int = 1, alpha: float = -math.inf, beta: float = math.inf
    ) -> np.ndarray:
        """Of one state's legal actions. At the root, where `ply` is 1, each is exact. Below it, only the best is."""
        if depth == 1:
            return self._estimates(state, ply)[0]
        check_time_cap()
        if awake_time() > self._deadline:
            raise _TimeUpError
        (values,), after = self._expand(state, ply)
        if depth == 2:
            values[after.places] = after.signs * self._estimates(after.states, ply + 1).max(axis=1)
            return values
        for k in np.argsort(-self._network.legal_values(state).values[0, after.places], kind="stable"):
            floor = alpha if ply == 1 else max(alpha, values.max())
            sign = int(after.signs[k])
            if floor >= beta:
                break
            below = self.values(after.states[k : k + 1], depth - 1, ply + 1, *window(sign, floor, beta))
            values[after.places[k]] = sign * below.max()
        return values

    def _expand(self, states: np.ndarray, ply: int) -> tuple[np.ndarray, Afterstates]:
        """The values of the actions that end the game, on the search's scale, with -inf for the others."""
        found = LegalValues.empty(self._network.game, len(states))
        after = expand(self._network.game, states, found)
        found.values.put(after.places, -np.inf)
        self.nodes += int(found.counts.sum())
        return found.padded().astype(np.float64) * (WIN_VALUE - ply), after

    def _estimates(self, states: np.ndarray, ply: int) -> np.ndarray:
        finished = self._expand(states, ply)[0]
        return np.where(np.isfinite(finished), finished, self._network.legal_values(states).padded())


class TorchSearchPlayer(Analyst):
    def __init__(self, network: Network, name: str, depth: int | None, seconds: float | None) -> None:
        super().__init__(network.game, name)
        self.network = network
        self._depth = depth
        self._seconds = seconds
        _Search(network, math.inf).values(state_of(self.game.start()), 1)  # No move pays for the compile.

    def act_with_seed(self, position: Position, seed: int) -> int:
        return self.analyze_with_seed(position, seed).action

    def analyze_with_seed(self, position: Position, seed: int) -> Analysis:
        started = awake_time()
        empty = empty_squares(position)
        search = _Search(self.network, started + (self._seconds or math.inf))
        to_the_end = plies_left(self.game, empty)
        if self._depth is not None:
            check_reach(self.name, self._depth, empty, self.game.knowledge.max_alphabeta_depth // 2)
        with contextlib.suppress(_TimeUpError):
            for trial in [self._depth] if self._depth else range(1, to_the_end + 1):
                row = search.values(state_of(position), trial)
                depth = trial
        values = dict(zip(position.legal_actions(), (row + 0.0).tolist(), strict=True))  # A draw is 0, never -0.
        action = max(by_priority(list(values), seed), key=values.__getitem__)
        exact = plies_to_end(values[action]) is not None or depth >= to_the_end
        return Analysis(action, values[action], values, depth, search.nodes, exact, (action,), awake_time() - started)
