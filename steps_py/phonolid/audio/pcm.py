"""Uncompressed audio: WAV and raw telephone audio. It needs no decoder, and a header's length is not trusted."""

import struct
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple

import numpy as np

from phonolid.audio.recording import BLOCK_SAMPLES, Audio, Extent, check_format
from phonolid.audio.samples import SAMPLE_BYTES, decode_pcm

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
_EXTENSIBLE = 0xFFFE
_LONGEST_HEADER = 1 << 24


class RawFormat(NamedTuple):
    subtype: str
    rate: int
    channels: int = 1

    @property
    def frame_bytes(self) -> int:
        return SAMPLE_BYTES[self.subtype] * self.channels


class WavHeader(NamedTuple):
    size: int
    format: RawFormat | None
    """None if the samples are compressed."""
    data_bytes: int | None
    """None where the writer did not know the length."""
    bytes_per_second: int

    @property
    def seconds(self) -> float | None:
        return self.data_bytes / self.bytes_per_second if self.data_bytes and self.bytes_per_second else None


def is_placeholder(size: float) -> bool:
    """A program that writes to a pipe declares a length of about 2 or 4 GB."""
    return any(abs(size - limit) <= 1 << 25 for limit in (1 << 31, 1 << 32))


def read_wav_header(peek: Callable[[int, int], bytes]) -> WavHeader | None:
    """`peek(offset, size)` gives the bytes of the file."""
    start = peek(0, 12)
    if start[:4] not in (b"RIFF", b"RF64", b"BW64") or start[8:] != b"WAVE":
        return None
    at, raw, bytes_per_second, long_size = 12, None, 0, None
    while at < _LONGEST_HEADER and len(chunk := peek(at, 8)) == 8:
        name, size = struct.unpack("<4sI", chunk)
        at += 8
        if name == b"data":
            return WavHeader(
                at, raw, long_size or (size if size and not is_placeholder(size) else None), bytes_per_second
            )
        if name == b"ds64":
            long_size = int.from_bytes(peek(at + 8, 8), "little")
        if name == b"fmt " and len(body := peek(at, min(size, 26))) >= 16:
            coding, channels, rate, bytes_per_second, _, bits = struct.unpack_from("<HHIIHH", body)
            if coding == _EXTENSIBLE:
                coding = int.from_bytes(body[24:26], "little")
            if (coding, bits) in _WAV_CODINGS:
                check_format(rate, channels)
                raw = RawFormat(_WAV_CODINGS[coding, bits], rate, channels)
                bytes_per_second = raw.frame_bytes * rate
        at += size + size % 2
    return None


def read_piped_aiff_header(head: bytes) -> WavHeader | None:
    """ffmpeg writes 16-bit AIFF to a pipe with every size 0, and cannot read that back."""
    common, sound = head.find(b"COMM"), head.find(b"SSND\0\0\0\0")
    if not head.startswith(b"FORM\0\0\0\0AIFF") or not 0 < common <= sound - 26:
        return None
    channels, _, bits, exponent, mantissa = struct.unpack_from(">HIHHQ", head, common + 8)
    rate = mantissa >> max(0, 16446 - exponent)  # an 80-bit float
    check_format(rate, channels)
    return WavHeader(sound + 16, RawFormat("PCM_16_BE", rate, channels), None, 0) if bits == 16 else None


def pcm_audio(file: IO[bytes], start: int, end: int, raw: RawFormat, declared: float | None = None) -> Audio:
    """The samples between two offsets of a file."""
    length = max(0, end - start) // raw.frame_bytes

    def read_from(first: int) -> Iterator[np.ndarray]:
        for at in range(first, length, BLOCK_SAMPLES):
            file.seek(start + at * raw.frame_bytes)
            yield _decode(file.read(min(BLOCK_SAMPLES, length - at) * raw.frame_bytes), raw)

    return Audio(raw.rate, raw.channels, read_from, lambda: length, [Extent(declared, length / raw.rate)])


def live_pcm_audio(pieces: Iterator[bytes], raw: RawFormat, declared: float | None = None) -> Audio:
    """Samples are passed on as soon as they have arrived."""
    extent = Extent(declared)

    def read_from(_: int) -> Iterator[np.ndarray]:
        waiting, length = b"", 0
        for piece in pieces:
            waiting += piece
            if whole := len(waiting) // raw.frame_bytes:
                yield _decode(waiting, raw)
                waiting, length = waiting[whole * raw.frame_bytes :], length + whole
        extent.found = length / raw.rate

    return Audio(raw.rate, raw.channels, read_from, None, [extent])


def _decode(data: bytes, raw: RawFormat) -> np.ndarray:
    return decode_pcm(data[: len(data) - len(data) % raw.frame_bytes], raw.subtype).reshape(-1, raw.channels)
