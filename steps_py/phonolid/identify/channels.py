"""The statistics of all channels of a recording, and the result that they give."""

import copy
import itertools
from collections.abc import Iterable
from dataclasses import replace

from phonolid.audio.chunking import Chunk
from phonolid.decoder.speech import SHORTEST_SPEECH_SECONDS
from phonolid.identify.accumulator import Accumulator, DecodedChunk, decode_chunk
from phonolid.identify.decision import Decision
from phonolid.identify.explanation import explain
from phonolid.identify.result import Request, Result
from phonolid.identify.shares import LanguagePools, Part
from phonolid.identify.timeline import Timeline
from phonolid.models.scores import UNKNOWN
from phonolid.system.extraction import busiest_channel
from phonolid.system.model import Model


class ChannelStats:
    def __init__(self, model: Model, decision: Decision, request: Request, channels: int) -> None:
        self._model, self._decision, self._request = model, decision, request
        self.accumulators = [Accumulator(LanguagePools(model.system, decision))] * channels
        self._timelines = [Timeline(model.system, decision) for _ in range(channels * request.timeline)]
        self._carriers: set[tuple[int, ...]] = set()
        """Each group of channels that has carried some speech together."""

    @property
    def busiest(self) -> int:
        return busiest_channel([accumulator.seconds for accumulator in self.accumulators])

    def decode(self, chunk: Chunk) -> DecodedChunk:
        return decode_chunk(self._model, chunk, timeline=self._request.timeline, explain=self._request.explain)

    def add(self, decoded: DecodedChunk) -> None:
        for n in decoded.chunk.channels:
            self.accumulators[n] = self.accumulators[n].plus_up_to(decoded, self._request.max_seconds, self._model)
            if decoded.timeline_windows:
                self._timelines[n].add(decoded.timeline_windows)
        if decoded.seconds:
            self._carriers.add(decoded.chunk.channels)

    def plus(self, chunks: Iterable[DecodedChunk]) -> ChannelStats:
        other = copy.copy(self)
        other.accumulators, other._carriers = list(self.accumulators), set(self._carriers)
        other._timelines = [timeline.copy() for timeline in self._timelines]
        for decoded in chunks:
            other.add(decoded)
        return other

    def result(self) -> Result:
        if len(self._carriers) <= 1 and not self._request.each_channel:
            return self._answer(self.busiest)
        answers = tuple(replace(self._answer(n), channel=n) for n in range(len(self.accumulators)))
        return replace(answers[self.busiest], channels=answers)

    def _answer(self, channel: int) -> Result:
        request, accumulator = self._request, self.accumulators[channel]
        if accumulator.seconds < SHORTEST_SPEECH_SECONDS:
            return Result(status="no_speech", segments=() if request.timeline else None)
        whole = Part.of(accumulator.stats, self._model.system, self._decision)
        part, shares = accumulator.by_language.most_spoken(whole)
        confidence = part.posteriors[part.language]
        language = part.language if confidence >= (request.min_confidence or 0) else UNKNOWN
        return Result(
            language=language,
            confidence=confidence,
            posteriors=dict(itertools.islice(part.posteriors.items(), request.top)),
            speech_seconds=round(accumulator.seconds, 2),
            segments=self._timelines[channel].segments(language) if request.timeline else None,
            explanation=explain(self._model, self._decision, part, accumulator.opening) if request.explain else None,
            shares=shares,
        )
