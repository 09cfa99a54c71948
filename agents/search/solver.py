"""Perfect play, for the games that have a `probe_score`."""

import math
import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from ...core.errors import OutOfReachError, PlygroundError
from ...core.jit import kernel
from ...games.game import Game, Position
from ...games.position import bitboards, describe, empty_squares
from ..knowledge.contract import Solvable, Solver, knowledge_of, probe_score
from ..player import Analysis, Bot, by_priority
from .watch import NO_LIMIT, run_watched

T = TypeVar("T")

_WORK = np.dtype([("nodes", np.int64), ("limit", np.int64)])
_UNWATCHED_NODES = 20_000  # about a millisecond


@kernel
def _narrow(solver: Solver, workspace: np.ndarray, table: np.ndarray, own: int, other: int, low: int, high: int) -> int:
    """The exact score, clamped to [low, high]; meaningless once the node limit is passed."""
    work = workspace[0]
    while low < high and work.nodes <= work.limit:
        # A probe far from zero is cheap, as it looks for a quick or a large win only. So those come first.
        middle = (low + high) // 2
        middle = min(middle, -(-low // 2)) if middle <= 0 else max(middle, high // 2)
        bound = probe_score(solver, work, table, own, other, middle + 1)
        if bound > middle:
            low = min(bound, high)
        else:
            high = max(bound, low)
    return low


class _UnfinishedError(Exception):
    pass


def solvable(game: Game) -> Solvable:
    found = knowledge_of(game).solvable
    if found is None:
        raise PlygroundError(f"there is no solver for {game.name}: try alphabeta:time=1")
    return found


class SolverPlayer(Bot):
    """Its table holds proven bounds only, so it is kept from move to move."""

    def __init__(self, game: Game, name: str, seconds: float | None) -> None:
        super().__init__(game, name)
        self._seconds, self._solvable = seconds, solvable(game)
        self._table = np.full(self._solvable.table_words, 0, np.int64)  # Unlike zeros, it takes its pages now.
        self._workspace = np.zeros(1, _WORK)
        self._work = self._workspace[0]
        self._score(game.start(), 0, 0)  # No timed move pays for the compile.

    def __reduce__(self) -> tuple[object, ...]:
        return SolverPlayer, (self.game, self.name, self._seconds), {"_seed": self._seed, "_draws": self._draws}

    def score(self, position: Position) -> int:
        """The exact score alone, which is quicker than `analyze`."""
        return self._within_reach(position, lambda: self._score(position))

    def outcome(self, position: Position) -> int:
        """Only the sign of the exact score, which is quicker still."""
        return self._within_reach(position, lambda: self._score(position, -1, 1))

    def act_with_seed(self, position: Position, seed: int) -> int:
        return self._within_reach(position, lambda: self._reaching(position, self._score(position), seed))

    def analyze(self, position: Position) -> Analysis:
        seed, started = self._begin(position), time.perf_counter()

        def solve() -> tuple[dict[int, int], tuple[int, ...]]:
            scores = {action: -self._score(position.play(action)) for action in position.legal_actions()}
            score, current = max(scores.values()), position
            while not current.is_over:
                current, score = current.play(self._reaching(current, score, seed)), -score
            return scores, current.moves[len(position.moves) :]

        scores, line = self._within_reach(position, solve)
        seconds = time.perf_counter() - started
        return Analysis(
            line[0], scores[line[0]], dict(scores), len(line), int(self._work["nodes"]), True, line, seconds
        )

    def _score(self, position: Position, low: int | None = None, high: int | None = None) -> int:
        most = self._solvable.max_score
        window = (-most, most) if low is None or high is None else (low, high)
        score = _narrow(self._solvable.solver, self._workspace, self._table, *bitboards(position), *window)
        if self._work["nodes"] > self._work["limit"]:
            raise _UnfinishedError
        return score

    def _reaching(self, position: Position, score: int, seed: int) -> int:
        """An action that keeps the position's known score."""
        *actions, last = by_priority(position.legal_actions(), seed)
        return next((a for a in actions if self._score(position.play(a), -score, 1 - score) == -score), last)

    def _within_reach(self, position: Position, solve: Callable[[], T]) -> T:
        empty, most = empty_squares(position), self._solvable.max_empty
        if empty > most and not position.is_over:
            raise OutOfReachError(f"the solver reaches {most} empty squares, and {describe(position)} has {empty}")
        deadline = math.inf if self._seconds is None else time.perf_counter() + self._seconds
        self._work["nodes"], self._work["limit"] = 0, _UNWATCHED_NODES
        try:
            return solve()
        except _UnfinishedError:  # Worth a thread, then. The table keeps what was found so far.
            self._work["limit"] = NO_LIMIT
        results: list[T] = []
        try:
            run_watched([lambda: results.append(solve())], [self._workspace], deadline)
        except _UnfinishedError:
            raise OutOfReachError(f"the solver could not finish {describe(position)} in {self._seconds:g} s") from None
        return results[0]


class SolvingPlayer(Bot):
    """Another bot until `empty` squares are left, and the solver from then on."""

    def __init__(self, bot: Bot, empty: int) -> None:
        super().__init__(bot.game, bot.name)
        self._bot, self._empty = bot, empty
        self._solver = SolverPlayer(bot.game, bot.name, None)

    def act_with_seed(self, position: Position, seed: int) -> int:
        return self._in_charge(position).act_with_seed(position, seed)

    def analyze(self, position: Position) -> Analysis:
        seed, draws = self._seed, self._draws
        self._begin(position)
        bot = self._in_charge(position)
        bot._seed, bot._draws = seed, draws
        analysis: Analysis = bot.analyze(position)  # type: ignore[attr-defined]
        return analysis

    def _in_charge(self, position: Position) -> Bot:
        return self._solver if empty_squares(position) <= self._empty else self._bot
