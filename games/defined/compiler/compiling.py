"""Compiling a user's plain functions, with the helpers that they call, and saying briefly why one will not compile."""

import dis
import inspect
import re
import sys
import types
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import compiler, errors, ir_utils, untyped_passes
from numba.core.compiler_machinery import FunctionPass, register_pass

from ....core.errors import RulesError, one_line
from .edits import add_depth, limit_depth, limit_loops, mark_generators, place, unroll_generator
from .indexing import FrozenList, build_dicts, convert_indexes, keep_lists, widen_items
from .substitutes import substitute_calls

# --- Numba's reason for not compiling a function, put in a user's words with what to write instead.

_PREAMBLE = re.compile(r"Failed in \w+ mode pipeline|Internal error|During:")
_PLAIN = "plain loops, numbers, tuples and arrays"
_ADVICE = {
    r"name '(\w+)' is not defined": r"\1 is not defined: check its spelling, and define it before the game",
    r"attribute 'deque'|global name 'deque'": "deque is not available: use a list, with append and pop",
    r"Untyped global name '(\w+)'": rf"\1 is not available to compiled rules: use functions, {_PLAIN} instead",
    r"an inner function is recursive|use of cell variable": (
        "an inner function calls itself: move it out, and pass it what it needs"
    ),
    r">>> \w+\(array\(.*\), list\(": "an array meets a list here: write np.array(...) around the list",
    r"Type of variable .* cannot be determined": "what a recursive call returns is unknown: loop over a list instead",
    r"runaway recursion": "it calls itself on every path, so it never returns: return where nothing is left to do",
    r"imprecise type|Cannot infer the type": "what an empty list holds is unknown: write [0][:0] for one of integers",
    r"function that may escape": "a lambda or an inner function that reads local variables cannot be passed on: "
    "write a loop that keeps the best so far",
    r"Can't unify return type": "it returns values of different kinds: return the same kind on every path",
    r"Cannot unify .* for '(\w+)": r"\1 holds values of different kinds: use one variable for each kind",
    r"getiter with parameters \((Tuple|Literal)": "a loop runs over items of different kinds: make them all alike",
    r"Unknown attribute '(\w+)' of type (\w+)": rf"this \2 has no \1 in compiled rules: write it with {_PLAIN}",
    r"unsupported NumPy function '([\w.]+)'": r"compiled rules lack \1: write a loop over the cells",
    r">>> setitem\((readonly|list\(\w+ x)|Cannot modify readonly": "a global is a constant: change a copy of it",
    r"(?s)No implementation of function.*?>>> (.*?)\n": rf"compiled rules lack \1: write it with {_PLAIN}",
    r"STORE_GLOBAL": "rules may not change a global: keep all that they need on the board",
    r"IMPORT_NAME": "an import inside a function is not available: move it to the top of the file",
}


def advice(text: str) -> str:
    for pattern, words in _ADVICE.items():
        if match := re.search(pattern, text):
            return match.expand(words)
    lines = [line.strip(" >") for line in text.splitlines() if line.strip() and not _PREAMBLE.match(line)]
    cause = " ".join(lines[: 2 if lines and lines[0].endswith(":") else 1])[:200]
    return f"{cause}: write this line with {_PLAIN}"


# --- Numba's compiler, with the edits that a user's functions get.

_MAX_COPIES = 100  # An inner function is copied into each call, which would never end if it called itself.


def _edited(code: Any, *edits: Callable[[Any], None]) -> Any:
    for edit in edits:
        code._definitions = ir_utils.build_definitions(code.blocks)
        edit(code)
    code._definitions = ir_utils.build_definitions(code.blocks)
    return code


def _before_inlining(code: Any) -> Any:
    return _edited(code, unroll_generator, mark_generators, substitute_calls, build_dicts, keep_lists)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Inline(untyped_passes.InlineClosureLikes):
    _name = "plyground_inline"

    def run_pass(self, state: Any) -> Any:
        """Numba has no hook for the inner functions that it reads. Its lock keeps other threads out meanwhile."""
        read = compiler.run_frontend
        copies = Counter[Any]()

        def read_inner(function: Any, **options: Any) -> Any:
            code = read(function, **options)
            key = (function.__code__.co_name, function.__code__.co_firstlineno)
            copies[key] += 1
            if copies[key] > _MAX_COPIES:
                raise errors.UnsupportedError("an inner function is recursive", loc=code.loc)
            return _before_inlining(code)

        compiler.run_frontend = read_inner
        try:
            _before_inlining(state.func_ir)
            return super().run_pass(state)
        finally:
            compiler.run_frontend = read


@register_pass(mutates_CFG=False, analysis_only=False)
class _Finish(FunctionPass):
    _name = "plyground_finish"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        _edited(state.func_ir, widen_items, convert_indexes, limit_depth, limit_loops)
        state.typingctx.refresh()  # The edits made new intrinsics.
        state.targetctx.refresh()
        return True


class Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.passes = [(_Inline if one is untyped_passes.InlineClosureLikes else one, _) for one, _ in passes.passes]
        passes.add_pass_after(_Finish, untyped_passes.LiteralUnroll)
        passes.finalize()
        return [passes]


# --- Compiling a user's plain functions, with the helpers that they call, and saying briefly why one will not compile.

_LIBRARIES = {"numpy", "numba", "scipy", *sys.stdlib_module_names}
_PLACE = re.compile(r'File "([^"]+)", line (\d+)|(?:at|Raised from) (\S+) \((\d+)\)')


def _codes_in(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _codes_in(constant)


def _is_users(module: str) -> bool:
    return module.partition(".")[0] not in _LIBRARIES


def _converted(value: Any, names: set[str], helper: Callable[[Any], Any]) -> Any:
    """A global as compiled code can use it. `names` are those that the code may look up in a module."""
    value = getattr(value, "py_func", value)
    if isinstance(value, list | range | set | frozenset) or type(value) is tuple:
        items = [_converted(item, names, helper) for item in value]
        if all(isinstance(item, tuple) for item in items) and len(set(map(len, items))) > 1:
            items = _of_one_type(items)
        return FrozenList(items) if isinstance(value, list | range) else tuple(items)
    if type(value) is dict:
        return {key: _converted(item, names, helper) for key, item in value.items()}
    if isinstance(value, np.ndarray) and not value.flags.forc:
        return value.copy()  # Numba would compile in its address.
    if isinstance(value, types.ModuleType) and _is_users(value.__name__):
        module = types.ModuleType(value.__name__)
        for name in names & vars(value).keys():
            setattr(module, name, _converted(getattr(value, name), names - {name}, helper))
        return module
    return helper(value) if inspect.isfunction(value) and _is_users(value.__module__ or "") else value


def _of_one_type(groups: list[Any]) -> list[Any]:
    """Tuples of several lengths have several types, which no loop can run over. Arrays have one."""
    try:
        cells = np.array([item for group in groups for item in group])
    except ValueError:
        return groups
    return np.split(cells, np.cumsum([len(group) for group in groups[:-1]])) if cells.dtype.kind == "i" else groups


def _surroundings(function: Any, helper: Callable[[Any], Any]) -> tuple[dict[str, Any], list[Any]]:
    """The globals that a function uses and the values that it closes over, converted."""
    names = {name for code in _codes_in(function.__code__) for name in code.co_names}
    used = {name: function.__globals__[name] for name in sorted(names & function.__globals__.keys())}
    held = [_converted(cell.cell_contents, names, helper) for cell in function.__closure__ or ()]
    return {name: _converted(value, names, helper) for name, value in used.items()}, held


def _is_recursive(function: Any) -> bool:
    reached: list[Any] = []
    _surroundings(function, reached.append)
    for helper in reached:
        _surroundings(helper, lambda found: reached.extend({found}.difference(reached)))
    return function in reached


class Compiler:
    """It works on copies, so the user's own functions stay plain Python. Every index is checked."""

    def __init__(self) -> None:
        self._done: dict[Any, Any] = {}
        self.files: set[str] = set()

    def compiled(self, function: Callable[..., Any], *argument_types: Any) -> Any:
        function = getattr(function, "py_func", function)
        dispatcher = self.helper(function)
        if _is_recursive(function):  # Its helper takes a depth, which the caller does not give.
            dispatcher = self._copy(function, takes_depth=False)
        try:
            with warnings.catch_warnings(action="ignore"):
                dispatcher.compile(argument_types)
        except Exception as error:
            raise RulesError(self._reason(function, error)) from None
        return dispatcher

    def helper(self, function: Any) -> Any:
        """Its copy, which compiles when it is first called."""
        return self._done.get(function) or self._copy(function, _is_recursive(function))

    def _copy(self, function: Any, takes_depth: bool) -> Any:
        scope = dict(function.__globals__)
        cells = tuple(types.CellType() for _ in function.__closure__ or ())
        copy = types.FunctionType(function.__code__, scope, function.__name__, function.__defaults__, cells)
        if copy.__module__ not in sys.modules:
            copy.__module__ = __name__  # Numba cannot link a recursive call in a module that it cannot find.
        if takes_depth:
            add_depth(copy)
        dispatcher = numba.njit(boundscheck=True, pipeline_class=Pipeline)(copy)
        self._done.setdefault(function, dispatcher)
        self.files.add(function.__code__.co_filename)
        used, held = _surroundings(function, self.helper)
        scope.update(used)
        for cell, value in zip(cells, held, strict=True):
            cell.cell_contents = value
        return dispatcher

    def _reason(self, function: Callable[..., Any], error: Exception) -> str:
        text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
        files = {Path(file).name: file for file in self.files}
        found = ((Path(match[1] or match[3]).name, int(match[2] or match[4])) for match in _PLACE.finditer(text))
        places = [(files[name], line) for name, line in found if name in files]
        if missing := re.search(r"name '(\w+)' is not defined", text):  # Numba gives no line for this one.
            codes = (code for one in self._done for code in _codes_in(one.__code__))
            places[:0] = [
                (code.co_filename, step.positions.lineno or 0)
                for code in codes
                for step in dis.get_instructions(code)
                if step.positions and step.argval == missing[1]
            ]
        file, line = places[0] if places else (function.__code__.co_filename, function.__code__.co_firstlineno)
        return f"{place(file, line)}: {function.__name__} cannot be compiled: {advice(text or one_line(error))}"
