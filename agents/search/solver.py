"""Perfect play, where what is left of the game is small enough.

A game's `probe_score` tells on which side of a bound the score lies. `Prover` narrows those bounds to the exact score,
and the players turn scores into moves.
"""

import contextlib
import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from ...core.clock import awake_time
from ...core.errors import OutOfReachError
from ...core.kernels.jit import kernel
from ...core.threads import NO_LIMIT, run_watched
from ...games.game import Game
from ...games.knowledge import Solvable, Solver
from ...games.position import Position, describe, empty_squares, state_of, turn_sign
from ...games.sharing import MARKS
from ...games.solving import SOLVER_WORK, narrowed_score
from ...games.state import Rules, state_at
from ..player import Analysis, Analyst, by_priority

T = TypeVar("T")

_UNWATCHED_NODES = 20_000  # about a millisecond


@kernel
def _narrow(
    rules: Rules, solver: Solver, workspace: np.ndarray, table: np.ndarray, states: np.ndarray, low: int, high: int
) -> int:
    return narrowed_score(solver, workspace[0], table, state_at(rules, states, 0), low, high)


class UnfinishedError(Exception):
    """The solve passed its node limit."""


class Prover:
    """A table of proven bounds and a count of nodes, for one caller at a time. Its further threads help long solves."""

    def __init__(self, solvable: Solvable, threads: int = 1) -> None:
        self._solvable = solvable
        self._table = np.full(solvable.table_words + MARKS, 0, np.int64)  # Unlike zeros, it takes its pages now.
        self.workspace, *self._helpers = (np.zeros(1, SOLVER_WORK) for _ in range(threads))
        self.work = self.workspace[0]
        self._has_solved = False
        self._is_lent = False

    def lend_table(self) -> np.ndarray:
        """For a search that calls the solver's kernels itself."""
        self._is_lent = True
        return self._table

    def forget(self) -> None:
        if self._has_solved or self._is_lent:  # It takes longer than many moves do.
            self._table[:] = 0
        self._has_solved = False

    def score(self, position: Position, low: int | None = None, high: int | None = None) -> int:
        """The exact score, clamped to [low, high] if they are given."""
        most = self._solvable.max_score
        window = (-most, most) if low is None or high is None else (low, high)

        def narrow(workspace: np.ndarray) -> int:
            solver = self._solvable.solver
            return _narrow(position.game.rules, solver, workspace, self._table, state_of(position), *window)

        is_helped = bool(self._helpers) and self.work["limit"] > _UNWATCHED_NODES
        self.work["shared"] = is_helped
        self._has_solved = True
        with self._helping(narrow) if is_helped else contextlib.nullcontext():
            score = narrow(self.workspace)
            if self.work["nodes"] > self.work["limit"]:
                raise UnfinishedError
        return score

    @contextlib.contextmanager
    def _helping(self, narrow: Callable[[np.ndarray], int]) -> Iterator[None]:
        """For the length of the block, the other threads solve too. What they prove reaches it through the table."""
        for helper in self._helpers:
            helper["nodes"] = helper["level"] = helper["overtaken"] = 0
            helper["limit"] = NO_LIMIT
            helper["shared"] = True
        with ThreadPoolExecutor(len(self._helpers)) as pool:
            try:
                for helper in self._helpers:
                    pool.submit(narrow, helper)
                yield
            finally:
                for helper in self._helpers:
                    helper["limit"] = -1
        self.work["nodes"] += sum(helper["nodes"][0] for helper in self._helpers)

    def score_after(self, position: Position, action: int, low: int | None = None, high: int | None = None) -> int:
        """`score` of an action, for its mover."""
        after = position.play(action)
        sign = turn_sign(position, after)
        if low is None or high is None:
            return sign * self.score(after)
        return sign * self.score(after, *sorted((sign * low, sign * high)))

    def reaching(self, position: Position, score: int, seed: int) -> int:
        """An action that keeps the position's known score."""
        *actions, last = by_priority(position.legal_actions(), seed)
        return next((a for a in actions if self.score_after(position, a, score - 1, score) == score), last)


def _action_scores(prover: Prover, position: Position) -> dict[int, float]:
    return {action: prover.score_after(position, action) for action in position.legal_actions()}


class SolverPlayer(Analyst):
    """A table holds proven bounds only, so it is kept from move to move. Threads that overlap get one each."""

    gains_from_threads = True

    def __init__(self, game: Game, name: str, seconds: float | None, solvable: Solvable, threads: int = 1) -> None:
        super().__init__(game, name)
        self._threads = threads
        self._seconds = seconds
        self._solvable = solvable
        self._idle: list[Prover] = []
        self.shows_discs = game.counts_discs
        self.large_lead = game.rows * game.columns / 4 if self.shows_discs else 1e-3
        with self._prover(NO_LIMIT) as prover:
            prover.score(game.start(), 0, 0)  # No timed move pays for the compile.

    def __reduce__(self) -> tuple[object, ...]:
        return (
            SolverPlayer,
            (self.game, self.name, self._seconds, self._solvable, self._threads),
            {"_seed": self._seed, "_draws": self._draws},
        )

    def score(self, position: Position) -> int:
        """The exact score alone, which is quicker than `analyze`."""
        return self._within_reach(position, lambda prover: prover.score(position))

    def outcome(self, position: Position) -> int:
        """Only the sign of the exact score, which is quicker still."""
        return self._within_reach(position, lambda prover: prover.score(position, -1, 1))

    def quick_score(self, position: Position, low: int, high: int, nodes: int) -> int | None:
        """The score clamped to [low, high], or None if that takes more than `nodes`. Ctrl-C must wait for it."""
        with self._prover(nodes) as prover, contextlib.suppress(UnfinishedError):
            return prover.score(position, low, high)
        return None

    def act_with_seed(self, position: Position, seed: int) -> int:
        return self._within_reach(position, lambda prover: prover.reaching(position, prover.score(position), seed))

    def values_with_seed(self, position: Position, seed: int) -> dict[int, float]:
        return self._within_reach(position, lambda prover: _action_scores(prover, position))

    def analyze_with_seed(self, position: Position, seed: int) -> Analysis:
        started = awake_time()

        def solve(prover: Prover) -> Analysis:
            scores = _action_scores(prover, position)
            score = int(max(scores.values()))
            current = position
            while not current.is_over:
                current = current.play(prover.reaching(current, score * turn_sign(position, current), seed))
            line = current.moves[len(position.moves) :]
            nodes = int(prover.work["nodes"])
            return Analysis(line[0], scores[line[0]], scores, len(line), nodes, True, line, awake_time() - started)

        return self._within_reach(position, solve)

    @contextlib.contextmanager
    def _prover(self, nodes: int) -> Iterator[Prover]:
        try:
            prover = self._idle.pop()
        except IndexError:
            prover = Prover(self._solvable, self._threads)
        prover.work["nodes"] = 0
        prover.work["limit"] = nodes
        try:
            yield prover
        finally:
            self._idle.append(prover)

    def _within_reach(self, position: Position, solve: Callable[[Prover], T]) -> T:
        empty = empty_squares(position)
        most = self._solvable.max_empty
        if empty > most and not position.is_over:
            raise OutOfReachError(f"the solver reaches {most} empty squares, and {describe(position)} has {empty}")
        results: list[T] = []
        with self._prover(_UNWATCHED_NODES) as prover:
            deadline = math.inf if self._seconds is None else awake_time() + self._seconds
            with contextlib.suppress(UnfinishedError):
                return solve(prover)
            # Worth a thread, then. The table keeps what was found so far.
            has_node_limit = self._seconds is None and self._solvable.max_nodes
            prover.work["limit"] = self._solvable.max_nodes if has_node_limit else NO_LIMIT
            with contextlib.suppress(UnfinishedError):
                run_watched([lambda: results.append(solve(prover))], [prover.workspace], deadline)
                return results[0]
        if self._seconds:
            limit = f"{self._seconds:g} s"
        else:
            limit = f"{self._solvable.max_nodes:,} nodes: time= lifts that limit"
        raise OutOfReachError(f"the solver could not finish {describe(position)} in {limit}")


class SolvingPlayer(Analyst):
    """Another bot until `empty` squares are left, and the solver from then on."""

    def __init__(self, bot: Analyst, empty: int, solvable: Solvable) -> None:
        super().__init__(bot.game, bot.name)
        self._bot = bot
        self._empty = empty
        self._solver = SolverPlayer(bot.game, bot.name, None, solvable)

    def act_with_seed(self, position: Position, seed: int) -> int:
        return self.judge_of(position).act_with_seed(position, seed)

    def analyze_with_seed(self, position: Position, seed: int) -> Analysis:
        return self.judge_of(position).analyze_with_seed(position, seed)

    def act_on_states(self, states: np.ndarray, seeds: np.ndarray, threads: int = 1) -> np.ndarray:
        actions = np.empty(len(states), np.int64)
        for judge, rows in self._judges(states):
            actions[rows] = judge.act_on_states(states[rows], seeds[rows], threads)
        return actions

    def values_on_states(self, states: np.ndarray, seeds: np.ndarray, threads: int = 1) -> np.ndarray:
        values = np.empty((len(states), self.game.num_actions), np.float32)
        for judge, rows in self._judges(states):
            values[rows] = judge.values_on_states(states[rows], seeds[rows], threads)
        return values

    def _judges(self, states: np.ndarray) -> list[tuple[Analyst, np.ndarray]]:
        is_late = self.game.empty_squares(states) <= self._empty
        return [(judge, rows) for judge, rows in ((self._bot, ~is_late), (self._solver, is_late)) if rows.any()]

    def judge_of(self, position: Position) -> Analyst:
        return self._solver if empty_squares(position) <= self._empty else self._bot
