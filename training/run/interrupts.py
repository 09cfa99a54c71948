"""Turning Ctrl-C into a request to stop."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator

_ECHO_SECONDS = 0.5  # `make` and `timeout` pass on a signal that we got too, so one this soon is the same one.


@contextlib.contextmanager
def on_interrupt(request_stop: Callable[[], None]) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM calls `request_stop`. A second one acts as it would have without us."""
    first = math.inf

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)

    def handle(number: int, frame: object) -> None:
        nonlocal first
        if first == math.inf:
            first = time.perf_counter()
            request_stop()
        elif time.perf_counter() - first > _ECHO_SECONDS:
            restore()
            signal.raise_signal(number)

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        restore()
