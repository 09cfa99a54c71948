"""Indexing as NumPy does it, where Numba does not: by a list, by a mask of the board's shape, by rows and columns.

Each such index becomes a type of our own, so nothing here changes what a user's other Numba code does.
"""

# mypy: disable-error-code="no-untyped-def"

import operator
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numba.core import imputils, ir
from numba.core.datamodel import models
from numba.extending import intrinsic, overload, register_jitable, register_model, typeof_impl

from .edits import Writer, definition, operation, statements


class FrozenList(tuple[Any, ...]):
    """A global list. Compiled code holds it as a tuple, but as an index a tuple picks other cells."""


typeof_impl.register(FrozenList, lambda value, context: typeof_impl(tuple(value), context))


class _FrozenListType(types.UniTuple):
    def __init__(self, dtype: Any, count: int) -> None:
        super().__init__(dtype, count)
        self.name = f"list({dtype} x {count})"


register_model(_FrozenListType)(models.UniTupleModel)


class _Cells(NamedTuple):
    both: tuple[np.ndarray, ...]  # rows and columns, nested so that Numba's own indexing declines them


class _Places(NamedTuple):
    nested: tuple[np.ndarray]  # indexes into `board.flat`


def _type_of(value: Any) -> Any:
    """None unless it is made of integers alone."""
    if not isinstance(value, tuple):
        return numba.typeof(value) if isinstance(value, int | np.integer) else None
    kinds = {_type_of(item) for item in value}
    if len(kinds) != 1 or None in kinds or hasattr(value, "_fields"):
        return None
    return (_FrozenListType if isinstance(value, FrozenList) else types.UniTuple)(kinds.pop(), len(value))


def _constant(kind: Any, value: Any) -> Any:
    def constant(typing):
        return kind(), lambda context, builder, signature, args: context.get_constant_generic(builder, kind, value)

    return intrinsic(constant)


def keep_lists(code: Any) -> None:
    """Numba would type each global list as a plain tuple."""
    for block, statement in statements(code):
        if isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Global | ir.FreeVar):
            kind = _type_of(statement.value.value)
            if "list" in str(kind):
                writer = Writer(block, statement.loc)
                statement.value = writer.call(_constant(kind, statement.value.value))
                writer.insert_before(block, statement)


def build_dicts(code: Any) -> None:
    """Compiled code cannot hold a global dictionary, so it makes one wherever it reads the name."""
    for block, statement in statements(code):
        is_global = isinstance(statement, ir.Assign) and isinstance(statement.value, ir.Global | ir.FreeVar)
        if is_global and type(table := statement.value.value) is dict:
            writer = Writer(block, statement.loc)
            loc = statement.loc
            items = [tuple(writer.store(ir.Global("item", part, loc)) for part in item) for item in table.items()]
            statement.value = ir.Expr.build_map(items, len(items), None, None, loc)
            writer.insert_before(block, statement)


def convert_indexes(code: Any) -> None:
    for block, statement in statements(code):
        is_read = isinstance(statement, ir.Assign) and operation(statement.value) in ("getitem", "static_getitem")
        if not is_read and not isinstance(statement, ir.SetItem | ir.StaticSetItem):
            continue
        access = statement.value if is_read else statement
        writer = Writer(block, statement.loc)
        indexed = access.value if is_read else access.target
        if isinstance(access.index, ir.Var):
            access.index = writer.call(_index, indexed, access.index)
        elif list in map(type, access.index if isinstance(access.index, tuple) else [access.index]):
            access.index = None  # Without a constant index, Numba takes the variable.
            access.index_var = writer.call(_index, indexed, access.index_var)
        writer.insert_before(block, statement)


def widen_items(code: Any) -> None:
    """Rows and columns differ in type, so `[board[0], board[:, 0]]` could not be looped over."""
    values = [(block, one) for block, one in statements(code) if isinstance(one, ir.Assign)]
    looped = {id(definition(code, one.value.value)) for _, one in values if operation(one.value) == "getiter"}
    for block, statement in values:
        made = statement.value
        writer = Writer(block, statement.loc)
        if operation(made) == "build_list" or (operation(made) == "build_tuple" and id(made) in looped):
            for at, item in enumerate(made.items):
                if operation(definition(code, item)) in ("call", "getitem", "static_getitem", "getattr", "binop"):
                    made.items[at] = writer.call(_widened, item)
        elif operation(made) == "build_set":  # Else `{(0, 0)}` is a set that can hold that cell alone.
            made.items[:] = [writer.call(_widened, item) for item in made.items]
        writer.insert_before(block, statement)


def _passing_on(kind: Any) -> Any:
    """The code of an intrinsic that returns its last argument, which is of this type."""
    return lambda context, builder, _, args: imputils.impl_ret_borrowed(context, builder, kind, args[-1])


@intrinsic
def _widened(typing, item):
    kind = item.copy(layout="A") if isinstance(item, types.Array) else types.unliteral(item)
    return kind(kind), _passing_on(kind)


def _is_list(kind: Any) -> bool:
    return isinstance(kind, types.List | _FrozenListType | types.RangeType)


@intrinsic(prefer_literal=True)
def _index(typing, indexed, index):
    """An ordinary index passes through, at no cost in compiling or running."""
    parts = list(index) if isinstance(index, types.BaseTuple) and not _is_list(index) else [index]
    many = [_is_list(part) or isinstance(part, types.Array) for part in parts]
    is_mask = isinstance(index, types.Array) and index.dtype == types.boolean
    if is_mask and index.ndim == 2:
        convert = _masked
    elif isinstance(indexed, types.NumpyFlatType) and many == [True] and not is_mask:
        convert = _placed
    elif many == [True, True]:
        convert = _paired
    elif any(map(_is_list, parts)) and len(parts) <= 2:
        convert = _array if _is_list(index) else _arrays
    else:
        return index(indexed, index), _passing_on(index)
    function = typing.resolve_value_type(convert)
    inner = function.get_call_type(typing, (index,), {})
    signature = inner.return_type(indexed, *inner.args)
    return signature, lambda context, builder, _, args: context.get_function(function, inner)(builder, args[1:])


def _array(part):
    raise NotImplementedError


@overload(_array)
def _compiled_array(part):
    if isinstance(part, types.RangeType):
        return lambda part: np.arange(part.start, part.stop, part.step)
    return (lambda part: np.array(part)) if _is_list(part) else (lambda part: part)


@register_jitable
def _arrays(index):
    return _array(index[0]), _array(index[1])


@register_jitable
def _placed(index):
    return _Places((_array(index),))


@register_jitable
def _masked(mask):
    return _Cells(np.nonzero(mask))


@register_jitable
def _paired(index):
    return _Cells(np.broadcast_arrays(_array(index[0]), _array(index[1])))


def _picks_cells(array: Any, index: Any) -> bool:
    return getattr(index, "instance_class", None) is _Cells and getattr(array, "ndim", 0) == 2


@overload(operator.getitem, jit_options={"boundscheck": True})
def _read(array, index):
    def cells(array, index):
        rows = index.both[0]
        columns = index.both[1]
        picked = np.empty(rows.shape, array.dtype)
        for at in np.ndindex(rows.shape):
            picked[at] = array[rows[at], columns[at]]
        return picked

    def flat(array, index):
        return np.array([array[at] for at in index.nested[0]])

    if getattr(index, "instance_class", None) is _Places:
        return flat
    return cells if _picks_cells(array, index) else None


@overload(operator.setitem, jit_options={"boundscheck": True})
def _write(array, index, value):
    def fill(array, index, value):
        rows = index.both[0]
        columns = index.both[1]
        for at in np.ndindex(rows.shape):
            array[rows[at], columns[at]] = value

    def spread(array, index, value):
        rows = index.both[0]
        columns = index.both[1]
        values = np.broadcast_to(np.asarray(value).copy(), rows.shape)
        for at in np.ndindex(rows.shape):
            array[rows[at], columns[at]] = values[at]

    if _picks_cells(array, index):
        return fill if isinstance(value, types.Number | types.Boolean) else spread
    return None


@overload(operator.eq)
def _equal(one, other):
    if {type(one), type(other)} == {types.List, _FrozenListType}:
        return lambda one, other: list(one) == list(other)
    return None
