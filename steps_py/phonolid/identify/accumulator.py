"""Gather a recording's stats chunk by chunk, for each channel, in constant memory."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from phonolid.audio.chunking import Chunk
from phonolid.decoder.features import FRAMES_PER_SECOND
from phonolid.decoder.speech import Speech
from phonolid.identify.windows import Windows, window_spans
from phonolid.system.extraction import extract_speech
from phonolid.system.model import Model
from phonolid.system.system import StatsByTokenizer, rows_of

_OPENING_SECONDS = 20


class DecodedChunk(NamedTuple):
    chunk: Chunk
    speech: Speech
    stats: StatsByTokenizer
    seconds: float
    windows: Windows | None


def decode_chunk(model: Model, chunk: Chunk, speech: Speech | None = None, with_windows: bool = False) -> DecodedChunk:
    speech = speech or extract_speech(chunk, model.features).speech
    spans = window_spans(speech) if with_windows else []
    stats, windows = model.tokenize([replace(speech, spans=(slice(None), *spans))]), None
    if with_windows:
        moments = chunk.start + np.flatnonzero(speech.kept) / FRAMES_PER_SECOND
        is_speech = np.all([token_stats.is_speech[0] for token_stats in stats.values()], axis=0)
        spoken = (moments[span][is_speech[span]] for span in spans)
        times = [(float(at[0]), float(at[-1]) + 1 / FRAMES_PER_SECOND) if len(at) else None for at in spoken]
        windows = Windows(rows_of(stats, 1 + np.arange(len(spans))), times)
        stats = rows_of(stats, np.arange(1))
    return DecodedChunk(
        chunk, speech, stats, min(float(token_stats.seconds[0]) for token_stats in stats.values()), windows
    )


@dataclass(frozen=True)
class Accumulator:
    """The statistics of one channel's speech so far."""

    stats: StatsByTokenizer = field(default_factory=dict)
    seconds: float = 0.0
    opening: tuple[Speech, ...] = ()
    chunks: int = 0

    def plus(self, decoded: DecodedChunk) -> "Accumulator":
        if not decoded.seconds:
            return self
        stats = decoded.stats
        if self.chunks:
            stats = {name: self.stats[name] + added for name, added in stats.items()}
        opening = (*self.opening, decoded.speech) if self.seconds < _OPENING_SECONDS else self.opening
        return Accumulator(stats, self.seconds + decoded.seconds, opening, self.chunks + 1)

    def plus_up_to(self, decoded: DecodedChunk, most_seconds: float | None, model: Model) -> "Accumulator":
        if most_seconds is None or self.seconds + decoded.seconds <= most_seconds:
            return self.plus(decoded)
        # The recogniser may itself reject frames, so a span can hold less speech than its length.
        accumulator, rest = self, decoded.speech
        while rest.seconds and not accumulator.is_full(most_seconds):
            first, rest = rest.split(most_seconds - accumulator.seconds)
            accumulator = accumulator.plus(decode_chunk(model, decoded.chunk, first))
        return replace(accumulator, seconds=min(accumulator.seconds, most_seconds))

    def is_full(self, most_seconds: float | None) -> bool:
        return most_seconds is not None and self.chunks > 0 and self.seconds > most_seconds - 0.25
