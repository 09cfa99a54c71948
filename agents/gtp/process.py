"""An engine's process, which never outlives ours."""

import contextlib
import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Sequence

# It waits for its input to close, which happens however we end, and then kills the engine's process group.
_GUARD = "import os, signal, sys; sys.stdin.read(); os.killpg(int(sys.argv[1]), signal.SIGKILL)"


def command_words(command: str, posix: bool = os.name == "posix") -> list[str]:
    """On Windows a backslash is part of a path, and only double quotes group words."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if not posix:
        lexer.escape, lexer.quotes = "", '"'
    return list(lexer)


class EngineProcess:
    def __init__(self, words: Sequence[str]) -> None:
        self.child = subprocess.Popen(
            [os.path.expanduser(words[0]), *words[1:]],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )
        self._guards: list[subprocess.Popen[str]] = []
        if os.name == "posix":
            guard = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", _GUARD, str(self.child.pid)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                text=True,
                start_new_session=True,
            )
            self._guards.append(guard)

    def end(self) -> None:
        """End the engine and whatever it started, such as the program behind a wrapper script."""
        with contextlib.suppress(OSError):
            os.killpg(self.child.pid, signal.SIGKILL) if os.name == "posix" else self.child.kill()
        for process in [*self._guards, self.child]:
            process.kill()
            process.wait()
            with contextlib.suppress(OSError):
                assert process.stdin is not None
                process.stdin.close()
