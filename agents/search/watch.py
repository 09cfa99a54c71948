"""Keeps long kernels within time limits, and open to Ctrl-C, which compiled code cannot see."""

import contextlib
import contextvars
import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass

import numpy as np

from ...core.errors import OutOfReachError

NO_LIMIT = 2**62


class TimeCapError(OutOfReachError):
    pass


@dataclass(eq=False)
class TimeCap:
    seconds: float
    deadline: float  # on `time.perf_counter`; its owner may bring it forward


_cap: contextvars.ContextVar[TimeCap | None] = contextvars.ContextVar("cap", default=None)


@contextlib.contextmanager
def time_cap(seconds: float) -> Iterator[TimeCap]:
    """Within this block, any search still running after `seconds` raises `TimeCapError`."""
    cap = TimeCap(seconds, time.perf_counter() + seconds)
    token = _cap.set(cap)
    try:
        yield cap
    finally:
        _cap.reset(token)


def check_time_cap() -> None:
    cap = _cap.get()
    if cap is not None and time.perf_counter() > cap.deadline:
        raise TimeCapError(f"the search did not finish within the limit of {cap.seconds:g} s")


def run_watched(jobs: Sequence[Callable[[], object]], workspaces: Sequence[np.ndarray], deadline: float) -> None:
    """Run each job on a thread while this one waits. At the deadline or on Ctrl-C, lower each workspace's `limit`."""
    with ThreadPoolExecutor(len(jobs)) as pool:
        try:
            futures = [pool.submit(job) for job in jobs]
            while wait(futures, min(0.05, max(0.0, deadline - time.perf_counter()))).not_done:
                if time.perf_counter() >= deadline:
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
            cap.seconds, cap.deadline = outer.seconds, outer.deadline
        try:
            futures = [pool.submit(contextvars.copy_context().run, function, index) for index in range(count)]
            return [future.result() for future in futures]
        finally:
            cap.deadline = 0
