"""Turn counts and statistics into one long, standardised vector for each utterance."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from phonolid.base.errors import PhonolidError
from phonolid.base.storage import storable
from phonolid.decoder.frames import upper_triangle
from phonolid.models.counts import Counts

_RELEVANCE = 3.0
"""As in MAP adaptation, a class's mean is drawn towards its prior mean with the weight of this many frames."""
_SQUARINGS = 6
_DEVIATION_FLOOR = 0.1
_SHORTEST_SHARE = 0.05


@storable("Vectoriser", "order ngram_weight usual means scales least_lengths stats_weights")
@dataclass(frozen=True)
class Vectoriser:
    """Each table of n-grams and each block of statistics is a block of the vector, of unit length before weighting."""

    order: int
    ngram_weight: float
    prior_means: tuple[np.ndarray, ...]
    """For each block of statistics, each class's mean over the training data."""
    means: tuple[np.ndarray, ...]
    scales: tuple[np.ndarray, ...]
    least_lengths: tuple[float, ...]
    """Noise is most of a block's length, and fades as speech goes on. A block is never magnified more than those of
    the longer training clips were, so that an hour of speech stays in the range that calibration has seen."""
    stats_weights: tuple[float, ...] = ()
    """Of each block of statistics; by default 1."""

    @classmethod
    def fit(
        cls, sample: Sequence[Counts], order: int, ngram_weight: float, stats_weights: tuple[float, ...] = ()
    ) -> Vectoriser:
        totals = [block.sum(axis=0) for counts in sample for block in counts.first_order_stats]
        if stats_weights and len(stats_weights) != len(totals):
            raise PhonolidError(
                f"The tokenizers give {len(totals)} blocks of statistics. Give as many `stats_weights`."
            )
        prior_means = tuple(
            total[:, 1:] / (total[:, :1] + np.float32(1e-6)) if total.ndim == 2 else np.empty(0) for total in totals
        )
        blocks = _raw_blocks(sample, order, prior_means)
        deviations = [block.std(axis=0) for block in blocks]
        scales = tuple(1 / (values + np.float32(_DEVIATION_FLOOR * values.mean() + 1e-9)) for values in deviations)
        means = tuple(block.mean(axis=0) for block in blocks)
        standardised = ((block - mean) * scale for block, mean, scale in zip(blocks, means, scales, strict=True))
        least = (float(np.quantile(np.linalg.norm(block, axis=1), _SHORTEST_SHARE)) + 1e-9 for block in standardised)
        return cls(order, ngram_weight, prior_means, means, scales, tuple(least), stats_weights)

    @functools.cached_property
    def bounds(self) -> np.ndarray:
        return np.cumsum([0, *map(len, self.means)])

    @functools.cached_property
    def _block_weights(self) -> list[float]:
        tables = len(self.means) - len(self.prior_means)
        weights = np.array([*[self.ngram_weight] * tables, *(self.stats_weights or [1] * len(self.prior_means))])
        return (weights / np.linalg.norm(weights)).tolist()

    def __call__(self, streams: Sequence[Counts]) -> np.ndarray:
        vectors = np.empty((len(streams[0]), self.bounds[-1]), np.float32)
        for n, block in enumerate(self.blocks(streams)):
            vectors[:, self.bounds[n] : self.bounds[n + 1]] = block
        return vectors

    def blocks(self, streams: Sequence[Counts]) -> Iterator[np.ndarray]:
        """The parts of the vectors. Statistics that are one row, broadcast, give just that row."""
        for n, block in enumerate(_raw_blocks(streams, self.order, self.prior_means)):
            block -= self.means[n]
            block *= self.scales[n]
            lengths = np.maximum(np.sqrt(np.linalg.vecdot(block, block)), self.least_lengths[n])
            block *= (self._block_weights[n] / lengths)[:, None]
            yield block


def _raw_blocks(streams: Sequence[Counts], order: int, prior_means: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The n-gram blocks come first."""
    blocks = [_flattened_shares(counts.ngrams[order - 1].toarray()) for counts in streams if counts.ngrams]
    for stats, prior in zip((b for counts in streams for b in counts.first_order_stats), prior_means, strict=True):
        stats = stats if stats.strides[0] else stats[:1]
        if stats.ndim == 2:
            blocks.append(_flattened_spectra(stats))
        elif prior.size:
            occupancy, sums = stats[:, :, :1], stats[:, :, 1:]
            blocks.append(((sums - occupancy * prior) / (occupancy + _RELEVANCE)).reshape(len(stats), prior.size))
        else:
            blocks.append(_flattened_shares(stats[:, :, 0]))
    return blocks


def _flattened_shares(counts: np.ndarray) -> np.ndarray:
    """The fourth root of relative frequencies, which keeps common events from drowning rare ones."""
    shares = np.maximum(counts, 0) / (counts.sum(axis=1, keepdims=True) + np.float32(1e-9))
    return np.sqrt(np.sqrt(shares, out=shares), out=shares)


def _flattened_spectra(triangles: np.ndarray) -> np.ndarray:
    """The same for scatter matrices: a direction with the share s of the variance gets 1 − (1 − s)⁶⁴.

    That does what a matrix square root would, with six products in place of an eigendecomposition.
    """
    size = math.isqrt(2 * triangles.shape[1])
    flattened, identity = np.empty_like(triangles), np.eye(size, dtype=np.float32)
    for triangle, out in zip(triangles, flattened, strict=True):
        matrix = triangle.take(_symmetric_positions(size))
        matrix = identity - matrix / (matrix.trace() + np.float32(1e-9))
        for _ in range(_SQUARINGS):
            matrix = matrix @ matrix.T  # written so, it takes BLAS half the work
        (identity - matrix).take(upper_triangle(size), out=out)
    return flattened


@functools.cache
def _symmetric_positions(size: int) -> np.ndarray:
    """Where each cell of a symmetric matrix lies in its upper triangle."""
    positions = np.zeros((size, size), np.intp)
    positions.flat[upper_triangle(size)] = np.arange(size * (size + 1) // 2)
    return np.maximum(positions, positions.T)
