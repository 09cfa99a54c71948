"""Who the agent plays: the `opponent` setting, and the players that it names.

Each opponent keeps a share of the game slots, and its seat is drawn anew for each game.
"""

import contextlib
import logging
import numbers
import os
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..agents.builders import RUNS_PROGRAMS
from ..agents.lineup import Lineup
from ..agents.networks.network import Network
from ..agents.networks.players import NetworkPlayer
from ..agents.networks.storage import section
from ..agents.player import Bot, ForfeitError, Player, close_player, is_batched
from ..agents.specs import is_spec, label_of, load_one_of, load_player, public_name, seconds_a_move
from ..core.advice import argument
from ..core.clock import awake_time
from ..core.errors import PlygroundError, ResignedError, as_number, quote, real_number
from ..core.options import as_list
from ..core.threads import TimeCapError, check_time_cap
from ..envs.kernels import reply_seeds
from ..envs.vector import MAX_ENVS, BoardVectorEnv, advance_unseen, batch_of, opening_plies_on
from ..games.game import Game
from ..games.knowledge import alphabeta_spec
from ..games.position import rewind
from .settings import Config

SELF = "self"
POOL = "pool"
CURRICULUM = "curriculum"


def split_weight(entry: str) -> tuple[str, float]:
    """An opponent's spec and weight. The weight is a final `@` with a number."""
    spec, at, weight = entry.rpartition("@")
    if at and re.fullmatch(r"\s*[-+]?([\d.,]*|[\d.]+e[-+]?\d+|nan|inf)%?\s*", weight, re.IGNORECASE):
        return spec.strip(), real_number(f"the weight of {quote(spec)}", as_number(weight.strip(" %")), 1e-6, 1e6)
    return entry.strip(), 1.0


def is_object(spec: str) -> bool:
    """A setting holds only text, so a player object is written as `<its name>`."""
    return spec.startswith("<") and spec.endswith(">")


def as_text(opponent: Any) -> tuple[list[str], dict[str, Any]]:
    """From specs, players and (either, weight) pairs: the setting's entries, and the objects that they stand for."""

    def is_pair(one: Any) -> bool:
        return isinstance(one, tuple | list) and len(one) == 2 and isinstance(one[1], numbers.Real)

    entries: list[str] = []
    objects: dict[str, Any] = {}
    for one in [opponent] if is_pair(opponent) else as_list(opponent):
        player, weight = (one[0], f"@{one[1]}") if is_pair(one) else (one, "")
        name = os.fspath(player) if is_spec(player) else f"<{label_of(player)}>"
        while not is_spec(player) and objects.setdefault(name, player) is not player:
            name = f"{name[:-1]}'>"
        entries.append(name + weight)
    return entries, objects


def runs_code(spec: str) -> bool:
    return is_object(spec) or spec.partition(":")[0].strip().lower() in RUNS_PROGRAMS


def check_repeated(stored: Sequence[str], repeated: Sequence[str], source: object) -> None:
    """A stored file may name an opponent that runs code only if the caller names it too."""
    for spec, _ in map(split_weight, stored):
        if runs_code(spec) and spec not in repeated:
            remedy = f"runs a program: repeat it with {argument('opponent')}"
            if is_object(spec):
                remedy = "is an object: repeat it in Python"
            raise PlygroundError(f"{source} names the opponent {quote(spec)}, which {remedy}")


def public_entry(entry: str) -> str:
    """An entry of the mix, with no folder and no command."""
    spec = split_weight(entry)[0]
    weight = entry.strip().removeprefix(spec)
    return (f"<{public_name(spec[1:-1])}>" if is_object(spec) else public_name(spec)) + weight


def _move_seconds(game: Game, spec: str) -> float:
    if spec.lower() in (SELF, POOL, CURRICULUM):
        return 0.0
    if not is_object(spec):
        return seconds_a_move(game, spec)
    try:
        return seconds_a_move(game, spec[1:-1].rstrip("'"))  # A built-in bot is named by its spec.
    except PlygroundError:
        return 0.0


def seconds_a_ply(game: Game, entries: Sequence[str]) -> float:
    """What the mix adds to the average ply. An opponent plays half the plies of its games."""
    mix = [split_weight(entry) for entry in entries]
    return sum(weight * _move_seconds(game, spec) for spec, weight in mix) / sum(weight for _, weight in mix) / 2


OPPONENT_SECONDS = 10  # the most that they may take in a round
_POOL_SIZE = 3
_SLICE_SECONDS = 0.2  # of an opponent's moves, between looks at the clock
_PROMOTION_GAMES = 300
_PROMOTION_SCORE = 0.65  # scored in training games, exploration and all


def _slot_counts(weights: list[float], slots: int) -> np.ndarray:
    """At least one slot each, and the rest by weight."""
    ends = np.round(np.cumsum(weights) / sum(weights) * (slots - len(weights))).astype(int)
    return np.diff(ends, prepend=0) + 1


class Opponents:
    def __init__(
        self,
        game: Game,
        config: Config,
        groups: int = 1,
        user_network: Any = None,
        objects: dict[str, Any] | None = None,
    ) -> None:
        """`objects` are the caller's own players, by their names in the mix. They stay the caller's to close."""
        self._objects = objects or {}
        self._user_network = user_network
        self._game = game
        self._max_depth = config.curriculum_depth
        specs, weights = zip(*map(split_weight, config.opponent), strict=True)
        names = [spec.lower() if spec.lower() in (SELF, POOL, CURRICULUM) else spec for spec in specs]
        owners = np.repeat(names, _slot_counts(list(weights), config.envs))
        # Self-play needs nothing from here, so whole groups of its games are left to other threads.
        alone = np.flatnonzero(owners == SELF)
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
        self._seconds_left: float = 0
        self._overran = False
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
            name: max(1, int(_SLICE_SECONDS / max(1e-6, _move_seconds(game, name)))) if is_batched(player) else 1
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

    @property
    def ask_users(self) -> bool:
        """Whether a player or a network may be a user's own, which need not be safe on another thread."""
        return bool(self._lineups or self._objects or self._user_network)

    def begin_round(self) -> None:
        self._seconds_left = OPPONENT_SECONDS

    def move(self, env: BoardVectorEnv, live: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Put the opponents' moves into `actions`. Returns the boards that make no move in this ply.

        They wait because time is up, or their opponent has forfeited, and they have begun a new game.
        """
        slots = batch_of(env).slots
        waiting = np.zeros(len(live), bool)
        deadline = awake_time() + self._seconds_left
        for player, owned, at_once in self._line_up():
            due = owned[live[owned] & (slots["to_move"][owned] != slots["seat"][owned])]
            waiting[due] = True
            with contextlib.suppress(TimeCapError):
                for start in range(0, len(due), at_once):
                    check_time_cap()
                    if awake_time() > deadline:
                        self._report_overrun()
                        break
                    indices = due[start : start + at_once]
                    try:
                        self._answer(player, env, indices, actions)
                        waiting[indices] = False
                    except ForfeitError:  # No move led to this loss, so the values of the positions stand.
                        slots["result"][indices] = -1
                        advance_unseen(env, indices, indices)
        self._seconds_left = deadline - awake_time()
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
        slot = batch.slots[index]
        position = env.position(index)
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
