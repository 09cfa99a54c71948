"""Running tasks in this process, in others, or on a cluster. A task's result never depends on where it ran."""

import collections
import itertools
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from ...core.clock import awake_time
from ...core.errors import PlygroundError, whole_number
from ...core.machine import core_count
from .pools import Pool, Roster, process_pool

Task = TypeVar("Task")
Result = TypeVar("Result")

AUTO = 0  # jobs: one at first, and every core if the work turns out to be long
MAX_JOBS = 256
_ALONE_SECONDS = 2.0  # about what starting the workers costs


@dataclass(frozen=True)
class Workers:
    """Where tasks run: in `jobs` processes, or on the `cluster`, which is a Dask scheduler's address or a client."""

    jobs: int = 1
    cluster: Any = None

    def __post_init__(self) -> None:
        whole_number("jobs", self.jobs, AUTO, MAX_JOBS)
        if self.cluster is not None and self.jobs > 1:
            raise PlygroundError("give jobs or cluster, not both: a cluster's own workers set how much runs at once")

    def run(
        self,
        function: Callable[[Task, Roster], Result],
        tasks: Iterable[Task],
        roster: Roster,
        total: int | None = None,
        in_order: bool = True,
    ) -> Generator[Result, None, None]:
        """Yield `function(task, roster)` for each task. Close the generator to stop the workers.

        Without `in_order`, the tasks are taken to be long: each is sent alone, and its result comes when it is ready.
        """
        waiting = iter(tasks)
        if self.cluster is not None:
            from .cluster import cluster_pool

            pool = cluster_pool(self.cluster, roster)
        else:
            count = self._process_count(roster)
            if count == 1 or self.jobs == AUTO:
                yield from _while_quick(function, waiting, roster, total, may_stop=count > 1)
            if (first := next(waiting, None)) is None:
                return
            waiting = itertools.chain([first], waiting)
            pool = process_pool(count, roster)
        with pool as opened:
            yield from (_in_order if in_order else _as_ready)(opened, function, waiting)

    def _process_count(self, roster: Roster) -> int:
        """A person needs this process's terminal. Users' bots are run in other processes only on request."""
        if roster.has_human:
            return 1
        if self.jobs != AUTO:
            return self.jobs
        return core_count() if roster.all_built_in else 1


def _while_quick(
    function: Callable[[Any, Roster], Any], tasks: Iterator[Any], roster: Roster, total: int | None, may_stop: bool
) -> Iterator[Any]:
    """In this process, until what is left is worth starting workers for."""
    started = awake_time()
    for done, task in enumerate(tasks, start=1):
        yield function(task, roster)
        spent = awake_time() - started
        left = spent if total is None else spent * (total - done) / done
        if may_stop and spent > _ALONE_SECONDS / 4 and left > 2 * _ALONE_SECONDS:
            return


def _in_order(pool: Pool, function: Callable[[Any, Roster], Any], tasks: Iterator[Any]) -> Iterator[Any]:
    pending: collections.deque[Any] = collections.deque()
    size = 1
    while True:
        while len(pending) < 8 * pool.size() and (chunk := list(itertools.islice(tasks, size))):
            pending.append(pool.submit(function, chunk))
        if not pending:
            return
        done = pool.result(pending.popleft())
        yield from done.unpacked()
        size = max(1, min(2 * size, 256, int(pool.chunk_seconds / max(done.seconds_each, 1e-6))))


def _as_ready(pool: Pool, function: Callable[[Any, Roster], Any], tasks: Iterator[Any]) -> Iterator[Any]:
    pending: set[Any] = set()
    while True:
        room = max(0, pool.size() + 1 - len(pending))
        for task in itertools.islice(tasks, room):
            pending.add(pool.submit(function, [task]))
        if not pending:
            return
        done = pool.ready(pending)  # Even if none is, a cluster may have grown meanwhile.
        pending -= done
        while done:
            yield from pool.result(done.pop()).unpacked()
