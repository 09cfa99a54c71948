"""Writing files so that each is whole or absent."""

import os
import secrets
from pathlib import Path

from .errors import PlygroundError

File = str | os.PathLike[str]


def write_whole(path: Path, data: bytes) -> None:
    """Write to a temporary name, sync and rename. On failure, what was at `path` is untouched."""
    temporary = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        try:
            with temporary.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            os.replace(temporary, path)
        finally:
            temporary.unlink(missing_ok=True)
        if os.name == "posix":
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
    except OSError as error:
        raise PlygroundError(f"cannot write {path}: {error.strerror or error}") from error
