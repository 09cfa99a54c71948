"""Compiling on several cores. Numba compiles one kernel at a time, so other processes fill the cache ahead."""

import contextlib
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ..machine import core_count
from ..processes import end_with

Job = Callable[[], object]

_HELPER = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import _help; _help(int(sys.argv[1]))"
_unstarted: list[tuple[Sequence[Job], contextlib.ExitStack]] = []  # not by thread, since a search compiles on its own
_lock = threading.Lock()


@contextlib.contextmanager
def compiling_ahead(*jobs: Job) -> Iterator[None]:
    """Once this block misses the cache, each spare core runs `jobs` in a process, for the kernels that they compile.

    Name first the job whose kernels the block needs last. The block never depends on a job, so one that fails, or
    cannot be pickled, only saves no time. The processes end with the block, or with this process if it is killed.
    """
    with contextlib.ExitStack() as stack:
        block = jobs, stack
        with _lock:
            _unstarted.append(block)
        try:
            yield
        finally:
            with _lock:
                _unstarted[:] = [other for other in _unstarted if other is not block]


def start_helpers() -> None:
    """The cache calls this on a miss."""
    with _lock, contextlib.suppress(Exception):
        while _unstarted:
            jobs, stack = _unstarted.pop()
            for first in range(min(len(jobs), core_count() - 1)):
                _launch([*jobs[first:], *jobs[:first]], stack)


def _launch(jobs: Sequence[Job], stack: contextlib.ExitStack) -> None:
    import cloudpickle

    work = pickle.dumps([cloudpickle.dumps(job) for job in jobs])
    quiet: Any = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    words = [sys.executable, "-c", _HELPER, str(os.getpid()), *sys.path]
    process = subprocess.Popen(words, stdin=subprocess.PIPE, bufsize=0, **quiet)

    def send(pipe: Any) -> None:
        with contextlib.suppress(OSError):
            pipe.write(work)

    sender = threading.Thread(target=send, args=[process.stdin], daemon=True)  # A pipe holds less than a network.
    stack.enter_context(process)
    stack.callback(lambda: sender.join() if sender.is_alive() else None)
    stack.callback(process.kill)
    sender.start()


def _help(parent: int) -> None:
    """The main function of a process that compiles ahead."""
    end_with(parent)
    jobs = pickle.load(sys.stdin.buffer)
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # A helper has no spare core, so it starts none of its own.
    for job in jobs:
        with contextlib.suppress(Exception):
            pickle.loads(job)()
    os._exit(0)
