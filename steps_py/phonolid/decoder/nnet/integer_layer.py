"""Dense layers with 8-bit weights and inputs.

A processor without VNNI multiplies bytes fastest if the products can be summed in 16 bits. So each column is scaled
until no eight weights that share such a sum can overflow it, whatever the input. That leaves them about seven bits.
"""

from collections.abc import Sequence

import numpy as np

from phonolid.decoder.nnet.integer_tile import COLUMNS, DEPTH, ROWS, multiply_tile
from phonolid.decoder.simd import aligned, kernel

_LARGEST_INPUT = 255
_LARGEST_SUM = 2**15 // _LARGEST_INPUT - 4
"""Of those eight weights that have one sign. Rounding may add a half to each."""
_ROWS_AT_ONCE = 360


class IntegerLayer:
    """`max(inputs @ matrix + bias, floor)`. Each column, and each row of the inputs, is rounded on its own scale.

    With `offsets`, a row is the rows at those distances from it, side by side, as in a time-delay layer. The first and
    last stand in for those beyond the ends.
    """

    __array_ufunc__ = None  # makes NumPy leave `inputs @ self` to us

    def __init__(
        self, matrix: np.ndarray, bias: np.ndarray | float = 0.0, floor: float = -np.inf, offsets: Sequence[int] = (0,)
    ) -> None:
        (depth, self._width), self._offsets = matrix.shape, np.array(offsets)
        columns = np.ascontiguousarray(matrix.T, np.float32)
        if depth % DEPTH or self._width % COLUMNS:
            columns = np.pad(columns, [(0, -self._width % COLUMNS), (0, -depth % DEPTH)])
        self._packed = aligned(columns.size // 4).view(np.int32).reshape(-1, columns.shape[1] // 4, COLUMNS)
        """[panels, depth / 4, columns of a panel], with four weights in each integer."""
        self._terms = np.zeros((4, len(columns)), np.float32)
        """Each column's scale, the sum of its weights, its bias and its floor."""
        self._terms[2, : self._width], self._terms[3] = bias, floor
        _pack(columns, self._packed, self._terms)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        inputs, rows = np.ascontiguousarray(inputs, np.float32), len(inputs) + -len(inputs) % ROWS
        result = np.empty((rows, self._terms.shape[1]), np.float32)
        rounded = np.zeros((min(rows, _ROWS_AT_ONCE), 4 * self._packed.shape[1]), np.uint8)
        ranges = np.zeros((len(rounded), 2), np.float32)
        for first in range(0, rows, _ROWS_AT_ONCE):
            _round(inputs, inputs.view(np.int32), first, self._offsets, rounded[: rows - first], ranges)
            _multiply(rounded[: rows - first], ranges, self._packed, self._terms, result[first:])
        return result[: len(inputs), : self._width]

    __rmatmul__ = __call__


@kernel
def _pack(columns: np.ndarray, packed: np.ndarray, terms: np.ndarray) -> None:
    rounded = np.empty(columns.shape[1], np.int8)
    fours = rounded.view(np.int32)
    for n in range(len(columns)):
        column, largest = columns[n], np.float32(1e-30)
        for first in range(0, len(column), DEPTH):
            for half in range(first, first + 4, 2):
                size = balance = np.float32(0)
                for k in range(DEPTH // 4):
                    even, odd = column[np.uint64(half + 4 * k)], column[np.uint64(half + 4 * k + 1)]
                    size, balance = size + (abs(even) + abs(odd)), balance + (even + odd)
                largest = max(largest, size + abs(balance))  # twice the larger of the two signs' sums
        gain, total = np.float32(2 * _LARGEST_SUM) / largest, 0
        for k in range(len(column)):
            rounded[k] = np.int32(np.rint(column[k] * gain))
            total += rounded[k]
        for k in range(len(fours)):
            packed[n // COLUMNS, k, n % COLUMNS] = fours[k]
        terms[0, n], terms[1, n] = 1 / gain, total / gain


@kernel
def _round(
    inputs: np.ndarray, bits: np.ndarray, first: int, offsets: np.ndarray, rounded: np.ndarray, ranges: np.ndarray
) -> None:
    """Each row from `first` on becomes `least + step * rounded`, and `ranges` keeps those two numbers.

    Zero stays exact. Most inputs are near it, and their errors would otherwise all have one sign.
    """
    last, width = len(inputs) - 1, inputs.shape[1]
    for row in range(len(rounded)):
        highest, lowest = np.int32(0), np.uint32(1 << 31)
        for offset in offsets:
            source = min(max(first + row + offset, 0), last)
            for k in range(width):  # as integers, since a maximum of floats is not vectorised
                highest, lowest = max(highest, bits[source, k]), max(lowest, np.uint32(bits[source, k]))
        least = np.uint32(lowest).view(np.float32)
        step = (np.int32(highest).view(np.float32) - least) / np.float32(_LARGEST_INPUT - 1) + np.float32(1e-30)
        gain = np.float32(1) / step
        zero = np.rint(-least * gain)
        for n, offset in enumerate(offsets):
            source = min(max(first + row + offset, 0), last)
            for k in range(width):
                rounded[row, np.uint64(n * width + k)] = np.int32(inputs[source, k] * gain + (zero + np.float32(0.5)))
        ranges[row, 0], ranges[row, 1] = -zero * step, step


@kernel
def _multiply(
    rounded: np.ndarray, ranges: np.ndarray, packed: np.ndarray, terms: np.ndarray, result: np.ndarray
) -> None:
    for panel in range(len(packed)):
        for row in range(0, len(rounded), ROWS):
            multiply_tile(rounded, packed, ranges, terms, result, row, panel)  # type: ignore[call-arg]
