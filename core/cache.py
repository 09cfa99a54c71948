"""The compile cache: Numba's own, made stale by an edit to any kernel file that a kernel can reach."""

import contextlib
import functools
import hashlib
import importlib
import logging
import pickle
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from .files import write_whole

_LAYERS = ("core", "games", "agents", "envs", "training")  # the folders that hold kernels, lowest first
_KERNEL_FILE = re.compile(rb"jit import|import numba|from numba|# Kernels read")
_ROOT = Path(__file__).parent.parent

compile_log = logging.getLogger("plyground.compile")


@functools.cache
def source_stamp(root: Path, layer: str) -> str:
    """A digest of every kernel file that a kernel in the top-level folder `layer`, or below it, can reach."""
    digest = hashlib.sha256(f"{numba.__version__} {sys.implementation.cache_tag}".encode())
    for folder in _LAYERS[: _LAYERS.index(layer) + 1]:
        for path in sorted((root / folder).rglob("*.py")):
            source = path.read_bytes()
            if _KERNEL_FILE.search(source):
                digest.update(source)
    return digest.hexdigest()[:10]


class _Entries:
    """A kernel's compiled code, with one file for each signature and source stamp. Each file starts with its checksum.

    Numba's own index notices edits to the kernel's file only. It also numbers its entries, so two processes that
    compile for two games at once can file one game's code under the other's name.
    """

    def __init__(self, folder: str, function: Callable[..., Any]) -> None:
        self._folder, self._name = Path(folder), f"{function.__module__}.{function.__name__}"
        self._stamp = source_stamp(_ROOT, function.__module__.split(".")[1])

    def _path(self, key: Any) -> Path:
        return self._folder / f"{self._name}-{self._stamp}-{hashlib.sha256(repr(key).encode()).hexdigest()[:12]}.nbc"

    def load(self, key: Any) -> Any:
        stored = self._path(key).read_bytes()
        if hashlib.sha256(stored[32:]).digest() != stored[:32]:
            return None
        stored_key, code = pickle.loads(stored[32:])
        return code if stored_key == key else None

    def save(self, key: Any, code: Any) -> None:
        data = importlib.import_module("numba.core.serialize").dumps((key, code))
        write_whole(self._path(key), hashlib.sha256(data).digest() + data, sync=False)
        for path in self._folder.glob(f"{self._name}-*.nb[ic]"):
            if self._stamp not in path.name:
                path.unlink(missing_ok=True)


def attach_cache(dispatcher: Any, function: Callable[..., Any]) -> None:
    """This needs Numba's private classes, and a writable folder. Without either, kernels still compile and run."""
    try:
        cache = importlib.import_module("numba.core.caching").FunctionCache(function)
        if not hasattr(cache, "_cache_file"):
            raise AttributeError("Numba's cache has changed")
        cache._cache_file = _Entries(cache.cache_path, function)
        load, save = cache.load_overload, cache.save_overload
    except Exception as error:
        return _report_no_cache(isinstance(error, RuntimeError))

    def load_overload(*arguments: Any) -> Any:
        with contextlib.suppress(Exception):  # Whatever is missing or damaged is compiled again.
            if (code := load(*arguments)) is not None:
                return code
        compile_log.info("compiling %s.%s", function.__module__, function.__name__)
        return None

    def save_overload(*arguments: Any) -> None:
        with contextlib.suppress(Exception):  # A full disk costs the next process a compile, and nothing more.
            save(*arguments)

    cache.load_overload, cache.save_overload = load_overload, save_overload
    dispatcher._cache = cache


@functools.cache
def _report_no_cache(no_folder: bool) -> None:
    cause = "set NUMBA_CACHE_DIR to a writable folder" if no_folder else f"Numba {numba.__version__} is not supported"
    logging.getLogger("plyground").warning("Compiled code cannot be cached, so every start is slow: %s.", cause)
