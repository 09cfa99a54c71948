"""Short vectors that stay in registers, and direct access to memory, for kernels.

LLVM lowers the vectors to whatever the processor has (AVX2, NEON or plain scalars). Numba's own vectoriser cannot do
this job: it keeps sums in memory, and its loop set-up costs more than a row of 32 floats does.

Vectors of one type combine with `+ - * & | ^ << >>` (a logical shift). `at` is a flat index into a C-contiguous
array, and is not checked.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

Vector = Any
# Whether kernels are compiled for a processor with one instruction for `leading_zeros`
COUNTS_ZEROS = "+avx512cd" in (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES)
_INDEX = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype = dtype
        self.count = count
        self.is_float = isinstance(dtype, types.Float)
        super().__init__(name=f"Lanes({dtype} x {count})")

    @property
    def llvm_suffix(self) -> str:
        return f"v{self.count}{'f' if self.is_float else 'i'}{self.dtype.bitwidth}"


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count))


def _define_operator(operation: Any, for_integers: str, for_floats: str) -> None:
    @infer_global(operation)
    class Typing(AbstractTemplate):
        def generic(self, args: Any, kws: Any) -> Any:
            return args[0](*args) if isinstance(args[0], Lanes) and args[0] == args[1] else None

    @lower_builtin(operation, Lanes, Lanes)
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, for_floats if signature.return_type.is_float else for_integers)(*args)


_define_operator(operator.add, "add", "fadd")
_define_operator(operator.sub, "sub", "fsub")
_define_operator(operator.mul, "mul", "fmul")
_define_operator(operator.and_, "and_", "")
_define_operator(operator.or_, "or_", "")
_define_operator(operator.xor, "xor", "")
_define_operator(operator.lshift, "shl", "")
_define_operator(operator.rshift, "lshr", "")


def _address(context: Any, builder: Any, array_type: Any, array: Any, at: Any, target: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), target.as_pointer())


def _call(builder: Any, name: str, result: Any, args: Any, **flags: Any) -> Any:
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [a.type for a in args]), name)
    return builder.call(function, args, **flags)


@intrinsic(prefer_literal=True)
def load(typing: Any, array: Any, at: Any, count: Any) -> Any:
    """`count` neighbouring elements; `count` is a constant."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    lanes = Lanes(array.dtype, count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, args[0], args[1], context.get_value_type(lanes))
        return builder.load(address, align=1)

    return lanes(array, types.int64, count), emit


@intrinsic
def store(typing: Any, array: Any, at: Any, vector: Any) -> Any:
    if vector.dtype != array.dtype:
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, args[0], args[1], args[2].type), align=1)
        return context.get_dummy_value()

    return types.none(array, types.int64, vector), emit


@intrinsic
def prefetch(typing: Any, array: Any, at: Any) -> Any:
    """Start fetching an element into the cache."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, args[0], args[1], ir.IntType(8))
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), [address, _INDEX(0), _INDEX(3), _INDEX(1)])
        return context.get_dummy_value()

    return types.none(array, types.int64), emit


@intrinsic
def claim(typing: Any, counter: Any, count: Any) -> Any:
    """Add `count` to an int64 `counter[0]` that threads share, and give what it held before."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(counter)(context, builder, args[0]).data
        return builder.atomic_rmw("add", data, args[1], "monotonic")

    return types.int64(counter, types.int64), emit


@intrinsic
def splat(typing: Any, value: Any, like: Any) -> Any:
    """`value` in every lane of a vector typed like `like`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        single = builder.insert_element(ir.Constant(args[1].type, ir.Undefined), args[0], _INDEX(0))
        return builder.shuffle_vector(single, single, ir.Constant(ir.VectorType(_INDEX, like.count), None))

    return like(like.dtype, like), emit


@intrinsic
def multiply_add(typing: Any, left: Any, right: Any, addend: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, f"llvm.fmuladd.{left.llvm_suffix}", args[0].type, args)

    return left(left, left, left), emit


@intrinsic
def where_set(typing: Any, gate: Any, vector: Any) -> Any:
    """`vector` in the lanes where `gate` is positive (floats) or not zero (integers), and zero elsewhere."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zero = ir.Constant(args[0].type, None)
        keep = builder.fcmp_ordered(">", args[0], zero) if gate.is_float else builder.icmp_signed("!=", args[0], zero)
        return builder.select(keep, args[1], zero)

    return gate(gate, gate), emit


@intrinsic
def fold(typing: Any, vector: Any) -> Any:
    """The sum of float lanes, or the union of integer lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        scalar = args[0].type.element
        if vector.is_float:
            name = f"llvm.vector.reduce.fadd.{vector.llvm_suffix}"
            return _call(builder, name, scalar, [scalar(-0.0), args[0]], fastmath=("reassoc",))
        return _call(builder, f"llvm.vector.reduce.or.{vector.llvm_suffix}", scalar, args)

    return vector.dtype(vector), emit


@intrinsic(prefer_literal=True)
def scratch(typing: Any, dtype: Any, count: Any) -> Any:
    """An uninitialised array on the calling function's stack; `count` is a constant. Never return it."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    array_type = types.Array(dtype.dtype, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        element = context.get_data_type(array_type.dtype)
        with builder.goto_entry_block():
            data = builder.alloca(element, size=count.literal_value)
            data.align = 64
        array = context.make_array(array_type)(context, builder)
        size = context.get_constant(types.intp, context.get_abi_sizeof(element))
        length = context.get_constant(types.intp, count.literal_value)
        context.populate_array(array, data=data, shape=[length], strides=[size], itemsize=size, meminfo=None)
        return array._getvalue()

    return array_type(dtype, count), emit


@intrinsic
def keep_apart(typing: Any) -> Any:
    """The subroutine that calls this is never inlined, so a recursive caller does not carry its scratch along."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.function.attributes.discard("alwaysinline")  # It inherits that from an inline caller.
        builder.function.attributes.add("noinline")
        return context.get_dummy_value()

    return types.none(), emit


@intrinsic
def convert(typing: Any, vector: Any, dtype: Any) -> Any:
    """The lanes as another type, as `astype` would give them. Floats are rounded to the nearest whole number."""
    source = vector.dtype
    result = Lanes(dtype.dtype, vector.count)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = args[0]
        target = context.get_value_type(result)
        if vector.is_float:
            return builder.fptosi(_call(builder, f"llvm.rint.{vector.llvm_suffix}", lanes.type, [lanes]), target)
        if result.is_float:
            return (builder.sitofp if source.signed else builder.uitofp)(lanes, target)
        if source.bitwidth > result.dtype.bitwidth:
            return builder.trunc(lanes, target)
        return (builder.sext if source.signed else builder.zext)(lanes, target)

    return result(vector, dtype), emit


@intrinsic
def same_bits(typing: Any, vector: Any, like: Any) -> Any:
    """The bits of `vector`, cut into lanes as those of `like` are."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], args[1].type)

    return like(vector, like), emit


@intrinsic
def smaller(typing: Any, left: Any, right: Any) -> Any:
    """The smaller in each lane, or `right` where either is not a number."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if left.is_float:
            return builder.select(builder.fcmp_ordered("<", *args), *args)
        return builder.select((builder.icmp_signed if left.dtype.signed else builder.icmp_unsigned)("<", *args), *args)

    return left(left, left), emit


@intrinsic
def larger(typing: Any, left: Any, right: Any) -> Any:
    """The larger in each signed integer lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.icmp_signed(">", *args), *args)

    return left(left, left), emit


@intrinsic
def shift_signed(typing: Any, vector: Any, bits: Any) -> Any:
    """`vector >> bits`, but a negative lane stays negative."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ashr(*args)

    return vector(vector, vector), emit


@intrinsic
def leading_zeros(typing: Any, vector: Any) -> Any:
    """In each lane. It is quick only where `COUNTS_ZEROS`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, f"llvm.ctlz.{vector.llvm_suffix}", args[0].type, [args[0], cgutils.false_bit])

    return vector(vector), emit


@intrinsic
def count_bits(typing: Any, vector: Any) -> Any:
    """The number of set bits in all the lanes together."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        counts = _call(builder, f"llvm.ctpop.{vector.llvm_suffix}", args[0].type, args)
        return _call(builder, f"llvm.vector.reduce.add.{vector.llvm_suffix}", args[0].type.element, [counts])

    return vector.dtype(vector), emit


@intrinsic
def positive_bits(typing: Any, vector: Any) -> Any:
    """A word with a bit for each integer lane that is above zero."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        above = builder.icmp_signed(">", args[0], ir.Constant(args[0].type, None))
        return builder.zext(builder.bitcast(above, ir.IntType(vector.count)), ir.IntType(64))

    return types.int64(vector), emit


@intrinsic
def viewed(typing: Any, array: Any, dtype: Any, shape: Any) -> Any:
    """The memory of an array, or at a pointer, as another type and shape. Nothing is checked."""
    view_type = types.Array(dtype.dtype, len(shape), "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data if isinstance(array, types.Array) else args[0]
        view = context.make_array(view_type)(context, builder)
        element = context.get_data_type(view_type.dtype)
        sizes = cgutils.unpack_tuple(builder, args[2])
        strides = [args[2].type.element(context.get_abi_sizeof(element))]
        for size in reversed(sizes[1:]):
            strides.insert(0, builder.mul(strides[0], size))
        data = builder.bitcast(data, element.as_pointer())
        context.populate_array(view, data=data, shape=sizes, strides=strides, itemsize=strides[-1], meminfo=None)
        return view._getvalue()

    return view_type(array, dtype, types.UniTuple(types.int64, len(shape))), emit


@intrinsic
def call_address(typing: Any, address: Any, first: Any, source: Any, second: Any, target: Any) -> Any:
    """Call the C function at `address` with two integers and the memory of two arrays. It returns an int64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = ir.IntType(64)
        read = context.make_array(source)(context, builder, args[2]).data
        written = context.make_array(target)(context, builder, args[4]).data
        function_type = ir.FunctionType(word, [word, read.type, word, written.type])
        function = builder.inttoptr(args[0], function_type.as_pointer())
        return builder.call(function, [args[1], read, args[3], written])

    return types.int64(types.int64, types.int64, source, types.int64, target), emit


def aligned(values: np.ndarray) -> np.ndarray:
    """A flat copy that starts on a cache line, so that no vector straddles two."""
    memory = np.empty(values.nbytes + 64, np.uint8)
    start = -memory.ctypes.data % 64
    copy = memory[start : start + values.nbytes].view(values.dtype)
    copy.reshape(values.shape)[...] = values
    return copy
