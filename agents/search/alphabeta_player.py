"""The minimax and alpha-beta players, with a heuristic or a network as their evaluation."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator

import numpy as np

from ...core.clock import awake_time
from ...core.errors import OutOfReachError
from ...core.threads import NO_LIMIT, run_watched
from ...games.game import Game
from ...games.knowledge import Evaluator, depth_limits
from ...games.position import Position, empty_squares, state_of
from ..player import Analysis, Analyst
from .alphabeta import MAX_DEPTH, MAX_TURNS, TURN_STEPS, WIN, WORKSPACE, Depths, search_states, value_states
from .values import WIN_VALUE

_QUICK_NODES = 1_000_000  # a search runs unwatched up to this
_MOST_AT_ONCE = 2048  # states whose values a thread finds in one call

_spare_workspaces: list[np.ndarray] = []


@contextlib.contextmanager
def _workspaces(count: int, prune: bool, unit: int) -> Iterator[list[np.ndarray]]:
    """Players borrow their memory, so they stay small, picklable and safe to share between threads."""
    borrowed = []
    for _ in range(count):
        try:
            workspace = _spare_workspaces.pop()
        except IndexError:
            workspace = np.zeros(1, WORKSPACE)
        workspace["nodes"] = 0
        workspace["limit"] = NO_LIMIT
        workspace["prune"] = prune
        workspace["spare_steps"] = unit - 1
        borrowed.append(workspace)
    yield borrowed
    _spare_workspaces.extend(borrowed)


def plies_left(game: Game, empty: int) -> int:
    """The most plies that a game with this many empty squares can still take."""
    if not game.fills_up:
        return game.max_plies
    return 2 * empty if game.has_pass else empty


def most_turns(game: Game, prune: bool) -> int:
    """The deepest search in whole turns that is within reach."""
    limits = depth_limits(game.knowledge.turn_branching_factor or game.knowledge.branching_factor)
    return min(MAX_TURNS, int(limits["max_alphabeta_depth" if prune else "max_minimax_depth"]))


def check_reach(name: str, depth: int, empty: int, max_depth: int) -> None:
    if min(depth, empty) > max_depth:
        raise OutOfReachError(
            f"{name} could take days a move: with more than {max_depth} empty squares, depth is limited to {max_depth}"
        )


class SearchPlayer(Analyst):
    """Searches to `depth`, or for `seconds`. `to_value` turns the evaluator's integers into the values shown.

    With `in_turns`, the depth counts whole turns, and so does the distance to a win.
    """

    gains_from_threads = True

    def __init__(
        self,
        game: Game,
        name: str,
        evaluator: Evaluator,
        to_value: Callable[[int], float],
        depth: int | None,
        seconds: float | None,
        prune: bool = True,
        in_turns: bool = False,
    ) -> None:
        super().__init__(game, name)
        knowledge = game.knowledge
        self._evaluator = evaluator
        self._to_value = to_value
        self._prune = prune
        self._depth = depth or MAX_DEPTH
        self._seconds = seconds
        self._max_depth = knowledge.max_alphabeta_depth if prune else knowledge.max_minimax_depth
        self._branching_factor = knowledge.branching_factor
        self._unit = 1  # the kernel's depth for one of ours
        if in_turns and knowledge.turn_branching_factor:
            self._branching_factor = knowledge.turn_branching_factor
            self._unit = TURN_STEPS
            self._max_depth = most_turns(game, prune)
        with _workspaces(1, prune, self._unit) as workspaces:  # Compile now, so that no timed move pays for it.
            self._search(workspaces, state_of(game.start())[:0], np.empty(0, np.int64), every=False)

    def act_on_states(self, states: np.ndarray, seeds: np.ndarray, threads: int = 1) -> np.ndarray:
        if self._seconds is not None and len(states) > 1:
            return super().act_on_states(states, seeds, threads)
        with _workspaces(max(1, min(threads, len(states))), self._prune, self._unit) as workspaces:
            return self._search(workspaces, states, seeds, every=False)

    def values_on_states(self, states: np.ndarray, seeds: np.ndarray, threads: int = 1) -> np.ndarray:
        if self._seconds is not None or len(states) == 0:
            return super().values_on_states(states, seeds, threads)
        values = np.full((len(states), self.game.num_actions), -np.inf, np.float32)
        depths = self._depths(states)
        size = min(_MOST_AT_ONCE, 1 + len(states) // (16 * threads))
        starts = iter(range(0, len(states), size))

        def work(workspace: np.ndarray) -> None:
            for rows in (slice(start, start + size) for start in starts):
                part = states[rows]
                legal = self.game.inspect(part)
                reached = np.empty(len(part), np.int64)
                found = np.empty((len(part), self.game.most_legal), np.int64)
                value_states(self.game.rules, self._evaluator, workspace, part, seeds[rows], depths, reached, found)
                if workspace["limit"] < 0:
                    return
                row, place = np.nonzero(np.arange(self.game.most_legal) < legal.counts[:, None])
                values[rows][row, legal.actions[row, place]] = self._all_shown(found[row, place], reached[row])

        with _workspaces(min(threads, len(states)), self._prune, self._unit) as workspaces:
            none = np.empty((0, 1), np.int64)  # Only this thread can take Ctrl-C during a compile.
            value_states(
                self.game.rules, self._evaluator, workspaces[0], states[:0], seeds[:0], depths, none.ravel(), none
            )
            run_watched([functools.partial(work, one) for one in workspaces], workspaces, math.inf)
        return values

    def _all_shown(self, values: np.ndarray, depths: np.ndarray) -> np.ndarray:
        """`_shown` for arrays. Few values differ."""
        depths = np.where(abs(values) >= WIN, depths, 0)  # Only a found win's value depends on it.
        distinct, places = np.unique(values * (1 + MAX_DEPTH) + depths, return_inverse=True)
        return np.array([self._shown(*divmod(one, 1 + MAX_DEPTH)) for one in distinct.tolist()], np.float32)[places]

    def analyze_with_seed(self, position: Position, seed: int) -> Analysis:
        started = awake_time()
        with _workspaces(1, self._prune, self._unit) as workspaces:
            self._search(workspaces, state_of(position), np.array([seed]), every=True)
            work = workspaces[0][0]
            depth = int(work["depth"])
            action = int(work["action"])
            found = dict(zip(position.legal_actions(), work["values"].tolist(), strict=False))
            values = {a: self._shown(value, depth) for a, value in found.items()}
            reaches_the_end = depth // self._unit >= plies_left(self.game, empty_squares(position))
            return Analysis(
                action=action,
                value=values[action],
                action_values=values,
                depth=depth if self._seconds is not None else self._depth,
                nodes=int(work["nodes"]),
                exact=abs(found[action]) >= WIN or reaches_the_end,
                line=tuple(work["line"][: work["line_length"]].tolist()),
                seconds=awake_time() - started,
            )

    def _shown(self, value: int, depth: int) -> float:
        if abs(value) < WIN:
            return self._to_value(value)
        depth_used = depth - (abs(value) - WIN)
        return math.copysign(WIN_VALUE - math.ceil(depth_used / self._unit), value)

    def _depths(self, states: np.ndarray) -> Depths:
        last = self._depth
        if last > self._max_depth and len(states):
            empty = int(self.game.empty_squares(states).max())
            if self._seconds is None:
                check_reach(self.name, last, empty if self.game.fills_up else last, self._max_depth)
            last = min(last, plies_left(self.game, empty))
        if self._seconds is not None:
            return Depths(1, last, 1)
        # Values swing between odd and even depths, so every second depth orders the moves best.
        first = last if not self._prune or last <= 2 else 2 - last % 2
        return Depths(first * self._unit, last * self._unit, 2 * self._unit)

    def _search(self, workspaces: list[np.ndarray], states: np.ndarray, seeds: np.ndarray, every: bool) -> np.ndarray:
        deadline = math.inf if self._seconds is None else awake_time() + self._seconds
        actions = np.empty(len(states), np.int64)
        depths = self._depths(states)
        search = functools.partial(search_states, self.game.rules, self._evaluator)
        surely_quick = len(states) * self._branching_factor ** (depths.last // self._unit) <= _QUICK_NODES
        if len(workspaces) == 1 and (surely_quick or (len(states) == 1 and self._seconds is None)):
            # Most searches end before Ctrl-C could matter, and a thread for each would keep other jobs waiting.
            work = workspaces[0][0]
            work["limit"] = NO_LIMIT if surely_quick else _QUICK_NODES
            search(workspaces[0], states, seeds, depths, every, actions)
            if work["nodes"] <= work["limit"]:
                return actions
            work["nodes"] = 0
            work["limit"] = NO_LIMIT
        ends = np.linspace(0, len(states), len(workspaces) + 1).astype(int)
        jobs = [
            functools.partial(search, workspace, states[start:end], seeds[start:end], depths, every, actions[start:end])
            for workspace, start, end in zip(workspaces, ends, ends[1:], strict=False)
        ]
        run_watched(jobs, workspaces, deadline)
        return actions
