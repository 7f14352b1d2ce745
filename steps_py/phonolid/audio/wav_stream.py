"""Audio that is read to its end, whatever its header says: pipes, live input and raw telephone audio."""

import io
import struct
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np
import soundfile

from phonolid.audio.samples import RAW_CODINGS as RAW_CODINGS

_WAV_CODINGS = {
    (1, 8): "PCM_U8",
    (1, 16): "PCM_16",
    (1, 24): "PCM_24",
    (1, 32): "PCM_32",
    (3, 32): "FLOAT",
    (3, 64): "DOUBLE",
    (6, 8): "ALAW",
    (7, 8): "ULAW",
}
_SAMPLE_BYTES = {subtype: bits // 8 for (_, bits), subtype in _WAV_CODINGS.items()}
_EXTENSIBLE = 0xFFFE
_LONGEST_HEADER = 1 << 24


class RawFormat(NamedTuple):
    subtype: str
    rate: int
    channels: int = 1


class WavHeader(NamedTuple):
    consumed: bytes
    format: RawFormat | None = None
    """None unless this is a WAV stream whose samples can be read without the header."""
    declared_bytes: int = 0


def read_wav_header(stream: IO[bytes]) -> WavHeader:
    """Read up to the first sample."""
    consumed = stream.read(12)
    found = None
    while consumed[:4] + consumed[8:12] == b"RIFFWAVE" and len(consumed) < _LONGEST_HEADER:
        consumed += (chunk := stream.read(8))
        if len(chunk) < 8:
            break
        name, size = struct.unpack("<4sI", chunk)
        if name == b"data":
            return WavHeader(consumed, found, size)
        consumed += (body := stream.read(min(size + size % 2, _LONGEST_HEADER)))
        if name == b"fmt " and len(body) >= 16:
            coding, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", body)
            if coding == _EXTENSIBLE:
                coding = int.from_bytes(body[24:26], "little")
            if (coding, bits) in _WAV_CODINGS and channels and rate:
                found = RawFormat(_WAV_CODINGS[coding, bits], rate, channels)
    return WavHeader(consumed)


def raw_blocks(stream: IO[bytes], raw: RawFormat, seconds: float) -> Iterator[np.ndarray]:
    """[samples, channels] blocks of about `seconds`, each as soon as it has arrived."""
    frame_bytes = _SAMPLE_BYTES[raw.subtype] * raw.channels
    while data := stream.read(frame_bytes * max(1, int(seconds * raw.rate))):
        whole = io.BytesIO(data[: len(data) - len(data) % frame_bytes])
        yield soundfile.read(
            whole,
            dtype="float32",
            always_2d=True,
            format="RAW",
            endian="LITTLE",
            subtype=raw.subtype,
            samplerate=raw.rate,
            channels=raw.channels,
        )[0]
