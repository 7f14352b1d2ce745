"""Open files, commands and streams of any format as `Audio`."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

import numpy as np
import soundfile

from phonolid.audio.recording import BLOCK_SAMPLES, Audio
from phonolid.audio.source import Source
from phonolid.audio.wav_stream import RawFormat, raw_blocks, read_wav_header
from phonolid.base.errors import AudioError

AUDIO_SUFFIXES = frozenset(
    """.3gp .aac .aif .aifc .aiff .amr .au .avi .caf .flac .gsm .m4a .m4b .mka .mkv .mov .mp3 .mp4 .mpg
    .oga .ogg .opus .sph .w64 .wav .wave .webm .wma .wmv""".split()
)
_LIVE_BLOCK_SECONDS = 0.5
# Playlists are left out: they would let a file make ffmpeg open other files.
_FFMPEG_FORMATS = "aac,ac3,aiff,amr,ape,asf,avi,caf,flac,flv,matroska,mov,mp3,mpeg,mpegts,nistsphere,ogg,shn,w64,wav,wv"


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
        yield Audio(live.rate, live.channels, lambda _: raw_blocks(stream, live, _LIVE_BLOCK_SECONDS))
        return
    with ExitStack() as stack:
        spool = stack.enter_context(tempfile.NamedTemporaryFile())
        spool.write(header.consumed if header else b"")
        shutil.copyfileobj(stream, spool)
        spool.flush()
        yield _open_file(spool.name, stack)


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
    return Audio(sound.samplerate, sound.channels, lambda first: _sound_blocks(sound, first), _length(sound))


def _length(sound: soundfile.SoundFile) -> int | None:
    """None where the stream was written without a length."""
    return sound.frames if sound.frames < 1 << 48 else None


def _sound_blocks(sound: soundfile.SoundFile, first: int) -> Iterator[np.ndarray]:
    try:
        skip = 0 if sound.seekable() else first
        if sound.seekable() and first != sound.tell():
            sound.seek(min(first, sound.frames))
        while len(block := sound.read(BLOCK_SAMPLES, dtype="float32", always_2d=True)):
            yield block[skip:]
            skip = max(0, skip - len(block))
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
        for block in raw_blocks(file, raw, BLOCK_SAMPLES / raw.rate):
            yield block[first:]
            first = max(0, first - len(block))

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
