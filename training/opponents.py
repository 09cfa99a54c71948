"""Who the agent plays. Each opponent keeps a share of the game slots, and its seat is drawn anew for each game."""

import contextlib
import logging
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from ..agents.knowledge.contract import alphabeta_spec
from ..agents.lineup import Lineup
from ..agents.networks.greedy_player import NetworkPlayer
from ..agents.networks.network import Network
from ..agents.networks.storage import section
from ..agents.player import Bot, ForfeitError, Player, close_player, is_batched
from ..agents.search.watch import TimeCapError, check_time_cap
from ..agents.specs import load_one_of, load_player
from ..core.errors import ResignedError
from ..envs.kernels import reply_seeds
from ..envs.vector import MAX_ENVS, BoardVectorEnv, advance_unseen, batch_of, opening_plies_on
from ..games.game import Game
from ..games.position import rewind
from .config import group_count
from .opponent_mix import CURRICULUM, POOL, SELF, seconds_a_move, split_weight
from .settings import Config

OPPONENT_SECONDS = 10  # the most that they may take in a round
_POOL_SIZE = 3
_SLICE_SECONDS = 0.2  # of an opponent's moves, between looks at the clock
_PROMOTION_GAMES, _PROMOTION_SCORE = 300, 0.65  # scored in training games, exploration and all


def _slot_counts(weights: list[float], slots: int) -> np.ndarray:
    """At least one slot each, and the rest by weight."""
    ends = np.round(np.cumsum(weights) / sum(weights) * (slots - len(weights))).astype(int)
    return np.diff(ends, prepend=0) + 1


class Opponents:
    def __init__(
        self, game: Game, config: Config, user_network: Any = None, objects: dict[str, Any] | None = None
    ) -> None:
        """`objects` are the caller's own players, by their names in the mix. They stay the caller's to close."""
        self._objects = objects or {}
        self._game, self._max_depth = game, config.curriculum_depth
        specs, weights = zip(*map(split_weight, config.opponent), strict=True)
        names = [spec.lower() if spec.lower() in (SELF, POOL, CURRICULUM) else spec for spec in specs]
        owners = np.repeat(names, _slot_counts(list(weights), config.envs))
        # Self-play needs nothing from here, so whole groups of its games are left to other threads.
        groups, alone = group_count(config), np.flatnonzero(owners == SELF)
        size = max(1, config.envs // groups)
        further = min(groups - 1, len(alone) // size, config.envs - 1)
        owners = np.delete(owners, alone[: further * size])
        self.group_sizes = [len(owners), *[size] * further]
        self._slots = {name: np.flatnonzero(owners == name) for name in names if name != SELF}
        self._players: dict[str, Player] = {}
        self._lineups: dict[str, Lineup] = {}  # of the players that are asked game by game
        self._joined = np.full(len(owners), -1)  # by slot, the number of the game that its lineup has begun
        self._pool: list[NetworkPlayer] = []
        self._games = self._half_points = 0
        self._seconds_left, self._overran = 0.0, False
        self._set_depth(1)
        try:
            for name in self._slots.keys() - {POOL, CURRICULUM}:
                self._players[name] = load_one_of(self._objects.get(name, name), game, user_network)
                if not is_batched(self._players[name]):
                    self._lineups[name] = Lineup(self._players[name], len(self._slots[name]))
        except BaseException:
            self.close()
            raise
        self._at_once = {
            name: max(1, int(_SLICE_SECONDS / max(1e-6, seconds_a_move(game, name)))) if is_batched(player) else 1
            for name, player in self._players.items()
        }

    def close(self) -> None:
        for lineup in self._lineups.values():
            lineup.close()
        for name in self._players.keys() - self._objects.keys():
            close_player(self._players[name])

    @property
    def depth(self) -> int | None:
        """The curriculum's depth, if it plays."""
        return self._depth if CURRICULUM in self._slots else None

    @property
    def are_none(self) -> bool:
        """Whether every game is self-play."""
        return not self._slots

    def begin_round(self, seconds: float) -> None:
        self._seconds_left = seconds

    def move(self, env: BoardVectorEnv, live: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Put the opponents' moves into `actions`. Returns the boards that make no move in this ply.

        They wait because time is up, or their opponent has forfeited, and they have begun a new game.
        """
        slots, waiting = batch_of(env).slots, np.zeros(len(live), bool)
        deadline = time.perf_counter() + self._seconds_left
        for player, owned, at_once in self._line_up():
            due = owned[live[owned] & (slots["to_move"][owned] != slots["seat"][owned])]
            waiting[due] = True
            with contextlib.suppress(TimeCapError):
                for start in range(0, len(due), at_once):
                    check_time_cap()
                    if time.perf_counter() > deadline:
                        self._report_overrun()
                        break
                    indices = due[start : start + at_once]
                    try:
                        self._answer(player, env, indices, actions)
                        waiting[indices] = False
                    except ForfeitError:  # No move led to this loss, so the values of the positions stand.
                        slots["result"][indices] = -1
                        advance_unseen(env, indices, indices)
        self._seconds_left = deadline - time.perf_counter()
        return waiting

    def _report_overrun(self) -> None:
        if not self._overran:
            self._overran = True
            logging.getLogger("plyground").warning(
                "The opponents are too slow for a round, so they play less than their share, and the run is not "
                "repeatable. A smaller envs setting cures that."
            )

    def _answer(self, player: Bot | Lineup, env: BoardVectorEnv, indices: np.ndarray, actions: np.ndarray) -> None:
        """A lineup gets one board at a time."""
        batch = batch_of(env)
        if isinstance(player, Bot):
            seeds = np.empty(len(indices), np.int64)
            reply_seeds(batch.slots, indices, seeds)
            actions[indices] = player.act_on_states(batch.states[indices], seeds)
            return
        index = int(indices[0])
        slot, position = batch.slots[index], env.position(index)
        if self._joined[index] != slot["games"]:
            # A resumed run has games in which the opponent has moved already.
            earlier = (rewind(position, ply) for ply in range(opening_plies_on(env, index), len(position.moves)))
            player.begin(index, int(slot["game_seed"]), [one for one in earlier if one.to_move != slot["seat"]])
            self._joined[index] = slot["games"]
        try:
            actions[index] = player.ask(index, position)
        except ForfeitError:
            raise
        except ResignedError:  # The agent plays the move instead: it learns from endings too.
            return

    def note_results(self, slots: np.ndarray, ended: np.ndarray) -> None:
        """Deepen the curriculum's search once the agent beats it."""
        if CURRICULUM not in self._slots or self._depth >= self._max_depth:
            return
        owned = self._slots[CURRICULUM]
        finished = slots[owned[ended[owned]]]
        results = np.where(finished["to_move"] == finished["seat"], finished["result"], -finished["result"])
        self._games += len(results)
        self._half_points += int((results + 1).sum())
        if self._games >= _PROMOTION_GAMES:
            if self._half_points >= 2 * _PROMOTION_SCORE * self._games:
                self._set_depth(self._depth + 1)
            self._games = self._half_points = 0

    def add_to_pool(self, snapshot: Network) -> None:
        if POOL in self._slots:
            self._pool = [*self._pool, NetworkPlayer(snapshot, POOL)][-_POOL_SIZE:]

    def state(self) -> dict[str, np.ndarray]:
        pool = {f"{k}/{name}": v for k, player in enumerate(self._pool) for name, v in player.network.tensors().items()}
        return {"counters": np.array([self._depth, self._games, self._half_points, len(self._pool)]), **pool}

    def restore(self, state: dict[str, np.ndarray], rebuild: Callable[[dict[str, np.ndarray]], Network]) -> None:
        depth, self._games, self._half_points, pooled = state["counters"].tolist()
        self._set_depth(depth)
        for k in range(pooled):
            self.add_to_pool(rebuild(section(state, str(k))))

    def _set_depth(self, depth: int) -> None:
        self._depth = depth
        if CURRICULUM in self._slots:
            self._players[CURRICULUM] = load_player(alphabeta_spec(self._game, depth), self._game)

    def _line_up(self) -> list[tuple[Any, np.ndarray, int]]:
        """Each player, its slots, and how many boards it gets at once. An empty pool is self-play."""
        named = [
            (self._lineups.get(name, self._players[name]), owned, self._at_once[name])
            for name, owned in self._slots.items()
            if name != POOL
        ]
        pool = [(player, self._slots[POOL][k :: len(self._pool)], MAX_ENVS) for k, player in enumerate(self._pool)]
        return [*named, *pool]
