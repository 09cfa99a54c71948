"""What tells this copy of Plyground from another: two checkouts may share a version number and differ in their code."""

import functools
import hashlib
from pathlib import Path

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
