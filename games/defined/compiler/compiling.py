"""Compiling a user's plain functions with the helpers that they call, or saying briefly why one will not compile.

Compiled code is cached under a fingerprint of all that Numba reads to make it. A function that reaches a value of a
kind that we do not know has no fingerprint, and each process compiles it afresh.
"""

import dis
import enum
import hashlib
import inspect
import re
import sys
import types
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import byteflow, compiler, errors, ir_utils, untyped_passes
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import FunctionPass, register_pass

from ....core.digests import instructions_in
from ....core.errors import RulesError, one_line
from ....core.kernels.cache import compile_log
from ....core.kernels.jit import cache_on_disk
from .edits import (
    add_depth,
    drop_shortcuts,
    limit_depth,
    limit_loops,
    mark_generators,
    place,
    unroll_generator,
    without_clean_ups,
)
from .indexing import FrozenList, build_dicts, convert_indexes, keep_lists, widen_items
from .substitutes import substitute_calls

_LIBRARIES = {"numpy", "numba", "scipy", *sys.stdlib_module_names}
_MAX_COPIES = 100  # An inner function is copied into each call, which would never end if it called itself.
_PLACE = re.compile(r'File "([^"]+)", line (\d+)|(?:at|Raised from) (\S+) \((\d+)\)')
_PREAMBLE = re.compile(r"Failed in \w+ mode pipeline|Internal error|During:")
_PLAIN = "plain loops, numbers, tuples and arrays"
UNCOMPILED = "Or give define_game compiled=False, which runs any Python, slowly"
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


def _advice(text: str) -> str:
    """Numba's reason for not compiling a function, put in a user's words with what to write instead."""
    for pattern, words in _ADVICE.items():
        if match := re.search(pattern, text):
            return match.expand(words)
    lines = [line.strip(" >") for line in text.splitlines() if line.strip() and not _PREAMBLE.match(line)]
    cause = " ".join(lines[: 2 if lines and lines[0].endswith(":") else 1])[:200]
    return f"{cause}: write this line with {_PLAIN}"


def _edited(code: Any, *edits: Callable[[Any], None]) -> Any:
    for edit in edits:
        code._definitions = ir_utils.build_definitions(code.blocks)
        edit(code)
    code._definitions = ir_utils.build_definitions(code.blocks)
    return code


def _before_inlining(code: Any) -> Any:
    return _edited(code, drop_shortcuts, unroll_generator, mark_generators, substitute_calls, build_dicts, keep_lists)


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


def _add_to_set(runner: Any, state: Any, instruction: Any) -> None:
    """A set comprehension's step. Numba looks for the set on top of the stack, where the loop's iterator is."""
    value = state.pop()
    target = state.peek(instruction.arg)
    state.append(instruction, value=value, target=target, addvar=state.make_temp(), res=state.make_temp())


class _Pipeline(compiler.CompilerBase):
    """Numba's compiler, with the edits that a user's functions get."""

    def compile_extra(self, function: Any) -> Any:
        """Numba's lock keeps other threads out while its reader of bytecode is mended."""
        numbas = vars(byteflow.TraceRunner).get("op_SET_ADD")
        byteflow.TraceRunner.op_SET_ADD = _add_to_set
        try:
            return super().compile_extra(function)
        finally:
            byteflow.TraceRunner.op_SET_ADD = numbas

    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.passes = [(_Inline if one is untyped_passes.InlineClosureLikes else one, _) for one, _ in passes.passes]
        passes.add_pass_after(_Finish, untyped_passes.LiteralUnroll)
        passes.finalize()
        return [passes]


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


class _UnknownValueError(Exception):
    """We cannot tell what compiled code would take from a value."""


class _Fingerprint:
    """Describes compiled copies, with all that they reach, in plain values whose `repr` leaves nothing out.

    A `digest` would not do: it passes over line numbers, which compiled messages hold, and over what it cannot read.
    """

    def __init__(self, copies: Collection[Any]) -> None:
        self._copies = set(map(id, copies))
        self._numbers: dict[int, int] = {}  # A function that is met again is given by its number.

    def of(self, dispatcher: Any) -> str | None:
        try:
            return hashlib.sha256(repr(self._value(dispatcher, set())).encode()).hexdigest()
        except _UnknownValueError:
            return None

    def _function(self, function: Any) -> Any:
        if id(function) in self._numbers:
            return "function", self._numbers[id(function)]
        self._numbers[id(function)] = len(self._numbers)
        code = function.__code__
        names = {name for one in _codes_in(code) for name in one.co_names}
        loaded = {step.argval for step in instructions_in(code) if step.opname == "LOAD_GLOBAL"}
        scope = function.__builtins__ | function.__globals__
        used = {name: scope[name] for name in sorted(loaded & scope.keys())}
        held = tuple(cell.cell_contents for cell in function.__closure__ or ())
        return self._value((function.__name__, code, function.__defaults__, used, held), names)

    def _code(self, code: types.CodeType) -> Any:
        lines = [line for _, _, line in code.co_lines() if line]
        places = [place(code.co_filename, line) for line in sorted({code.co_firstlineno, *lines})]
        instructions = code.co_code, code.co_exceptiontable, code.co_flags, list(code.co_lines())
        arguments = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
        names = code.co_qualname, code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars
        return places, instructions, arguments, names, self._value(code.co_consts, set())

    def _value(self, value: Any, names: set[str]) -> Any:
        """`names` are those that the code may look up in a module."""
        kind = type(value)
        if value is None or value is Ellipsis or kind in (bool, float, complex, str, bytes):
            return value
        if kind is int:
            return "int", hex(value)  # Python limits the digits of a decimal.
        if id(value) in self._copies:
            return self._function(value.py_func)
        if kind is types.CodeType:
            return self._code(value)
        if kind in (tuple, frozenset, FrozenList):
            return kind.__name__, [self._value(item, names) for item in value]
        if kind is dict:
            return "dict", self._value(tuple(value.items()), names)
        if kind is slice:
            return "slice", self._value((value.start, value.stop, value.step), names)
        if (kind is np.ndarray or isinstance(value, np.generic)) and not value.dtype.hasobject:
            order = value.flags.c_contiguous, value.flags.f_contiguous
            return kind.__name__, repr(value.dtype), value.shape, order, hashlib.sha256(value.tobytes()).digest()
        if isinstance(value, np.dtype | numba.types.Number | numba.types.Boolean):
            return kind.__name__, repr(value)
        if kind is types.ModuleType:
            members = vars(value)
            reached = [(name, self._value(members[name], names - {name})) for name in sorted(names & members.keys())]
            return "module", value.__name__, reached
        if isinstance(value, enum.Enum):
            return self._named(kind), value.name
        if isinstance(value, tuple):
            return self._named(kind), self._value(tuple(value), names)
        return self._named(value)

    def _named(self, value: Any) -> Any:
        """A library's function or class, or one of the few kinds of class that a user's compiled code can use."""
        module = getattr(value, "__module__", "numpy") or ""  # A ufunc may not say.
        name = getattr(value, "__name__", "")
        if not _is_users(module) and getattr(sys.modules.get(module), name, None) is value:
            return module, name
        if isinstance(value, enum.EnumMeta):
            members: Any = value.__members__
            values = {key: member.value for key, member in members.items()}
            return module, name, issubclass(value, int), self._value(values, set())
        if isinstance(value, type) and issubclass(value, tuple) and hasattr(value, "_fields"):
            return module, name, value._fields, self._value(value.__new__.__defaults__, set())
        if isinstance(value, type) and issubclass(value, Exception):
            return module, name
        raise _UnknownValueError


class Compiler:
    """It works on copies, so the user's own functions stay plain Python. Every index is checked."""

    def __init__(self) -> None:
        self._helpers: dict[Any, Any] = {}
        self._rules: dict[Any, Any] = {}
        self._copies: list[Any] = []
        self.fingerprints: dict[Any, str | None] = {}  # of each copy that `rule` gave
        self.files: set[str] = set()

    def helper(self, function: Any) -> Any:
        """Its copy for other compiled functions to call, which compiles when one first does."""
        return self._helpers.get(function) or self._copy(function, _is_recursive(function))

    def rule(self, function: Any) -> Any:
        """Its copy for Plyground to call, which is cached if it has a fingerprint. It is not compiled yet."""
        function = getattr(function, "py_func", function)
        if function not in self._rules:
            dispatcher = self.helper(function)
            if _is_recursive(function):  # Its helper takes a depth, which Plyground does not give.
                dispatcher = self._copy(function, takes_depth=False)
            fingerprint = _Fingerprint(self._copies).of(dispatcher)
            if fingerprint is not None:
                cache_on_disk(dispatcher, Compiler.rule, fingerprint)
            self.fingerprints[dispatcher] = fingerprint
            self._rules[function] = dispatcher
        return self._rules[function]

    def compiled(self, function: Callable[..., Any], *argument_types: Any) -> Any:
        """Its `rule`, compiled or loaded for these types."""
        dispatcher = self.rule(function)
        if self.fingerprints[dispatcher] is None:
            compile_log.info("compiling %s, which cannot be cached", function.__name__)
        with global_compiler_lock:
            dispatcher.targetctx.refresh()  # Cached code may need symbols that Numba defines as it loads its parts.
        try:
            with warnings.catch_warnings(action="ignore"):
                dispatcher.compile(argument_types)
        except Exception as error:
            raise RulesError(self._reason(dispatcher.py_func, error)) from None
        return dispatcher

    def _copy(self, function: Any, takes_depth: bool) -> Any:
        # Numba imports a function's module to link or load its code, and the user's may not be there to import.
        scope = function.__globals__ | {"__name__": __name__}
        cells = tuple(types.CellType() for _ in function.__closure__ or ())
        code = without_clean_ups(function.__code__)
        copy = types.FunctionType(code, scope, function.__name__, function.__defaults__, cells)
        if takes_depth:
            add_depth(copy)
        dispatcher = numba.njit(boundscheck=True, pipeline_class=_Pipeline)(copy)
        self._helpers.setdefault(function, dispatcher)
        self._copies.append(dispatcher)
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
            codes = (code for one in self._helpers for code in _codes_in(one.__code__))
            places[:0] = [
                (code.co_filename, step.positions.lineno or 0)
                for code in codes
                for step in dis.get_instructions(code)
                if step.positions and step.argval == missing[1]
            ]
        file, line = places[0] if places else (function.__code__.co_filename, function.__code__.co_firstlineno)
        advice = _advice(text or one_line(error))
        return f"{place(file, line)}: {function.__name__} cannot be compiled: {advice}. {UNCOMPILED}"
