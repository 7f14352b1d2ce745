"""Matrix products in 16-bit integers. A processor multiplies twice as many of those as of floats in each cycle."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from phonolid.decoder.simd import WIDE_LANES, aligned, kernel

_LANES = 16 if WIDE_LANES > 16 else 8
"""Of 32 bits, in one register."""
_ROWS, _COLUMNS = 6, 2 * _LANES
"""Of a tile. Its twelve sums and their operands fill AVX2's sixteen registers."""
_LARGEST_INPUT = 2047


class IntegerMatrix:
    """Stands for a matrix on the right of `@`. Each column and each row of the input is rounded on its own scale."""

    __array_ufunc__ = None  # makes NumPy leave `inputs @ self` to us

    def __init__(self, matrix: np.ndarray) -> None:
        depth, self._columns = matrix.shape
        padded = np.pad(matrix.astype(np.float32), [(0, depth % 2), (0, -self._columns % _COLUMNS)])
        largest = min(_LARGEST_INPUT, (2**31 - 1) // (_LARGEST_INPUT * depth))  # no sum can overflow
        self._scales = np.abs(padded).max(axis=0) / np.float32(largest) + np.float32(1e-30)
        tiles = np.rint(padded / self._scales).reshape(-1, 2, len(self._scales) // _COLUMNS, _COLUMNS)
        self._packed = aligned(tiles.size // 2).view(np.int16).reshape(tiles.shape[2], -1)
        self._packed[:] = tiles.transpose(2, 0, 3, 1).reshape(self._packed.shape)

    def __rmatmul__(self, inputs: np.ndarray) -> np.ndarray:
        result = np.empty((len(inputs) + -len(inputs) % _ROWS, len(self._scales)), np.float32)
        _multiply(np.ascontiguousarray(inputs, np.float32), self._packed, self._scales, result)
        return result[: len(inputs), : self._columns]


@kernel
def _multiply(inputs: np.ndarray, packed: np.ndarray, column_scales: np.ndarray, result: np.ndarray) -> None:
    rows, depth = inputs.shape
    rounded = np.zeros((len(result), packed.shape[1] // _COLUMNS), np.int16)
    row_scales = np.zeros(len(result), np.float32)
    bits = inputs.view(np.int32)
    for row in range(rows):
        peak = np.int32(0)
        for k in range(depth):  # as integers, since a maximum of floats is not vectorised
            peak = np.int32(max(peak, np.int32(bits[row, k] & 0x7FFFFFFF)))
        row_scales[row] = np.int32(peak).view(np.float32) / _LARGEST_INPUT + 1e-30
        gain = np.float32(1) / row_scales[row]
        for k in range(depth):
            rounded[row, k] = np.int32(np.rint(inputs[row, k] * gain))
    for panel in range(len(packed)):
        for row in range(0, len(result), _ROWS):
            _tile(rounded, packed, row_scales, column_scales, result, row, panel)  # type: ignore[call-arg]


@intrinsic
def _tile(
    typing: Any, inputs: Any, packed: Any, row_scales: Any, column_scales: Any, result: Any, row: Any, panel: Any
) -> Any:
    """One tile of the result. LLVM turns the sums of neighbouring products into `pmaddwd`, or its like elsewhere."""
    int32 = ir.IntType(32)
    sums, floats = ir.VectorType(int32, _LANES), ir.VectorType(ir.FloatType(), _LANES)
    pairs, products = ir.VectorType(ir.IntType(16), 2 * _LANES), ir.VectorType(int32, 2 * _LANES)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        a, b, a_scales, b_scales, out = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:5], args, strict=False)
        )
        first_row, panel = args[5:]
        depth, panel_size, width = (builder.extract_value(array.shape, 1) for array in (a, b, out))
        number = first_row.type

        def at(array: Any, kind: Any, *offsets: Any) -> Any:
            address = array.data
            for offset in offsets:
                address = builder.gep(address, [number(offset) if isinstance(offset, int) else offset])
            return builder.bitcast(address, kind.as_pointer())

        def splat(value: Any) -> Any:
            vector = builder.insert_element(ir.VectorType(value.type, _LANES)(ir.Undefined), value, int32(0))
            return builder.shuffle_vector(vector, vector, sums([0] * _LANES))

        rows = [builder.add(first_row, number(n)) for n in range(_ROWS)]
        totals = [[cgutils.alloca_once_value(builder, sums([0] * _LANES)) for _ in range(2)] for _ in rows]
        with cgutils.for_range_slice(builder, number(0), depth, number(2)) as (k, _):
            start = builder.mul(panel, panel_size), builder.mul(k, number(_COLUMNS))
            weights = [builder.load(at(b, pairs, *start, n * _COLUMNS), align=2, typ=pairs) for n in range(2)]
            for row, row_totals in zip(rows, totals, strict=True):
                pair = builder.load(at(a, int32, builder.mul(row, depth), k), align=2, typ=int32)
                values = builder.sext(builder.bitcast(splat(pair), pairs), products)
                for weight, total in zip(weights, row_totals, strict=True):
                    both = builder.mul(values, builder.sext(weight, products))
                    even, odd = (builder.shuffle_vector(both, both, sums([*range(n, 2 * _LANES, 2)])) for n in range(2))
                    builder.store(builder.add(builder.load(total, typ=sums), builder.add(even, odd)), total)
        column = builder.mul(panel, number(_COLUMNS))
        for row, row_totals in zip(rows, totals, strict=True):
            row_scale = splat(builder.load(at(a_scales, floats.element, row), typ=floats.element))
            for n, total in enumerate(row_totals):
                scales = builder.load(at(b_scales, floats, column, n * _LANES), align=4, typ=floats)
                value = builder.fmul(
                    builder.sitofp(builder.load(total, typ=sums), floats), builder.fmul(scales, row_scale)
                )
                builder.store(value, at(out, floats, builder.mul(row, width), column, n * _LANES), align=4)

    return types.void(inputs, packed, row_scales, column_scales, result, types.intp, types.intp), emit
