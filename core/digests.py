"""A digest of what a user's code or data really is, which tells whether it is the same in another process or later.

A function counts with its instructions, its defaults, what it closes over, and the globals and helpers that it reaches.
Comments, docstrings and line numbers do not count. A library's functions and classes count by name alone.
"""

import bisect
import contextlib
import copyreg
import dis
import functools
import hashlib
import importlib.util
import inspect
import os
import random
import site
import sys
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

_INSTALLED = tuple(
    os.path.join(folder, "")
    for folder in (os.path.dirname(os.__file__), site.getusersitepackages(), *site.getsitepackages())
)
_METHODS = types.FunctionType | classmethod | staticmethod


def digest(value: Any, *, weights: bool = True) -> str:
    """Without `weights`, the tensors that torch modules hold count by their shapes alone."""
    return _Walk(weights).digest(value)[:32]


def is_library(module: str) -> bool:
    """Whether the module of this name is Python's, Plyground's or an installed package's."""
    top = module.partition(".")[0]
    if top in ("plyground", "__main__"):
        return top == "plyground" and not module.startswith(("plyground.examples", "plyground.tests"))
    try:
        spec = importlib.util.find_spec(top)
    except (ImportError, ValueError):
        return False
    if spec is None:
        return False
    places = [spec.origin] if spec.origin else spec.submodule_search_locations
    return any(place in ("built-in", "frozen") or place.startswith(_INSTALLED) for place in places or ())


@functools.singledispatch
def content_of(value: Any) -> Any:
    """What counts of an object: by default, what pickle would keep. A class may register something else."""
    try:
        reducer = copyreg.dispatch_table.get(type(value))
        parts = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:  # An open file or a lock counts by its kind alone.
        return None
    return parts if isinstance(parts, str) else [list(part) if isinstance(part, Iterator) else part for part in parts]


content_of.register(set | frozenset, lambda value: sorted(map(digest, value)))
content_of.register(types.MappingProxyType, dict)
content_of.register(types.MethodType, lambda method: (method.__func__, method.__self__))
content_of.register(classmethod | staticmethod, lambda method: method.__func__)
content_of.register(property, lambda one: (one.fget, one.fset))
content_of.register(functools.cached_property, lambda one: one.func)
content_of.register(type(functools.cache(int)), lambda cached: cached.__wrapped__)
# Its state is noise, and differs in every process unless it is seeded.
content_of.register(random.Random | np.random.Generator | np.random.RandomState, lambda generator: None)


@content_of.register
def _array(array: np.ndarray) -> Any:
    content = array.tolist() if array.dtype.hasobject else hashlib.sha256(array.tobytes()).digest()
    return str(array.dtype), array.shape, content


@content_of.register
def _code(code: types.CodeType) -> Any:
    """Python keeps a NOP for the sake of a line number, so jumps are counted in the other instructions."""
    steps = [step for step in dis.get_instructions(code) if step.opname not in ("NOP", "EXTENDED_ARG")]
    index = functools.partial(bisect.bisect_left, [step.offset for step in steps])

    def argument(step: dis.Instruction) -> Any:
        if step.opcode in dis.hasconst:
            return code.co_consts[step.arg or 0]
        return index(step.argval) if step.opcode in dis.hasjrel else step.argrepr or step.arg

    entries = dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    handlers = [(index(entry.start), index(entry.end), index(entry.target)) for entry in entries]
    return tuple(inspect.getargs(code)), [(step.opname, argument(step)) for step in steps], handlers


def instructions_in(code: types.CodeType) -> Iterator[dis.Instruction]:
    """With those of its inner functions and comprehensions."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from instructions_in(constant)


def _narrowed(value: Any, names: frozenset[str]) -> Any:
    """Of a user's module, only what code that uses these names can reach."""
    if not isinstance(value, types.ModuleType) or is_library(value.__name__):
        return value
    return {name: _narrowed(vars(value)[name], names - {name}) for name in sorted(names & vars(value).keys())}


def _function(function: types.FunctionType) -> Any:
    """What counts of a function: a library's name for it, or else its code and all that the code can read."""
    code = function.__code__
    scope = function.__globals__
    is_librarys = is_library(scope.get("__name__", ""))  # `functools.wraps` may have given it another's `__module__`.
    if is_librarys and is_library(function.__module__ or "") and "<" not in function.__qualname__:
        return function.__module__, function.__qualname__
    held: dict[Any, Any] = dict(enumerate(function.__defaults__ or ())) | (function.__kwdefaults__ or {})
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # The cell is still empty.
            held[name] = cell.cell_contents
    if is_librarys:  # A library made it, perhaps around a function of the user's.
        return code.co_qualname, held
    steps = list(instructions_in(code))
    for step in steps:
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in scope and not step.argval.startswith("__"):
            held["global", step.argval] = scope[step.argval]
        elif step.opname == "IMPORT_NAME":
            for name in (step.argval, f".{step.argval}"):
                with contextlib.suppress(Exception):  # The function may never reach this import.
                    full = importlib.util.resolve_name(name, scope.get("__package__"))
                    held["import", name] = None if is_library(full) else importlib.import_module(full)
    names = frozenset(step.argval for step in steps if step.opcode in dis.hasname)
    return code, {key: _narrowed(value, names) for key, value in held.items()}, vars(function)


def _members(owner: Any) -> dict[str, Any]:
    """Without the records that Python keeps in a class or a module, some of which appear only on first use."""
    return {
        name: value
        for name, value in sorted(vars(owner).items())
        if isinstance(value, _METHODS) or not (name[0] == name[-1] == "_" or name == "_abc_impl")
    }


class _Walk:
    """Digests a value from those of its parts. It visits each part once, so cycles and shared parts cost little."""

    def __init__(self, weights: bool) -> None:
        self._weights = weights
        self._depth = 0
        self._seen: dict[int, tuple[str, Any]] = {}  # Holding each value keeps its id from being used again.

    def digest(self, value: Any) -> str:
        if value is None or type(value) in (bool, int, float, complex, str, bytes):
            text = hex(value) if type(value) is int else repr(value)  # Python limits the digits of a decimal.
            return hashlib.sha256(text.encode()).hexdigest()
        if id(value) not in self._seen and self._depth < 200:  # A longer chain would overflow Python's stack.
            self._seen[id(value)] = f"a cycle to depth {self._depth}", value
            self._depth += 1
            text = " ".join(map(self.digest, self._parts(value)))
            self._depth -= 1
            self._seen[id(value)] = hashlib.sha256(text.encode()).hexdigest(), value
        return self._seen.get(id(value), ("too deep",))[0]

    def _parts(self, value: Any) -> Any:
        kind = type(value)
        torch = sys.modules.get("torch")
        if kind in (list, tuple):
            return kind.__name__, *value
        if kind is dict:
            return "dict", *value.keys(), *value.values()
        if kind.__module__.startswith("numba.") and hasattr(value, "py_func"):
            return "numba", value.py_func
        if isinstance(value, types.FunctionType):
            return "function", *_function(value)
        if isinstance(value, types.ModuleType):
            return "module", value.__name__ if is_library(value.__name__) else _members(value)
        if isinstance(value, type):
            if is_library(value.__module__):
                return "class", value.__name__, value.__module__.partition(".")[0]
            return "class", value.__name__, value.__bases__, _members(value)
        if torch and isinstance(value, torch.Tensor):
            if torch.nn.parameter.is_lazy(value):
                return ["a tensor yet to be made"]
            flat = value.detach().cpu().to_dense().contiguous().reshape(-1)
            return "tensor", str(value.dtype), tuple(value.shape), flat.view(torch.uint8).numpy()
        if torch and isinstance(value, torch.nn.Module):
            if hasattr(value, "_orig_mod"):  # from torch.compile
                return self._parts(value._orig_mod)
            added = sorted(vars(value).keys() - vars(torch.nn.Module()).keys())
            tensors = value._parameters | value._buffers
            if not self._weights:
                tensors = {name: one is None or tuple(one.size()) for name, one in tensors.items()}
            hooks = [*value._forward_pre_hooks.values(), *value._forward_hooks.values()]
            return kind, {name: vars(value)[name] for name in added}, dict(tensors), dict(value._modules), hooks
        if torch and isinstance(value, (torch.Generator, torch.utils.hooks.RemovableHandle)):  # noise, and a counter
            return [kind]
        return kind, content_of(value)
