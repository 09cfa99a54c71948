"""Search over a network that compiled code cannot call."""

import copy
import math
import time

import numpy as np

from ...games.game import Position
from ...games.position import bitboards, empty_squares
from ..knowledge.contract import knowledge_of
from ..player import Analysis, Analyst, by_priority
from ..search.alphabeta_player import check_reach, plies_left
from ..search.values import WIN_VALUE
from ..search.watch import check_time_cap
from .checkpoint import Network


class _TimeUpError(Exception):
    pass


class TorchSearchPlayer(Analyst):
    """Alpha-beta in Python, for networks that compiled code cannot call. Their Q is the last ply."""

    def __init__(self, network: Network, name: str, depth: int | None, seconds: float | None) -> None:
        super().__init__(network.game, name)
        self.network, self._depth, self._seconds = network, depth, seconds
        self._nodes, self._deadline = 0, math.inf

    def act_with_seed(self, position: Position, seed: int) -> int:
        return self.analyze_with_seed(position, seed).action

    def analyze_with_seed(self, position: Position, seed: int) -> Analysis:
        return copy.copy(self)._deepen(position, seed)  # Each search has its own count and deadline.

    def _deepen(self, position: Position, seed: int) -> Analysis:
        started, empty = time.perf_counter(), empty_squares(position)
        self._nodes, self._deadline = 0, started + (self._seconds or math.inf)
        if self._depth is not None:
            check_reach(self.name, self._depth, empty, knowledge_of(self.game).max_alphabeta_depth // 2)
        for trial in [self._depth] if self._depth else range(1, plies_left(self.game, empty) + 1):
            try:
                values = {
                    action: self._value(position, action, q, trial, 1, -math.inf, math.inf)
                    for action, q in self._estimates(position).items()
                }
            except _TimeUpError:
                break
            depth = trial
        action = max(by_priority(list(values), seed), key=values.__getitem__)
        exact = abs(values[action]) > 1 or depth >= plies_left(self.game, empty)
        return Analysis(
            action, values[action], values, depth, self._nodes, exact, (action,), time.perf_counter() - started
        )

    def _estimates(self, position: Position) -> dict[int, float]:
        row = self.network.action_values(np.array([bitboards(position)]))[0]
        return {action: float(row[action]) for action in position.legal_actions()}

    def _value(
        self, position: Position, action: int, q: float, depth: int, ply: int, alpha: float, beta: float
    ) -> float:
        """The action's value for its mover, where `q` is the network's estimate of it."""
        self._nodes += 1
        after = position.play(action)
        if after.is_over:
            return 0.0 if after.winner is None else (WIN_VALUE - ply) * (1 if after.winner == position.to_move else -1)
        if ply == depth:
            return q
        check_time_cap()
        if time.perf_counter() > self._deadline:
            raise _TimeUpError
        best = -math.inf
        for reply, estimate in sorted(self._estimates(after).items(), key=lambda item: -item[1]):
            best = max(best, self._value(after, reply, estimate, depth, ply + 1, max(-beta, best), -alpha))
            if best >= -alpha:
                break
        return -best
