"""Turn counts into one long, standardised vector for each utterance."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phonolid.base.storage import storable
from phonolid.models.counts import Counts

_RELEVANCE = 3.0
"""A class's mean is drawn towards its prior mean with the weight of this many frames."""
_DEVIATION_FLOOR = 0.1
_SHORTEST_SHARE = 0.05


@storable("Vectoriser", "order ngram_weight usual means scales least_lengths")
@dataclass(frozen=True)
class Vectoriser:
    """Each table of n-grams and each block of sums is one block of the vector, of unit length before weighting."""

    order: int
    ngram_weight: float
    prior_means: tuple[np.ndarray, ...]
    """For each block of sums, each class's prior mean."""
    means: tuple[np.ndarray, ...]
    scales: tuple[np.ndarray, ...]
    least_lengths: tuple[float, ...]
    """Noise is most of a block's length, and fades as speech goes on. A block is never magnified more than those of
    the longer training clips were, so that an hour of speech stays in the range that calibration has seen."""

    @classmethod
    def fit(cls, sample: Sequence[Counts], order: int, ngram_weight: float) -> "Vectoriser":
        totals = [block.sum(axis=0) for counts in sample for block in counts.first_order_stats]
        prior_means = tuple(total[:, 1:] / (total[:, :1] + np.float32(1e-6)) for total in totals)
        blocks = cls(order, ngram_weight, prior_means, (), (), ())._raw_blocks(sample)
        deviations = [block.std(axis=0) for block in blocks]
        scales = tuple(1 / (own + np.float32(_DEVIATION_FLOOR * own.mean() + 1e-9)) for own in deviations)
        means = tuple(block.mean(axis=0) for block in blocks)
        standard = ((block - mean) * scale for block, mean, scale in zip(blocks, means, scales, strict=True))
        least = tuple(float(np.quantile(np.linalg.norm(own, axis=1), _SHORTEST_SHARE)) + 1e-9 for own in standard)
        return cls(order, ngram_weight, prior_means, means, scales, least)

    @cached_property
    def bounds(self) -> np.ndarray:
        return np.cumsum([0, *map(len, self.means)])

    def __call__(self, streams: Sequence[Counts]) -> np.ndarray:
        blocks = self._raw_blocks(streams)
        weights = np.where(np.arange(len(blocks)) < len(blocks) - len(self.prior_means), self.ngram_weight, 1)
        vectors = np.empty((len(streams[0]), self.bounds[-1]), np.float32)
        for n, (block, weight) in enumerate(zip(blocks, (weights / np.linalg.norm(weights)).tolist(), strict=True)):
            block -= self.means[n]
            block *= self.scales[n]
            lengths = np.maximum(np.sqrt(np.einsum("nd,nd->n", block, block)), self.least_lengths[n])
            np.multiply(block, (weight / lengths)[:, None], out=vectors[:, self.bounds[n] : self.bounds[n + 1]])
        return vectors

    def _raw_blocks(self, streams: Sequence[Counts]) -> list[np.ndarray]:
        """The n-gram blocks come first."""
        blocks = [_flattened_shares(counts.ngrams[self.order - 1].toarray()) for counts in streams if counts.ngrams]
        for sums, prior_means in zip(
            (block for counts in streams for block in counts.first_order_stats), self.prior_means, strict=True
        ):
            frames = sums[:, :, :1]
            if prior_means.size:
                blocks.append(
                    ((sums[:, :, 1:] - frames * prior_means) / (frames + _RELEVANCE)).reshape(
                        len(sums), prior_means.size
                    )
                )
            else:
                blocks.append(_flattened_shares(frames[:, :, 0]))
        return blocks


def _flattened_shares(counts: np.ndarray) -> np.ndarray:
    """The fourth root of relative frequencies, which keeps common events from drowning rare ones."""
    shares = np.maximum(counts, 0) / (counts.sum(axis=1, keepdims=True) + np.float32(1e-9))
    return np.sqrt(np.sqrt(shares, out=shares), out=shares)
