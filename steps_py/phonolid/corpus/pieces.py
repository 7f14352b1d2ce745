"""Cut a stream of audio into test-like pieces, and tell its channels apart."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

LONGEST_PIECE_SECONDS = 30
PIECE_SECONDS = 10
_SAME_SOUND_CORRELATION = 0.5
_CROSSTALK_POWER = 0.03


class Piece(NamedTuple):
    start: float
    samples: np.ndarray
    channels: tuple[int, ...]
    """The channels that carry this sound."""


class Cutter:
    """Audio up to the longest piece stays whole. Longer audio sheds pieces until that much is left."""

    def __init__(self, rate: int) -> None:
        self._rate, self._length, self._longest = rate, PIECE_SECONDS * rate, LONGEST_PIECE_SECONDS * rate
        self._waiting: list[np.ndarray] = []
        self._waiting_samples = self._position = 0

    @property
    def seconds(self) -> float:
        """Of all the audio that it was fed."""
        return (self._position + self._waiting_samples) / self._rate

    def feed(self, chunk: np.ndarray) -> list[Piece]:
        """Take [samples, channels], and return the pieces that are now complete."""
        self._waiting.append(chunk)
        self._waiting_samples += len(chunk)
        pieces: list[Piece] = []
        if self._waiting_samples > self._longest:
            samples = np.concatenate(self._waiting)
            while len(samples) > self._longest:
                pieces += _distinct_sounds(self._position / self._rate, samples[: self._length])
                samples = samples[self._length :]
                self._position += self._length
            self._waiting, self._waiting_samples = [samples], len(samples)
        return pieces

    def rest(self) -> list[Piece]:
        """The last pieces, if the audio ended here."""
        if not self._waiting_samples:
            return []
        return _distinct_sounds(self._position / self._rate, np.concatenate(self._waiting))


def cut_pieces(chunks: Iterable[np.ndarray], rate: int) -> Iterator[Piece]:
    cutter = Cutter(rate)
    for chunk in chunks:
        yield from cutter.feed(chunk)
    yield from cutter.rest()


def _distinct_sounds(start: float, samples: np.ndarray) -> list[Piece]:
    """One piece for each different sound, from its loudest channel. Mixing would blend speakers or cancel phases."""
    if samples.shape[1] == 1:
        return [Piece(start, samples[:, 0], (0,))]
    changes = np.diff(samples.T, axis=1).astype(np.float64)  # hum and offsets that channels share do not count
    products = changes @ changes.T
    power = products.diagonal()
    left = list(np.argsort(-power, kind="stable"))
    pieces = []
    while left:
        lead = left[0]
        same = [c for c in left if abs(products[lead, c]) >= _SAME_SOUND_CORRELATION * np.sqrt(power[lead] * power[c])]
        carriers = sorted(int(c) for c in same if power[c] >= _CROSSTALK_POWER * power[lead])
        pieces.append(Piece(start, samples[:, lead], tuple(carriers)))
        left = [c for c in left if c not in same]
    return sorted(pieces, key=lambda piece: piece.channels)
