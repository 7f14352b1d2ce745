"""Vectors of float32 or int32 for Numba kernels.

LLVM's loop vectoriser gives up on the short inner loops of a decoder. With this type they are vector code on every
processor: one AVX-512 instruction, two AVX2 or four NEON.
"""

import math
import operator
import os
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, overload, register_model

from phonolid.decoder.kernel_cache import keep_on_disk

LANES = 16
WIDE_LANES = 64 if "+avx512f" in os.environ.get("NUMBA_CPU_FEATURES", get_host_cpu_features()) else 16
"""Six vectors of this width fill three quarters of the processor's registers."""
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_INTRINSIC_FILES = Path(__file__), *Path(__file__).parent.glob("nnet/integer_tile.py")
_SOURCE_CHECKSUM = zlib.crc32(b"".join(map(Path.read_bytes, _INTRINSIC_FILES)))


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile `function` on first use, and keep the code on disk if there is anywhere to write it."""
    dispatcher: Any = njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)  # type: ignore[call-overload]
    keep_on_disk(dispatcher, _SOURCE_CHECKSUM)
    return dispatcher


def summing_kernel(function: Callable[..., Any]) -> Any:
    """A kernel whose sums may be added up in any order, which lets LLVM vectorise them."""
    return kernel(function, fastmath={"reassoc", "contract"})


class _Vector(types.Type):
    def __init__(self, lanes: int, dtype: Any = types.float32) -> None:
        super().__init__(f"{dtype}x{lanes}")
        self.lanes = lanes
        self.ir = ir.VectorType(ir.FloatType() if dtype == types.float32 else ir.IntType(32), lanes)


_vector = _Vector(LANES)


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, numba_type.ir)


def aligned(*shape: int) -> np.ndarray:
    """Uninitialised float32 that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    spare = np.empty(size + LANES, np.float32)
    offset = -spare.ctypes.data % (4 * LANES) // 4
    return spare[offset : offset + size].reshape(shape)


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, vector: Any) -> Any:
    if array_type.dtype not in (types.float32, types.int32) or array_type.layout != "C":
        raise TypeError("vectors live in C-ordered arrays of float32 or int32")
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), vector.as_pointer())


def _intrinsic(define: Callable[..., Any]) -> Any:
    return intrinsic(define)


def _pick(builder: Any, vector: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(lanes))(list(lanes)))


def _call(builder: Any, name: str, vector: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32"), [vector])


def _makers(lanes: int) -> tuple[Any, Any]:
    @_intrinsic
    def load(typing: Any, array: Any, offset: Any) -> Any:
        """`array.flat[offset : offset + lanes]`."""
        vector = _Vector(lanes, array.dtype)

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(_address(context, builder, array, args[0], args[1], vector.ir), align=4, typ=vector.ir)

        return vector(array, types.intp), emit

    @_intrinsic
    def splat(typing: Any, value: Any) -> Any:
        """One number in every lane. Anything but an int32 becomes a float32."""
        dtype = types.int32 if value == types.int32 else types.float32
        vector = _Vector(lanes, dtype)

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            first = builder.insert_element(vector.ir(ir.Undefined), args[0], ir.IntType(32)(0))
            return _pick(builder, first, [0] * lanes)

        return vector(dtype), emit

    return load, splat


load, splat = _makers(LANES)
load_wide, splat_wide = _makers(WIDE_LANES)


@_intrinsic
def store(typing: Any, array: Any, offset: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, args[0], args[1], args[2].type), align=4)

    return types.void(array, types.intp, value), emit


@_intrinsic
def keep_registers(typing: Any) -> Any:
    """Stop LLVM from inlining the kernel that calls this, where its caller's constants would crowd its registers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.function.attributes.add("noinline")

    return types.void(), emit


@_intrinsic
def if_greater(typing: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then if left > right else otherwise`, lane by lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(builder.fcmp_ordered(">", *args[:2]), *args[2:])
        # Without the fence, LLVM stores the result through a mask, which is very slow on AMD before Zen 4.
        return _call(builder, "arithmetic.fence", chosen)

    return _vector(_vector, _vector, _vector, _vector), emit


@_intrinsic
def round_to_pairs(typing: Any, first: Any, second: Any) -> Any:
    """Round two vectors to 16-bit integers, which then share each int32 lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # Adding this leaves a number's nearest integer in its lowest bits.
        low, high = (builder.bitcast(builder.fadd(x, _FLOATS([1.5 * 2**23] * LANES)), _INTEGERS) for x in args)
        return builder.or_(builder.and_(low, _INTEGERS([0xFFFF] * LANES)), builder.shl(high, _INTEGERS([16] * LANES)))

    return _Vector(LANES, types.int32)(_vector, _vector), emit


@_intrinsic
def add_pair_products(typing: Any, totals: Any, left: Any, right: Any) -> Any:
    """Add to each int32 the dot product of two pairs of 16-bit integers. LLVM makes `pmaddwd` of this, or its like."""
    count = 2 * totals.lanes

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        halves, wholes = (ir.VectorType(ir.IntType(bits), count) for bits in (16, 32))
        products = builder.mul(*(builder.sext(builder.bitcast(pairs, halves), wholes) for pairs in args[1:]))
        return builder.add(args[0], builder.add(*(_pick(builder, products, range(n, count, 2)) for n in range(2))))

    return totals(totals, totals, totals), emit


@_intrinsic
def to_float(typing: Any, integers: Any) -> Any:
    floats = _Vector(integers.lanes)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sitofp(args[0], floats.ir)

    return floats(integers), emit


@_intrinsic
def sqrt(typing: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, "sqrt", args[0])

    return _vector(_vector), emit


@_intrinsic
def _shift_to_exponent(typing: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(builder.shl(builder.bitcast(args[0], _INTEGERS), _INTEGERS([23] * LANES)), _FLOATS)

    return _vector(_vector), emit


@_intrinsic
def _split_exponent(typing: Any, value: Any) -> Any:
    """The exponent of a positive number, and its mantissa in [1, 2)."""
    pair = types.UniTuple(_vector, 2)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], _INTEGERS)
        exponent = builder.sub(builder.lshr(bits, _INTEGERS([23] * LANES)), _INTEGERS([127] * LANES))
        mantissa = builder.or_(builder.and_(bits, _INTEGERS([0x7FFFFF] * LANES)), _INTEGERS([127 << 23] * LANES))
        return cgutils.pack_array(builder, [builder.sitofp(exponent, _FLOATS), builder.bitcast(mantissa, _FLOATS)])

    return pair(_vector), emit


def _define(python_operator: Callable[..., Any], instruction: str) -> None:
    @_intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return getattr(builder, instruction)(*args, flags=["contract"])

        return left(left, right), emit

    def implementation(left: Any, right: Any) -> Any:
        return apply(left, right)

    @overload(python_operator)
    def _(left: Any, right: Any) -> Any:
        return implementation if left == right and isinstance(left, _Vector) else None


for _operator, _instruction in [
    (operator.add, "fadd"),
    (operator.sub, "fsub"),
    (operator.mul, "fmul"),
    (operator.truediv, "fdiv"),
]:
    _define(_operator, _instruction)


@njit(inline="always")
def maximum(left: Any, right: Any) -> Any:
    return if_greater(left, right, left, right)


@njit(inline="always")
def exp2(x: Any) -> Any:
    """2**x for x <= 0, within 4e-6 of its size, and never below 2**-120."""
    x = maximum(x, splat(-120.0))
    rounder = splat(1.5 * 2**23 + 127)  # adding it leaves the biased integer part of x in the lowest bits
    shifted = x + rounder
    f = x - (shifted - rounder)
    tail = splat(0.240223489) + f * (splat(0.0559219758) + f * splat(0.00966636852))
    return _shift_to_exponent(shifted) * (splat(1.0) + f * (splat(0.693121034) + f * tail))


@njit(inline="always")
def log2(x: Any) -> Any:
    """For x > 0, within 1e-5."""
    exponent, mantissa = _split_exponent(x)
    root = splat(2**0.5)
    z = (mantissa - root) / (mantissa + root)
    series = splat(2.88539008) + z * z * (splat(0.96179669) + z * z * splat(0.57707802))
    return exponent + splat(0.5) + z * series
