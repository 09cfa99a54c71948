"""Pools of workers, which take tasks in chunks: what every pool offers, and the pool of local processes.

A worker is a process that runs tasks. A task is plain data, and finds its players in the worker's copy of a roster.
"""

import contextlib
import functools
import os
import pickle
import signal
import sys
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, wait
from multiprocessing.util import Finalize
from typing import Any, NamedTuple

from ...agents.builders import RUNS_PROGRAMS
from ...agents.lineup import Forfeits, call_away, close_copy, copy_player
from ...agents.player import Player, close_player, is_batched
from ...agents.specs import (
    PlayerLike,
    is_spec,
    label_of,
    load_one_of,
    load_player,
    network_brought_by,
    parse_spec,
    spec_text,
)
from ...core.clock import awake_time
from ...core.errors import PlayerError, PlygroundError
from ...core.options import as_list
from ...core.processes import end_with
from ...core.user_code import names_code
from ...games.game import Game

_packed_roster = b""  # in a worker


class Roster:
    """The players of a piece of work, each loaded once in a process.

    Tasks name players by key: a spec, or the label of an object that the caller gave.
    """

    def __init__(self, network: Any = None) -> None:
        """`network` is the user's own, for the checkpoints that need one."""
        self._network = network
        self._given: dict[str, Player] = {}
        self._loaded: dict[tuple[Game, str, int], Player] = {}
        self._copies: dict[str, Player] = {}  # of the objects that play against themselves
        self.forfeits = Forfeits()
        self._kinds: set[str] = set()
        # Every spec whose file or code the work may load, which a cluster's workers must be sent.
        self.specs = {spec for spec in as_list(network) if isinstance(spec, str) and names_code(spec)}
        self.game_files: set[str] = set()  # likewise, the files of stored games that it may read

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_loaded": {}, "_copies": {}}

    def __enter__(self) -> "Roster":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def add(self, game: Game, player: PlayerLike) -> str:
        """Load a player now, so that a bad one fails before any work is done. Returns its key."""
        if is_spec(player):
            key = spec_text(player)  # type: ignore[arg-type]
            if (network := network_brought_by(player)) is not None and network not in as_list(self._network):
                self._network = [*as_list(self._network), network]
            self._kinds.add(parse_spec(key).name)
            self.specs.add(key)
            self.get(game, key)
            return key
        key = f"<{label_of(player)}>"
        while self._given.get(key, player) is not player:
            key += "'"
        self._given[key] = load_player(player, game)
        self._kinds.add("object")
        call_away(self._given[key])  # It may be in the middle of a game in an environment or a run.
        return key

    def get(self, game: Game, key: str, copy: int = 0) -> Any:
        """A player that plays against itself needs a second `copy`, since a player may keep state."""
        if key in self._given:
            player = self._given[key]
            if not copy or is_batched(player) or not hasattr(player, "reset"):
                return player
            if key not in self._copies:
                self._copies[key] = copy_player(player)
            return self._copies[key]
        if (game, key, copy) not in self._loaded:
            self._loaded[game, key, copy] = load_one_of(key, game, self._network)
        return self._loaded[game, key, copy]

    @property
    def has_human(self) -> bool:
        return "human" in self._kinds

    @property
    def all_built_in(self) -> bool:
        return not self._kinds & {"human", "object", *RUNS_PROGRAMS}

    def close(self) -> None:
        """Close the players that were loaded here. Those that the caller gave stay the caller's."""
        with contextlib.ExitStack() as stack:
            for player in self._loaded.values():
                stack.callback(close_player, player)
            for copy in self._copies.values():
                stack.callback(close_copy, copy)
            self._loaded = {}
            self._copies = {}


def shown_name(key: str) -> str:
    return "".join(key[1:].rsplit(">", 1)) if key.startswith("<") else key


class Chunk(NamedTuple):
    """What comes back for some tasks. The results so far come even if a task failed."""

    results: list[Any]
    failure: PlygroundError | None
    seconds_each: float

    def unpacked(self) -> Iterator[Any]:
        yield from self.results
        if self.failure is not None:
            raise self.failure


class Pool(NamedTuple):
    submit: Callable[[Callable[[Any, Roster], Any], list[Any]], Any]  # gives a ticket for the chunk
    ready: Callable[[Collection[Any]], set[Any]]  # waits for some of these tickets, but may come back with none
    result: Callable[[Any], Chunk]  # waits for it
    size: Callable[[], int]  # how many tasks it can run at once
    chunk_seconds: float  # enough work to hide the cost of sending a chunk
    has_workers: Callable[[], bool] = lambda: True


def run_chunk(function: Callable[[Any, Roster], Any], tasks: list[Any], roster: Roster) -> Chunk:
    results = []
    started = awake_time()
    try:
        for task in tasks:
            results.append(function(task, roster))
    except PlygroundError as error:
        return Chunk(results, error, 0.0)
    return Chunk(results, None, (awake_time() - started) / len(tasks))


def packed(value: Any) -> bytes:
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        raise PlygroundError(
            f"a player, network or hook cannot be sent to other processes ({error}): use jobs=1 or a py: spec"
        ) from error


def serve_parent(parent: int) -> None:
    """Make this process a worker, which lives as long as its parent and leaves stdout to it."""
    end_with(parent)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends the workers.
    os.dup2(2, 1)  # What a user's bot prints must not land in the parent's JSON.


def _start_worker(roster: bytes, parent: int) -> None:
    global _packed_roster
    serve_parent(parent)
    _packed_roster = roster


@functools.cache
def _worker_roster() -> Roster:
    """Opened by the first task, since an error while a worker starts would never reach the user."""
    roster: Roster = pickle.loads(_packed_roster)
    Finalize(None, roster.close, exitpriority=1)
    return roster


def _run_in_worker(work: bytes) -> Chunk:
    function, tasks = pickle.loads(work)
    return run_chunk(function, tasks, _worker_roster())


@contextlib.contextmanager
def process_pool(count: int, roster: Roster) -> Iterator[Pool]:
    import loky  # Unlike multiprocessing, it needs no __main__ guard in the user's script.

    sys.stdout.flush()
    # loky would take a tournament's networks for a leak, and restart the workers that hold them.
    env = {"OMP_NUM_THREADS": "1", "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
    pool = loky.ProcessPoolExecutor(count, initializer=_start_worker, initargs=(packed(roster), os.getpid()), env=env)
    finished = False
    try:
        yield Pool(
            submit=lambda *work: pool.submit(_run_in_worker, packed(work)),
            ready=lambda futures: wait(futures, return_when=FIRST_COMPLETED).done,
            result=lambda future: future.result(),
            size=lambda: count,
            chunk_seconds=0.1,
        )
        finished = True
    except loky.BrokenProcessPool:
        raise PlayerError("a worker process died: a player crashed it, or memory ran out") from None
    finally:
        pool.shutdown(wait=True, kill_workers=not finished)
