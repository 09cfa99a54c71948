"""Bit operations, random numbers, and the set bits of a word as a list, all for kernels.

A bitboard is a signed 64-bit integer, since Numba turns a mix of signed and unsigned into a float. In return, a board
that may hold h8 must be shifted right with `shr`, and never meet `+`, `-` or `*`.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, make_attribute_wrapper, models, register_model

from .jit import inline, kernel

_WORD = ir.IntType(64)
_DEFINED_AT_ZERO = ir.Constant(ir.IntType(1), 0)


# Conversions inside kernels, typed as the Python numbers that annotations there stand for.
int64: Callable[[Any], int] = cast(Any, np.int64)
float32: Callable[[Any], float] = cast(Any, np.float32)


def signed(bits: int) -> int:
    """An unsigned 64-bit number as the signed one with the same bits."""
    return bits - (1 << 64) if bits >> 63 else bits


def bitboard(squares: Iterable[int]) -> int:
    return signed(sum(1 << square for square in set(squares)))


def _unary(emit: Callable[[Any, Any], Any]) -> Callable[[int], int]:
    def typer(context: Any, bits: Any) -> Any:
        return types.int64(types.int64), lambda _c, builder, _s, args: emit(builder, *args)

    return intrinsic(typer)


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Callable[[int, int], int]:
    def typer(context: Any, left: Any, right: Any) -> Any:
        return types.int64(types.int64, types.int64), lambda _c, builder, _s, args: emit(builder, *args)

    return intrinsic(typer)


popcount = _unary(lambda builder, bits: builder.ctpop(bits))
lowest = _unary(lambda builder, bits: builder.cttz(bits, _DEFINED_AT_ZERO))  # the lowest set square; 64 if none
without_lowest = _unary(lambda builder, bits: builder.and_(bits, builder.sub(bits, _WORD(1))))
shr = _binary(lambda builder, bits, count: builder.lshr(bits, count))
wrapping_add = _binary(lambda builder, left, right: builder.add(left, right))
wrapping_mul = _binary(lambda builder, left, right: builder.mul(left, right))

# The constants of the SplitMix64 generator.
_GOLDEN = signed(0x9E3779B97F4A7C15)
_MIX_1 = signed(0xBF58476D1CE4E5B9)
_MIX_2 = signed(0x94D049BB133111EB)


@inline
def draw(seed: int, index: int) -> int:
    """The `index`th random word of the stream `seed`. It keeps no state, so draws do not depend on their order."""
    word = wrapping_add(seed, wrapping_mul(wrapping_add(index, 1), _GOLDEN))
    word = wrapping_mul(word ^ shr(word, 30), _MIX_1)
    word = wrapping_mul(word ^ shr(word, 27), _MIX_2)
    return word ^ shr(word, 31)


@kernel
def derive_seed(seed: int, index: int) -> int:
    """`draw`, for Python."""
    return draw(seed, index)


@inline
def below(word: int, limit: int) -> int:
    """A random word as an integer in [0, limit), for a limit under 2**31."""
    return (shr(word, 32) * limit) >> 32


@inline
def unit(word: int) -> float:
    """A random word as a float in [0, 1)."""
    return shr(word, 11) * 2.0**-53


@inline
def key_hash(first: int, second: int) -> int:
    """32 well-mixed bits from a state's key."""
    word = wrapping_add(wrapping_mul(first ^ shr(first, 29), _MIX_1), wrapping_mul(second ^ shr(second, 31), _MIX_2))
    return shr(word, 32)


class _Iterator(types.SimpleIteratorType):
    def __init__(self) -> None:
        super().__init__("BitListIterator", types.int64)


class _BitList(types.SimpleIterableType):
    def __init__(self) -> None:
        super().__init__("BitList", _Iterator())


@register_model(_BitList)
class _ListModel(models.StructModel):
    def __init__(self, manager: Any, kind: _BitList) -> None:
        super().__init__(manager, kind, [("bits", types.int64), ("length", types.int64)])


@register_model(_Iterator)
class _IteratorModel(models.StructModel):
    def __init__(self, manager: Any, kind: _Iterator) -> None:
        left = types.EphemeralPointer(types.int64)
        super().__init__(manager, kind, [("bits", left), ("length", left)])


make_attribute_wrapper(_BitList, "bits", "bits")


@intrinsic
def bit_list(typing: Any, bits: Any, at_least: Any) -> Any:
    """The set bits of a word as an ascending list, which stays in two registers.

    It has a length, and takes `for`, `in` and an index, as an array does. So one loop serves both. A word has no bit
    64, so with `at_least` 1, a word of no bits is the list of that number.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        length = builder.select(builder.icmp_signed("==", args[0], _WORD(0)), args[1], builder.ctpop(args[0]))
        return cgutils.make_anonymous_struct(builder, [args[0], length])

    return _BitList()(types.int64, types.int64), emit


def _operation(function: Any, result: Any, *more: Any) -> Any:
    """Register `emit(builder, bits, length, *arguments)` as what `function` does to a list."""

    def register(emit: Any) -> None:
        @infer_global(function)
        class Typing(AbstractTemplate):
            def generic(self, args: Any, kws: Any) -> Any:
                return result(args[0], *more) if isinstance(args[0], _BitList) else None

        @lower_builtin(function, _BitList, *more)
        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return emit(builder, *cgutils.unpack_tuple(builder, args[0], 2), *args[1:])

    return register


def _take_lowest(builder: Any, word: Any) -> Any:
    bits = builder.load(word)
    builder.store(builder.and_(bits, builder.sub(bits, _WORD(1))), word)
    return builder.cttz(bits, cgutils.false_bit)


@_operation(len, types.int64)
def _length(builder: Any, bits: Any, length: Any) -> Any:
    return length


@_operation(operator.contains, types.boolean, types.int64)
def _contains(builder: Any, bits: Any, length: Any, number: Any) -> Any:
    is_set = builder.trunc(builder.lshr(bits, builder.and_(number, _WORD(63))), ir.IntType(1))
    is_extra = builder.and_(
        builder.icmp_signed("==", number, _WORD(64)), builder.icmp_signed(">", length, builder.ctpop(bits))
    )
    return builder.select(builder.icmp_unsigned("<", number, _WORD(64)), is_set, is_extra)


@_operation(operator.getitem, types.int64, types.int64)
def _item(builder: Any, bits: Any, length: Any, index: Any) -> Any:
    left = cgutils.alloca_once_value(builder, bits)
    with cgutils.for_range(builder, index):
        _take_lowest(builder, left)
    return _take_lowest(builder, left)


@lower_builtin("getiter", _BitList)
def _iterator(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    parts = [cgutils.alloca_once_value(builder, part) for part in cgutils.unpack_tuple(builder, args[0], 2)]
    return cgutils.make_anonymous_struct(builder, parts)


@lower_builtin("iternext", _Iterator)
@iternext_impl(RefType.UNTRACKED)
def _next(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    bits, length = cgutils.unpack_tuple(builder, args[0], 2)
    left = builder.load(length)
    builder.store(builder.sub(left, _WORD(1)), length)
    result.set_valid(builder.icmp_signed(">", left, _WORD(0)))
    result.yield_(_take_lowest(builder, bits))
