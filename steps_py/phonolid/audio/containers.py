"""Open compressed audio and video with PyAV."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from typing import IO, Any

import av
from av.container import InputContainer

from phonolid.audio.combining import side_by_side
from phonolid.audio.parts import PartStream
from phonolid.audio.pcm import is_placeholder
from phonolid.audio.recording import Audio, Extent
from phonolid.audio.tracks import Track
from phonolid.base.errors import AudioError

# Playlists are left out, since they would let a file open other files or URLs.
_FORMATS = """aac ac3 aiff amr ape asf au avi caf dss dts eac3 flac flv g722 g729 gsm ircam matroska mov mp3 mpeg mpegts
    mxf nistsphere ogg rm shn sox tta voc w64 wav wv""".split()
_OPTIONS = {"format_whitelist": ",".join(_FORMATS), "protocol_whitelist": "file"}
# These have no header to describe their tracks, so audio that starts late takes a longer search.
_HEADERLESS = ("mpegts", "mpeg", "flv")
_LONG_SEARCH = {"analyzeduration": str(3600 * av.time_base), "probesize": str(200 << 20)}
_SHORT_SEARCH = {"analyzeduration": str(av.time_base // 10)}


class _Interrupt(KeyboardInterrupt, Exception):
    """PyAV passes on only an `Exception` from the methods of a file. It would print any other, and go on."""


@contextmanager
def _interruptible() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise _Interrupt from None


class _ByteRange:
    """Part of a file as a file. Each keeps a position, so that several tracks can be read at once."""

    def __init__(self, file: IO[bytes], start: int, end: int) -> None:
        self._file, self._start, self._size, self._position = file, start, end - start, 0

    @_interruptible()
    def read(self, size: int) -> bytes:
        if not 0 <= self._position < self._size:
            return b""
        self._file.seek(self._start + self._position)
        data = self._file.read(min(size, self._size - self._position))
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def tell(self) -> int:
        return self._position


def container_audio(file: IO[bytes], start: int, end: int, stack: ExitStack, format_name: str | None = None) -> Audio:
    """Every audio track between two offsets of a file."""
    options: dict[str, str] = {}
    # FFmpeg reads a file on disk by itself, which is faster. A temporary file has no name to give it.
    is_whole_file = isinstance(file, io.BufferedReader) and (start, end) == (0, os.fstat(file.fileno()).st_size)

    def reopen() -> InputContainer:
        return _open(f"file:{file.name}" if is_whole_file else _ByteRange(file, start, end), format_name, options)

    container = stack.enter_context(reopen())
    if container.format.name in _HEADERLESS and not 0 < len(_decodable(container)) == len(container.streams.audio):
        options = _LONG_SEARCH
        container.close()
        container = stack.enter_context(reopen())
    indexes, extent = _describe(container)
    unused = [container]
    tracks = [Track(container, index, extent, lambda: unused.pop() if unused else reopen(), stack) for index in indexes]
    if not is_whole_file:  # it may be one of thousands of parts
        unused.pop().close()
    return side_by_side([Audio(t.rate, t.channels, t.read_from, t.count_samples, [extent]) for t in tracks])


@contextmanager
def live_container_audio(stream: PartStream) -> Iterator[Audio]:
    """The one track of a stream's current part."""
    # FFmpeg uses the count of frames in an MP3's Xing header only if it knows the size of the file.
    xing = re.match(rb"\xff...\0{9,32}(?:Xing|Info)\0\0\0.(....)", stream.peek(0, 48), re.DOTALL)
    with ExitStack() as stack:
        container = stack.enter_context(_open(SimpleNamespace(read=_interruptible()(stream.read)), None, _SHORT_SEARCH))
        (index, *_), extent = _describe(container)
        track = Track(container, index, extent, lambda: container, stack)
        if xing:
            extent.declared = int.from_bytes(xing[1]) * (1152 if track.rate >= 32000 else 576) / track.rate
        yield Audio(track.rate, track.channels, track.read_from, None, [extent])


def _open(file: Any, format_name: str | None, options: dict[str, str]) -> InputContainer:
    try:
        return av.open(file, "r", format_name, container_options=_OPTIONS | options)
    except av.FFmpegError:
        raise AudioError("it is damaged or not audio; copy or export it again") from None


def _decodable(container: InputContainer) -> list[int]:
    return [s.index for s in container.streams.audio if s.codec_context and s.codec_context.sample_rate]


def _describe(container: InputContainer) -> tuple[list[int], Extent]:
    if not container.streams.audio:
        raise AudioError("it has no audio track; check the file")
    if not (indexes := _decodable(container)):
        raise AudioError("its audio is damaged, or in a coding that cannot be decoded; export it as WAV or FLAC")
    extent = Extent()
    if len(indexes) < len(container.streams.audio):
        extent.damage = "one of its audio tracks cannot be decoded"
    if container.duration and container.duration_estimation_method == "stream":  # the others are estimates
        seconds, codec = container.duration / av.time_base, container.streams.audio[0].codec_context
        is_pcm = codec and codec.name.startswith("pcm")
        extent.declared = None if is_pcm and is_placeholder(seconds * (codec.bit_rate or 0) / 8) else seconds
    return indexes, extent
