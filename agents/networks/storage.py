"""Tensor files with a header, a version and a checksum."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors

from ...core.errors import CheckpointError

MAX_FILE_BYTES = 2**31
_KEY = "plyground"  # of the metadata


def _bytes_of(values: np.ndarray) -> memoryview:
    return values.reshape(-1).view(np.uint8).data


def _checksum(header: dict[str, Any], tensors: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, values in sorted(tensors.items()):
        digest.update(f"{name} {values.dtype} {values.shape}".encode())
        digest.update(_bytes_of(values))
    return digest.hexdigest()


def pack(kind: str, version: int, header: dict[str, Any], tensors: dict[str, np.ndarray]) -> bytes:
    return b"".join(packed_pieces(kind, version, header, tensors))


def packed_pieces(kind: str, version: int, header: dict[str, Any], tensors: dict[str, np.ndarray]) -> list[Any]:
    """A safetensors file, as its head and then a view of each tensor.

    The library's own writer would copy every tensor twice, which for a training state is a third of a run's memory.
    """
    widest_first = sorted(tensors, key=lambda name: (-tensors[name].itemsize, name))  # so that each is aligned
    tensors = {name: np.asarray(tensors[name], order="C") for name in widest_first}
    header = {**header, "format": kind, "version": version}
    text = json.dumps({**header, "checksum": _checksum(header, tensors)}, sort_keys=True)
    layout: dict[str, Any] = {"__metadata__": {_KEY: text}}
    end = 0
    for name, values in tensors.items():
        dtype = "BOOL" if values.dtype == bool else f"{values.dtype.kind.upper()}{8 * values.itemsize}"
        layout[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": [end, end + values.nbytes]}
        end += values.nbytes
    head = json.dumps(layout, separators=(",", ":")).encode()
    head += b" " * (-len(head) % 8)
    return [len(head).to_bytes(8, "little"), head, *map(_bytes_of, tensors.values())]


def peek(path: Path) -> dict[str, Any]:
    """The header alone and unchecked, for listings; empty if there is none."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            return dict(json.loads(file.metadata()[_KEY]))
    except (OSError, safetensors.SafetensorError, KeyError, TypeError, ValueError, RecursionError):
        return {}


def unpack(
    path: Path, kind: str, version: int, most_bytes: int = MAX_FILE_BYTES
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The header and the tensors of a file that `pack` made, in this version or an earlier one."""
    try:
        if not path.is_file():
            raise CheckpointError(f"there is no {kind} at {path}")
        if path.stat().st_size > most_bytes:
            raise CheckpointError(f"{path} is larger than the {most_bytes >> 30} GB that a {kind} may be")
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {}).get(_KEY, "{}"))
            if not isinstance(header, dict) or header.get("format") != kind:
                raise CheckpointError(f"{path} is a safetensors file, but not a Plyground {kind}")
            if header["version"] > version:
                raise CheckpointError(
                    f"{path} has the newer format version {header['version']}, and this release reads up to "
                    f"{version}: upgrade Plyground"
                )
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        checksum = header.pop("checksum")
    except CheckpointError:
        raise
    except OSError as error:
        raise CheckpointError(f"cannot read {path}: {error.strerror or error}") from error
    except safetensors.SafetensorError as error:
        raise CheckpointError(f"{path} is cut short, or is not a Plyground {kind} ({error})") from None
    except (KeyError, TypeError, ValueError, RecursionError):
        raise CheckpointError(f"{path} is altered or damaged: its header cannot be read") from None
    if checksum != _checksum(header, tensors):
        raise CheckpointError(f"{path} is altered or damaged: its checksum does not match")
    return header, tensors


def section(state: dict[str, Any], name: str) -> dict[str, Any]:
    """The entries under `name/`, without that prefix."""
    return {key.removeprefix(f"{name}/"): value for key, value in state.items() if key.startswith(f"{name}/")}


def prefixed(name: str, entries: dict[str, Any]) -> dict[str, Any]:
    """The entries as a `section` of a larger whole."""
    return {f"{name}/{key}": value for key, value in entries.items()}
