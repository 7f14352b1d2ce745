"""What a recogniser hears in a chunk before any search, and the sums that describe any span of it."""

import functools
from typing import NamedTuple

import numpy as np

from phonolid.decoder.features import FRAMES_PER_SECOND

STRIDE = 3
"""A network takes one step for this many frames."""
_PHONE_DIMENSION, _LAG_DIMENSION, _LAG = 64, 48, 3


class NnetOutput(NamedTuple):
    """What a network makes of each step of speech."""

    phones: np.ndarray
    """Posteriors. The first phone is silence."""
    classes: np.ndarray
    """Posteriors of its finest classes."""
    embeddings: np.ndarray

    def sums(self) -> tuple[np.ndarray, ...]:
        """How often each fine class occurs, how each phone sounds, and how sounds go together and follow each other."""
        phones, classes, embeddings = self
        sounding = 1 - phones[:, 0]
        by_phone = np.column_stack([phones.sum(axis=0), phones.T @ embeddings[:, :_PHONE_DIMENSION]])
        mass = sounding.sum(keepdims=True)
        centred = embeddings - sounding @ embeddings / max(mass[0], 1)
        weighted = centred * sounding[:, None]
        together = (weighted.T @ centred).take(_upper_triangle(centred.shape[1]))
        following = weighted[:-_LAG, :_LAG_DIMENSION].T @ centred[_LAG:, :_LAG_DIMENSION]
        occupancy = sounding @ classes
        return occupancy[:, None], by_phone, np.append(mass, together)[None], np.append(mass, following)[None]


class Frames(NamedTuple):
    loglikes: np.ndarray
    """[frames of speech, states]."""
    is_speech: np.ndarray
    """For each frame that the recogniser was given. A GMM takes them all for speech."""
    steps: NnetOutput | None = None

    @property
    def seconds(self) -> float:
        return len(self.loglikes) / FRAMES_PER_SECOND

    def sums(self) -> tuple[np.ndarray, ...]:
        """As one row of `Counts.sums`."""
        return self.steps.sums() if self.steps else ()

    def during(self, span: slice) -> "Frames":
        """`stretch` counts the frames that the recogniser was given."""
        if not self.steps:
            return Frames(self.loglikes[span], self.is_speech[span])
        own = rows_during(span, self.is_speech, STRIDE)
        steps = NnetOutput(*(values[own] for values in self.steps))
        return Frames(self.loglikes[STRIDE * own.start : STRIDE * own.stop], self.is_speech[span], steps)


def rows_during(span: slice, is_speech: np.ndarray, stride: int) -> slice:
    """Of a table with one row for every `stride` frames of speech, the rows that begin in a span of all frames."""
    first, last, _ = span.indices(len(is_speech))
    return slice(*(-(-np.count_nonzero(is_speech[:edge]) // stride) for edge in (first, last)))


@functools.cache
def _upper_triangle(size: int) -> np.ndarray:
    return np.flatnonzero(np.triu(np.ones((size, size))))
