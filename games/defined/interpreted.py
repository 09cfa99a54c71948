"""Rules that are not compiled: kernels reach them through the same C function, which calls back into Python."""

import bdb
import ctypes
import sys
import threading
from pathlib import Path
from typing import Any

import numpy as np

from ...core.kernels.jit import c_function
from ...core.kernels.lanes import call_address, scratch, viewed
from ..state import MAX_LEGAL
from .cells import Shape
from .compiler.bridge import SIGNATURE, Actions, CompiledRules, Functions, check_arguments, reply_in_python
from .compiler.edits import located
from .rules import FAILED, Callback

_ACTION, _REPLY = range(2)  # the words of a call's slip
_NOT_USERS = (sys.prefix, sys.base_prefix, str(Path(__file__).parents[1]))


def _words_at(address: int, count: int) -> np.ndarray:
    return np.frombuffer(memoryview((ctypes.c_int64 * count).from_address(address)), np.int64)


def _entry(address: int) -> Any:
    """Ctrl-C can end a callback before its first line, and it then returns any number at all.

    So the reply comes back on a slip, which says `FAILED` until the callback has written on it.
    """

    def entry(question: int, source: Any, action: int, target: Any) -> int:
        slip = scratch(np.int64, 2)
        slip[_ACTION] = action
        slip[_REPLY] = FAILED
        state = viewed(source, np.int64, (1,))
        call_address(address, question, state, np.int64(slip.ctypes.data), viewed(target, np.int64, (1,)))
        return int(slip[_REPLY])

    return c_function(entry, SIGNATURE, _entry, None)


class Interpreter:
    """Keep it alive for as long as its `rules` are in use."""

    def __init__(self, functions: Functions, shape: Shape, actions: Actions) -> None:
        functions.each(lambda role, function: check_arguments(role, function, shape))
        self._failed = threading.local()

        def reply(question: int, source: int, slip_address: int, target: int) -> int:
            try:
                self._failed.error = None
                slip = _words_at(slip_address, 2)
                state = _words_at(source, shape.words)
                answer = _words_at(target, MAX_LEGAL // 2)  # Each question uses only as much as its asker has room for.
                slip[_REPLY] = reply_in_python(functions, shape, actions, question, state, int(slip[_ACTION]), answer)
            except BaseException as error:
                self._failed.error = error
            return 0

        self._callback = Callback(reply)
        self.rules = CompiledRules(_entry(ctypes.cast(self._callback, ctypes.c_void_p).value or 0), functions, set())

    def last_failure(self) -> str:
        """What went wrong on this thread, with the user's own line. Ctrl-C, or leaving a debugger, is raised again."""
        error = getattr(self._failed, "error", None)
        if error is None or isinstance(error, KeyboardInterrupt | bdb.BdbQuit):
            raise KeyboardInterrupt
        return located(error, lambda file: not file.startswith(_NOT_USERS))
