"""State log-likelihoods of diagonal GMMs: a 16-bit matrix product, fused with a vectorised log-sum-exp.

A log-density is a constant plus the dot product of a Gaussian's weights with a frame's terms, (z, z² - 1) for each
standardised feature z. Both vectors are scaled to one length and rounded, so no sum can overflow. Each frame is one
vector lane, and the product never leaves the first-level cache.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from phonolid.decoder.simd import (
    LANES,
    WIDE_LANES,
    add_pair_products,
    aligned,
    exp2,
    keep_registers,
    kernel,
    load,
    load_wide,
    log2,
    maximum,
    round_to_pairs,
    splat,
    splat_wide,
    sqrt,
    store,
    to_float,
)

_GROUP = 6
"""Gaussians at a time. Their sums and the operands fill AVX2's sixteen registers."""
_LENGTH = 32767.0
_LONGEST_ROUNDED = 150.0
"""Rounding errs by about 1e-4 of the weights' length, so the few sharper Gaussians stay in floating point."""


class _Gaussians(NamedTuple):
    """In logarithms to base 2."""

    constants: np.ndarray
    weights: np.ndarray
    """[Gaussians, dimension, 2]."""
    pairs: np.ndarray
    """[groups, dimension, _GROUP]: the weights, rounded."""
    steps: np.ndarray
    """What 1 in `pairs` stands for."""
    sharp: np.ndarray
    """The numbers of those that do not bear rounding, and then one past all groups."""
    bounds: np.ndarray


class _Tile(NamedTuple):
    """The same for `WIDE_LANES` frames, which are the last axis."""

    terms: np.ndarray
    pairs: np.ndarray
    steps: np.ndarray


class Likelihoods:
    """Arguments are the fields of a `Gmm`."""

    def __init__(self, coefficients: np.ndarray, bounds: np.ndarray) -> None:
        linear, quadratic = np.hsplit(coefficients[:, :-1].astype(np.float64), 2)
        variances = -0.5 / quadratic
        centre = (linear * variances).mean(axis=0)
        spread = np.sqrt((linear * variances).var(axis=0) + variances.mean(axis=0))
        self._standardiser = np.array([centre, 1 / spread], np.float32)
        constants = coefficients[:, -1] + linear @ centre + quadratic @ (centre**2 + spread**2)
        weights = np.stack([(linear + 2 * quadratic * centre) * spread, quadratic * spread**2], axis=2)

        count = len(constants) + -len(constants) % _GROUP
        constants, weights = (np.resize(x / math.log(2), (count, *x.shape[1:])) for x in (constants, weights))
        lengths = np.linalg.norm(weights, axis=(1, 2))
        pairs = np.rint(weights * (_LENGTH / lengths)[:, None, None]).astype(np.int16).view(np.int32)
        self._gaussians = _Gaussians(
            constants.astype(np.float32),
            weights.astype(np.float32),
            pairs.reshape(-1, _GROUP, len(centre)).swapaxes(1, 2).copy(),
            (lengths / _LENGTH).astype(np.float32),
            np.append(np.flatnonzero(lengths > _LONGEST_ROUNDED), count),
            bounds.astype(np.int64),
        )
        self._ring_rows = 1 << (int(np.diff(bounds).max()) + _GROUP).bit_length()

    def __call__(self, features: np.ndarray) -> np.ndarray:
        dimension = self._standardiser.shape[1]
        result = np.empty((len(features), len(self._gaussians.bounds) - 1), np.float32)
        tile = _Tile(
            aligned(dimension, 2, WIDE_LANES), aligned(dimension, WIDE_LANES).view(np.int32), aligned(WIDE_LANES)
        )
        ring, row = aligned(self._ring_rows, WIDE_LANES), aligned(WIDE_LANES)
        _loglikes(
            np.ascontiguousarray(features, np.float32), self._standardiser, self._gaussians, tile, ring, row, result
        )
        return result


@kernel
def _loglikes(
    features: np.ndarray,
    standardiser: np.ndarray,
    gaussians: _Gaussians,
    tile: _Tile,
    ring: np.ndarray,
    row: np.ndarray,
    result: np.ndarray,
) -> None:
    """A tile of frames meets one group at a time. Each state is summed as soon as its Gaussians are in `ring`."""
    constants, weights, pairs, steps, sharp, bounds = gaussians
    terms, term_pairs, term_steps = tile
    for first in range(0, len(features), WIDE_LANES):
        frames = min(WIDE_LANES, len(features) - first)
        for t in range(WIDE_LANES):
            for k in range(len(terms)):
                terms[k, 0, t] = features[first + min(t, frames - 1), k]
        for t in range(0, WIDE_LANES, LANES):
            _round_terms(standardiser, terms, term_pairs, term_steps, t)
        state = n = 0
        for group in range(len(pairs)):
            _multiply(constants, pairs, steps, group, term_pairs, term_steps, ring)
            while sharp[n] < _GROUP * (group + 1):
                _multiply_floats(constants, weights, sharp[n], terms, ring)
                n += 1
            while state + 1 < len(bounds) and bounds[state + 1] <= _GROUP * (group + 1):
                for t in range(0, frames, LANES):
                    store(row, t, _log_sum_exp(ring, bounds[state], bounds[state + 1], t))
                for t in range(frames):
                    result[np.uint64(first + t), np.uint64(state)] = row[t]
                state += 1


@kernel
def _round_terms(standardiser: np.ndarray, terms: np.ndarray, pairs: np.ndarray, steps: np.ndarray, t: int) -> None:
    squared_length = splat(0.0)
    for k in range(len(terms)):
        at = 2 * k * WIDE_LANES + t
        z = (load(terms, at) - splat(standardiser[0, k])) * splat(standardiser[1, k])
        square = z * z - splat(1.0)
        store(terms, at, z)
        store(terms, at + WIDE_LANES, square)
        squared_length = squared_length + (z * z + square * square)
    gain = splat(_LENGTH) / sqrt(squared_length)
    store(steps, t, splat(1.0) / gain)
    for k in range(len(terms)):
        at = 2 * k * WIDE_LANES + t
        store(pairs, k * WIDE_LANES + t, round_to_pairs(gain * load(terms, at), gain * load(terms, at + WIDE_LANES)))


@kernel
def _multiply(
    constants: np.ndarray,
    pairs: np.ndarray,
    steps: np.ndarray,
    group: int,
    term_pairs: np.ndarray,
    term_steps: np.ndarray,
    ring: np.ndarray,
) -> None:
    keep_registers()
    a = b = c = d = e = f = splat_wide(np.int32(0))
    for k in range(len(term_pairs)):
        x = load_wide(term_pairs, k * WIDE_LANES)
        a = add_pair_products(a, x, splat_wide(pairs[group, k, 0]))
        b = add_pair_products(b, x, splat_wide(pairs[group, k, 1]))
        c = add_pair_products(c, x, splat_wide(pairs[group, k, 2]))
        d = add_pair_products(d, x, splat_wide(pairs[group, k, 3]))
        e = add_pair_products(e, x, splat_wide(pairs[group, k, 4]))
        f = add_pair_products(f, x, splat_wide(pairs[group, k, 5]))
    for n, sums in enumerate((a, b, c, d, e, f)):
        gaussian = np.uint64(_GROUP * group + n)
        products = to_float(sums) * load_wide(term_steps, 0) * splat_wide(steps[gaussian])
        store(ring, _place(ring, _GROUP * group + n), products + splat_wide(constants[gaussian]))


@kernel
def _multiply_floats(
    constants: np.ndarray, weights: np.ndarray, gaussian: int, terms: np.ndarray, ring: np.ndarray
) -> None:
    linear, quadratic = splat_wide(0.0), splat_wide(constants[gaussian])
    for k in range(len(terms)):
        linear = linear + load_wide(terms, 2 * k * WIDE_LANES) * splat_wide(weights[gaussian, k, 0])
        quadratic = quadratic + load_wide(terms, (2 * k + 1) * WIDE_LANES) * splat_wide(weights[gaussian, k, 1])
    store(ring, _place(ring, gaussian), linear + quadratic)


@njit(inline="always")
def _log_sum_exp(ring: np.ndarray, begin: int, end: int, t: int) -> Any:
    peak = load(ring, _place(ring, begin) + t)
    for gaussian in range(begin + 1, end):
        peak = maximum(peak, load(ring, _place(ring, gaussian) + t))
    total = splat(0.0)
    for gaussian in range(begin, end):
        total = total + exp2(load(ring, _place(ring, gaussian) + t) - peak)
    return (peak + log2(total)) * splat(math.log(2.0))


@njit
def _place(ring: np.ndarray, gaussian: int) -> int:
    """The ring has a power of two of rows."""
    return (gaussian & (len(ring) - 1)) * WIDE_LANES
