"""Large matrices of weights, stored with one byte for each value."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phonolid.base.storage import storable
from phonolid.decoder.simd import summing_kernel

_MOST_ROWS_WITHOUT_BLAS = 12


@storable("ByteRows", "values scales")
@dataclass(frozen=True)
class QuantisedMatrix:
    """Each row has its own scale."""

    values: np.ndarray
    scales: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray) -> QuantisedMatrix:
        scales = (np.abs(matrix).max(axis=1, keepdims=True, initial=0) / 127 + 1e-30).astype(np.float32)
        return cls(np.round(matrix / scales).astype(np.int8, order="C"), scales)

    @cached_property
    def matrix(self) -> np.ndarray:
        return self.values * self.scales

    def products(self, vectors: np.ndarray, first: int) -> np.ndarray:
        """[vectors, rows]: each vector times each row's columns from `first` on."""
        if len(vectors) > _MOST_ROWS_WITHOUT_BLAS:
            return vectors @ self.matrix[:, first : first + vectors.shape[1]].T
        result = np.empty((len(vectors), len(self.values)), np.float32)
        _products(np.ascontiguousarray(vectors, np.float32), self.values, first, result)
        return result * self.scales.T


@summing_kernel
def _products(vectors: np.ndarray, values: np.ndarray, first: int, result: np.ndarray) -> None:
    """With few vectors, the time goes into reading the matrix, and bytes are a quarter of what BLAS would read."""
    for row in range(len(values)):
        for n in range(len(vectors)):
            total = np.float32(0)
            for k in range(vectors.shape[1]):
                total += vectors[n, k] * np.float32(values[row, np.uint64(first + k)])
            result[n, row] = total
