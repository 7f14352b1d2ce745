"""Decode one audio track of a container, on the container's clock."""

import itertools
import operator
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.stream import Discard

from phonolid.audio.combining import conform
from phonolid.audio.pcm import RawFormat, pcm_audio
from phonolid.audio.recording import Audio, Extent, falls_short
from phonolid.audio.samples import to_float

LONGEST_SILENCE_SECONDS = 6 * 3600
_SHORTEST_GAP_SECONDS, _SHORTEST_RESET_SECONDS = 0.1, 1.0
_PREROLL_SECONDS = 0.5  # a decoder needs some frames to settle after a seek
_BLOCK_SAMPLES, _LIVE_BLOCK_SECONDS = 1 << 15, 0.25  # larger blocks fall out of the cache, and are slower
_TOLERATED_DAMAGE_SECONDS = 0.1


class _Clock:
    """Turns timestamps into positions. A step forward is silence; a step back, or an absurd one, restarts the clock."""

    def __init__(self, container: InputContainer) -> None:
        self.origin = (container.start_time or 0) / av.time_base
        self.position = self.silence = 0.0
        self.was_restarted = False

    def gap_before(self, time: float | None) -> float:
        gap = 0.0 if time is None else time - self.origin - self.position
        if -_SHORTEST_RESET_SECONDS < gap < _SHORTEST_GAP_SECONDS:
            return 0.0
        if not 0 < gap <= LONGEST_SILENCE_SECONDS - self.silence:
            self.origin, self.was_restarted = self.origin + gap, True
            return 0.0
        self.position, self.silence = self.position + gap, self.silence + gap
        return gap


class Track:
    def __init__(
        self,
        container: InputContainer,
        index: int,
        extent: Extent,
        opener: Callable[[], InputContainer],
        stack: ExitStack,
    ) -> None:
        """`opener` gives the container at its start, each time that is needed."""
        codec: Any = container.streams[index].codec_context
        self.rate, self.channels = codec.sample_rate, codec.layout.nb_channels
        self._index, self._extent, self._open, self._stack = index, extent, opener, stack
        self._is_live = not container.size or container.size < 0
        # Shorten has no timestamps, and those of bare AAC go wrong where its rate changes.
        self._has_timestamps = self._can_seek = codec.name != "shorten" and container.format.name != "aac"
        self._length: int | None = None
        self._seekable: InputContainer | None = None
        self._decoded: Audio | None = None

    def count_samples(self) -> int:
        """From the packets' timestamps, which is ten times faster than decoding them. A header may be wrong."""
        if self._length is None and not self._has_timestamps:
            self._length = sum(map(len, self.read_from(0)))
        if self._length is None:
            with self._open() as container:
                clock, unit = _Clock(container), float(container.streams[self._index].time_base)
                for packet in self._packets(container):
                    if packet.pts is not None:
                        clock.gap_before(packet.pts * unit)
                        clock.position = packet.pts * unit - clock.origin
                    clock.position += (packet.duration or 0) * unit
                self._can_seek = not clock.was_restarted
                self._length = round(max(clock.position, 0) * self.rate)
                self._reach_end(container, clock)
        return self._length

    def read_from(self, first: int) -> Iterator[np.ndarray]:
        start = first / self.rate
        if self._is_live or start <= _PREROLL_SECONDS:
            return conform(self._from_beginning(start), self.rate, self.channels)
        if self._has_timestamps and first >= self.count_samples():
            return iter(())
        if self._can_seek and (blocks := self._after_seeking(start)):
            return conform(blocks, self.rate, self.channels)
        return self._decoded_copy().read_from(first)

    def _from_beginning(self, start: float) -> Iterator[tuple[int, np.ndarray]]:
        with self._open() as container:
            clock = _Clock(container)
            yield from self._blocks(self._frames(container), clock, start)
            if container.format.name == "flac" and clock.silence:  # it has no gaps but for frames that were lost
                self._extent.damage = f"{clock.silence:.1f} s of it cannot be decoded"
            self._reach_end(container, clock)

    def _after_seeking(self, start: float) -> Iterator[tuple[int, np.ndarray]] | None:
        """None if the container cannot seek to that time."""
        container = self._seekable = self._seekable or self._stack.enter_context(self._open())
        clock, stream = _Clock(container), container.streams[self._index]
        for lead in (_PREROLL_SECONDS, 10 * _PREROLL_SECONDS):  # some formats land a little late
            with suppress(av.FFmpegError):
                container.seek(int((clock.origin + max(0, start - lead)) / float(stream.time_base)), stream=stream)
                frames = self._frames(container)
                frame = next(frames, None)
                if frame and frame.time is not None and frame.time - clock.origin <= start:
                    clock.position = frame.time - clock.origin
                    return self._blocks(itertools.chain([frame], frames), clock, start)
        return None

    def _decoded_copy(self) -> Audio:
        """Where seeking fails, one copy on disk is better than decoding from the start for every segment."""
        if not self._decoded:
            file = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            file.writelines(block.astype("<f4").tobytes() for block in self.read_from(0))
            self._decoded = pcm_audio(file, 0, file.tell(), RawFormat("FLOAT", self.rate, self.channels))
        return self._decoded

    def _blocks(self, frames: Iterator[av.AudioFrame], clock: _Clock, start: float) -> Iterator[tuple[int, np.ndarray]]:
        """Blocks with their rates, from `start` on. Frames are short, so they are gathered outside Python."""
        size = round(_LIVE_BLOCK_SECONDS * self.rate) if self._is_live else _BLOCK_SAMPLES
        fifo, rate = av.AudioFifo(), self.rate

        def drain(end: float) -> Iterator[tuple[int, np.ndarray]]:
            if fifo.samples and end > start:
                yield rate, _as_array(fifo.read())[-max(1, round((end - start) * rate)) :]

        for frame in frames:
            end = clock.position
            gap = clock.gap_before(frame.time) if self._has_timestamps else 0.0
            if gap or fifo.samples >= size or frame.sample_rate != rate:
                yield from drain(end)
                fifo, rate = av.AudioFifo(), frame.sample_rate
                silence = round(min(gap, clock.position - start) * rate)
                for at in range(0, silence, _BLOCK_SAMPLES):
                    yield rate, np.zeros((min(_BLOCK_SAMPLES, silence - at), self.channels), np.float32)
            frame.pts = None
            try:
                fifo.write(frame)
            except ValueError:  # the channels have changed
                yield from drain(end)
                (fifo := av.AudioFifo()).write(frame)
            clock.position += frame.samples / rate
        yield from drain(clock.position)

    def _frames(self, container: InputContainer) -> Iterator[av.AudioFrame]:
        """Packets that cannot be decoded are skipped, as players do."""
        stream: Any = container.streams[self._index]
        decode, lost = stream.codec_context.decode, 0.0
        for packet in itertools.chain(self._packets(container), [None]):
            try:
                yield from decode(packet)
            except av.FFmpegError:
                lost += (packet.duration or 0) * float(stream.time_base) if packet else 0
                if lost > _TOLERATED_DAMAGE_SECONDS:
                    self._extent.damage = f"{lost:.1f} s of it cannot be decoded"

    def _packets(self, container: InputContainer) -> Iterator[Any]:
        for stream in container.streams:
            stream.discard = Discard.default if stream.index == self._index else Discard.all
        try:
            yield from filter(operator.attrgetter("size"), container.demux(container.streams[self._index]))
        except av.FFmpegError:
            self._extent.damage = "it is damaged, and was read only up to the damage"

    def _reach_end(self, container: InputContainer, clock: _Clock) -> None:
        extent, found = self._extent, max(clock.position, self._extent.found or 0)
        if extent.declared and falls_short(found, extent.declared) and not self._is_live:
            # The declared length is that of the longest stream, and in some formats counts from time 0.
            end = self._end_of_all_streams() if len(container.streams) > 1 else clock.origin + found
            if not falls_short(end, extent.declared):
                extent.declared = None
        extent.found = found

    def _end_of_all_streams(self) -> float:
        end = 0.0
        with self._open() as container, suppress(av.FFmpegError):
            for packet in container.demux():
                if packet.pts is not None:
                    end = max(end, (packet.pts + (packet.duration or 0)) * float(packet.time_base))
        return end


def _as_array(frame: Any) -> np.ndarray:
    samples = frame.to_ndarray()
    return to_float(samples.T if frame.format.is_planar else samples.reshape(frame.samples, -1))
