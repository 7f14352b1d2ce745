"""The answer so far on live audio, at a cost that follows the new audio alone.

A file's last chunk is up to 30 s long and is decoded whole. Doing that at every poll would cost the square of a call's
length. So a preview decodes the new audio as a separate short chunk, and adds its statistics to those before.
"""

from functools import cached_property

import numpy as np

from phonolid.audio.chunking import CHUNK_SECONDS, Chunk, cut_chunks
from phonolid.identify.accumulator import DecodedChunk
from phonolid.identify.channels import ChannelStats
from phonolid.identify.result import Request, Result
from phonolid.identify.timeline import WINDOW_SECONDS

_SETTLED_SECONDS = 3.0
"""A shorter chunk gives poor statistics, so it is decoded again with the audio that follows it."""
_POLL_GROWTH, _SHORTEST_POLL_STEP = 0.3, 1.0
_LOOK_GROWTH, _SHORTEST_LOOK_STEP, _LONGEST_LOOK_STEP = 1 / 6, 0.5, 2.0
_SHORTEST_STEP = 0.25


class Snapshot:
    """The statistics of a stream's first `position` samples."""

    def __init__(self, stats: ChannelStats, position: int, is_exact: bool) -> None:
        self.stats, self.position, self.is_exact = stats, position, is_exact

    @cached_property
    def result(self) -> Result:
        return self.stats.result()


class Preview:
    def __init__(self, settled: Snapshot, request: Request, rate: int) -> None:
        self._settled, self._request, self._rate = settled, request, rate
        self._tail: list[np.ndarray] = []
        """The audio after `_settled`."""
        self.decoded: dict[tuple[float, int, tuple[int, ...]], DecodedChunk] = {}
        """Chunks that the stream itself will need later."""
        self.show(settled)

    @property
    def start(self) -> int:
        return self._settled.position

    def feed(self, block: np.ndarray) -> None:
        self._tail.append(block)

    def show(self, snapshot: Snapshot) -> None:
        """Make `snapshot` the latest, and set when the next is due."""
        self.latest = snapshot
        step = round(self._step_seconds(snapshot.stats) * self._rate)
        self._is_by_chunk = step == CHUNK_SECONDS * self._rate
        self.due = snapshot.position + step - self._is_by_chunk * (snapshot.position % step)

    def settle(self, snapshot: Snapshot) -> None:
        """Go on from `snapshot`, which covers all the audio so far."""
        if snapshot.position >= _SETTLED_SECONDS * self._rate:
            self._settled, self._tail = snapshot, []
        self.show(snapshot)

    def refresh(self) -> None:
        tail, stats = np.concatenate(self._tail), self._settled.stats
        length = len(tail) - self._is_by_chunk * ((self.start + len(tail)) % (CHUNK_SECONDS * self._rate))
        offset = self.start / self._rate
        chunks = [stats.decode(c._replace(start=offset + c.start)) for c in cut_chunks([tail[:length]], self._rate)]
        if length == CHUNK_SECONDS * self._rate and self.start % length == 0:
            self.decoded.update({chunk_key(decoded.chunk): decoded for decoded in chunks})
        self.show(Snapshot(stats.plus(chunks), self.start + length, is_exact=not self.start))
        if length >= _SETTLED_SECONDS * self._rate:
            self._settled, self._tail = self.latest, [tail[length:].copy()]

    def _step_seconds(self, stats: ChannelStats) -> float:
        """A second of speech matters less the more there is already, and each refresh has a fixed cost."""
        request, speech = self._request, stats.accumulators[stats.busiest].seconds
        if request.until:
            step = min(max(_LOOK_GROWTH * speech, _SHORTEST_LOOK_STEP), _LONGEST_LOOK_STEP)
        else:
            step = min(_SHORTEST_POLL_STEP + _POLL_GROWTH * speech, CHUNK_SECONDS)
        if request.timeline:
            step = min(step, WINDOW_SECONDS)
        if request.max_seconds and not stats.accumulators[stats.busiest].is_full(request.max_seconds):
            step = min(step, max(request.max_seconds - speech, _SHORTEST_STEP))
        return step


def chunk_key(chunk: Chunk) -> tuple[float, int, tuple[int, ...]]:
    return chunk.start, len(chunk.samples), chunk.channels
