"""Threads that share out compiled work. Which thread does a job never changes its result."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self, TypeVar

T = TypeVar("T")


class Team:
    """The calling thread and `threads - 1` helpers. A job that no helper has begun is done by whoever waits for it."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._pool = ThreadPoolExecutor(threads - 1, "plyground") if threads > 1 else None
        self._unfinished: set[Future[Any]] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)

    def start(self, job: Callable[[], T]) -> Callable[[], T]:
        """Begin a job beside the caller, or do it now if there is no helper. Call the answer, once, for its result."""
        if self._pool is None:
            result = job()
            return lambda: result
        future = self._submit(self._pool, job)
        return lambda: job() if future.cancel() else future.result()

    def each(self, jobs: Sequence[Callable[[], T]]) -> list[T]:
        others = [self.start(job) for job in jobs[1:]]
        return [jobs[0](), *(result() for result in others)]

    def together(self, job: Callable[[], object], most: int) -> None:
        """Run `job` here and on idle helpers, on at most `most` threads. Each call takes work until none is left."""
        pool, helpers = self._pool, min(most - 1, max(1, self.threads - 1 - len(self._unfinished)))
        futures = [self._submit(pool, job) for _ in range(helpers)] if pool else []
        job()
        for future in [future for future in futures if not future.cancel()]:
            future.result()

    def _submit(self, pool: ThreadPoolExecutor, job: Callable[[], T]) -> Future[T]:
        future = pool.submit(job)
        self._unfinished.add(future)
        future.add_done_callback(self._unfinished.discard)
        return future


ALONE = Team(1)
