"""Everyday functions and methods that Numba lacks, and what compiled rules call in their place."""

# mypy: disable-error-code="no-untyped-def"

import copy
import inspect
import itertools
from typing import Any

import numpy as np
from numba import types
from numba.extending import overload, register_jitable

from .edits import Writer, calls, definition, forget, named, operation


@register_jitable
def _all(items):
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True


@register_jitable
def _any(items):
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


@register_jitable
def _all_along(array, axis):
    return (array == 0).sum(axis=axis) == 0


@register_jitable
def _any_along(array, axis):
    return (array != 0).sum(axis=axis) != 0


@register_jitable
def _max_along(array, axis):
    lines = array.T[::1, ::1] if axis % 2 == 0 else array[::1, ::1]
    most = np.empty(len(lines), array.dtype)
    for at in range(len(lines)):
        most[at] = max(list(lines[at]))
    return most


@register_jitable
def _min_along(array, axis):
    return -_max_along(-array, axis)


@register_jitable
def _max_or(items, default):
    return max(items) if len(items) else default


@register_jitable
def _min_or(items, default):
    return min(items) if len(items) else default


@register_jitable
def _max_by(items, key):
    listed = list(items)
    return listed[np.array([key(item) for item in listed]).argmax()]


@register_jitable
def _min_by(items, key):
    listed = list(items)
    return listed[np.array([key(item) for item in listed]).argmin()]


@register_jitable
def _next_or(items, default):
    for item in items:
        return item
    return default


@register_jitable
def _next(items):
    for item in items:
        return item
    raise StopIteration


@register_jitable
def _reversed(items):
    return list(items)[::-1]


@register_jitable
def _product(first, second):
    return [(one, other) for one in first for other in second]


@register_jitable
def _square(first, repeat):
    if repeat != 2:
        raise ValueError("product can repeat only twice")
    return _product(first, first)


@register_jitable
def _diagonal(array, offset=0):
    return np.diag(array, offset)


@register_jitable
def _trace(array, offset=0):
    return np.diag(array, offset).sum()


@register_jitable
def _copy(items):
    return items.copy()


@register_jitable
def _flip_along(array, axis):
    return array[::-1, ::1] if axis % 2 == 0 else array[::1, ::-1]


def _tuple(items):
    raise NotImplementedError


@overload(_tuple)
def _compiled_tuple(items):
    def cell(items):
        if len(items) != 2:
            raise TypeError("compiled rules make a tuple only of a row and a column: keep the list or the array")
        return items[0], items[1]

    return (lambda items: items) if isinstance(items, types.BaseTuple) else cell


def _sum(items):
    raise NotImplementedError


@overload(_sum)
def _compiled_sum(items):
    if isinstance(items, types.Array):
        return (lambda items: items.sum()) if items.ndim == 1 else (lambda items: items.sum(axis=0))
    return lambda items: sum(items)


def _abs(x):
    raise NotImplementedError


@overload(_abs)
def _compiled_abs(x):
    return (lambda x: np.abs(x)) if isinstance(x, types.Array) else (lambda x: abs(x))


@register_jitable
def _roll_along(array, shift, axis):
    order = np.roll(np.arange(array.shape[axis]), shift)
    return array[order].copy() if axis % 2 == 0 else array[:, order].copy()


def _tolist(array):
    raise NotImplementedError


@overload(_tolist)
def _compiled_tolist(array):
    if isinstance(array, types.Array) and array.ndim == 2:
        return lambda array: [_tolist(row) for row in array]
    return lambda array: [item + 0 for item in array]  # Adding widens an int8, as a Python int is wide.


# A function, or a method's name. A call goes to the first substitute that its arguments fit, or else stays as it is.
_SUBSTITUTES: list[tuple[tuple[Any, ...], Any]] = [
    ((all,), _all),
    ((any,), _any),
    ((np.all, "all"), _all_along),
    ((np.any, "any"), _any_along),
    ((np.max, np.amax, "max"), _max_along),
    ((np.min, np.amin, "min"), _min_along),
    ((max,), _max_or),
    ((max,), _max_by),
    ((min,), _min_or),
    ((min,), _min_by),
    ((next,), _next),
    ((next,), _next_or),
    ((reversed,), _reversed),
    ((itertools.product,), _product),
    ((itertools.product,), _square),
    ((np.diagonal, "diagonal"), _diagonal),
    (("trace",), _trace),
    ((copy.copy, copy.deepcopy), _copy),
    ((np.flip,), _flip_along),
    ((np.roll,), _roll_along),
    ((tuple,), _tuple),
    ((sum,), _sum),
    ((abs,), _abs),
    (("tolist",), _tolist),
]


def substitute_calls(code: Any) -> None:
    for block, statement in calls(code):
        call = statement.value
        callee = named(code, call.func)
        arguments = list(call.args)
        if callee is None and operation(method := definition(code, call.func)) == "getattr":
            callee = method.attr
            arguments = [method.value, *arguments]
        if call.vararg or ((callee is max or callee is min) and len(arguments) > 1) or isinstance(callee, np.ndarray):
            continue
        fitting = (new for olds, new in _SUBSTITUTES if callee in olds and _fits(new, arguments, dict(call.kws)))
        if substitute := next(fitting, None):
            writer = Writer(block, statement.loc)
            forget(code, call.func)
            call.func = writer.function(substitute)
            call.args = arguments
            writer.insert_before(block, statement)


def _fits(function: Any, arguments: list[Any], keywords: dict[str, Any]) -> bool:
    try:
        inspect.signature(function).bind(*arguments, **keywords)
    except TypeError:
        return False
    return True
