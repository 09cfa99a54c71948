"""The compile cache: Numba's own, made stale by an edit to any kernel file that a kernel can reach."""

import functools
import hashlib
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

_LAYERS = ("core", "games", "agents", "envs", "training")  # the folders that hold kernels, lowest first
_KERNEL_FILE = re.compile(rb"jit import|import numba|from numba|# Kernels read")
_ROOT = Path(__file__).parent.parent

compile_log = logging.getLogger("plyground.compile")


@functools.cache
def source_stamp(root: Path, layer: str) -> str:
    """A digest of every kernel file that a kernel in the top-level folder `layer`, or below it, can reach."""
    digest = hashlib.sha256(numba.__version__.encode())
    for folder in _LAYERS[: _LAYERS.index(layer) + 1]:
        for path in sorted((root / folder).rglob("*.py")):
            source = path.read_bytes()
            if _KERNEL_FILE.search(source):
                digest.update(source)
    return digest.hexdigest()[:10]


class _Entries:
    """A kernel's cache, with one index for each signature and source stamp.

    Numba's own index notices edits to the kernel's file only. It also numbers its entries, so two processes that
    compile for two games at once can file one game's code under the other's name.
    """

    def __init__(self, folder: str, function: Callable[..., Any]) -> None:
        self._folder = folder
        self._name = f"{function.__module__}.{function.__name__}"
        self._stamp = source_stamp(_ROOT, function.__module__.split(".")[1])

    def _index(self, key: Any) -> Any:
        entry = hashlib.sha256(repr(key).encode()).hexdigest()[:12]
        return IndexDataCacheFile(self._folder, f"{self._name}-{self._stamp}-{entry}", self._stamp)

    def load(self, key: Any) -> Any:
        code = self._index(key).load(key)
        if code is None:
            compile_log.info("compiling %s", self._name)
        return code

    def save(self, key: Any, code: Any) -> None:
        self._index(key).save(key, code)
        for path in Path(self._folder).glob(f"{self._name}-*.nb[ic]"):
            if self._stamp not in path.name:
                path.unlink(missing_ok=True)


class KernelCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file: Any = _Entries(self.cache_path, function)

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError as error:  # A full disk costs the next process a compile, and nothing more.
            compile_log.debug("not cached: %s", error)
