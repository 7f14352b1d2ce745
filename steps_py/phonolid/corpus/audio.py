"""The one audio reader. It yields float32 chunks of [samples, channels], so memory does not grow with length."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import IO

import numpy as np
import soundfile
import soxr

from phonolid.base.errors import AudioError
from phonolid.corpus.source import Source
from phonolid.corpus.wav_stream import RawFormat, raw_chunks, read_wav_header

AUDIO_SUFFIXES = frozenset(
    """.3gp .aac .aif .aifc .aiff .amr .au .avi .caf .flac .gsm .m4a .m4b .mka .mkv .mov .mp3 .mp4 .mpg
    .oga .ogg .opus .sph .w64 .wav .wave .webm .wma .wmv""".split()
)
LOWEST_RATE, HIGHEST_RATE, MOST_CHANNELS = 4_000, 768_000, 64
_CHUNK_SAMPLES = 1 << 18
_LIVE_CHUNK_SECONDS = 0.5
# Playlists are left out: they would let a file make ffmpeg open other files.
_FFMPEG_FORMATS = "aac,ac3,aiff,amr,ape,asf,avi,caf,flac,flv,matroska,mov,mp3,mpeg,mpegts,nistsphere,ogg,shn,w64,wav,wv"


@dataclass(frozen=True)
class Audio:
    """An open recording."""

    rate: int
    channels: int
    read_from: Callable[[int], Iterator[np.ndarray]]
    """Chunks at the recording's own rate, from a given sample on."""
    length: int | None = None
    """In samples, where the header gives it."""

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

    def chunks(
        self, rate: int, start: float = 0.0, end: float | None = None, channel: int | None = None
    ) -> Iterator[np.ndarray]:
        if channel is not None and not 0 <= channel < self.channels:
            raise AudioError(f"it has no channel {channel}: it has {self.channels}, counted from 0")
        first = round(start * self.rate)
        chunks = self.read_from(first)
        if end is not None:
            chunks = _limited(chunks, round(end * self.rate) - first)
        resampler = Resampler(self.rate, rate, self.channels if channel is None else 1)
        for chunk in chunks:
            yield resampler.convert(chunk if channel is None else chunk[:, channel : channel + 1])
        yield resampler.flush()


class Resampler:
    """Converts one stream's rate, a chunk at a time."""

    def __init__(self, source_rate: int, rate: int, channels: int) -> None:
        self._stream = soxr.ResampleStream(source_rate, rate, channels) if source_rate != rate else None
        self._nothing = np.empty((0, channels), np.float32)

    def convert(self, chunk: np.ndarray) -> np.ndarray:
        if not np.isfinite(chunk).all():
            raise AudioError("some of its samples are NaN or infinite; export it again")
        return self._stream.resample_chunk(np.ascontiguousarray(chunk)) if self._stream else chunk

    def flush(self) -> np.ndarray:
        return self._stream.resample_chunk(self._nothing, last=True) if self._stream else self._nothing


@contextmanager
def open_audio(source: Source) -> Iterator[Audio]:
    with ExitStack() as stack:
        if source.is_command:
            spool = stack.enter_context(tempfile.NamedTemporaryFile())
            _capture(["bash", "-o", "pipefail", "-c", source.location], spool, "its command failed")
            yield _open_file(spool.name, stack)
        else:
            yield _open_file(source.location, stack)


@contextmanager
def open_stream(stream: IO[bytes], raw: RawFormat | None = None) -> Iterator[Audio]:
    """Audio that can be read once. Raw and WAV input is passed on as it arrives; other formats when they end."""
    header = None if raw else read_wav_header(stream)
    if live := raw or (header and header.format):
        yield Audio(live.rate, live.channels, lambda _: raw_chunks(stream, live, _LIVE_CHUNK_SECONDS))
        return
    with ExitStack() as stack:
        spool = stack.enter_context(tempfile.NamedTemporaryFile())
        spool.write(header.consumed if header else b"")
        shutil.copyfileobj(stream, spool)
        spool.flush()
        yield _open_file(spool.name, stack)


def array_audio(samples: np.ndarray, rate: int) -> Audio:
    """Audio from [samples] or [samples, channels], of any numeric type."""
    if samples.ndim not in (1, 2) or samples.dtype.kind not in "fiu":
        raise AudioError("audio must be a numeric array of [samples] or [samples, channels]")
    columns = samples[:, None] if samples.ndim == 1 else samples
    if columns.shape[1] > MOST_CHANNELS >= len(columns):  # [channels, samples], as some libraries give it
        columns = columns.T
    full_scale = 1.0 if samples.dtype.kind == "f" else 2.0 ** (8 * samples.dtype.itemsize - 1)
    offset = np.float32(samples.dtype.kind == "u")

    def read_from(first: int) -> Iterator[np.ndarray]:
        for at in range(first, len(columns), _CHUNK_SAMPLES):
            yield columns[at : at + _CHUNK_SAMPLES].astype(np.float32) / np.float32(full_scale) - offset

    return Audio(rate, columns.shape[1], read_from, len(columns))


def _open_file(path: str, stack: ExitStack, converted: bool = False) -> Audio:
    try:
        file = stack.enter_context(open(path, "rb"))  # noqa: SIM115
    except (OSError, ValueError) as error:
        raise AudioError(f"{getattr(error, 'strerror', error)}; check the path") from None
    if not file.seekable():
        return stack.enter_context(open_stream(file))
    if not os.fstat(file.fileno()).st_size:
        raise AudioError("it is empty (0 bytes); copy or export it again")
    header = read_wav_header(file)
    if header.format and _samples_follow(file, len(header.consumed) + header.declared_bytes):
        return _unsized_wav(file, len(header.consumed), header.format)
    try:
        sound = stack.enter_context(soundfile.SoundFile(os.fsencode(path)))
    except (soundfile.LibsndfileError, TypeError) as error:
        if converted:
            raise AudioError(f"it cannot be decoded ({error})") from None
        return _open_file(_convert_with_ffmpeg(path, stack), stack, converted=True)
    return Audio(sound.samplerate, sound.channels, lambda first: _sound_chunks(sound, first), _length(sound))


def _length(sound: soundfile.SoundFile) -> int | None:
    """None where the stream was written without a length."""
    return sound.frames if sound.frames < 1 << 48 else None


def _sound_chunks(sound: soundfile.SoundFile, first: int) -> Iterator[np.ndarray]:
    try:
        skip = 0 if sound.seekable() else first
        if sound.seekable() and first != sound.tell():
            sound.seek(min(first, sound.frames))
        while len(chunk := sound.read(_CHUNK_SAMPLES, dtype="float32", always_2d=True)):
            yield chunk[skip:]
            skip = max(0, skip - len(chunk))
    except soundfile.LibsndfileError as error:
        raise AudioError(f"it is damaged ({error.error_string.strip()}); copy or export it again") from None


def _samples_follow(file: IO[bytes], declared_end: int) -> bool:
    """Whether what lies past a WAV file's declared end is more samples, rather than nothing or tags."""
    file.seek(declared_end + declared_end % 2)
    following = file.read(8)
    remaining = os.fstat(file.fileno()).st_size - file.tell()
    is_chunk = all(32 <= byte < 127 for byte in following[:4]) and int.from_bytes(following[4:], "little") <= remaining
    return len(following) == 8 and not is_chunk and not following.startswith((b"ID3", b"TAG"))


def _unsized_wav(file: IO[bytes], offset: int, raw: RawFormat) -> Audio:
    def read_from(first: int) -> Iterator[np.ndarray]:
        file.seek(offset)
        for chunk in raw_chunks(file, raw, _CHUNK_SAMPLES / raw.rate):
            yield chunk[first:]
            first = max(0, first - len(chunk))

    return Audio(raw.rate, raw.channels, read_from)


def _convert_with_ffmpeg(path: str, stack: ExitStack) -> str:
    if not shutil.which("ffmpeg"):
        raise AudioError("it is damaged, or in a format that needs ffmpeg (M4A, WebM, video, shorten); install ffmpeg")
    spool = stack.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
    command = ["ffmpeg", "-nostdin", "-v", "error", "-protocol_whitelist", "file", "-format_whitelist", _FFMPEG_FORMATS]
    command += ["-i", f"file:{path}", "-vn", "-f", "au", "-acodec", "pcm_f32be", "-"]
    _capture(command, spool, "it is damaged or not audio")
    return spool.name


def _capture(command: list[str], output: IO[bytes], failure: str) -> None:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE)
    if done.returncode:
        last_words = done.stderr.decode(errors="replace").strip().splitlines() or [f"exit status {done.returncode}"]
        raise AudioError(f"{failure} ({last_words[-1]})")


def _limited(chunks: Iterable[np.ndarray], samples: int) -> Iterator[np.ndarray]:
    for chunk in chunks:
        yield chunk[: max(samples, 0)]
        samples -= len(chunk)
        if samples <= 0:
            return
