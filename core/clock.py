"""The clock of every budget, time limit and reported time. It stands still while the process cannot run.

A laptop that sleeps, or a job that is paused with Ctrl-Z, must not spend its minutes or lose a game on time. Windows's
own clocks count some kinds of sleep, and every system's count a pause. So a thread looks at the clock a few times a
second, and a long gap between two looks, in which the process used no CPU, is left out.
"""

import math
import os
import threading
import time
from typing import NamedTuple

_BEAT = 0.25  # seconds between two looks
_STALL = 1.0  # the shortest gap that is left out


class _Look(NamedTuple):
    wall: float
    cpu: float
    asleep: float  # all that has been left out so far


class _Clock:
    def __init__(self) -> None:
        self._last = _Look(-math.inf, 0.0, 0.0)
        self.forget_thread()

    def forget_thread(self) -> None:
        """A forked process has none of its parent's threads."""
        self._lock = threading.RLock()  # A signal's handler may ask the time while its thread holds this.
        self._is_watched = False
        self._last = self._last._replace(wall=-math.inf)

    def read(self) -> float:
        last = self._last
        wall = time.perf_counter()
        return wall - last.asleep if wall - last.wall < _STALL else self._look()

    def _look(self) -> float:
        with self._lock:
            last = self._last
            wall = time.perf_counter()
            cpu = time.process_time()
            idle = (wall - last.wall) - (cpu - last.cpu)
            slept = idle - _STALL if self._is_watched and idle > _STALL else 0.0
            self._last = _Look(wall, cpu, last.asleep + slept)
            if not self._is_watched:
                self._is_watched = True
                threading.Thread(target=self._watch, name="plyground-clock", daemon=True).start()
            return wall - self._last.asleep

    def _watch(self) -> None:
        while True:
            time.sleep(_BEAT)
            self._look()


_CLOCK = _Clock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_CLOCK.forget_thread)


def awake_time() -> float:
    """Seconds since some fixed moment, less the time asleep. Each sleep still counts for one second."""
    return _CLOCK.read()
