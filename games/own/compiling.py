"""Compiling a user's plain functions, with the helpers that they call, and saying briefly why one will not compile."""

import dis
import inspect
import linecache
import re
import sys
import types
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba

from ...core.errors import RulesError, one_line

_LIBRARIES = {"numpy", "numba", "scipy", *sys.stdlib_module_names}
_PLACE = re.compile(r'File "([^"]+)", line (\d+)')
_PREAMBLE = re.compile(r"Failed in \w+ mode pipeline|Internal error|During:")


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


def _is_users(module: str) -> bool:
    return module.partition(".")[0] not in _LIBRARIES


class Compiler:
    """It works on copies, so the user's own functions stay plain Python. Every index is checked."""

    def __init__(self) -> None:
        self._done: dict[Any, Any] = {}
        self.files: set[str] = set()

    def compiled(self, function: Callable[..., Any], *argument_types: Any) -> Any:
        dispatcher = self._converted(function, set())
        try:
            with warnings.catch_warnings(action="ignore"):
                dispatcher.compile(argument_types)
        except Exception as error:
            raise RulesError(self._reason(function, error)) from None
        return dispatcher

    def _converted(self, value: Any, names: set[str]) -> Any:
        """A global as compiled code can use it. `names` are those that the code may look up in a module."""
        value = getattr(value, "py_func", value)
        if isinstance(value, list | range) or type(value) is tuple:
            return tuple(self._converted(item, names) for item in value)
        if isinstance(value, types.ModuleType) and _is_users(value.__name__):
            module = types.ModuleType(value.__name__)
            for name in names & vars(value).keys():
                setattr(module, name, self._converted(getattr(value, name), names - {name}))
            return module
        if inspect.isfunction(value) and _is_users(value.__module__ or ""):
            return self._done.get(value) or self._copy(value)
        return value

    def _copy(self, function: types.FunctionType) -> Any:
        scope, names = dict(function.__globals__), set(_names_in(function.__code__))
        cells = tuple(types.CellType() for _ in function.__closure__ or ())
        copy = types.FunctionType(function.__code__, scope, function.__name__, function.__defaults__, cells)
        self._done[function] = dispatcher = numba.njit(boundscheck=True)(copy)
        self.files.add(function.__code__.co_filename)
        scope.update({name: self._converted(scope[name], names) for name in names & scope.keys()})
        for cell, original in zip(cells, function.__closure__ or (), strict=True):
            cell.cell_contents = self._converted(original.cell_contents, names)
        return dispatcher

    def _reason(self, function: Callable[..., Any], error: Exception) -> str:
        text, names = re.sub(r"\x1b\[[\d;]*m", "", str(error)), {Path(file).name for file in self.files}
        places = [(file, int(line)) for file, line in _PLACE.findall(text) if Path(file).name in names]
        if missing := re.search(r"name '(\w+)' is not defined", text):  # Numba gives no line for this one.
            uses = ((one.__code__, step) for one in self._done for step in dis.get_instructions(one))
            places += [
                (code.co_filename, step.positions.lineno or 0)
                for code, step in uses
                if step.positions and step.argval == missing[1]
            ]
        code = getattr(function, "py_func", function).__code__
        file, line = places[0] if places else (code.co_filename, code.co_firstlineno)
        lines = [line.strip(" >") for line in text.splitlines() if line.strip() and not _PREAMBLE.match(line)]
        cause = " ".join(lines[: 2 if lines and lines[0].endswith(":") else 1])[:200] or one_line(error)
        return f"{place(file, line)}: {function.__name__} cannot be compiled: {cause}"


def place(file: str, line: int) -> str:
    source = linecache.getline(file, line).strip()[:80]
    return f"{Path(file).name}, line {line}" + (f" ({source})" if source else "")
