"""A recogniser's output on a chunk before any search, and the statistics that describe any span of it."""

import functools
from typing import NamedTuple

import numpy as np

from phonolid.decoder.features import FRAMES_PER_SECOND

STRIDE = 3
"""A network takes one step for this many frames."""
_PHONE_DIMENSION, _LAG_DIMENSION, _LAG = 64, 48, 3


class NnetOutput(NamedTuple):
    """One row for each step of speech."""

    phones: np.ndarray
    """Posteriors. The first phone is silence."""
    activations: tuple[np.ndarray, ...]
    """Of some layers' hidden units or, with `lagged`, the posteriors of the finest states."""
    embeddings: np.ndarray
    lagged: bool
    """Whether it has the statistics of format 1: raw scatter matrices, within a step and across `_LAG` steps."""

    def stats(self) -> tuple[np.ndarray, ...]:
        """The summed activations, the embeddings summed for each phone, and their scatter."""
        weights = 1 - self.phones[:, 0]
        by_phone = np.column_stack([self.phones.sum(axis=0), self.phones.T @ self.embeddings[:, :_PHONE_DIMENSION]])
        mass = weights.sum(keepdims=True)
        centred = self.embeddings - weights @ self.embeddings / max(mass[0], 1)
        weighted = centred * weights[:, None]
        scatter = (weighted.T @ centred).take(upper_triangle(centred.shape[1]))
        occupancy = np.concatenate([weights @ layer for layer in self.activations])[:, None]
        if not self.lagged:
            return occupancy, by_phone, scatter
        across = weighted[:-_LAG, :_LAG_DIMENSION].T @ centred[_LAG:, :_LAG_DIMENSION]
        return occupancy, by_phone, np.append(mass, scatter)[None], np.append(mass, across)[None]


class Frames(NamedTuple):
    loglikes: np.ndarray
    """[frames of speech, states]."""
    is_speech: np.ndarray
    """For each frame that the recogniser was given. A GMM takes them all for speech."""
    steps: NnetOutput | None = None

    @property
    def seconds(self) -> float:
        return len(self.loglikes) / FRAMES_PER_SECOND

    @property
    def stride(self) -> int:
        """How many times each row of `loglikes` stands there."""
        return STRIDE if self.steps else 1

    def sums(self) -> tuple[np.ndarray, ...]:
        """As one row of `Counts.first_order_stats`."""
        return self.steps.stats() if self.steps else ()

    def speech_during(self, span: slice) -> slice:
        """Rows of `loglikes`, for a span of the frames that the recogniser was given."""
        rows = rows_during(span, self.is_speech, self.stride)
        return slice(self.stride * rows.start, self.stride * rows.stop)

    def during(self, span: slice) -> Frames:
        speech, steps = self.speech_during(span), self.steps
        if steps:
            rows = slice(speech.start // STRIDE, speech.stop // STRIDE)
            activations = tuple(layer[rows] for layer in steps.activations)
            steps = NnetOutput(steps.phones[rows], activations, steps.embeddings[rows], steps.lagged)
        return Frames(self.loglikes[speech], self.is_speech[span], steps)


def rows_during(span: slice, is_speech: np.ndarray, stride: int) -> slice:
    """Of a table with one row for every `stride` frames of speech, the rows that begin in a span of all frames."""
    first, last, _ = span.indices(len(is_speech))
    return slice(*(-(-np.count_nonzero(is_speech[:edge]) // stride) for edge in (first, last)))


@functools.cache
def upper_triangle(size: int) -> np.ndarray:
    """Positions in a flattened square matrix."""
    return np.flatnonzero(np.triu(np.ones((size, size))))
