"""Edits to Numba's intermediate code, which is made from bytecode and so needs no source text.

Numba lacks generator expressions, so each becomes a loop that gives its consumer's answer, or else a list.

Endless loops and endless recursion get a limit. A loop counts its rounds in a register, and a function that can call
itself takes its depth as a further argument, with the place on the stack where it began. So
threads share nothing, and the code holds no address.
"""

import dis
import inspect
import linecache
import operator
import traceback
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
from numba.core import analysis, cgutils, ir, ir_utils
from numba.extending import intrinsic

from ....core.errors import RulesError, one_line

MAX_ROUNDS = 1_000_000  # of one loop, each time that it is entered
MAX_DEPTH = 3_000
MAX_STACK = 1 << 20  # bytes that recursion may take: half of what a thread has on Windows
_DEPTH_BITS = 12
_DEPTH = "_plyground_depth"  # the further argument
_GENERATOR = "<genexpr>"


class Writer:
    """Collects statements, all with the line of the user's statement that they stand for."""

    def __init__(self, block: Any, loc: Any) -> None:
        self.scope = block.scope
        self.loc = loc
        self.body: list[Any] = []

    def store(self, value: Any, target: Any = None) -> Any:
        target = target or self.scope.redefine(ir_utils.mk_unique_var("$edit"), self.loc)
        self.body.append(ir.Assign(value, target, self.loc))
        return target

    def constant(self, value: Any, target: Any = None) -> Any:
        return self.store(ir.Const(value, self.loc), target)

    def function(self, function: Any) -> Any:
        return self.store(ir.Global(function.__name__, function, self.loc))

    def call(self, function: Any, *arguments: Any, target: Any = None) -> Any:
        return self.store(ir.Expr.call(self.function(function), list(arguments), (), self.loc), target)

    def insert_before(self, block: Any, statement: Any) -> None:
        at = next(index for index, one in enumerate(block.body) if one is statement)
        block.body[at:at] = self.body


def statements(code: Any) -> list[tuple[Any, Any]]:
    """Each (block, statement), in a list that later edits leave alone."""
    return [(block, statement) for block in code.blocks.values() for statement in block.body]


def calls(code: Any) -> Iterator[tuple[Any, Any]]:
    for block, statement in statements(code):
        if isinstance(statement, ir.Assign) and operation(statement.value) == "call":
            yield block, statement


def operation(value: Any) -> str:
    return str(value.op) if isinstance(value, ir.Expr) else ""


def definition(code: Any, variable: Any) -> Any:
    """None if the variable is set in several places."""
    return ir_utils.guard(ir_utils.get_definition, code, variable)


def named(code: Any, variable: Any) -> Any:
    """The global, or the module's attribute, that a variable holds. None for all else."""
    found = definition(code, variable)
    if operation(found) == "getattr":
        owner = named(code, found.value)
        return getattr(owner, found.attr, None) if inspect.ismodule(owner) else None
    return found.value if isinstance(found, ir.Global | ir.FreeVar) else None


def forget(code: Any, variable: Any) -> None:
    """Empty a temporary variable that is no longer read, since Numba would still want a type for its value."""
    for _, statement in statements(code):
        if isinstance(statement, ir.Assign) and statement.target.name == variable.name and variable.is_temp:
            if isinstance(statement.value, ir.Var):  # It was handed on from another block.
                forget(code, statement.value)
            statement.value = ir.Const(None, statement.loc)


def without_clean_ups(code: types.CodeType) -> types.CodeType:
    """From Python 3.12, a comprehension has a hidden `try` that restores its variable. Numba misreads some."""
    constants = tuple(without_clean_ups(one) if inspect.iscode(one) else one for one in code.co_consts)
    has_own_try = any(step.opname == "PUSH_EXC_INFO" for step in dis.get_instructions(code))
    return code.replace(co_consts=constants, co_exceptiontable=code.co_exceptiontable if has_own_try else b"")


def drop_shortcuts(code: Any) -> None:
    """Python 3.14 writes `any(generator)` and its like twice: as a loop, if `any` is the built-in, and as a call.

    Only the call is kept, so that every Python's code reads the same.
    """
    for block in code.blocks.values():
        end = block.terminator
        truth: Any = definition(code, end.cond) if isinstance(end, ir.Branch) else None
        test: Any = definition(code, truth.args[0]) if operation(truth) == "call" and truth.args else None
        is_identity = operation(test) == "binop" and test.fn is operator.is_
        if is_identity and any(named(code, test.rhs) is one for one in (all, any, list, set, tuple)):
            block.body[-1] = ir.Jump(end.falsebr, end.loc)
            block.body[:] = [one for one in block.body if getattr(one, "value", None) not in (truth, test)]
            forget(code, test.rhs)
    for label in analysis.compute_cfg_from_blocks(code.blocks).dead_nodes():
        del code.blocks[label]


def mark_generators(code: Any) -> None:
    """In the function that holds them: name each for what consumes it, and drop a consumer that the loop replaces."""
    for _, statement in calls(code):
        call = statement.value
        consumer = named(code, statement.value.func)
        maker = _maker(code, definition(code, call.args[0])) if call.args else None
        if maker and consumer is next:
            _mark(maker, "next")
        elif maker and any(consumer is one for one in (all, any, sum)) and len(call.args) == 1 and not call.kws:
            _mark(maker, consumer.__name__)
            forget(code, call.func)
            statement.value = call.args[0]
    for _, statement in calls(code):
        if maker := _maker(code, statement.value):
            _mark(maker, "list")


def _maker(code: Any, call: Any) -> Any:
    maker: Any = definition(code, call.func) if operation(call) == "call" else None
    return maker if operation(maker) == "make_function" and maker.code.co_name == _GENERATOR else None


def _mark(maker: Any, consumer: str) -> None:
    maker.code = maker.code.replace(co_name=_GENERATOR + consumer, co_flags=maker.code.co_flags & ~inspect.CO_GENERATOR)


def unroll_generator(code: Any) -> None:
    """In a marked generator itself. Like Python, `all`, `any` and `next` stop at the item that settles them."""
    _, is_marked, consumer = code.func_id.code.co_name.partition(_GENERATOR)
    if not is_marked or not consumer:
        return
    first = code.blocks[min(code.blocks)]
    start = Writer(first, first.loc)
    empty = {"all": True, "any": False, "sum": 0}.get(consumer)
    answer = first.scope.redefine("answer$", first.loc)
    start.store(ir.Expr.build_list([], first.loc) if empty is None else ir.Const(empty, first.loc), answer)
    first.body[:0] = start.body
    for block in list(code.blocks.values()):
        if isinstance(block.terminator, ir.Return):
            block.body[-1:] = _returning(Writer(block, block.loc), answer)
        for at, statement in enumerate(block.body):
            if isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Yield):
                rest = [ir.Assign(ir.Const(None, block.loc), statement.target, block.loc), *block.body[at + 1 :]]
                block.body[at:] = _taking(code, Writer(block, statement.loc), consumer, statement.value, answer, rest)
                break


def _taking(code: Any, writer: Writer, consumer: str, item: Any, answer: Any, rest: list[Any]) -> list[Any]:
    """The statements that take the place of a `yield` of `item`, and of the `rest` of its block."""
    loc = writer.loc
    if consumer == "sum":
        writer.store(writer.store(ir.Expr.binop(operator.add, answer, item.value, loc)), answer)
        return writer.body + rest
    if consumer in ("list", "next"):
        writer.store(ir.Expr.call(writer.store(ir.Expr.getattr(answer, "append", loc)), [item.value], (), loc))
        if consumer == "list":
            return writer.body + rest
    settled = Writer(writer, loc)
    ends = _returning(settled, answer if consumer == "next" else settled.constant(consumer == "any"))
    stop = _new_block(code, writer, ends)
    go_on = _new_block(code, writer, rest)
    truth = writer.call(bool, answer if consumer == "next" else item.value)
    branch = ir.Branch(truth, go_on, stop, loc) if consumer == "all" else ir.Branch(truth, stop, go_on, loc)
    return [*writer.body, branch]


def _returning(writer: Writer, value: Any) -> list[Any]:
    result = writer.store(ir.Expr.cast(value, writer.loc))
    return [*writer.body, ir.Return(result, writer.loc)]


def _new_block(code: Any, writer: Writer, body: list[Any]) -> int:
    label: int = max(code.blocks) + 1
    code.blocks[label] = ir.Block(writer.scope, writer.loc)
    code.blocks[label].body = body
    return label


class EndlessError(RulesError):
    """A function of the rules does not return."""


def place(file: str, line: int) -> str:
    source = linecache.getline(file, line).strip()[:80]
    return f"{Path(file).name}, line {line}" + (f" ({source})" if source else "")


def add_depth(function: Any) -> None:
    """Numba reads the arguments from the signature, so the bytecode can stay as it is."""
    parameters = inspect.signature(function).parameters.values()
    depth = inspect.Parameter(_DEPTH, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=0)
    function.__signature__ = inspect.Signature([*parameters, depth])
    function.__defaults__ = (*(function.__defaults__ or ()), 0)


def _counter(loc: Any, name: str) -> Any:
    """A compiled function that adds one to a loop's rounds, and raises `EndlessError` at the limit."""
    message = f"{place(loc.filename, loc.line)}: a loop in {name} does not end (it went round {MAX_ROUNDS:,} times)"

    def count(typing: Any, so_far: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            with cgutils.if_unlikely(builder, builder.icmp_signed(">=", args[0], args[0].type(MAX_ROUNDS))):
                context.call_conv.return_user_exc(builder, EndlessError, (message,))
            return builder.add(args[0], args[0].type(1))

        return numba.int64(numba.int64), emit

    return intrinsic(count)


def _deeper(loc: Any, name: str) -> Any:
    """A compiled function from a caller's depth argument to its callee's. It raises `EndlessError` at either limit."""
    where = place(loc.filename, loc.line)
    message = f"{where}: {name} recurses without end ({MAX_DEPTH:,} calls deep, or {MAX_STACK >> 20} MB of stack)"

    def deeper(typing: Any, depth: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            word = args[0].type
            here = builder.ptrtoint(cgutils.alloca_once(builder, word), word)
            count = builder.and_(args[0], word((1 << _DEPTH_BITS) - 1))
            is_first = builder.icmp_signed("==", count, word(0))
            began = builder.select(is_first, here, builder.lshr(args[0], word(_DEPTH_BITS)))
            too_many = builder.icmp_signed(">=", count, word(MAX_DEPTH))
            too_large = builder.icmp_signed(">", builder.sub(began, here), word(MAX_STACK))
            with cgutils.if_unlikely(builder, builder.or_(too_many, too_large)):
                context.call_conv.return_user_exc(builder, EndlessError, (message,))
            return builder.or_(builder.shl(began, word(_DEPTH_BITS)), builder.add(count, word(1)))

        return numba.int64(numba.int64), emit

    return intrinsic(deeper)


def limit_loops(code: Any) -> None:
    for loop in analysis.compute_cfg_from_blocks(code.blocks).loops().values():
        header = code.blocks[loop.header]
        # The first line of a loop is that of its `while` or its `for`.
        lines = (one.loc for label in loop.body for one in code.blocks[label].body[-1:])
        writer = Writer(header, min(lines, key=lambda loc: loc.line))
        rounds = header.scope.redefine("rounds$", writer.loc)
        writer.call(_counter(writer.loc, code.func_id.func_name), rounds, target=rounds)
        header.body[:0] = writer.body
        for label in loop.entries:
            code.blocks[label].insert_before_terminator(ir.Assign(ir.Const(0, writer.loc), rounds, writer.loc))


def _is_literal(code: Any, variable: Any) -> bool:
    found = definition(code, variable)
    return isinstance(found, ir.Const | ir.Global | ir.FreeVar) and type(found.value) is int


def limit_depth(code: Any) -> None:
    first = code.blocks[min(code.blocks)]
    start = Writer(first, first.loc)
    given = code.arg_names
    depth = start.store(ir.Arg(_DEPTH, given.index(_DEPTH), first.loc)) if _DEPTH in given else start.constant(0)
    first.body[:0] = start.body
    for block, statement in calls(code):
        call = statement.value
        writer = Writer(block, statement.loc)
        callee = getattr(named(code, call.func), "py_func", None)
        if callee and _DEPTH in inspect.signature(callee).parameters:
            # Each literal argument would compile another copy of the callee.
            call.args = [writer.call(int, one) if _is_literal(code, one) else one for one in call.args]
            call.kws = [*call.kws, (_DEPTH, writer.call(_deeper(statement.loc, code.func_id.func_name), depth))]
            writer.insert_before(block, statement)


def located(error: BaseException, is_users: Callable[[str], bool]) -> str:
    """The error on one line, after the last place that it passed in a file of the user's."""
    if isinstance(error, RulesError):
        return str(error)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_users(frame.filename)]
    return (f"{place(frames[-1].filename, frames[-1].lineno or 0)}: " if frames else "") + one_line(error)
