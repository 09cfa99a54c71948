"""The compile cache: Numba's own, with a lock, and made stale by an edit to any file that a kernel can use.

An entry carries a stamp, which is a digest of those files. They are found by reading the package's text, so a stamp is
the same whatever a process has imported so far. Code that is made at run time, as a game's rules are, also has a label,
which stands for all that it depends on outside those files.
"""

import contextlib
import contextvars
import functools
import hashlib
import importlib
import inspect
import itertools
import logging
import os
import pickle
import re
import secrets
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np

from ..files import write_whole
from .ahead import start_helpers

_KERNEL_FILE = re.compile(rb"jit import|import numba|from numba|# Kernels read")
_IMPORT = re.compile(rb"from (\.+)([\w.]*) import (\([^)]*|.*)")
_IMPLEMENTS = re.compile(rb"implements\(\s*([^,]*),\s*([^)]*)")
_DEFINES = re.compile(rb"\n(?:class|@generic\s+def) (\w+)")
# Each compiled function has a symbol for its environment, whose name starts with that of its package.
_FOREIGN_SYMBOL = re.compile(r"_ZN08NumbaEnv(?!5numba|5numpy|9plyground|13_3cdynamic_3e)")
_UNRESOLVED_SYMBOL = ".numba.unresolved$"
_PATIENCE = 60.0  # seconds to wait for another process's compile, since that process may be suspended
_POLL = 0.05
_MAX_FILES = 600  # of one function. Only labelled entries come to so many.

compile_log = logging.getLogger("plyground.compile")
_compile = contextvars.ContextVar[tuple[contextlib.ExitStack, Callable[[], None]]]("compile")


class Sources:
    """The package's files, as they were when this was made."""

    def __init__(self, root: Path) -> None:
        self._texts = {
            path: path.read_bytes() for top in root.glob("*/__init__.py") for path in top.parent.rglob("*.py")
        }
        self._kernel_files = {path: text for path, text in self._texts.items() if _KERNEL_FILE.search(text)}
        self._imports: dict[Path, list[Path]] = {}
        homes: dict[bytes, set[Path]] = {}
        for path, text in self._texts.items():
            for name in _DEFINES.findall(text):
                homes.setdefault(name, set()).add(path)
        # For each `implements`: its file, and where its generic and its class are defined, if their names tell.
        self._implementations = [
            (path, [homes[name] for name in names if name in homes])
            for path, text in self._kernel_files.items()
            for names in _IMPLEMENTS.findall(text)
        ]

    def stamp(self, *things: object) -> str:
        """A digest of the kernel files that code can use, if it starts from these functions and classes."""
        files = {Path(inspect.getfile(thing)) for thing in things}  # type: ignore[arg-type]
        outside = sorted(files - self._texts.keys())  # Its imports are not followed, so it may use anything.
        used = sorted(self._kernel_files) if outside else self.used_by(files)
        texts = [self._kernel_files[path] for path in used]
        return hashlib.sha256(b"\0".join([*texts, *map(Path.read_bytes, outside)])).hexdigest()[:10]

    def used_by(self, files: Iterable[Path]) -> list[Path]:
        """The kernel files that these import, however indirectly, or that implement a generic for a class in them."""
        reached = set[Path]()
        new = set(files)
        while new:
            reached |= new
            new = {file for path in new for file in self._imported_by(path)} - reached
            if not new:
                new = {path for path, needs in self._implementations if all(n & reached for n in needs)} - reached
        return sorted(reached & self._kernel_files.keys())

    def are_unchanged(self) -> bool:
        """After an edit, a module that is imported late may hold other code than its stamp stands for."""
        return all(path.read_bytes() == text for path, text in self._kernel_files.items())

    def _imported_by(self, path: Path) -> list[Path]:
        if path not in self._imports:
            found = []
            for dots, dotted, names in _IMPORT.findall(self._texts[path]):
                module = path.parents[len(dots) - 1].joinpath(*dotted.decode().split("."))
                found.append(module.with_suffix(".py"))
                if module / "__init__.py" in self._texts:
                    found += [module / f"{name}.py" for name in ["__init__", *re.findall(r"\w+", names.decode())]]
            self._imports[path] = [file for file in found if file in self._texts]
        return self._imports[path]


_SOURCES = Sources(Path(__file__).parents[2])


def _classes_in(kinds: Any) -> Iterator[type]:
    """The NamedTuple classes among these Numba types. They choose the code of `generic` functions."""
    for kind in kinds:
        if hasattr(kind, "instance_class"):
            yield kind.instance_class
        yield from _classes_in(getattr(kind, "types", ()))


class _Entries:
    """A kernel's compiled code, with one file for each signature and stamp. Each file starts with its checksum.

    Numba's own index notices edits to the kernel's file only. It also numbers its entries, so two processes that
    compile for two games at once can file one game's code under the other's name.
    """

    def __init__(self, folder: str, function: Callable[..., Any]) -> None:
        self._folder = Path(folder)
        self._function = function
        self.name = f"{function.__module__}.{function.__name__}"

    def path(self, key: Any) -> Path:
        """NAME-A-B-C.nbc, where A stamps the kernel, B stands for the signature, and C stamps its classes too."""
        which = hashlib.sha256(f"{key!r} {numba.__version__} {sys.implementation.cache_tag}".encode()).hexdigest()[:12]
        stamps = _SOURCES.stamp(self._function), _SOURCES.stamp(self._function, *_classes_in(key[0]))
        return self._folder / f"{self.name}-{stamps[0]}-{which}-{stamps[1]}.nbc"

    def load(self, key: Any) -> Any:
        path = self.path(key)
        stored = path.read_bytes()
        if hashlib.sha256(stored[32:]).digest() != stored[:32]:
            return None
        with contextlib.suppress(OSError):
            os.utime(path)  # The entries that were used last are kept.
        stored_key, code = pickle.loads(stored[32:])
        return code if stored_key == key else None

    def save(self, key: Any, code: Any) -> None:
        if not _SOURCES.are_unchanged():
            return
        path = self.path(key)
        data = importlib.import_module("numba.core.serialize").dumps((key, code))
        write_whole(path, hashlib.sha256(data).digest() + data, sync=False)
        self._prune(path)

    def _prune(self, newest: Path) -> None:
        """Delete the files that an edit has made stale, and then those that were used longest ago."""
        _, stamp, which, _ = newest.stem.split("-")
        last_used = {}
        for other in self._folder.glob(f"{self.name}-*"):
            with contextlib.suppress(FileNotFoundError):  # Another process may be pruning too.
                if stamp not in other.name or (which in other.name and other.stem != newest.stem):
                    other.unlink()
                else:
                    last_used[other] = other.stat().st_mtime_ns
        for other in sorted(last_used, key=last_used.__getitem__)[:-_MAX_FILES]:
            other.unlink(missing_ok=True)


class _Cache:
    """What a kernel's dispatcher asks for code. After a miss, it holds the entry's lock until the compile has ended.

    The system drops the lock of a process that is killed. Numba asks from inside its own lock, so whoever holds an
    entry's is compiling, or waiting for a kernel that this one calls, and waits cannot form a circle.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._numbas = importlib.import_module("numba.core.caching").FunctionCache(function)
        if not {"_cache_file", "_index_key", "_load_overload", "save_overload"} <= set(dir(self._numbas)):
            raise AttributeError("Numba's cache has changed")
        self._entries = self._numbas._cache_file = _Entries(self._numbas.cache_path, function)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._numbas, name)

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (code := self._load(signature, context)) is None:
            start_helpers()
            self._wait_for_lock(signature, context)
            if (code := self._load(signature, context)) is None:
                compile_log.info("compiling %s", self._entries.name)
        return code

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):  # A full disk costs the next process a compile, and nothing more.
            self._numbas.save_overload(signature, compiled)

    def _load(self, signature: Any, context: Any) -> Any:
        """Numba's `load_overload` first imports its whole compiler. Compiled code needs only the runtime."""
        with contextlib.suppress(Exception):  # Whatever is missing or damaged is compiled again.
            importlib.import_module("numba.core.runtime").rtsys.initialize(context)
            return self._numbas._load_overload(signature, context)

    def _wait_for_lock(self, signature: Any, context: Any) -> None:
        import filelock

        held, heed_signals = _compile.get()
        for attempt in range(round(_PATIENCE / _POLL)):
            try:
                entry = self._entries.path(self._numbas._index_key(signature, context.codegen()))
                held.enter_context(filelock.FileLock(entry.with_suffix(".lock")).acquire(blocking=False))
                return
            except filelock.Timeout:
                if attempt == 0:
                    compile_log.info("waiting for another process, which is compiling %s", self._entries.name)
            except Exception:  # Without a lock, two processes may both compile, and nothing more.
                return
            time.sleep(_POLL)
            heed_signals()


class _LabelledCache(_Cache):
    """For code that is made at run time. `maker` only places and stamps the entries, and `label` tells them apart."""

    def __init__(self, maker: Callable[..., Any], label: str) -> None:
        super().__init__(maker)
        config = numba.config
        settings = f"{sys.version} {np.__version__} {llvmlite.__version__} {config.OPT!r} {config.BOUNDSCHECK}"

        def key(signature: Any, codegen: Any) -> tuple[Any, ...]:
            return tuple(getattr(signature, "args", signature)), codegen.magic_tuple(), settings, label

        self._numbas._index_key = key
        # Symbols differ only by a counter's number, so closures from two processes could take each other's place.
        identities = importlib.import_module("numba.core.bytecode").FunctionIdentity
        identities._unique_ids = itertools.count(next(identities._unique_ids) + secrets.randbits(48))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(AttributeError):  # If Numba has changed, nothing is sure, so nothing is stored.
            if _stands_alone(compiled.library):
                super().save_overload(signature, compiled)


def _stands_alone(library: Any) -> bool:
    """Whether compiled code would be right in another process.

    It would not if it holds an address, if it has functions that call each other in a circle, which Numba links at run
    time, or if it has code from an extension of Numba, whose edits no label follows.
    """
    library._ensure_finalized()  # Until then, a C function lacks the code of those that it calls.
    symbols = [variable.name for variable in library._final_module.global_variables]
    is_tied = any(name.startswith(_UNRESOLVED_SYMBOL) or _FOREIGN_SYMBOL.match(name) for name in symbols)
    return not is_tied and not library.has_dynamic_globals


@contextlib.contextmanager
def one_compile(heed_signals: Callable[[], None]) -> Iterator[None]:
    """The block in which a kernel is loaded or compiled. A wait for a lock calls `heed_signals` now and then."""
    with contextlib.ExitStack() as held:
        token = _compile.set((held, heed_signals))
        held.callback(_compile.reset, token)
        yield


def attach_cache(dispatcher: Any, function: Callable[..., Any], label: str | None = None) -> None:
    """This needs Numba's private classes, and a writable folder. Without either, kernels still compile and run.

    With a `label`, `function` only places and stamps the entry, and the label tells what the dispatcher's code is.
    """
    try:
        dispatcher._cache = _Cache(function) if label is None else _LabelledCache(function, label)
    except Exception as error:
        _report_no_cache(isinstance(error, RuntimeError))


@functools.cache
def _report_no_cache(no_folder: bool) -> None:
    cause = "set NUMBA_CACHE_DIR to a writable folder" if no_folder else f"Numba {numba.__version__} is not supported"
    logging.getLogger("plyground").warning("Compiled code cannot be cached, so every start is slow: %s.", cause)
