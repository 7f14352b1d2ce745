"""An open recording. It yields float32 blocks of [samples, channels], so memory does not grow with length."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import soxr

from phonolid.audio.samples import MOST_CHANNELS, as_samples
from phonolid.base.errors import AudioError

LOWEST_RATE, HIGHEST_RATE = 4_000, 768_000
BLOCK_SAMPLES = 1 << 18


@dataclass
class Audio:
    """An open recording."""

    rate: int
    channels: int
    read_from: Callable[[int], Iterator[np.ndarray]]
    """Blocks at the recording's own rate, from a given sample on."""
    length: int | None = None
    """In samples, where the header gives it."""
    warning: str | None = None
    """What is missing from the file. It may not be known until the audio has been read."""

    def __post_init__(self) -> None:
        if not LOWEST_RATE <= self.rate <= HIGHEST_RATE:
            raise AudioError(f"its sample rate is {self.rate} Hz; {LOWEST_RATE:,} to {HIGHEST_RATE:,} Hz can be read")
        if not 1 <= self.channels <= MOST_CHANNELS:
            raise AudioError(f"it has {self.channels} channels; 1 to {MOST_CHANNELS} can be read")

    @property
    def is_long(self) -> bool:
        """Long enough to be worth sharing among cores."""
        return self.length is None or self.length > 60 * self.rate

    def seconds(self) -> float:
        return (sum(map(len, self.read_from(0))) if self.length is None else self.length) / self.rate

    def blocks(
        self, rate: int, start: float = 0.0, end: float | None = None, channel: int | None = None
    ) -> Iterator[np.ndarray]:
        if channel is not None and not 0 <= channel < self.channels:
            raise AudioError(f"it has no channel {channel}: it has {self.channels}, counted from 0")
        first = round(start * self.rate)
        blocks = self.read_from(first)
        if end is not None:
            blocks = _limited(blocks, round(end * self.rate) - first)
        resampler = Resampler(self.rate, rate, self.channels if channel is None else 1)
        for block in blocks:
            yield resampler.convert(block if channel is None else block[:, channel : channel + 1])
        yield resampler.flush()


class Resampler:
    """Converts one stream's rate, a block at a time."""

    def __init__(self, source_rate: int, rate: int, channels: int) -> None:
        self._stream = soxr.ResampleStream(source_rate, rate, channels) if source_rate != rate else None
        self._nothing = np.empty((0, channels), np.float32)

    def convert(self, block: np.ndarray) -> np.ndarray:
        if not np.isfinite(block).all():
            raise AudioError("some of its samples are NaN or infinite; export it again")
        return self._stream.resample_chunk(np.ascontiguousarray(block)) if self._stream else block

    def flush(self) -> np.ndarray:
        return self._stream.resample_chunk(self._nothing, last=True) if self._stream else self._nothing


def array_audio(audio: Any, rate: int, coding: str | None = None) -> Audio:
    """Audio from whatever `as_samples` takes."""
    samples = as_samples(audio, coding)

    def read_from(first: int) -> Iterator[np.ndarray]:
        return (samples[at : at + BLOCK_SAMPLES] for at in range(first, len(samples), BLOCK_SAMPLES))

    return Audio(rate, samples.shape[1], read_from, len(samples))


def _limited(blocks: Iterable[np.ndarray], samples: int) -> Iterator[np.ndarray]:
    for block in blocks:
        yield block[: max(samples, 0)]
        samples -= len(block)
        if samples <= 0:
            return
