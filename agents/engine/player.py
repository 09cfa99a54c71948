"""The `engine` player: it shares a move's time between the search and the solver, and reports what they found."""

import functools
import math
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...core.clock import awake_time
from ...core.kernels.ahead import compiling_ahead
from ...core.threads import NO_LIMIT, run_watched
from ...games.game import Game
from ...games.knowledge import Solvable
from ...games.position import Position, empty_squares, state_of
from ..networks.network import UNPROVEN
from ..networks.pattern.dense import SEARCH_SCALE
from ..networks.pattern.network import PatternNetwork
from ..player import Analysis, Analyst, by_priority
from ..search.alphabeta import WIN
from ..search.alphabeta_player import plies_left
from ..search.solver import Prover
from .planning import Clock, Depth, Ending, Pace, lead_gains, planned_cuts
from .search import MAX_PLY, MOST_PAIRS, SOLVER_SPEED, THREAD, Finisher, expected_action, new_memory, search_root

_FIRST_LOOK = 0.2  # the share of a move's budget that the search gets before the solver
_SOLVER_UNTIL = 0.75  # the share by which the solver stops; the search gets what is left
_SELECTIVE_SQUARES = 3  # A selective solve is as good as an exact one that may not finish, so that waits so many more.
_BYTES_FOR_COPIES = 1 << 30  # for the tables of all the engines that play one opponent's games


class Limits(NamedTuple):
    """For a move. A game's clock may lower `seconds`."""

    seconds: float = math.inf
    nodes: int = NO_LIMIT
    depth: int = MAX_PLY
    at_most: float | None = None  # With a clock, an easy move takes less than `seconds`, and a hard one up to this.


def _compile_solver(game: Game, solvable: Solvable) -> None:
    Prover(solvable).score(game.start(), 0, 0)


class Engine(Analyst):
    """It keeps what it has learned from move to move, so threads that share one take turns."""

    remembers = True

    def __init__(
        self,
        network: PatternNetwork,
        name: str,
        margin_scale: float | None,
        solvable: Solvable,
        limits: Limits,
        clock: float | None = None,
        threads: int = 1,
    ) -> None:
        self._arguments = network, name, margin_scale, solvable, limits, clock, threads
        self._network = network
        self._point = round(SEARCH_SCALE / margin_scale) if margin_scale else 0
        self._solvable = solvable
        self._limits = limits
        self._game_seconds = clock
        self._memory = new_memory(min(MOST_PAIRS, 1 << (limits.nodes.bit_length() + 2)))
        self._prover = Prover(solvable, threads)
        plain = network.game.knowledge.solvable
        self._has_finisher = bool(margin_scale) and plain.is_quick
        self._finisher = (
            Finisher(plain.solver, self._prover.lend_table(), plain.max_score) if self._has_finisher else None
        )
        self._lock = threading.Lock()
        self.most_copies = max(1, _BYTES_FOR_COPIES // (self._memory.nbytes + 8 * solvable.table_words))
        self._threads = [np.zeros(1, THREAD) for _ in range(threads)]
        for thread in self._threads:
            thread["shared"] = threads > 1
            thread["point"] = self._point
        self.large_lead = margin_scale or None
        self.shows_discs = bool(margin_scale)
        self._clock: Clock | None = None
        self._last: Position | None = None
        super().__init__(network.game, name)
        # No timed move pays for the compile.
        with compiling_ahead(functools.partial(_compile_solver, self.game, solvable)):
            gains = lead_gains(network, self._has_finisher)
            cuts = planned_cuts(network, gains, bool(margin_scale), self._has_finisher)
            start = self.game.start()
            for thread in self._threads:
                thread["gains"] = gains
                thread["cuts"] = cuts
            self._think(start, 0, True, Limits(nodes=1))
            self._line(start, start.legal_actions()[0], 2)
            self._prover.score(start, 0, 0)

    def __reduce__(self) -> tuple[Any, ...]:
        return Engine, self._arguments, {"_seed": self._seed, "_draws": self._draws}

    def reset(self, seed: int | None = None) -> None:
        super().reset(seed)
        self._last = None

    def set_clock(self, clock: Clock) -> None:
        """A controller's clock, which holds for the next move."""
        self._clock = clock

    def act_with_seed(self, position: Position, seed: int) -> int:
        return self._timed(position, seed, every=False).action

    def choose(self, position: Position) -> Analysis:
        """What `act` does, with its depth and nodes. Only the chosen action's value is more than a bound."""
        return self._timed(position, self._begin(position), every=False)

    def analyze_with_seed(self, position: Position, seed: int) -> Analysis:
        return self._timed(position, seed, every=True)

    def _timed(self, position: Position, seed: int, every: bool) -> Analysis:
        with self._lock:
            started = awake_time()
            last = self._last
            limits = self._limits
            if (
                last is None
                or len(position.moves) <= len(last.moves)
                or position.moves[: len(last.moves)] != last.moves
            ):
                self._begin_game(position)
            self._last = position
            clock = self._clock
            self._clock = None
            if clock is None and self._game_seconds is not None:
                clock = Clock(self._seconds_left)
            if clock is not None:
                empty = empty_squares(position) if self.game.fills_up else 64
                at_most = min(limits.seconds, clock.most(empty))
                limits = limits._replace(seconds=min(at_most, clock.share(empty)), at_most=at_most)
            elif limits == Limits():
                limits = Limits(seconds=1.0)
            analysis = self._think(position, seed, every, limits)
            self._seconds_left -= awake_time() - started
            return analysis

    def _begin_game(self, position: Position) -> None:
        """A game that is joined late gets the part of the clock that its empty squares are of the board."""
        left = min(1.0, (empty_squares(position) + 10) / (self.game.rows * self.game.columns))
        self._seconds_left = left * (self._game_seconds or 0.0)
        if self._limits.nodes < NO_LIMIT:  # What earlier games left would make a count of nodes unrepeatable.
            self._memory[:] = 0
            self._prover.forget()
            for thread in self._threads:
                thread["history"] = thread["age"] = 0

    def _think(self, position: Position, seed: int, every: bool, limits: Limits) -> Analysis:
        started = awake_time()
        order = by_priority(position.legal_actions(), seed)
        ending = Ending(position, self._solvable.max_score)
        work = self._threads[0][0]
        proving = self._prover.work
        for thread in self._threads:
            thread["nodes"] = thread["depth"] = thread["values"] = 0
            thread["age"] = (thread["age"] + 1) % 256
            thread["history"] //= 4
        proving["nodes"] = 0
        if len(order) == 1 and not every:
            limits = Limits(depth=1)
        search = functools.partial(self._search, position, every, limits, started)
        search(order, is_last=False)
        order = self._ranked(position, order)
        if self._is_in_reach(position, limits):
            proving["limit"] = int(_SOLVER_UNTIL * limits.nodes) - self._nodes()
            solve = functools.partial(ending.solve, self._prover, order, every)
            run_watched([solve], [self._prover.workspace], started + _SOLVER_UNTIL * limits.seconds)
        candidates = ending.candidates(order)
        drawn = [] if ending.is_exact else [a for a in candidates if ending.bounds[a] == (0, 0)]
        if drawn:  # What is left to judge is whether another move does better than the draw.
            candidates = [a for a in candidates if ending.bounds[a][1] > 0]
        if not ending.is_exact and (every or (len(candidates + drawn) > 1 and not ending.has_result)):
            search(order if every else candidates, is_last=True)
        found = self._values(position)
        values = {a: self._shown(value, ending.bounds[a]) for a, value in found.items()}
        action = max([*drawn, self._ranked(position, candidates)[0]], key=values.__getitem__)
        values = {a: min(value, values[action]) for a, value in values.items()}
        exact = ending.is_exact or (not self._point and (ending.has_result or abs(found[action]) >= WIN))
        depth = empty_squares(position) if ending.is_exact else int(work["depth"])
        depth = min(depth, empty_squares(position)) if self._has_finisher else depth
        line = self._line(position, action, int(work["depth"]))
        return Analysis(action, values[action], values, depth, self._nodes(), bool(exact), line, awake_time() - started)

    def _nodes(self) -> int:
        return int(sum(thread["nodes"][0] for thread in self._threads) + self._prover.work["nodes"])

    def _values(self, position: Position) -> dict[int, int]:
        return dict(zip(position.legal_actions(), self._threads[0][0]["values"].tolist(), strict=False))

    def _ranked(self, position: Position, actions: list[int]) -> list[int]:
        best = self._threads[0][0]["action"]
        values = self._values(position)
        return sorted(actions, key=lambda action: (action != best, -values[action]))

    def _search(
        self, position: Position, every: bool, limits: Limits, started: float, actions: list[int], is_last: bool
    ) -> None:
        first = self._threads[0]
        share = 1.0 if is_last else _FIRST_LOOK
        is_paced = is_last and limits.at_most is not None and not every
        deadline = started + (limits.at_most or 0.0 if is_paced else share * limits.seconds)
        if first["action"][0] not in actions:  # The solver has ruled out the best move, so the rest need exact values.
            first["depth"] = 0
            first["action"] = actions[0]
        last = min(limits.depth, plies_left(self.game, empty_squares(position)) + 2)
        nodes = max(0, int(share * limits.nodes) - self._nodes()) // len(self._threads)

        def run(thread: np.ndarray) -> None:
            pace = Pace()
            for depth in self._deepening(thread, position, actions, last, every):
                if is_paced and thread is first and awake_time() - started > pace.after(depth) * limits.seconds:
                    break
            if thread is first:
                for helper in self._threads[1:]:
                    helper["limit"] = -1

        for thread in self._threads:
            thread["limit"] = thread["nodes"] + nodes
            for name in ("depth", "action", "values"):
                thread[name] = first[name]
        run_watched([functools.partial(run, thread) for thread in self._threads], self._threads, deadline)

    def _deepening(
        self, thread: np.ndarray, position: Position, actions: list[int], last: int, every: bool
    ) -> Iterator[Depth]:
        """Search the actions a ply deeper at a time, from where `thread` stands."""
        work = thread[0]
        legal = position.legal_actions()
        places = np.searchsorted(legal, actions)
        values = work["values"]
        net = self._network.arrays
        while work["depth"] < last:
            if work["depth"]:
                places = places[np.lexsort((-values[places], places != legal.index(work["action"])))]
            before = int(work["nodes"])
            search_root(self.game.rules, net, self._finisher, thread, self._memory, state_of(position), places, every)
            is_decided = abs(values[places if every else legal.index(work["action"])]).min() >= WIN
            if work["nodes"] > work["limit"] or (is_decided and not self._point):
                return
            yield Depth(int(work["action"]), int(work["first_nodes"]) / max(1, int(work["nodes"]) - before))

    def _is_in_reach(self, position: Position, limits: Limits) -> bool:
        """Judged from the nodes that the first look got through, which tell both the time and the machine's speed."""
        work = self._threads[0][0]
        if limits.depth < MAX_PLY:
            return False
        nodes = (_SOLVER_UNTIL - _FIRST_LOOK) * min(limits.nodes, SOLVER_SPEED * int(work["nodes"]) / _FIRST_LOOK)
        ended_early = work["nodes"] <= work["limit"] or work["depth"] >= empty_squares(position)
        empty, growth = self._solvable.usual_reach
        empty -= _SELECTIVE_SQUARES if self._has_finisher else 0
        reach = empty + math.log(max(1.0, nodes) / 1e6, growth)
        return bool(empty_squares(position) <= reach or (ended_early and empty_squares(position) <= empty))

    def _shown(self, value: int, bounds: tuple[int, int]) -> float:
        """The lead in discs, in a game that is won by a margin. Elsewhere from -1 to 1, which only a proof reaches."""
        low, high = bounds
        if self._point:
            return float(min(high, max(low, value / self._point)))
        shown = math.copysign(1, value) if abs(value) >= WIN else UNPROVEN * math.tanh(value / SEARCH_SCALE)
        return float(min(1, high, max(-1, low, shown))) if high >= 0 else -1.0

    def _line(self, position: Position, action: int, depth: int) -> tuple[int, ...]:
        """As far as the stored results lead."""
        line: list[int] = []
        while len(line) < depth and action in position.legal_actions():
            line.append(action)
            position = position.play(action)
            action = expected_action(self.game.rules, self._memory, state_of(position))
        return tuple(line)
