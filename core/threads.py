"""Running compiled work on threads. Which thread does a job never changes its result.

Compiled code sees neither a clock nor Ctrl-C. So long work is cut into slices with a check between them, or it runs
on a thread while the caller watches. A time cap is the limit that those checks hold it to.
"""

import collections
import contextlib
import contextvars
import math
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np

from .clock import awake_time
from .errors import OutOfReachError

T = TypeVar("T")
Steps = Generator[None, None, T]  # a job that yields between its steps, and returns its result

NO_LIMIT = 2**62  # for a kernel that takes a limit as a whole number


class Team:
    """The calling thread and `threads - 1` helpers. A job that no helper has begun is done by whoever waits for it."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._pool = ThreadPoolExecutor(threads - 1, "plyground") if threads > 1 else None
        self._unfinished: set[Future[Any]] = set()
        self._started: set[Future[Any]] = set()  # those of them that came from `start`

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)

    @property
    def free_threads(self) -> int:
        """The caller, and the helpers that have no job."""
        return max(1, self.threads - len(self._unfinished))

    def start(self, job: Callable[[], T]) -> Callable[[], T]:
        """Begin a job beside the caller, or do it now if there is no helper. Call the answer, once, for its result."""
        if self._pool is None:
            result = job()
            return lambda: result
        future = self._submit(self._pool, job)
        self._started.add(future)
        future.add_done_callback(self._started.discard)
        return lambda: job() if future.cancel() else future.result()

    def each(self, jobs: Sequence[Callable[[], T]]) -> list[T]:
        """Do all the jobs, and give their results in order."""
        others = [self.start(job) for job in jobs[1:]]
        return [jobs[0](), *(result() for result in others)]

    def together(self, job: Callable[[], object], most: int) -> None:
        """Run `job` here and on idle helpers, on at most `most` threads. Each call takes work until none is left."""
        pool = self._pool
        helpers = min(most, self.free_threads) - 1
        futures = [self._submit(pool, job) for _ in range(helpers)] if pool else []
        job()
        begun = [future for future in futures if not future.cancel()]
        for future in begun:
            future.result()

    def in_steps(self, jobs: Sequence[Steps[T]], first_here: bool = False) -> list[T]:
        """Do all the jobs, and give their results in order. With `first_here`, the first stays on this thread.

        Any free thread takes the next step of the job that has waited longest. So the jobs advance evenly, and a helper
        that was busy with other work still finds a share of what is left.
        """
        results: dict[int, T] = {}
        waiting = collections.deque(range(first_here, len(jobs)))
        helping: list[Future[None]] = []
        context = contextvars.copy_context()

        def step(number: int) -> bool:
            try:
                next(jobs[number])
            except StopIteration as end:
                results[number] = end.value
            return number not in results

        def advance() -> bool:
            try:
                number = waiting.popleft()
            except IndexError:
                return False
            if step(number):
                waiting.append(number)
            return True

        def call_helper() -> None:
            if self._pool is not None:
                helping.append(self._submit(self._pool, lambda: context.copy().run(help_out)))

        def help_out() -> None:
            while advance():
                if any(not job.running() for job in self._started.copy()):  # A long job must not wait for steps.
                    return call_helper()

        for _ in range(min(self.threads, len(jobs)) - 1):
            call_helper()
        while first_here and step(0):
            pass
        while (has_advanced := advance()) or helping:
            if not has_advanced and not (helper := helping.pop()).cancel():
                helper.result()
        # The functions above refer to each other, so what they still hold waits for the garbage collector.
        return [results.pop(number) for number in range(len(jobs))]

    def _submit(self, pool: ThreadPoolExecutor, job: Callable[[], T]) -> Future[T]:
        future = pool.submit(job)
        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        return future


ALONE = Team(1)


class TimeCapError(OutOfReachError):
    """A search was still running at the deadline of the time cap around it."""


@dataclass(eq=False)
class TimeCap:
    seconds: float
    deadline: float  # on `awake_time`; its owner may bring it forward


_cap: contextvars.ContextVar[TimeCap | None] = contextvars.ContextVar("cap", default=None)


@contextlib.contextmanager
def time_cap(seconds: float) -> Iterator[TimeCap]:
    """Within this block, any search still running after `seconds` raises `TimeCapError`."""
    cap = TimeCap(seconds, awake_time() + seconds)
    token = _cap.set(cap)
    try:
        yield cap
    finally:
        _cap.reset(token)


def check_time_cap() -> None:
    cap = _cap.get()
    if cap is not None and awake_time() > cap.deadline:
        raise TimeCapError(f"the search did not finish within the limit of {cap.seconds:g} s")


def run_watched(jobs: Sequence[Callable[[], object]], workspaces: Sequence[np.ndarray], deadline: float) -> None:
    """Run each job on a thread while this one waits. At the deadline or on Ctrl-C, lower each workspace's `limit`."""
    with ThreadPoolExecutor(len(jobs)) as pool:
        try:
            futures = [pool.submit(job) for job in jobs]
            while wait(futures, min(0.05, max(0.0, deadline - awake_time()))).not_done:
                if awake_time() >= deadline:
                    break
                check_time_cap()
        finally:
            for workspace in workspaces:
                workspace["limit"] = -1
    for future in futures:
        future.result()


def map_on_threads(function: Callable[[int], int], count: int, threads: int) -> list[int]:
    """`function` of each index. Calls that heed the time cap are stopped as soon as this ends, on Ctrl-C too."""
    outer = _cap.get()
    with ThreadPoolExecutor(threads) as pool, time_cap(math.inf) as cap:
        if outer is not None:
            cap.seconds = outer.seconds
            cap.deadline = outer.deadline
        try:
            futures = [pool.submit(contextvars.copy_context().run, function, index) for index in range(count)]
            return [future.result() for future in futures]
        finally:
            cap.deadline = 0


def map_slices(work: Callable[[slice], None], count: int, size: int, threads: int) -> None:
    """Call `work` for each `size` rows of `count`. Ctrl-C and the time cap take effect between two calls."""
    starts = range(0, count, size)

    def do(index: int) -> int:
        check_time_cap()
        work(slice(starts[index], min(count, starts[index] + size)))
        return index

    if threads > 1 and len(starts) > 1:
        map_on_threads(do, len(starts), threads)
    else:
        for start in starts:
            work(slice(start, min(count, start + size)))
