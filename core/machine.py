"""What a machine has: its cores, the limit of its memory, and its copy of Plyground."""

import contextlib
import contextvars
import functools
import hashlib
from collections.abc import Iterator
from pathlib import Path

_ROOT = Path(__file__).parent.parent
_FOLDERS = ("core", "games", "agents", "envs", "evaluation", "training", "experiments")
_has_one_core = contextvars.ContextVar("has_one_core", default=False)


def core_count() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    import loky

    return 1 if _has_one_core.get() else int(loky.cpu_count())


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    """Within the block, work that would take every core takes one."""
    token = _has_one_core.set(True)
    try:
        yield
    finally:
        _has_one_core.reset(token)


def is_out_of_memory(error: BaseException) -> bool:
    """Libraries written in other languages report it with classes of their own, so their words must tell."""
    signs = ("allocate memory", "out of memory", "can't start new thread", "failed to map segment", "bad_alloc")
    return isinstance(error, MemoryError) or any(sign in str(error).lower() for sign in signs)


@functools.cache
def fingerprint() -> str:
    """Tells this copy of Plyground from another, since two checkouts may share a version number and differ in code."""
    digest = hashlib.sha256()
    for folder in _FOLDERS:
        for path in sorted((_ROOT / folder).rglob("*.py")):
            digest.update(path.read_text(encoding="utf-8").encode())
    for path in sorted(_ROOT.glob("checkpoints/*.safetensors")):
        with path.open("rb") as file:
            digest.update(file.read(4096))  # The header, which holds the weights' checksum.
    return digest.hexdigest()[:8]
