"""Cut a stream of audio into test-like chunks, and tell its channels apart."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

LONGEST_CHUNK_SECONDS = 30
CHUNK_SECONDS = 10
_SAME_SIGNAL_CORRELATION = 0.5
_CROSSTALK_POWER = 0.03


class Chunk(NamedTuple):
    start: float
    samples: np.ndarray
    channels: tuple[int, ...]
    """The channels that carry this signal."""


class Chunker:
    """Audio up to the longest chunk stays whole. Chunks are cut from longer audio until that much is left."""

    def __init__(self, rate: int) -> None:
        self._rate, self._length, self._longest = rate, CHUNK_SECONDS * rate, LONGEST_CHUNK_SECONDS * rate
        self._pending: list[np.ndarray] = []
        self._pending_samples = self._position = 0

    @property
    def seconds(self) -> float:
        """Of all the audio that it was fed."""
        return (self._position + self._pending_samples) / self._rate

    def feed(self, block: np.ndarray) -> list[Chunk]:
        """Take [samples, channels], and return the chunks that are now complete."""
        self._pending.append(block)
        self._pending_samples += len(block)
        chunks: list[Chunk] = []
        if self._pending_samples > self._longest:
            samples = np.concatenate(self._pending)
            while len(samples) > self._longest:
                chunks += _distinct_channels(self._position / self._rate, samples[: self._length])
                samples = samples[self._length :]
                self._position += self._length
            self._pending, self._pending_samples = [samples], len(samples)
        return chunks

    def rest(self) -> list[Chunk]:
        """The last chunks, if the audio ended here."""
        if not self._pending_samples:
            return []
        return _distinct_channels(self._position / self._rate, np.concatenate(self._pending))


def cut_chunks(blocks: Iterable[np.ndarray], rate: int) -> Iterator[Chunk]:
    chunker = Chunker(rate)
    for block in blocks:
        yield from chunker.feed(block)
    yield from chunker.rest()


def _distinct_channels(start: float, samples: np.ndarray) -> list[Chunk]:
    """One chunk for each distinct signal, from its loudest channel. Mixing would blend speakers or cancel phases."""
    if samples.shape[1] == 1:
        return [Chunk(start, samples[:, 0], (0,))]
    changes = np.diff(samples.T, axis=1).astype(np.float64)  # hum and offsets that channels share do not count
    products = changes @ changes.T
    power = products.diagonal()
    left = list(np.argsort(-power, kind="stable"))
    chunks = []
    while left:
        loudest = left[0]
        same = [
            c
            for c in left
            if abs(products[loudest, c]) >= _SAME_SIGNAL_CORRELATION * np.sqrt(power[loudest] * power[c])
        ]
        carriers = sorted(int(c) for c in same if power[c] >= _CROSSTALK_POWER * power[loudest])
        chunks.append(Chunk(start, samples[:, loudest], tuple(carriers)))
        left = [c for c in left if c not in same]
    return sorted(chunks, key=lambda chunk: chunk.channels)
