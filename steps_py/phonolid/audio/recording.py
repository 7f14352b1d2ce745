"""An open recording. It yields float32 blocks of [samples, channels], so memory does not grow with length."""

import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import soxr

from phonolid.audio.samples import MOST_CHANNELS, as_samples
from phonolid.base.errors import AudioError

LOWEST_RATE, HIGHEST_RATE = 4_000, 768_000
BLOCK_SAMPLES = 1 << 18
_LONG_SECONDS = 60
# Codecs pad and trim, so lengths are never exact.
_TOLERATED_SECONDS, _TOLERATED_SHARE = 0.25, 0.02


@dataclass
class Extent:
    """What a header promises and what reading has found, in seconds."""

    declared: float | None = None
    found: float | None = None
    """None until the end has been reached."""
    damage: str | None = None


def falls_short(found: float, declared: float) -> bool:
    return declared - found > max(_TOLERATED_SECONDS, _TOLERATED_SHARE * declared)


@dataclass
class Audio:
    """An open recording."""

    rate: int
    channels: int
    read_from: Callable[[int], Iterator[np.ndarray]]
    """Blocks at the recording's rate, from a given sample on."""
    count_samples: Callable[[], int] | None = None
    """None for a stream, which can be read only once."""
    extents: list[Extent] = field(default_factory=list)
    """One for each of the files that were joined to make this one."""

    def __post_init__(self) -> None:
        check_format(self.rate, self.channels)

    @property
    def is_long(self) -> bool:
        """Long enough, as far as is known, to be worth sharing among cores."""
        lengths = [extent.declared if extent.found is None else extent.found for extent in self.extents]
        return None in lengths or sum(filter(None, lengths)) > _LONG_SECONDS

    @property
    def warning(self) -> str | None:
        """What is missing from the file. It may not be known until the audio has been read."""
        found = sum(extent.found or 0 for extent in self.extents)
        declared = sum(extent.declared or extent.found for extent in self.extents if extent.found is not None)
        if falls_short(found, declared):
            return f"it holds {found:.1f} s of audio, but its header declares {declared:.1f} s; copy or export it again"
        return next((f"{extent.damage}; copy or export it again" for extent in self.extents if extent.damage), None)

    def seconds(self) -> float:
        return (self.count_samples() if self.count_samples else sum(map(len, self.read_from(0)))) / self.rate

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


def check_format(rate: int, channels: int) -> None:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise AudioError(f"its sample rate is {rate} Hz; {LOWEST_RATE:,} to {HIGHEST_RATE:,} Hz can be read")
    if not 1 <= channels <= MOST_CHANNELS:
        raise AudioError(f"it has {channels} channels; 1 to {MOST_CHANNELS} can be read")


class Resampler:
    """Converts one stream's rate, a block at a time."""

    def __init__(self, source_rate: int, rate: int, channels: int) -> None:
        self._stream = soxr.ResampleStream(source_rate, rate, channels) if source_rate != rate else None
        self._nothing = np.empty((0, channels), np.float32)
        if self._stream:  # soxr prints "nanobind: leaked" about any stream that is still alive at exit
            weakref.finalize(self, vars(self._stream).clear)

    def convert(self, block: np.ndarray) -> np.ndarray:
        if not np.isfinite(block).all():
            raise AudioError("some of its samples are NaN or infinite; export it again")
        return self._stream.resample_chunk(np.ascontiguousarray(block)) if self._stream else block

    def flush(self) -> np.ndarray:
        return self._stream.resample_chunk(self._nothing, last=True) if self._stream else self._nothing


def array_audio(audio: Any, rate: int, coding: str | None = None) -> Audio:
    """Audio from whatever `as_samples` takes."""
    samples = as_samples(audio, coding)
    check_format(rate, samples.shape[1])

    def read_from(first: int) -> Iterator[np.ndarray]:
        return (samples[at : at + BLOCK_SAMPLES] for at in range(first, len(samples), BLOCK_SAMPLES))

    return Audio(rate, samples.shape[1], read_from, samples.__len__, [Extent(found=len(samples) / rate)])


def _limited(blocks: Iterable[np.ndarray], samples: int) -> Iterator[np.ndarray]:
    for block in blocks:
        yield block[: max(samples, 0)]
        samples -= len(block)
        if samples <= 0:
            return
