"""Gather one channel's statistics chunk by chunk, in constant memory."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, cast

import numpy as np

from phonolid.audio.chunking import Chunk
from phonolid.decoder.features import FRAMES_PER_SECOND
from phonolid.decoder.speech import Speech
from phonolid.decoder.viterbi import PhonePath
from phonolid.identify.explanation import opening_path
from phonolid.identify.shares import LanguagePools, add_stats, seconds_of, share_spans
from phonolid.identify.timeline import Windows, window_spans
from phonolid.system.extraction import extract_speech
from phonolid.system.model import Model
from phonolid.system.system import StatsByTokenizer, rows_of

_OPENING_SECONDS = 20
_NEAR_ENOUGH_SECONDS = 0.25


class DecodedChunk(NamedTuple):
    chunk: Chunk
    speech: Speech
    stats: StatsByTokenizer
    """One row, for the whole chunk, as the recipe has it."""
    seconds: float
    share_windows: StatsByTokenizer
    timeline_windows: Windows | None
    path: PhonePath | None
    """Its phones, for an explanation."""


def decode_chunk(
    model: Model, chunk: Chunk, speech: Speech | None = None, timeline: bool = False, explain: bool = False
) -> DecodedChunk:
    """The recognisers run once, however many spans of the chunk are counted."""
    speech = speech or extract_speech(chunk, model.features).speech
    for_shares, for_timeline = share_spans(speech), window_spans(speech) if timeline else []
    rows = model.tokenize([replace(speech, spans=(slice(None), *for_shares, *for_timeline))])
    path = opening_path(model, speech, rows) if explain else None
    rows = {name: replace(token_stats, last_frames=None) for name, token_stats in rows.items()}  # they are large
    stats = _rows(rows, 0, 1) if for_shares or for_timeline else rows
    share_windows = _rows(rows, 1, len(for_shares)) if for_shares else stats
    timeline_windows = None
    if timeline:
        moments = chunk.start + np.flatnonzero(speech.kept) / FRAMES_PER_SECOND
        is_speech = np.all([token_stats.is_speech[0] for token_stats in rows.values()], axis=0)
        spoken = (moments[span][is_speech[span]] for span in for_timeline)
        times = [(float(at[0]), float(at[-1]) + 1 / FRAMES_PER_SECOND) if len(at) else None for at in spoken]
        timeline_windows = Windows(_rows(rows, 1 + len(for_shares), len(times)), times)
    return DecodedChunk(chunk, speech, stats, seconds_of(stats), share_windows, timeline_windows, path)


def _rows(stats: StatsByTokenizer, first: int, count: int) -> StatsByTokenizer:
    """Sparse tables are sliced several times faster than they are indexed."""
    return rows_of(stats, cast(np.ndarray, slice(first, first + count)))


@dataclass(frozen=True)
class Accumulator:
    """The statistics of one channel's speech so far."""

    by_language: LanguagePools
    stats: StatsByTokenizer = field(default_factory=dict)
    seconds: float = 0.0
    opening: tuple[PhonePath, ...] = ()
    """The phones of the first chunks, for an explanation."""

    def plus(self, decoded: DecodedChunk) -> Accumulator:
        if not decoded.seconds:
            return self
        return Accumulator(
            self.by_language.plus(decoded.share_windows),
            add_stats(self.stats, decoded.stats),
            self.seconds + decoded.seconds,
            (*self.opening, decoded.path) if decoded.path and self.seconds < _OPENING_SECONDS else self.opening,
        )

    def plus_up_to(self, decoded: DecodedChunk, max_seconds: float | None, model: Model) -> Accumulator:
        if max_seconds is None or self.seconds + decoded.seconds <= max_seconds:
            return self.plus(decoded)
        # The recogniser may itself reject frames, so a span can hold less speech than its length.
        accumulator, rest = self, decoded.speech
        while rest.seconds and not accumulator.is_full(max_seconds):
            first, rest = rest.split(max_seconds - accumulator.seconds)
            accumulator = accumulator.plus(decode_chunk(model, decoded.chunk, first, explain=bool(decoded.path)))
        return replace(accumulator, seconds=min(accumulator.seconds, max_seconds))

    def is_full(self, max_seconds: float | None) -> bool:
        return max_seconds is not None and self.seconds > max_seconds - _NEAR_ENOUGH_SECONDS
