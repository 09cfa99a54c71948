"""How kernels are compiled and cached.

No kernel allocates: callers pass the arrays in. That lets Numba's reference counting stay off, which halves the cost
of a call between kernels. Constants that a kernel reads must live in a file that imports from this one, because only
those files make the cache stale.
"""

import functools
import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.extending import overload, register_jitable

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_LAYERS = ("games", "agents", "envs", "training")
_ROOT = Path(__file__).parent.parent

compile_log = logging.getLogger("plyground.compile")


@functools.cache
def source_stamp(root: Path, layer: str) -> str:
    """A digest of every kernel file that a kernel in the folder `layer` can reach."""
    digest = hashlib.sha256(numba.__version__.encode())
    for folder in _LAYERS[: _LAYERS.index(layer) + 1]:
        for path in sorted((root / folder).glob("*.py")):
            source = path.read_bytes()
            if b"jit import" in source or b"import numba" in source or b"from numba" in source:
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
        self._stamp = source_stamp(_ROOT, Path(function.__code__.co_filename).parent.name)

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


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file: Any = _Entries(self.cache_path, function)

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError as error:  # A full disk costs the next process a compile, and nothing more.
            compile_log.debug("not cached: %s", error)


def kernel(function: F) -> F:
    """A compiled function that Python calls. It is cached on disk, and runs without the GIL."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = _Cache(function)
    return cast(F, dispatcher)


def recursive(function: F) -> F:
    """A function that kernels call and that calls itself. Pass it no literals: each would compile another copy."""
    return cast(F, numba.njit(**_OPTIONS)(function))


def inline(function: F) -> F:
    """A function that is compiled into each kernel that calls it."""
    return cast(F, register_jitable(forceinline=True, **_OPTIONS)(function))


def subroutine(function: F) -> F:
    """A function that kernels call, too large to copy into each caller."""
    return cast(F, register_jitable(**_OPTIONS)(function))


_IMPLEMENTATIONS: dict[Callable[..., Any], dict[type, Callable[..., Any]]] = {}


def generic(declaration: F) -> F:
    """A function for kernels, whose code is chosen at compile time by the NamedTuple class of its first argument."""
    by_class = _IMPLEMENTATIONS[declaration] = {}

    @overload(declaration, strict=False, jit_options={"forceinline": True, **_OPTIONS})
    def select(*arguments: Any) -> Any:
        return by_class[arguments[0].instance_class]

    return declaration


def implements(declaration: Callable[..., Any], tag: type) -> Callable[[F], F]:
    """Register the code of a `generic` function for one NamedTuple class."""

    def register(function: F) -> F:
        _IMPLEMENTATIONS[declaration][tag] = function
        return function

    return register


def bind(function: Callable[..., Any], *example: Any) -> Callable[..., Any]:
    """A kernel's entry point for arguments typed like `example`. It is quicker to call, since it checks no types."""
    signature = tuple(numba.typeof(argument) for argument in example)
    return cast(Callable[..., Any], cast(Any, function).compile(signature))
