"""Float32 vectors for Numba kernels.

LLVM's loop vectoriser gives up on the short inner loops of a decoder. With this type they are vector code on every
processor: one AVX-512 instruction, two AVX2 or four NEON.
"""

import math
import operator
import os
import zlib
from collections.abc import Callable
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
"""Four vectors of this width fill half of the processor's registers."""
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_SOURCE_CHECKSUM = zlib.crc32(Path(__file__).read_bytes())


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` on first use, and keep the code on disk if there is anywhere to write it."""
    dispatcher: Any = njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    keep_on_disk(dispatcher, _SOURCE_CHECKSUM)
    return dispatcher


class _Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        super().__init__(f"float32x{lanes}")
        self.lanes = lanes


_vector = _Vector(LANES)


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, ir.VectorType(ir.FloatType(), numba_type.lanes))


def aligned(*shape: int) -> np.ndarray:
    """Uninitialised float32 that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    spare = np.empty(size + LANES, np.float32)
    offset = -spare.ctypes.data % (4 * LANES) // 4
    return spare[offset : offset + size].reshape(shape)


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, floats: Any) -> Any:
    if array_type.dtype != types.float32 or array_type.layout != "C":
        raise TypeError("vectors live in C-ordered float32 arrays")
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), floats.as_pointer())


def _intrinsic(define: Callable[..., Any]) -> Any:
    return intrinsic(define)


def _makers(lanes: int) -> tuple[Any, Any]:
    floats = ir.VectorType(ir.FloatType(), lanes)

    @_intrinsic
    def load(typing: Any, array: Any, offset: Any) -> Any:
        """`array.flat[offset : offset + lanes]`."""

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(_address(context, builder, array, args[0], args[1], floats), align=4, typ=floats)

        return _Vector(lanes)(array, types.intp), emit

    @_intrinsic
    def splat(typing: Any, value: Any) -> Any:
        """One number in every lane."""

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            first = builder.insert_element(floats(ir.Undefined), args[0], ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes)([0] * lanes))

        return _Vector(lanes)(types.float32), emit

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
        return builder.select(builder.fcmp_ordered(">", *args[:2]), *args[2:])

    return _vector(_vector, _vector, _vector, _vector), emit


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
