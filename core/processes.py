"""Child processes that never outlive this one, however it ends."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from typing import Any


def end_with(parent: int) -> None:
    """For a child that runs our own code. A parent that is killed cannot end it, so it watches for that itself.

    It does not wait for its input to close: on Windows, a thread that is reading stdin blocks the loading of libraries.
    """

    def follow() -> None:
        if sys.platform == "win32":  # There a process keeps its parent's number after the parent has ended.
            import psutil

            with contextlib.suppress(psutil.NoSuchProcess):
                psutil.Process(parent).wait()
        else:
            while os.getppid() == parent:
                time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()


if sys.platform == "win32":
    _SUSPENDED = 0x4
    _EXTENDED_LIMITS = 9  # a class of information about a job
    _KILL_ON_CLOSE = 0x2000

    class _Limits(ctypes.Structure):
        """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only one field is set."""

        _fields_ = (("times", ctypes.c_int64 * 2), ("flags", ctypes.c_uint32), ("others", ctypes.c_byte * 124))

    class _Family:
        """A job object. Windows ends all its processes when its handle closes, as it does if we are killed."""

        # Without our console, a program gets no Ctrl-C. It is suspended until it is in the job, so no child escapes.
        options: Any = {"creationflags": subprocess.CREATE_NO_WINDOW | _SUSPENDED}  # noqa: RUF012

        def __init__(self, child: "subprocess.Popen[str]") -> None:
            import psutil

            self._system = ctypes.WinDLL("kernel32")
            self._system.CreateJobObjectW.restype = ctypes.c_void_p
            self._job = ctypes.c_void_p(self._system.CreateJobObjectW(None, None))
            limits = _Limits(flags=_KILL_ON_CLOSE)
            self._system.SetInformationJobObject(
                self._job, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits)
            )
            self._system.AssignProcessToJobObject(self._job, ctypes.c_void_p(vars(child)["_handle"]))
            psutil.Process(child.pid).resume()

        def kill(self) -> None:
            self._system.CloseHandle(self._job)

else:
    _GUARD = "import os, signal, sys; sys.stdin.read(); os.killpg(int(sys.argv[1]), signal.SIGKILL)"

    class _Family:
        """A process group, and a guard that kills it when the guard's input closes, as it does if we are killed."""

        options: Any = {"start_new_session": True}  # noqa: RUF012

        def __init__(self, child: "subprocess.Popen[str]") -> None:
            self._group = child.pid
            quiet: Any = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            words = [sys.executable, "-I", "-S", "-c", _GUARD, str(child.pid)]
            self._guard = subprocess.Popen(words, stdin=subprocess.PIPE, **quiet, **self.options)

        def kill(self) -> None:
            with contextlib.suppress(OSError):
                os.killpg(self._group, signal.SIGKILL)
            _end(self._guard)


def _end(process: "subprocess.Popen[Any]") -> None:
    process.kill()
    process.wait()
    with contextlib.suppress(OSError):
        assert process.stdin is not None
        process.stdin.close()


class OutsideProgram:
    """Someone else's program, with a pipe of text for each of its three streams. Our Ctrl-C does not reach it."""

    def __init__(self, words: Sequence[str]) -> None:
        self.child = subprocess.Popen(
            [os.path.expanduser(words[0]), *words[1:]],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            **_Family.options,
        )
        self._family = _Family(self.child)

    def end(self) -> None:
        """End it and whatever it started, such as the program behind a wrapper script. Call this once."""
        self._family.kill()
        _end(self.child)
