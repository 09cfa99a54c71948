"""The searches in progress. Each ends at its time limit, when its page moves on, or when the server stops."""

import asyncio
import math
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from ..core.kernels.jit import compiler
from ..core.threads import TimeCap, time_cap

T = TypeVar("T")

MAX_SEARCHES = 4
_TICK = 0.05  # seconds


async def _stop_when_abandoned(request: Request, cap: TimeCap) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    cap.deadline = 0


async def _stop_when_late(is_loaded: threading.Event, cap: TimeCap) -> None:
    """Loading a player and compiling are not search time."""
    left = cap.seconds
    while left > 0:
        started = time.perf_counter()
        await asyncio.sleep(_TICK)
        if is_loaded.is_set() and not compiler().is_busy:
            left -= time.perf_counter() - started
    cap.deadline = 0


class Searches:
    def __init__(self) -> None:
        self.are_stopped = False
        self._caps: list[TimeCap] = []

    @property
    def are_full(self) -> bool:
        return len(self._caps) >= MAX_SEARCHES

    def stop(self) -> None:
        self.are_stopped = True
        for cap in self._caps:
            cap.deadline = 0

    async def run(
        self, request: Request, seconds: float, load: AbstractContextManager[Any], search: Callable[[Any], T]
    ) -> T:
        """`search` with the player that `load` gives, on a thread."""
        is_loaded = threading.Event()

        def work() -> T:
            with load as player:
                is_loaded.set()
                return search(player)

        with time_cap(seconds) as cap:
            cap.deadline = 0 if self.are_stopped else math.inf
            self._caps.append(cap)
            stops = _stop_when_abandoned(request, cap), _stop_when_late(is_loaded, cap)
            watchers = list(map(asyncio.create_task, stops))
            try:
                return await run_in_threadpool(work)
            finally:
                for watcher in watchers:
                    watcher.cancel()
                self._caps.remove(cap)
