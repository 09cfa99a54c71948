"""How kernels are declared, and whether one is being compiled. docs/kernels.md is the guide to writing one.

No kernel allocates: callers pass the arrays in. That lets Numba's reference counting stay off, which halves the cost
of a call between kernels. Only a file that imports from this one, or that has a comment starting "Kernels read",
makes the cache stale, so the constants that a kernel reads must live in such a file.
"""

import functools
import gc
import logging
import math
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.ccallback import CFunc
from numba.extending import overload, register_jitable

from ..clock import awake_time
from ..signals import held_back
from .cache import attach_cache, compile_log, one_compile
from .pipelines import HELPER_OPTIONS, KERNEL_OPTIONS

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_KERNEL = _OPTIONS | KERNEL_OPTIONS
_HELPER = _OPTIONS | HELPER_OPTIONS
_GAP = 0.5  # seconds between two kernels of one compile, at most

_IMPLEMENTATIONS: dict[Callable[..., Any], dict[type, Callable[..., Any]]] = {}


class _BetweenPasses(event.Listener):
    def __init__(self, call: Callable[[], None]) -> None:
        self._call = call

    def on_start(self, event: Any) -> None:
        self._call()

    def on_end(self, event: Any) -> None:
        pass


def _compile(compile_now: Callable[[Any], Any], signature: Any) -> Any:
    """LLVM calls back into Python, and drops any exception raised there. So Ctrl-C waits for the next compiler pass."""
    collects = gc.isenabled()
    gc.disable()  # The compiler makes so many objects that looking for garbage takes a tenth of its time.
    try:
        with (
            held_back() as deliver,
            event.install_listener("numba:run_pass", _BetweenPasses(deliver)),
            one_compile(deliver),
        ):
            return compile_now(signature)
    finally:
        if collects:
            gc.enable()


def kernel(function: F) -> F:
    """A compiled function that Python calls. It is cached on disk, and runs without the GIL."""
    dispatcher = numba.njit(nogil=True, **_KERNEL)(function)
    cache_on_disk(dispatcher, function)
    return cast(F, dispatcher)


def cache_on_disk(dispatcher: Any, function: Callable[..., Any], label: str | None = None) -> None:
    """Keep what one of Numba's dispatchers compiles. `attach_cache` tells what the other arguments are."""
    attach_cache(dispatcher, function, label)
    dispatcher.compile = functools.partial(_compile, dispatcher.compile)


def c_function(function: Callable[..., Any], signature: Any, maker: Callable[..., Any], label: str | None) -> Any:
    """A closure with an `address` for kernels. It is cached if a `label` tells it from all else that `maker` makes."""
    compiled = CFunc(function, (signature.args, signature.return_type), {}, {})
    if label is not None:
        attach_cache(compiled, maker, label)
    _compile(lambda _: compiled.compile(), signature)
    return compiled


def recursive(function: F) -> F:
    """A function that kernels call and that calls itself. Pass it no literals: each would compile another copy.

    It compiles far sooner if it is annotated to return `int`, and whatever it returns is then made one.
    """
    return cast(F, numba.njit(no_cpython_wrapper=True, **_HELPER)(function))


def inline(function: F) -> F:
    """A function that is compiled into each kernel that calls it."""
    return cast(F, register_jitable(forceinline=True, **_HELPER)(function))


def subroutine(function: F) -> F:
    """A function that kernels call, too large to copy into each caller."""
    return cast(F, register_jitable(**_HELPER)(function))


def allocating(function: F) -> F:
    """A helper with Numba's reference counting on, for code that handles the arrays and lists of a user's rules."""
    return cast(F, register_jitable(**_HELPER | {"_nrt": True})(function))


def generic(declaration: F) -> F:
    """A function for kernels, whose code is chosen at compile time by the NamedTuple class of its first argument."""
    by_class = _IMPLEMENTATIONS[declaration] = {}

    @overload(declaration, strict=False, jit_options={"forceinline": True, **_HELPER})
    def select(*arguments: Any) -> Any:
        return by_class.get(arguments[0].instance_class) or by_class[object]

    return declaration


def implements(declaration: Callable[..., Any], tag: type) -> Callable[[F], F]:
    """Register the code of a `generic` function for one NamedTuple class, or with `object` for all the others."""

    def register(function: F) -> F:
        _IMPLEMENTATIONS[declaration][tag] = function
        return function

    return register


def bind(function: Callable[..., Any], *example: Any) -> Callable[..., Any]:
    """A kernel's entry point for arguments typed like `example`. It is quicker to call, since it checks no types."""
    signature = tuple(numba.typeof(argument) for argument in example)
    return cast(Callable[..., Any], cast(Any, function).compile(signature))


class _CompileWatch(event.Listener, logging.Handler):
    """Numba holds its lock to load a kernel too. Only the cache's log tells that from compiling one."""

    def __init__(self) -> None:
        logging.Handler.__init__(self)
        self.seconds = 0.0  # of loading and compiling, so far
        self._holders = 0
        self._held_since = 0.0
        self._has_missed = False
        self._ended = -math.inf
        self._counting = threading.Lock()

    @property
    def is_busy(self) -> bool:
        return self._has_missed or awake_time() < self._ended + _GAP

    def emit(self, record: logging.LogRecord) -> None:
        self._has_missed = self._holders > 0

    def on_start(self, _: Any) -> None:
        with self._counting:
            self._holders += 1
            if self._holders == 1:
                self._held_since = awake_time()

    def on_end(self, _: Any) -> None:
        with self._counting:
            if self._holders == 1:
                self.seconds += awake_time() - self._held_since
            self._holders = max(0, self._holders - 1)
            if self._has_missed and not self._holders:
                self._ended = awake_time()
                self._has_missed = False


@functools.cache
def compiler() -> _CompileWatch:
    """Tells whether this process is compiling. The page says so, and no search is charged for that time."""
    watched = _CompileWatch()
    event.register("numba:compiler_lock", watched)
    compile_log.setLevel(logging.INFO)
    compile_log.addHandler(watched)
    return watched
