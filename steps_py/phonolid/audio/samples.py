"""Samples that come from Python: arrays, lists and bytes."""

import functools
import io
from typing import Any

import numpy as np
import soundfile

from phonolid.base.errors import AudioError

RAW_CODINGS = {"mulaw": "ULAW", "alaw": "ALAW", "s16le": "PCM_16"}
MOST_CHANNELS = 64
_INT16_SCALE = 1 << 15


def as_samples(audio: Any, coding: str | None = None, channels: int = 1) -> np.ndarray:
    """float32 [samples, channels] from an array or list of numbers, or from interleaved bytes in a `coding`."""
    if coding is not None:
        return _decode(audio, coding, channels)
    if isinstance(audio, bytes | bytearray) or (isinstance(audio, memoryview) and audio.format in "Bbc"):
        raise AudioError(f"bytes do not say how their samples are coded; give a coding: {', '.join(RAW_CODINGS)}")
    try:
        array = np.asarray(audio)
    except ValueError:  # lists of unequal lengths
        array = np.empty(())
    if array.ndim not in (1, 2) or array.dtype.kind not in "fiu":
        raise AudioError("audio must be a numeric array of [samples] or [samples, channels]")
    columns = array[:, None] if array.ndim == 1 else array
    if columns.shape[1] > MOST_CHANNELS >= len(columns):  # [channels, samples], as some libraries give it
        columns = columns.T
    if columns.dtype.kind == "f":
        return columns.astype(np.float32, copy=False)
    samples = columns.astype(np.float32)
    samples /= np.float32(_full_scale(columns))
    return samples - np.float32(1) if columns.dtype.kind == "u" else samples


def _full_scale(integers: np.ndarray) -> int:
    """Python and NumPy widen 16-bit values unasked, so a wide type alone does not give the scale."""
    size = integers.dtype.itemsize
    if size > 2 and integers.dtype.kind == "i":
        fits = integers.min(initial=0) >= -_INT16_SCALE and integers.max(initial=0) <= _INT16_SCALE
        if fits and (size == 8 or (integers & 0xFF).any()):  # 24-bit audio in 32 bits has an empty low byte
            return _INT16_SCALE
    if size == 8:
        raise AudioError("these integers are not 16-bit values, so their scale is unknown; give floats from -1 to 1")
    return 1 << (8 * size - 1)


def _decode(audio: Any, coding: str, channels: int) -> np.ndarray:
    if coding not in RAW_CODINGS:
        raise AudioError(f"there is no coding '{coding}'; use one of {', '.join(RAW_CODINGS)}")
    try:
        view = memoryview(audio)
    except TypeError:
        raise AudioError(f"{coding} audio must be bytes; leave the coding out for numbers") from None
    size = bytes_per_sample(coding)
    if view.itemsize != 1 and (view.format, coding) != ("h", "s16le"):
        raise AudioError(f"{coding} audio must be bytes; leave the coding out for numbers")
    if view.nbytes % (size * channels):
        raise AudioError(f"{view.nbytes} bytes are not a whole number of {coding} samples on {channels} channel(s)")
    if coding == "s16le":
        return as_samples(np.frombuffer(view.tobytes(), "<i2")).reshape(-1, channels)
    return _g711_table(coding)[np.frombuffer(view.tobytes(), np.uint8)].reshape(-1, channels)


def bytes_per_sample(coding: str) -> int:
    return 2 if coding == "s16le" else 1


@functools.cache
def _g711_table(coding: str) -> np.ndarray:
    every_byte = io.BytesIO(bytes(range(256)))
    settings = {"format": "RAW", "subtype": RAW_CODINGS[coding], "samplerate": 8000, "channels": 1}
    return soundfile.read(every_byte, dtype="float32", **settings)[0]
