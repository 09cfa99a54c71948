"""The signals that ask a process to stop: Ctrl-C, SIGTERM, Windows's Ctrl-Break, and a terminal that closes."""

import contextlib
import ctypes
import math
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from .clock import awake_time

_ECHO_SECONDS = 0.5  # `make` and `timeout` pass on a signal that we got too, so one this soon is the same one.
_CLOSE_EVENT = 2  # of a console on Windows. Logging off and shutting down have higher numbers.

_console_handlers: list[Any] = []  # They are kept, since one may still be running when its block has ended.


def stop_signals() -> list[int]:
    """Those that this thread may handle. A hang-up stays ignored under `nohup`."""
    if threading.current_thread() is not threading.main_thread():
        return []
    hang_up = [signal.SIGHUP] if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN else []
    ctrl_break = [signal.SIGBREAK] if hasattr(signal, "SIGBREAK") else []
    return [signal.SIGINT, signal.SIGTERM, *hang_up, *ctrl_break]


@contextlib.contextmanager
def _on_closed_console(request_stop: Callable[[], None]) -> Iterator[None]:
    """Windows tells of a closed console on a thread of its own, and ends the process as soon as the handler returns.

    So the handler waits for the block to end. Windows allows that five seconds.
    """
    if sys.platform != "win32":
        yield
        return
    ended = threading.Event()

    def handle(event: int) -> bool:
        if event >= _CLOSE_EVENT:
            request_stop()
            ended.wait()
        return False  # Python's own handler takes Ctrl-C.

    handler = ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_uint32)(handle)
    _console_handlers.append(handler)
    ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, True)
    try:
        yield
    finally:
        ended.set()
        ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, False)


@contextlib.contextmanager
def on_interrupt(request_stop: Callable[[], None]) -> Iterator[None]:
    """The first signal calls `request_stop`. A later one acts as it would have without us, unless it is a hang-up."""
    first = math.inf

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)

    def handle(number: int, frame: object) -> None:
        nonlocal first
        if first == math.inf:
            first = awake_time()
            request_stop()
        elif number in (signal.SIGINT, signal.SIGTERM) and awake_time() - first > _ECHO_SECONDS:
            restore()
            signal.raise_signal(number)

    before = {number: signal.signal(number, handle) for number in stop_signals()}
    try:
        with _on_closed_console(request_stop):
            yield
    finally:
        restore()


@contextlib.contextmanager
def held_back() -> Iterator[Callable[[], None]]:
    """Keep Python's handlers for these signals from running until the block ends, or calls what this yields."""
    waiting: list[int] = []
    handlers: dict[int, Any] = {n: signal.getsignal(n) for n in stop_signals() if callable(signal.getsignal(n))}

    def deliver() -> None:
        while waiting and threading.current_thread() is threading.main_thread():
            number = waiting.pop(0)
            handlers[number](number, None)

    for number in handlers:
        signal.signal(number, lambda number, frame: waiting.append(number))
    held = {number: signal.getsignal(number) for number in handlers}
    try:
        yield deliver
    finally:
        for number, handler in handlers.items():
            if signal.getsignal(number) is held[number]:  # A handler that ran may have put another in its place.
                signal.signal(number, handler)
        deliver()
