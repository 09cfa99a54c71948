"""A Gumbel search of many states at once: its memory, its schedule, and its calls to the network.

`gumbel.py` has the kernels. `GumbelPlayer` is the search as a player, `mcts:path=`.
"""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ...core.clock import awake_time
from ...core.kernels.bits import derive_seed
from ...core.kernels.jit import bind
from ...core.threads import check_time_cap
from ...games.game import Game
from ...games.position import Position, state_of
from ..player import Analysis, Analyst
from .gumbel import EDGE, NODE, Trees, back_up, conclude, descend, plant

# From states to float32 logits (n, num_actions) and values (n,). What it gives for an illegal action is ignored.
PolicyAndValue = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
Payoff = Callable[[np.ndarray], np.ndarray]  # from finished states to their values, where those are not the results

MOST_CONSIDERED = 16  # of a root's actions
_LEAST_SPREAD = 0.1

MAX_GUIDED = 100_000  # simulations, which is a few hundred megabytes on a large board
_AT_ONCE = 50_000  # nodes, in all the trees of one batch
_TIE = 1e-4  # A player has no Gumbel noise, but this much to break ties.


class SearchResults(NamedTuple):
    """A row for each root, and in it a place for each legal action, in ascending order. Other places hold zeros."""

    places: np.ndarray  # of the actions to play
    actions: np.ndarray
    policies: np.ndarray  # the network's, improved by the search
    values: np.ndarray

    @property
    def chosen(self) -> np.ndarray:
        return self.actions[np.arange(len(self.places)), self.places].astype(np.int64)


def _halving(actions: int, sims: int) -> Iterator[int]:
    """For each simulation, the visits that its action has had so far. Each stage keeps the better half of them."""
    stages = max(1, math.ceil(math.log2(actions)))
    turn = 0
    while True:
        for _ in range(max(1, sims // (stages * actions))):
            yield from [turn] * actions
            turn += 1
        actions = max(min(2, actions), actions // 2)


@functools.lru_cache(maxsize=16)
def _schedule(considered: int, sims: int) -> np.ndarray:
    """(sims, considered + 1), for each number of actions that a root may have."""
    return np.column_stack([np.fromiter(_halving(max(1, n), sims), np.int64, sims) for n in range(considered + 1)])


def _empty(game: Game, noise: np.ndarray) -> Trees:
    states = np.empty((0, game.encoding.words), np.int64)
    turns = np.zeros(noise.shape, np.int32)
    return Trees(np.empty(0, NODE), states, np.empty(0, EDGE), np.zeros(2, np.int64), noise, turns, _LEAST_SPREAD)


@functools.cache
def _kernels(game: Game) -> tuple[Callable[..., None], Callable[..., None]]:
    """`descend` and `back_up`, bound to this game's types."""
    floats = np.empty((1, 1), np.float32)
    trees = _empty(game, floats)
    numbers = np.empty(1, np.int64)
    return bind(descend, game.rules, trees, numbers, numbers), bind(back_up, trees, numbers, floats, floats[0], True)


def _longer(rows: np.ndarray, used: int, needed: int) -> np.ndarray:
    if needed <= len(rows):
        return rows
    longer = np.empty((2 * needed, *rows.shape[1:]), rows.dtype)
    longer[:used].view(np.uint8)[:] = rows[:used].view(np.uint8)  # Bytes are copied far sooner than records.
    return longer


class Forest:
    def __init__(
        self,
        game: Game,
        roots: np.ndarray,
        policy_and_value: PolicyAndValue,
        noise: np.ndarray,
        payoff: Payoff | None = None,
    ) -> None:
        """The roots are ongoing states. `noise` is (roots, most legal), and is added to their logits."""
        self._game = game
        self._policy_and_value = policy_and_value
        self._payoff = payoff
        self._leaves = np.arange(len(roots))
        self._descend, self._back_up = _kernels(game)
        self._trees = _empty(game, np.ascontiguousarray(noise, np.float32))
        self._make_room(1)
        plant(game.rules, self._trees, np.ascontiguousarray(roots))
        self._value_leaves()

    def search(
        self, sims: int, considered: int = MOST_CONSIDERED, watch: Callable[[], None] | None = None
    ) -> SearchResults:
        """One sequential halving, which builds on any earlier ones. `watch` may raise, to stop it."""
        self._trees.turns[:] = 0
        for done, turns in enumerate(_schedule(considered, sims)):
            if watch is not None:
                watch()
            self._make_room(sims - done)
            self._descend(self._game.rules, self._trees, turns, self._leaves)
            self._value_leaves()
        shape = self._trees.noise.shape
        found = SearchResults(
            places=np.empty(shape[0], np.int64),
            actions=np.zeros(shape, np.int32),
            policies=np.zeros(shape, np.float32),
            values=np.zeros(shape, np.float32),
        )
        conclude(self._trees, *found)
        return found

    def line(self, tree: int, place: int) -> list[int]:
        """The action at this place of a root, and then the most visited ones."""
        nodes = self._trees.nodes
        edges = self._trees.edges
        line = [edges[nodes[tree]["first"] + place]]
        while line[-1]["child"]:
            node = nodes[line[-1]["child"]]
            if not node["count"] or node["visits"] <= 1:
                break
            below = edges[node["first"] : node["first"] + node["count"]]
            line.append(below[below["visits"].argmax()])
        return [int(edge["action"]) for edge in line]

    def _make_room(self, sims: int) -> None:
        """For this many simulations' nodes, and for the edges of one."""
        trees = self._trees
        count = len(self._leaves)
        nodes, edges = self._trees.used.tolist()
        most_nodes = nodes + count * sims
        most_edges = edges + count * self._game.most_legal
        if most_nodes > len(trees.nodes) or most_edges > len(trees.edges):
            self._trees = trees._replace(
                nodes=_longer(trees.nodes, nodes, most_nodes),
                states=_longer(trees.states, nodes, most_nodes),
                edges=_longer(trees.edges, edges, most_edges),
            )

    def _value_leaves(self) -> None:
        states = self._trees.states.take(self._leaves, axis=0)
        logits, values = self._policy_and_value(states)
        if self._payoff is not None:
            is_over = self._trees.nodes["count"][self._leaves] == 0
            if is_over.any():
                values[is_over] = self._payoff(states[is_over])
        self._back_up(self._trees, self._leaves, logits, values, self._payoff is not None)


class _TimeUpError(Exception):
    pass


class _FinishedSearch(NamedTuple):
    forest: Forest
    results: SearchResults
    simulations: int


class GumbelPlayer(Analyst):
    def __init__(
        self, game: Game, name: str, policy_and_value: PolicyAndValue, simulations: int | None, seconds: float | None
    ) -> None:
        super().__init__(game, name)
        self._policy_and_value = policy_and_value
        self._simulations = simulations or MAX_GUIDED
        self._seconds = seconds
        self._forest(state_of(game.start()), np.array([derive_seed(0, 0)])).search(1)  # No move pays for the compile.

    def act_on_states(self, states: np.ndarray, seeds: np.ndarray, threads: int = 1) -> np.ndarray:
        size = 1 if self._seconds else max(1, _AT_ONCE // self._simulations)
        batches = (slice(start, start + size) for start in range(0, len(states), size))
        chosen = [self._search(states[rows], seeds[rows]).results.chosen for rows in batches]
        return np.concatenate([np.empty(0, np.int64), *chosen])

    def analyze_with_seed(self, position: Position, seed: int) -> Analysis:
        """A move that was never tried has the position's value."""
        started = awake_time()
        forest, found, done = self._search(state_of(position), np.array([seed]))
        values = dict(zip(position.legal_actions(), (found.values[0] + 0.0).tolist(), strict=False))
        line = tuple(forest.line(0, found.places[0]))
        return Analysis(line[0], values[line[0]], values, len(line), done, False, line, awake_time() - started)

    def _forest(self, states: np.ndarray, seeds: np.ndarray) -> Forest:
        noise = [np.random.default_rng(seed % 2**64).random(self.game.most_legal) for seed in seeds.tolist()]
        return Forest(self.game, states, self._policy_and_value, _TIE * np.array(noise))

    def _search(self, states: np.ndarray, seeds: np.ndarray) -> _FinishedSearch:
        """Halving must know its length. So against the clock there are several, each planned from the speed so far."""
        started = awake_time()
        forest = self._forest(states, seeds)
        if self._seconds is None:
            return _FinishedSearch(forest, forest.search(self._simulations, watch=check_time_cap), self._simulations)
        found = forest.search(0)
        done = 0
        deadline = started + self._seconds

        def watch() -> None:
            check_time_cap()
            if awake_time() > deadline:
                raise _TimeUpError

        with contextlib.suppress(_TimeUpError):
            while True:
                now = awake_time()
                fitting = int(0.9 * (deadline - now) * (done + 1) / (now - started))
                sims = min(fitting, max(MOST_CONSIDERED, 8 * done), self._simulations - done)
                if sims < max(2, done // 8):
                    break
                found = forest.search(sims, watch=watch)
                done = done + sims
        return _FinishedSearch(forest, found, done)
