"""Open files, commands and streams of any format as `Audio`."""

import itertools
import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

import numpy as np

from phonolid.audio.combining import conform, in_sequence
from phonolid.audio.commands import run_command
from phonolid.audio.formats import HEADERLESS_SUFFIXES, RAW_SUFFIXES, needs_sph2pipe, suffix_of
from phonolid.audio.parts import Part, PartStream, find_parts
from phonolid.audio.pcm import RawFormat, live_pcm_audio, pcm_audio, read_piped_aiff_header
from phonolid.audio.recording import Audio, Extent
from phonolid.audio.source import Source
from phonolid.base.errors import AudioError

MOST_PARTS = 10_000
_SMALLEST_PART_BYTES = 4096  # less than this after a file is padding or a tag, if it is not audio
# sox scales the placeholder length of its input, so in a pipe any very long length may be one.
_LONGEST_PIPED_SECONDS = 3600
_LOST_PART = "one of the files that were joined to make it cannot be decoded"


@contextmanager
def open_audio(source: Source) -> Iterator[Audio]:
    with ExitStack() as stack:
        try:
            if source.is_command:
                audio = _open_command(source.location, stack)
            else:
                audio = _open_path(source.location, source.offset, stack)
        except OSError as error:
            raise AudioError(f"{error.strerror or error}; check the path") from None
        yield audio


@contextmanager
def open_stream(stream: IO[bytes], raw: RawFormat | None = None) -> Iterator[Audio]:
    """Audio that can be read once. Raw, WAV, MP3, Ogg and FLAC are passed on as they arrive; the rest when they end."""
    parts = PartStream(stream)
    with ExitStack() as stack:
        if raw:
            yield live_pcm_audio(parts.everything(), raw)
        elif parts.next_part() and parts.is_streamable():
            yield _open_live(parts, stack)
        else:
            spool = stack.enter_context(tempfile.TemporaryFile())
            spool.writelines(parts.everything())
            yield _open_file(spool, stack)


def _open_command(command: str, stack: ExitStack) -> Audio:
    """The output is kept, since segments are read in any order. The file has no name, so it cannot be left behind."""
    spool = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    run_command(command, spool)
    return _as_piped(_open_file(spool, stack))


def _open_path(path: str, offset: int | None, stack: ExitStack) -> Audio:
    try:
        file = stack.enter_context(open(path, "rb"))  # noqa: SIM115
    except ValueError as error:
        raise AudioError(f"{error}; check the path") from None
    if not file.seekable():
        return stack.enter_context(open_stream(file, RAW_SUFFIXES.get(suffix_of(path))))
    if offset is not None:
        if not (part := next(find_parts(file, offset), None)):
            raise AudioError(f"it ends before the offset {offset}; write wav.scp and the archive again")
        if part.wav and part.wav.data_bytes:  # the next recording's key follows
            part = part._replace(end=min(part.end, part.start + part.wav.size + part.wav.data_bytes))
        return _open_part(file, part, stack)
    return _open_file(file, stack, suffix_of(path))


def _open_file(file: IO[bytes], stack: ExitStack, suffix: str = "") -> Audio:
    if not (size := file.seek(0, os.SEEK_END)):
        raise AudioError("it is empty (0 bytes); copy or export it again")
    file.seek(0)
    head = file.read(1024)
    if needs_sph2pipe(head):
        return _open_with_sph2pipe(file, stack)
    if aiff := read_piped_aiff_header(head):
        return _open_part(file, Part(0, size, aiff), stack)
    if not head.startswith((b"RIFF", b".snd")):
        if suffix in RAW_SUFFIXES:
            return pcm_audio(file, 0, size, RAW_SUFFIXES[suffix])
        if suffix in HEADERLESS_SUFFIXES:
            return _open_part(file, Part(0, size), stack, HEADERLESS_SUFFIXES[suffix])
    first, *others = list(itertools.islice(find_parts(file), MOST_PARTS + 1)) or [Part(0, size)]
    if len(others) == MOST_PARTS:
        raise AudioError(f"it was joined from more than {MOST_PARTS:,} files; export it as one")
    parts = [_open_part(file, first if others or first.wav else Part(0, size), stack)]
    for part in others:
        try:
            parts.append(_open_part(file, part, stack))
        except AudioError:
            if part.end - part.start >= _SMALLEST_PART_BYTES:
                parts[0].extents[0].damage = _LOST_PART
    return in_sequence(parts)


def _open_part(file: IO[bytes], part: Part, stack: ExitStack, format_name: str | None = None) -> Audio:
    if part.wav and part.wav.format:
        return pcm_audio(file, part.start + part.wav.size, part.end, part.wav.format, part.wav.seconds)
    from phonolid.audio.containers import container_audio  # PyAV is slow to import, and WAV does not need it

    audio = container_audio(file, part.start, part.end, stack, format_name)
    if part.wav:
        is_cut = part.end - part.start < part.wav.size + (part.wav.data_bytes or 0)
        audio.extents[0].declared = part.wav.seconds if is_cut else None
    return audio


def _open_with_sph2pipe(file: IO[bytes], stack: ExitStack) -> Audio:
    if not shutil.which("sph2pipe"):
        raise AudioError("it is shorten-compressed mu-law, which needs the LDC's sph2pipe; put that on the PATH")
    if not isinstance(file.name, str) or not os.path.isfile(file.name):
        raise AudioError("it is shorten-compressed mu-law; name the file itself, or pipe it through sph2pipe")
    return _open_command(f"sph2pipe -f wav -p {shlex.quote(os.path.abspath(file.name))}", stack)


def _open_live(parts: PartStream, stack: ExitStack) -> Audio:
    part_stack = stack.enter_context(ExitStack())
    first = _open_live_part(parts, part_stack)
    extents = list(first.extents)

    def rated_blocks() -> Iterator[tuple[int, np.ndarray]]:
        part: Audio | None = first
        while True:
            yield from ((part.rate, block) for block in part.read_from(0)) if part else ()
            part_stack.close()
            parts.skip_rest()
            if not parts.next_part():
                return
            is_large = bool(parts.peek(_SMALLEST_PART_BYTES, 1))
            try:
                part = _open_live_part(parts, part_stack)
                extents.extend(part.extents)
            except AudioError:
                part = None
                extents.append(Extent(found=0, damage=_LOST_PART if is_large else None))

    def read_from(start: int) -> Iterator[np.ndarray]:
        for block in conform(rated_blocks(), first.rate, first.channels):
            yield block[start:]
            start = max(0, start - len(block))

    return Audio(first.rate, first.channels, read_from, None, extents)


def _open_live_part(parts: PartStream, stack: ExitStack) -> Audio:
    if parts.wav and parts.wav.format:
        return _as_piped(live_pcm_audio(parts.wav_data(parts.wav), parts.wav.format, parts.wav.seconds))
    from phonolid.audio.containers import live_container_audio

    return _as_piped(stack.enter_context(live_container_audio(parts)))


def _as_piped(audio: Audio) -> Audio:
    for extent in audio.extents:
        if (extent.declared or 0) > _LONGEST_PIPED_SECONDS:
            extent.declared = None
    return audio
