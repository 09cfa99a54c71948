"""Pools of workers, which take tasks in chunks: what every pool offers, and the pool of local processes."""

import contextlib
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from multiprocessing.util import Finalize
from typing import Any, NamedTuple

from ..core.errors import PlayerError, PlygroundError
from .roster import Roster

_worker_roster = Roster()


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
    submit: Callable[[Callable[[Any, Roster], Any], list[Any]], Future[Any]]
    result: Callable[[Future[Any]], Chunk]
    size: Callable[[], int]  # how many tasks it can run at once
    chunk_seconds: float  # enough work to hide the cost of sending a chunk


def run_chunk(function: Callable[[Any, Roster], Any], tasks: list[Any], roster: Roster) -> Chunk:
    results, started = [], time.perf_counter()
    try:
        for task in tasks:
            results.append(function(task, roster))
    except PlygroundError as error:
        return Chunk(results, error, 0.0)
    return Chunk(results, None, (time.perf_counter() - started) / len(tasks))


def packed(value: Any) -> bytes:
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        raise PlygroundError(
            f"a player, network or hook cannot be sent to other processes ({error}): use jobs=1 or a py: spec"
        ) from error


def _follow_parent(parent: int) -> None:
    """A parent that is killed cannot end its workers, so each watches for that itself."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def _start_worker(roster: bytes, parent: int) -> None:
    global _worker_roster
    if os.name == "posix":
        threading.Thread(target=_follow_parent, args=(parent,), daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent ends the workers.
    os.dup2(2, 1)  # What a user's bot prints must not land in the parent's JSON.
    _worker_roster = pickle.loads(roster)
    Finalize(None, _worker_roster.close, exitpriority=1)


def _run_in_worker(work: bytes) -> Chunk:
    function, tasks = pickle.loads(work)
    return run_chunk(function, tasks, _worker_roster)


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
            lambda *work: pool.submit(_run_in_worker, packed(work)), lambda future: future.result(), lambda: count, 0.1
        )
        finished = True
    except loky.BrokenProcessPool:
        raise PlayerError("a worker process died: a player crashed it, or memory ran out") from None
    finally:
        pool.shutdown(wait=True, kill_workers=not finished)
