"""Identify one recording whose audio arrives bit by bit."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from phonolid.audio.chunking import LONGEST_CHUNK_SECONDS, Chunk, Chunker
from phonolid.audio.recording import Resampler, array_audio
from phonolid.audio.samples import as_samples, bytes_per_sample
from phonolid.base.errors import AudioError, PhonolidError
from phonolid.base.parallel import in_threads
from phonolid.identify.accumulator import Accumulator, DecodedChunk
from phonolid.identify.channels import ChannelStats
from phonolid.identify.decision import Decision
from phonolid.identify.preview import Preview, Snapshot, chunk_key
from phonolid.identify.result import Request, Result
from phonolid.models.scores import UNKNOWN
from phonolid.system.model import Model

__all__ = ["Request", "Stream"]
_BATCH_SECONDS = 0.2
"""Packets are gathered to this length, because converting each one would cost as much as recognising it."""
_LEAST_EARLY_SECONDS = 1.5
"""Of speech. Confidence from less is not reliable enough to stop on."""


class Stream:
    """Call `feed` with audio as it comes, `result` at any time for the answer so far, and `finish` at the end."""

    def __init__(
        self,
        model: Model,
        decision: Decision,
        request: Request,
        rate: int,
        channels: int = 1,
        coding: str | None = None,
        is_live: bool = True,
    ) -> None:
        array_audio(as_samples(b"", coding, channels) if coding else np.empty((0, channels)), rate)  # checks them
        self._request, self._channels, self._coding, self._rate = request, channels, coding, model.features.sample_rate
        self._resampler, self._chunker = Resampler(rate, self._rate, channels), Chunker(self._rate)
        self._bytes, self._frame_bytes = bytearray(), bytes_per_sample(coding or "s16le") * channels
        self._batch_bytes = _BATCH_SECONDS * rate * self._frame_bytes
        self._stats = ChannelStats(model, decision, request, channels)
        """Of the chunks that are complete."""
        self._last_exact = Snapshot(self._stats.plus(()), 0, is_exact=True)
        self._preview = Preview(self._last_exact, request, self._rate)
        self._stops_early = bool(request.until or (is_live and request.max_seconds and not request.timeline))
        self._position = self._polled_at = self._caught_up_at = 0  # in samples at the model's rate
        self._is_fresh = self._is_finished = False
        self._final: Snapshot | None = None
        self.warning: str | None = None

    @property
    def seconds(self) -> float:
        """Of audio, so far."""
        return self._position / self._rate

    @property
    def done(self) -> bool:
        """Whether the answer is final. With `until` or `max_seconds` it may be early; later audio is then ignored."""
        return self._final is not None

    def feed(self, audio: Any) -> None:
        """[samples] or [samples, channels], as floats or integers; or bytes in the stream's coding, cut anywhere."""
        if self._is_finished:
            raise PhonolidError("The stream is finished, and takes no more audio. Open another.")
        if self._final:
            return
        self._is_fresh = True
        if self._coding and isinstance(audio, bytes | bytearray | memoryview):
            self._bytes += audio
            if len(self._bytes) >= self._batch_bytes:
                self._convert_bytes()
            return
        self._convert_bytes()
        samples = as_samples(audio, self._coding, self._channels)
        if samples.shape[1] != self._channels:
            raise AudioError(f"The stream has {self._channels} channels, but this audio has {samples.shape[1]}.")
        self.consume([self._resampler.convert(samples.copy())])  # the caller may reuse its buffer

    def consume(self, blocks: Iterable[np.ndarray], threads: int = 1) -> None:
        """Blocks that are already at the model's rate. Reading stops once there is enough speech."""
        for decoded in in_threads(self._decode, self._chunks(blocks), 1 if self._stops_early else threads):
            self._stats.add(decoded)

    def result(self) -> Result:
        """The answer so far. If it is asked for often, it is refreshed only as the audio grows.

        It is what a file of this audio would give when it is first asked for, after a long gap, and when it is asked
        for again with no new audio.
        """
        is_behind = bool(self._bytes) or self._position > self._last_exact.position
        if not self._final and is_behind and self._is_stale(self._polled_at if self._is_fresh else self._caught_up_at):
            self._convert_bytes()
            self._caught_up_at = self._caught_up_at if self._is_fresh else self._position
            exact = self._exact()
            if not self._stops_early:  # polling must not move the looks
                self._preview.settle(exact)
        elif not self._final and self._position >= self._preview.due:
            self._preview.refresh()
        self._polled_at, self._is_fresh = self._position, False
        latest = (
            self._last_exact if self._last_exact.position >= self._preview.latest.position else self._preview.latest
        )
        return (self._final or latest).result

    def finish(self) -> Result:
        """End the stream, and give the answer that a file of its audio would get, however often it was polled."""
        result = self._ended().result
        return replace(result, warning=self.warning) if self.warning else result

    def busiest(self) -> Accumulator:
        """End the stream, and give the statistics of the channel with most speech."""
        stats = self._ended().stats
        return stats.accumulators[stats.busiest]

    def _ended(self) -> Snapshot:
        if self._final is None:
            self._convert_bytes()
            self.consume([self._resampler.flush()])
        self._final, self._is_finished = self._final or self._exact(), True
        return self._final

    def _is_stale(self, position: int) -> bool:
        """Whether the audio that has come since then is over half of what an exact answer has to decode."""
        return 2 * (self._position - position) > min(self._position, LONGEST_CHUNK_SECONDS * self._rate)

    def _convert_bytes(self) -> None:
        if whole := len(self._bytes) - len(self._bytes) % self._frame_bytes:
            data, self._bytes = self._bytes[:whole], self._bytes[whole:]
            self.consume([self._resampler.convert(as_samples(data, self._coding, self._channels))])

    def _chunks(self, blocks: Iterable[np.ndarray]) -> Iterator[Chunk]:
        for block in blocks:
            while len(block) and self._final is None:
                # Looks fall at fixed times, so that the answer does not depend on how the audio was cut.
                count = self._preview.due - self._position if self._stops_early else len(block)
                first, block = block[:count], block[count:]
                self._position += len(first)
                if self._position - self._preview.start <= LONGEST_CHUNK_SECONDS * self._rate:
                    self._preview.feed(first)
                yield from self._chunker.feed(first)
                self._stop_if_enough()
            if self._final:
                return

    def _stop_if_enough(self) -> None:
        if not self._stops_early:
            if not self._request.timeline and self._is_full(self._stats, all):
                self._final = Snapshot(self._stats, self._position, is_exact=True)
        elif self._position >= self._preview.due:
            self._preview.refresh()
            if self._is_enough(self._preview.latest):
                self._preview.settle(self._exact())  # only what a file would give may be final
                self._final = self._last_exact if self._is_enough(self._last_exact) else None
            if self._final and self._is_confident(self._final.result):
                self._final.result = replace(self._final.result, stopped_at=round(self.seconds, 2))

    def _is_enough(self, snapshot: Snapshot) -> bool:
        is_full = self._is_full(snapshot.stats, all if self._request.each_channel else any)
        return is_full or (self._request.until is not None and self._is_confident(snapshot.result))

    def _is_full(self, stats: ChannelStats, of_channels: Callable[[Iterable[bool]], bool]) -> bool:
        return of_channels(accumulator.is_full(self._request.max_seconds) for accumulator in stats.accumulators)

    def _is_confident(self, result: Result) -> bool:
        return all(
            answer.language != UNKNOWN
            and answer.speech_seconds >= _LEAST_EARLY_SECONDS
            and (answer.confidence or 0) >= (self._request.until or np.inf)
            for answer in (self._request.each_channel and result.channels) or [result]
        )

    def _exact(self) -> Snapshot:
        """What there would be if the audio ended here. More of it may still come."""
        if self._preview.latest.is_exact and self._preview.latest.position == self._position:
            self._last_exact = self._preview.latest
        elif self._last_exact.position < self._position:
            stats = self._stats.plus(map(self._decode, self._chunker.rest()))
            self._last_exact = Snapshot(stats, self._position, is_exact=True)
        return self._last_exact

    def _decode(self, chunk: Chunk) -> DecodedChunk:
        return self._preview.decoded.pop(chunk_key(chunk), None) or self._stats.decode(chunk)
