"""State log-likelihoods of a diagonal GMM: a matrix product fused with a vectorised log-sum-exp.

BLAS spends much of a product this thin on packing and on writing it out. Here it never leaves the first-level cache.
"""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit

from phonolid.base.storage import storable
from phonolid.decoder.simd import (
    LANES,
    WIDE_LANES,
    aligned,
    exp2,
    keep_registers,
    kernel,
    load,
    load_wide,
    log2,
    maximum,
    splat,
    splat_wide,
    store,
)

_GROUP = 4


@storable("Gmm", "coefficients bounds")
@dataclass(frozen=True)
class Gmm:
    coefficients: np.ndarray
    """[Gaussians, 2 * dimension + 1]: a weighted Gaussian's log-density is this times (x, x², 1)."""
    bounds: np.ndarray
    """State s has the Gaussians from bounds[s] up to bounds[s + 1]."""

    @classmethod
    def from_parameters(
        cls, weights: np.ndarray, means: np.ndarray, variances: np.ndarray, bounds: np.ndarray
    ) -> "Gmm":
        constants = np.log(weights) + _log_density_at_zero(means, variances)
        return cls(np.column_stack([means / variances, -0.5 / variances, constants]).astype(np.float32), bounds)

    def parameters(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each Gaussian's weight, means and variances."""
        linear, quadratic = np.hsplit(self.coefficients[:, :-1].astype(np.float64), 2)
        variances = -0.5 / quadratic
        means = linear * variances
        return np.exp(self.coefficients[:, -1] - _log_density_at_zero(means, variances)), means, variances

    def loglikes(self, features: np.ndarray) -> np.ndarray:
        """[frames, states]."""
        packed, ring_rows = self._packed
        result = np.empty((len(features), len(self.bounds) - 1), np.float32)
        terms, ring = aligned(packed.shape[1], WIDE_LANES), aligned(ring_rows, WIDE_LANES)
        _loglikes(np.ascontiguousarray(features, np.float32), packed, self.bounds, terms, ring, result)
        return result

    @functools.cached_property
    def _packed(self) -> tuple[np.ndarray, int]:
        """[groups, terms, 4] coefficients for logarithms to base 2; and a power of two that any state fits in."""
        padded = np.pad(self.coefficients * math.log2(math.e), [(0, -len(self.coefficients) % _GROUP), (0, 0)])
        packed = padded.reshape(-1, _GROUP, padded.shape[1]).swapaxes(1, 2)
        return np.ascontiguousarray(packed, np.float32), 1 << (int(np.diff(self.bounds).max()) + _GROUP).bit_length()


def _log_density_at_zero(means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    return -0.5 * (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=1)


@kernel
def _loglikes(
    features: np.ndarray,
    packed: np.ndarray,
    bounds: np.ndarray,
    terms: np.ndarray,
    ring: np.ndarray,
    result: np.ndarray,
) -> None:
    """A tile of frames meets four Gaussians at a time. Each state is summed as soon as its Gaussians are in `ring`."""
    dimension = features.shape[1]
    row = np.empty(WIDE_LANES, np.float32)
    terms[:] = 1
    for first in range(0, len(features), WIDE_LANES):
        frames = min(WIDE_LANES, len(features) - first)
        for t in range(frames):
            for k in range(dimension):
                terms[k, t] = features[first + t, k]
                terms[dimension + k, t] = features[first + t, k] ** 2
        state = 0
        for group in range(len(packed)):
            _multiply(packed, group, terms, ring)
            while state + 1 < len(bounds) and bounds[state + 1] <= _GROUP * (group + 1):
                for t in range(0, frames, LANES):
                    store(row, t, _log_sum_exp(ring, bounds[state], bounds[state + 1], t))
                for t in range(frames):
                    result[first + t, state] = row[t]
                state += 1


@kernel
def _multiply(packed: np.ndarray, group: int, terms: np.ndarray, ring: np.ndarray) -> None:
    keep_registers()
    a = b = c = d = splat_wide(0.0)
    for k in range(len(terms)):
        x = load_wide(terms, k * WIDE_LANES)
        a = a + x * splat_wide(packed[group, k, 0])
        b = b + x * splat_wide(packed[group, k, 1])
        c = c + x * splat_wide(packed[group, k, 2])
        d = d + x * splat_wide(packed[group, k, 3])
    for n, products in enumerate((a, b, c, d)):
        store(ring, ((_GROUP * group + n) & (len(ring) - 1)) * WIDE_LANES, products)


@njit(inline="always")
def _log_sum_exp(ring: np.ndarray, begin: int, end: int, t: int) -> Any:
    mask = len(ring) - 1
    peak = load(ring, (begin & mask) * WIDE_LANES + t)
    for gaussian in range(begin + 1, end):
        peak = maximum(peak, load(ring, (gaussian & mask) * WIDE_LANES + t))
    total = splat(0.0)
    for gaussian in range(begin, end):
        total = total + exp2(load(ring, (gaussian & mask) * WIDE_LANES + t) - peak)
    return (peak + log2(total)) * splat(math.log(2.0))
