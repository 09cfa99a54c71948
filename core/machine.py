"""What tells this copy of Plyground from another: two checkouts may share a version number and differ in their code."""

import contextlib
import functools
import hashlib
import math
from collections.abc import Iterator
from pathlib import Path

# --- What this machine has.

_OWN_GROUPS = Path("/proc/self/cgroup")
_GROUPS = Path("/sys/fs/cgroup")


def core_count() -> int:
    """The cores that this process may use, within its affinity and the quotas of its container or its job."""
    import loky

    return min([int(loky.cpu_count()), *_quotas()])


def _quotas() -> Iterator[int]:
    """In cores, of this process's cgroup and each above it. loky reads only the topmost, and Dask only the lowest."""
    with contextlib.suppress(OSError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            names = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]  # version 1, or 2
            group = Path(path.lstrip("/"))
            for folder in (group, *group.parents):
                with contextlib.suppress(OSError, ValueError):  # With no quota, there is no file, or it says "max".
                    text = " ".join((_GROUPS / controllers / folder / name).read_text() for name in names)
                    quota, period = map(int, text.split())
                    if quota > 0:
                        yield math.ceil(quota / period)


def is_out_of_memory(error: BaseException) -> bool:
    """Libraries written in other languages report it with classes of their own, so their words must tell."""
    signs = ("allocate memory", "out of memory", "can't start new thread", "failed to map segment", "bad_alloc")
    return isinstance(error, MemoryError) or any(sign in str(error).lower() for sign in signs)


# --- What tells this copy of Plyground from another: two checkouts may share a version number and differ in their code.

_ROOT = Path(__file__).parent.parent
_FOLDERS = ("core", "games", "agents", "envs", "evaluation", "training", "experiments")


@functools.cache
def fingerprint() -> str:
    digest = hashlib.sha256()
    for folder in _FOLDERS:
        for path in sorted((_ROOT / folder).rglob("*.py")):
            digest.update(path.read_text(encoding="utf-8").encode())
    for path in sorted(_ROOT.glob("checkpoints/*.safetensors")):
        with path.open("rb") as file:
            digest.update(file.read(4096))  # The header, which holds the weights' checksum.
    return digest.hexdigest()[:8]
