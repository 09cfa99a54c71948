"""Spreading tasks over processes. Results come in the tasks' order, so the number of jobs changes only the time."""

import collections
import itertools
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from multiprocessing.util import Finalize
from typing import Any, TypeVar

from ..core.errors import PlayerError, PlygroundError, whole_number
from ..core.machine import core_count
from .roster import Roster

Task = TypeVar("Task")
Result = TypeVar("Result")

AUTO = 0  # jobs: one at first, and every core if the work turns out to be long
MAX_JOBS = 256
_ALONE_SECONDS = 2.0  # about what starting the workers costs
_CHUNK_SECONDS = 0.1

_worker_roster = Roster()


def check_jobs(jobs: int) -> int:
    return whole_number("jobs", jobs, AUTO, MAX_JOBS)


def run_tasks(
    function: Callable[[Task, Roster], Result],
    tasks: Iterable[Task],
    roster: Roster,
    jobs: int,
    total: int | None = None,
) -> Generator[Result, None, None]:
    """Yield `function(task, roster)` for each task. Close the generator to stop the workers."""
    waiting = iter(tasks)
    workers = 1 if roster.has_human else jobs or (core_count() if roster.all_built_in else 1)
    if workers == 1 or jobs == AUTO:
        started = time.perf_counter()
        for done, task in enumerate(waiting, start=1):
            yield function(task, roster)
            spent = time.perf_counter() - started
            left = spent if total is None else spent * (total - done) / done
            if workers > 1 and spent > _ALONE_SECONDS / 4 and left > 2 * _ALONE_SECONDS:
                break
        else:
            return
    yield from _in_workers(function, waiting, roster, workers)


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


def _run_chunk(function: Callable[[Any, Roster], Any], tasks: list[Any]) -> tuple[list[Any], Exception | None, float]:
    """The results so far come back even if a task fails."""
    results, started = [], time.perf_counter()
    try:
        for task in tasks:
            results.append(function(task, _worker_roster))
    except PlygroundError as error:
        return results, error, 0.0
    return results, None, (time.perf_counter() - started) / len(tasks)


def _in_workers(
    function: Callable[[Any, Roster], Any], tasks: Iterator[Any], roster: Roster, workers: int
) -> Iterator[Any]:
    import cloudpickle
    import loky  # Unlike multiprocessing, it needs no __main__ guard in the user's script.

    try:
        packed = cloudpickle.dumps(roster)
    except Exception as error:
        raise PlygroundError(
            f"a player cannot be sent to other processes ({error}): use jobs=1 or a py: spec"
        ) from error
    sys.stdout.flush()
    pool = loky.ProcessPoolExecutor(
        workers, initializer=_start_worker, initargs=(packed, os.getpid()), env={"OMP_NUM_THREADS": "1"}
    )
    pending: collections.deque[Any] = collections.deque()
    size, finished = 1, False
    try:
        while True:
            while len(pending) < 8 * workers and (chunk := list(itertools.islice(tasks, size))):
                pending.append(pool.submit(_run_chunk, function, chunk))
            if not pending:
                finished = True
                return
            results, failure, seconds = pending.popleft().result()
            yield from results
            if failure is not None:
                raise failure
            size = max(1, min(2 * size, 256, int(_CHUNK_SECONDS / max(seconds, 1e-6))))
    except loky.BrokenProcessPool:
        raise PlayerError("a worker process died: a player crashed it, or memory ran out") from None
    finally:
        pool.shutdown(wait=True, kill_workers=not finished)
