"""The inner loop of an 8-bit matrix product, in LLVM's instructions. Every processor gets the same integer sums."""

import itertools
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

_CHOSEN = config.CPU_FEATURES  # type: ignore[attr-defined]
_FEATURES = set((get_host_cpu_features() if _CHOSEN is None else _CHOSEN).split(","))
_HAS_VNNI = bool(_FEATURES & {"+avx512vnni", "+avxvnni"})
_LANES = 16 if "+avx512vnni" in _FEATURES else 8 if "+avx2" in _FEATURES else 4
"""Of 32 bits, in one register. A lane holds four inputs, or four weights of one column."""
ROWS, COLUMNS, DEPTH = 6 if _HAS_VNNI else 3, 2 * _LANES, 16
"""Of a tile, whose sums fill the registers; and how far along a row one round of its loop goes."""

_INT32 = ir.IntType(32)
_SUMS, _FLOATS = ir.VectorType(_INT32, _LANES), ir.VectorType(ir.FloatType(), _LANES)
_SHORTS, _BYTES = ir.VectorType(ir.IntType(16), 2 * _LANES), ir.VectorType(ir.IntType(8), 4 * _LANES)


@intrinsic
def multiply_tile(
    typing: Any, inputs: Any, packed: Any, ranges: Any, terms: Any, result: Any, row: Any, panel: Any
) -> Any:
    """The tile of `result` that begins at `row`, in one panel of columns. `IntegerLayer` describes the arrays."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        inputs, packed, ranges, terms, result = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:5], args, strict=False)
        )
        first_row, panel = args[5:]
        depth, width = (builder.extract_value(array.shape, 1) for array in (inputs, result))
        number = first_row.type

        def at(array: Any, kind: Any, *offsets: Any) -> Any:
            address = array.data
            for offset in offsets:
                address = builder.gep(address, [number(offset) if isinstance(offset, int) else offset])
            return builder.bitcast(address, kind.as_pointer())

        def load(array: Any, kind: Any, *offsets: Any) -> Any:
            return builder.load(at(array, kind, *offsets), align=4, typ=kind)

        rows, columns = [builder.add(first_row, number(n)) for n in range(ROWS)], range(0, COLUMNS, _LANES)
        totals = [cgutils.alloca_once_value(builder, _SUMS([0] * _LANES)) for _ in range(ROWS * len(columns))]
        with cgutils.for_range_slice(builder, number(0), depth, number(DEPTH)) as (k, _):
            start = builder.mul(builder.add(builder.mul(panel, depth), k), number(COLUMNS // 4))
            sums = [builder.load(total, typ=_SUMS) if _HAS_VNNI else None for total in totals]
            for step in range(DEPTH // 4):
                weights = [load(packed, _SUMS, start, step * COLUMNS + n) for n in columns]
                values = (_splat(builder, load(inputs, _INT32, builder.mul(row, depth), k, 4 * step)) for row in rows)
                pairs = ((value, weight) for value in values for weight in weights)
                sums = [_add_products(builder, so_far, *pair) for so_far, pair in zip(sums, pairs, strict=True)]
            for total, found in zip(totals, sums, strict=True):
                builder.store(
                    found if _HAS_VNNI else _add_shorts(builder, builder.load(total, typ=_SUMS), found), total
                )

        first_column = builder.mul(panel, number(COLUMNS))
        for total, (row, n) in zip(totals, itertools.product(rows, columns), strict=True):
            least, step = (_splat(builder, load(ranges, _FLOATS.element, row, row, m)) for m in range(2))
            scale, weight_sum, bias, floor = (load(terms, _FLOATS, *[width] * m, first_column, n) for m in range(4))
            value = builder.fmul(builder.sitofp(builder.load(total, typ=_SUMS), _FLOATS), builder.fmul(scale, step))
            value = builder.fadd(value, builder.fadd(builder.fmul(least, weight_sum), bias))
            value = builder.select(builder.fcmp_ordered(">", floor, value), floor, value)
            builder.store(value, at(result, _FLOATS, builder.mul(row, width), first_column, n), align=4)

    return types.void(inputs, packed, ranges, terms, result, types.intp, types.intp), emit


def _add_products(builder: Any, sums: Any, inputs: Any, weights: Any) -> Any:
    """To `sums`, the products of unsigned input bytes and signed weight bytes. Without VNNI, the sums have 16 bits."""
    if _HAS_VNNI:
        return _x86(builder, f"avx512.vpdpbusd.{32 * _LANES}", _SUMS, sums, inputs, weights)
    products = _pair_products(builder, inputs, weights)
    sums = products if sums is None else builder.add(sums, products)
    if "+avx2" in _FEATURES:  # empty assembly stops LLVM from reordering the additions, which would spill registers
        return builder.asm(ir.FunctionType(_SHORTS, [_SHORTS]), "", "=x,0", [sums], side_effect=True)
    return sums


def _add_shorts(builder: Any, total: Any, shorts: Any) -> Any:
    if "+avx2" in _FEATURES:
        return builder.add(total, _x86(builder, "avx2.pmadd.wd", _SUMS, shorts, _SHORTS([1] * _SHORTS.count)))
    return builder.add(total, builder.add(*_halves(builder, shorts, _SUMS, builder.ashr)))


def _pair_products(builder: Any, inputs: Any, weights: Any) -> Any:
    """Neighbouring products, summed in 16 bits."""
    if "+avx2" in _FEATURES:
        return _x86(builder, "avx2.pmadd.ub.sw", _SHORTS, *(builder.bitcast(x, _BYTES) for x in (inputs, weights)))
    halves = _halves(builder, inputs, _SHORTS, builder.lshr), _halves(builder, weights, _SHORTS, builder.ashr)
    return builder.add(*map(builder.mul, *halves, strict=True))


def _halves(builder: Any, vector: Any, kind: Any, shift_right: Any) -> tuple[Any, Any]:
    """The low and the high half of each element of that `kind`, widened."""
    vector, bits = builder.bitcast(vector, kind), kind([kind.element.width // 2] * kind.count)
    return shift_right(builder.shl(vector, bits), bits), shift_right(vector, bits)


def _splat(builder: Any, value: Any) -> Any:
    vector = builder.insert_element(ir.VectorType(value.type, _LANES)(ir.Undefined), value, _INT32(0))
    return builder.shuffle_vector(vector, vector, _SUMS([0] * _LANES))


def _x86(builder: Any, name: str, returns: Any, *operands: Any) -> Any:
    kind = ir.FunctionType(returns, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.{name}"), operands)
