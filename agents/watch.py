"""Keeps long kernels within time limits, and open to Ctrl-C, which compiled code cannot see."""

import contextlib
import contextvars
import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from ..games.errors import OutOfReachError

NO_LIMIT = 2**62
_cap: contextvars.ContextVar[tuple[float, float]] = contextvars.ContextVar("cap", default=(math.inf, math.inf))


@contextlib.contextmanager
def time_cap(seconds: float) -> Iterator[None]:
    """Within this block, any search still running after `seconds` raises `OutOfReachError`."""
    token = _cap.set((time.perf_counter() + seconds, seconds))
    try:
        yield
    finally:
        _cap.reset(token)


def check_time_cap() -> None:
    deadline, seconds = _cap.get()
    if time.perf_counter() > deadline:
        raise OutOfReachError(f"the search did not finish within the limit of {seconds:g} s")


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
