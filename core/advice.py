"""Advice in the caller's own terms: `--out runs/a` on the command line, and `out='runs/a'` in Python."""

import contextlib
import os
import shlex
import subprocess
import threading
from collections.abc import Iterator, Sequence

_on_command_line = threading.Event()


@contextlib.contextmanager
def on_command_line() -> Iterator[None]:
    _on_command_line.set()
    try:
        yield
    finally:
        _on_command_line.clear()


def in_callers_terms(command_line: str, python: str) -> str:
    return command_line if _on_command_line.is_set() else python


def argument(name: str, value: object = None) -> str:
    """How the caller gives a keyword that has a flag of the same name, with its value if there is one."""
    flag = f"--{name.replace('_', '-')}"
    if value is None:
        return in_callers_terms(flag, f"{name}=")
    return in_callers_terms(flag if value is True else f"{flag} {value}", f"{name}={value!r}")


def setting(name: str, value: object) -> str:
    """How the caller gives a setting that has no flag of its own."""
    return in_callers_terms(f"--set {name}={value}", f"{name}={value!r}")


def command(words: Sequence[str]) -> str:
    """A command of ours, quoted for this system's shell."""
    words = ["plyground", *words]
    return shlex.join(words) if os.name == "posix" else subprocess.list2cmdline(words)
