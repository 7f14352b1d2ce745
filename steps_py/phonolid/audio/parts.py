"""Find where each file starts, in a file or stream that `cat` made of several. Decoders stop after the first."""

import os
import re
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple

from phonolid.audio.pcm import WavHeader, read_wav_header

Peek = Callable[[int, int], bytes]
"""Gives the bytes at an offset, up to a size."""

# Each signature is too long to occur by chance. Its first bytes are searched for, since that is faster.
_SIGNATURES = {
    b"RIFF": re.compile(rb"RIFF....WAVE", re.DOTALL),
    b"OggS\0\x02": re.compile(rb"OggS\0\x02\0{6}"),
    b"fLaC": re.compile(rb"fLaC[\0\x80]\0\0\x22"),
    b"ID3": re.compile(rb"ID3[\x02-\x04]\0[\0\x10\x40\x80][\0-\x07][\0-\x7f]{3}"),
}
_SIGNATURE_BYTES = 12
_MPEG_FRAME = re.compile(rb"\xff[\xe2\xe3\xf0-\xf5\xf8-\xfd]")  # MP3, MP2 or AAC
_WAV_TRAILERS = (b"LIST", b"id3 ", b"ID3 ", b"cue ", b"smpl", b"bext", b"iXML", b"JUNK", b"_PMX")
_LONGEST_OGG_PAGE = 65_307
_READ_BYTES = 1 << 20


class Part(NamedTuple):
    start: int
    end: int
    wav: WavHeader | None = None


def find_parts(file: IO[bytes], start: int = 0) -> Iterator[Part]:
    """The byte ranges of the files within a file, without their ID3 tags. Most files have one."""
    size = file.seek(0, os.SEEK_END)

    def peek(offset: int, count: int) -> bytes:
        file.seek(min(start + offset, size))
        return file.read(count)

    while start < size:
        if tag := _tag_size(peek):
            start += tag
            continue
        wav = read_wav_header(peek)
        if wav and (following := _after_wav(peek, wav, size - start)):
            length = wav.size + (wav.data_bytes or 0)
        elif wav or _can_be_joined(peek):
            length = following = _next_signature(peek, wav.size if wav else _header_size(peek))
            if peek(0, 4) == b"OggS":
                length = following = _ogg_end(peek, length)
        else:
            length = following = size - start
        yield Part(start, min(start + length, size), wav)
        start += following


class PartStream:
    """A stream whose `read` ends with each of the files in it, and returns whatever has arrived."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._read = getattr(stream, "read1", stream.read)
        self._buffer = bytearray()
        self._header_left = 0
        self.wav: WavHeader | None = None

    def peek(self, offset: int, count: int) -> bytes:
        while len(self._buffer) < offset + count and self._fill():
            pass
        return bytes(self._buffer[offset : offset + count])

    def next_part(self) -> bool:
        """Move past any tags to the start of a file. False at the end of the stream."""
        while tag := _tag_size(self.peek):
            self.peek(0, tag)
            del self._buffer[:tag]
        self.wav = read_wav_header(self.peek)
        self._header_left = self.wav.size if self.wav else _header_size(self.peek)
        return bool(self._buffer)

    def is_streamable(self) -> bool:
        """Whether the part can be decoded in one pass. Other containers need seeking, or can hold several tracks."""
        if self.peek(0, 4) == b"OggS":
            return _header_size(self.peek) == _ogg_page_size(self.peek, 0)
        return bool(self.wav) or _can_be_joined(self.peek)

    def read(self, size: int) -> bytes:
        while True:
            found = _find_signature(self._buffer, self._header_left, size)
            available = len(self._buffer) - _unfinished_signature(self._buffer) if found is None else found
            if found is not None or available > 0:
                break
            if not self._fill():
                available = len(self._buffer)
                break
        data = bytes(self._buffer[: min(size, available)])
        del self._buffer[: len(data)]
        self._header_left = max(0, self._header_left - len(data))
        return data

    def wav_data(self, wav: WavHeader) -> Iterator[bytes]:
        """The bytes of the samples. They go on past the declared length unless a known chunk starts there."""
        del self._buffer[: wav.size]
        self._header_left = 0
        left = wav.data_bytes or 0
        while left and (data := self.read(min(left, _READ_BYTES))):
            left -= len(data)
            yield data
        if not (wav.data_bytes and self.peek(wav.data_bytes % 2, 4) in _WAV_TRAILERS):
            yield from iter(lambda: self.read(_READ_BYTES), b"")

    def skip_rest(self) -> None:
        while self.read(_READ_BYTES):
            pass

    def everything(self) -> Iterator[bytes]:
        """The rest of the stream, whatever it holds."""
        while self._buffer or self._fill():
            yield bytes(self._buffer)
            self._buffer.clear()

    def _fill(self) -> bool:
        self._buffer += (data := self._read(_READ_BYTES))
        return bool(data)


def _tag_size(peek: Peek) -> int:
    head = peek(0, 10)
    if len(head) < 10 or not head.startswith((b"ID3\2", b"ID3\3", b"ID3\4")):
        return 0
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(head[:5:-1])) + (20 if head[5] & 0x10 else 10)


def _can_be_joined(peek: Peek) -> bool:
    head = peek(0, 4)
    return head in (b"OggS", b"fLaC") or bool(_MPEG_FRAME.match(head))


def _header_size(peek: Peek) -> int:
    """How many bytes cannot start another file. Each track of an Ogg file has a first page."""
    size = 0
    while peek(size, 6) == b"OggS\0\x02":
        size += _ogg_page_size(peek, size)
    return size or 1


def _ogg_page_size(peek: Peek, at: int) -> int:
    segments = sum(peek(at + 26, 1))
    return 27 + segments + sum(peek(at + 27, segments))


def _ogg_end(peek: Peek, length: int) -> int:
    """An MP3 file without a tag has no signature, so it shows only as what follows the last page."""
    for end in range(length, 0, -_LONGEST_OGG_PAGE):
        start = max(0, end - _LONGEST_OGG_PAGE)
        if (at := peek(start, min(end + 4, length) - start).rfind(b"OggS\0")) >= 0:
            page_end = start + at + _ogg_page_size(peek, start + at)
            return page_end if page_end < length and _MPEG_FRAME.match(peek(page_end, 2)) else length
    return length


def _after_wav(peek: Peek, wav: WavHeader, size: int) -> int | None:
    """Where a WAV file ends, with the chunks after its samples. None if its declared length is wrong."""
    if not wav.data_bytes or (at := wav.size + wav.data_bytes) > size:
        return None
    data_end = at
    at += at % 2 and peek(at, 1) == b"\0"
    while len(head := peek(at, _SIGNATURE_BYTES)) >= 8:
        is_mu_law = wav.format and wav.format.frame_bytes == wav.format.channels  # its silence looks like an MP3 frame
        if _find_signature(head, 0, 0) == 0 or (_MPEG_FRAME.match(head) and not is_mu_law):
            return at
        chunk_size = int.from_bytes(head[4:8], "little")
        if head.startswith(b"TAG"):
            at += 128
        elif re.match(rb"[ -~]{4}", head) and at + 8 + chunk_size <= size:
            at += 8 + chunk_size + chunk_size % 2
        else:
            return _next_signature(peek, at) if at > data_end + 1 else None
    return size


def _next_signature(peek: Peek, at: int) -> int:
    """The offset of the next file, or of the end."""
    while True:
        data = peek(at, _READ_BYTES + _SIGNATURE_BYTES)
        if (found := _find_signature(data, 0, _READ_BYTES)) is not None:
            return at + found
        if len(data) <= _READ_BYTES:
            return at + len(data)
        at += _READ_BYTES


def _find_signature(data: bytes | bytearray, first: int, last: int) -> int | None:
    """The first offset from `first` to `last` at which a signature starts."""
    found = None
    for prefix, signature in _SIGNATURES.items():
        at = first - 1
        while (at := data.find(prefix, at + 1, last + len(prefix))) >= 0:
            if signature.match(data, at):
                found = last = at
                break
    return found


def _unfinished_signature(data: bytearray) -> int:
    """How many of the last bytes could be the start of a signature."""
    for size in range(min(len(data), _SIGNATURE_BYTES - 1), 0, -1):
        if any(prefix.startswith(data[-size:][: len(prefix)]) for prefix in _SIGNATURES):
            return size
    return 0
