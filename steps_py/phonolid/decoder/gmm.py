"""State log-likelihoods of a diagonal GMM, as matrix products and a vectorised log-sum-exp."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from phonolid.base.storage import storable
from phonolid.decoder.simd import LANES, aligned, exp2, kernel, load, log2, maximum, splat, store

# One block of products stays in the processor's second-level cache.
_BLOCK_FRAMES = 384
_BLOCK_GAUSSIANS = 256


@storable
@dataclass(frozen=True)
class Gmm:
    coefficients: np.ndarray
    """[Gaussians, 2 * dimension + 1]: a weighted Gaussian's log-density is this times (x, x², 1)."""
    bounds: np.ndarray
    """State s owns the Gaussians from bounds[s] up to bounds[s + 1]."""

    def loglikes(self, features: np.ndarray) -> np.ndarray:
        """[frames, states]."""
        result = np.empty((len(features), len(self.bounds) - 1), np.float32)
        if not len(features):
            return result
        block_frames = LANES * math.ceil(len(features) / math.ceil(len(features) / _BLOCK_FRAMES) / LANES)
        terms = aligned(block_frames, self.coefficients.shape[1])
        products = aligned(max(len(group[1]) for group in self._groups), block_frames)
        for at in range(0, len(features), block_frames):
            _expand(features[at : at + block_frames], terms)
            for first_state, coefficients, bounds in self._groups:
                np.matmul(coefficients, terms.T, out=products[: len(coefficients)])
                _log_sum_exp(products, bounds, result[at : at + block_frames], first_state)
        return result

    @functools.cached_property
    def _groups(self) -> list[tuple[int, np.ndarray, np.ndarray]]:
        """Runs of whole states, with coefficients for logarithms to base 2."""
        base_two = (self.coefficients * math.log2(math.e)).astype(np.float32)
        _, firsts = np.unique(self.bounds[:-1] // _BLOCK_GAUSSIANS, return_index=True)
        runs = [
            (first, self.bounds[first : last + 1])
            for first, last in zip(firsts, [*firsts[1:], len(self.bounds)], strict=True)
        ]
        return [(int(first), base_two[own[0] : own[-1]], own - own[0]) for first, own in runs]


@kernel
def _expand(features: np.ndarray, terms: np.ndarray) -> None:
    frames, dimension = features.shape
    for t in range(frames):
        for d in range(dimension):
            terms[t, d] = features[t, d]
            terms[t, dimension + d] = features[t, d] * features[t, d]
        terms[t, 2 * dimension] = 1
    terms[frames:] = 0


@kernel
def _log_sum_exp(products: np.ndarray, bounds: np.ndarray, result: np.ndarray, first_state: int) -> None:
    """Sum each state's Gaussians, for 16 frames at a time."""
    width = products.shape[1]
    row = np.empty(width, np.float32)
    for state in range(len(bounds) - 1):
        begin, end = bounds[state] * width, bounds[state + 1] * width
        for t in range(0, width, LANES):
            peak = load(products, begin + t)
            for at in range(begin + width + t, end, width):
                peak = maximum(peak, load(products, at))
            total = splat(0.0)
            for at in range(begin + t, end, width):
                total = total + exp2(load(products, at) - peak)
            store(row, t, (peak + log2(total)) * splat(math.log(2.0)))
        for t in range(len(result)):
            result[t, first_state + state] = row[t]
