"""Turn arrays, lists and coded bytes into float32 samples."""

import functools
from typing import Any

import numpy as np

from phonolid.base.errors import AudioError

RAW_CODINGS = {"mulaw": "ULAW", "alaw": "ALAW", "s16le": "PCM_16"}
_NUMPY_TYPES = {"PCM_U8": "u1", "PCM_16": "<i2", "PCM_16_BE": ">i2", "PCM_32": "<i4", "FLOAT": "<f4", "DOUBLE": "<f8"}
SAMPLE_BYTES = {"ULAW": 1, "ALAW": 1, "PCM_24": 3} | {name: int(code[-1]) for name, code in _NUMPY_TYPES.items()}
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
    return to_float(columns, None if columns.dtype.kind == "f" else _full_scale(columns))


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
    return decode_pcm(view.tobytes(), RAW_CODINGS[coding]).reshape(-1, channels)


def bytes_per_sample(coding: str) -> int:
    return SAMPLE_BYTES[RAW_CODINGS[coding]]


def decode_pcm(data: bytes, subtype: str) -> np.ndarray:
    """float32 samples from bytes in one of the codings of `SAMPLE_BYTES`."""
    if subtype in ("ULAW", "ALAW"):
        return _g711_table(subtype)[np.frombuffer(data, np.uint8)]
    if subtype == "PCM_24":
        widened = np.zeros((len(data) // 3, 4), np.uint8)
        widened[:, 1:] = np.frombuffer(data, np.uint8).reshape(-1, 3)
        return to_float(widened.view("<i4")[:, 0])
    return to_float(np.frombuffer(data, _NUMPY_TYPES[subtype]))


def to_float(array: np.ndarray, full_scale: int | None = None) -> np.ndarray:
    """float32 from -1 to 1. By default integers use their type's whole range."""
    if array.dtype.kind == "f":
        with np.errstate(over="ignore", invalid="ignore"):  # `Resampler` refuses what is not finite
            return array.astype(np.float32, copy=False)
    samples = np.multiply(array, np.float32(1 / (full_scale or 1 << (8 * array.itemsize - 1))), dtype=np.float32)
    return samples - np.float32(1) if array.dtype.kind == "u" else samples


@functools.cache
def _g711_table(subtype: str) -> np.ndarray:
    """The value of each byte (ITU-T G.711, tables 1 and 2)."""
    code = np.arange(256) ^ (0xFF if subtype == "ULAW" else 0xD5)
    segment, step = (code >> 4) & 7, code & 15
    if subtype == "ULAW":
        magnitude = ((8 * step + 132) << segment) - 132
    else:
        magnitude = np.where(segment, ((16 * step + 264) << segment) >> 1, 16 * step + 8)
    return to_float(np.where(code & 0x80, -magnitude, magnitude), _INT16_SCALE)
