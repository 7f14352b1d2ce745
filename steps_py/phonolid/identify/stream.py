"""Identify one recording whose audio arrives bit by bit."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from phonolid.audio.chunking import Chunk, Chunker
from phonolid.audio.recording import Resampler, array_audio
from phonolid.base.errors import AudioError, PhonolidError
from phonolid.base.parallel import in_threads
from phonolid.decoder.speech import SHORTEST_SPEECH_SECONDS
from phonolid.identify.accumulator import Accumulator, DecodedChunk, decode_chunk
from phonolid.identify.decision import Decision
from phonolid.identify.explanation import explain
from phonolid.identify.result import Result
from phonolid.identify.timeline import Timeline
from phonolid.system.extraction import busiest_channel
from phonolid.system.model import Model


@dataclass(frozen=True)
class Request:
    """What to find out about each recording."""

    timeline: bool = False
    explain: bool = False
    max_seconds: float | None = None
    each_channel: bool = False

    def __post_init__(self) -> None:
        if self.max_seconds is not None and not self.max_seconds >= 0.5:
            raise PhonolidError("The most speech to use must be 0.5 seconds or more.")


class _Gathered(NamedTuple):
    accumulators: list[Accumulator]
    timelines: list[Timeline]
    carriers: set[tuple[int, ...]]
    """Each group of channels that has carried some speech together."""


class Stream:
    """Call `feed` with audio as it comes, and `result` at any time for the answer so far."""

    def __init__(self, model: Model, decision: Decision, request: Request, rate: int, channels: int = 1) -> None:
        array_audio(np.empty((0, 1)), rate)  # refuses a rate that cannot be right
        self._model, self._decision, self._request = model, decision, request
        self._rate, model_rate = rate, model.features.sample_rate
        self._resampler = Resampler(rate, model_rate, channels)
        self._chunker = Chunker(model_rate)
        timelines = [Timeline(model.system, decision) for _ in range(channels)]
        self._gathered = _Gathered([Accumulator()] * channels, timelines, set())

    @property
    def seconds(self) -> float:
        """Of audio, so far."""
        return self._chunker.seconds

    def feed(self, samples: np.ndarray) -> None:
        """[samples] or [samples, channels], as floats or integers."""
        audio = array_audio(np.asarray(samples), self._rate)
        if audio.channels != (channels := len(self._gathered.accumulators)):
            raise AudioError(f"The stream has {channels} channels, but this audio has {audio.channels}.")
        self.consume(map(self._resampler.convert, audio.read_from(0)))

    def consume(self, blocks: Iterable[np.ndarray], threads: int = 1) -> None:
        """Blocks that are already at the model's rate. Reading stops once there is enough speech."""
        for decoded in in_threads(self._decode, self._chunks(blocks), threads):
            self._add(self._gathered, decoded)

    def busiest(self) -> Accumulator:
        """Of the channel with most speech, if the audio ended here."""
        accumulators = self._with_rest().accumulators
        return accumulators[busiest_channel([accumulator.seconds for accumulator in accumulators])]

    def result(self) -> Result:
        accumulators, timelines, carriers = self._with_rest()
        busiest = busiest_channel([accumulator.seconds for accumulator in accumulators])
        if len(carriers) <= 1 and not self._request.each_channel:
            return self._answer(accumulators[busiest], timelines[busiest])
        answers = tuple(
            replace(self._answer(accumulators[n], timelines[n]), channel=n) for n in range(len(accumulators))
        )
        return replace(answers[busiest], channels=answers)

    def _chunks(self, blocks: Iterable[np.ndarray]) -> Iterator[Chunk]:
        for block in blocks:
            if not self._has_enough():
                yield from self._chunker.feed(block)
            if self._has_enough():
                return

    def _has_enough(self) -> bool:
        full = (accumulator.is_full(self._request.max_seconds) for accumulator in self._gathered.accumulators)
        return not self._request.timeline and all(full)

    def _with_rest(self) -> _Gathered:
        """What there would be if the audio ended here. More of it may still come."""
        accumulators, timelines, carriers = self._gathered
        ended = _Gathered(list(accumulators), [timeline.copy() for timeline in timelines], set(carriers))
        for chunk in self._chunker.rest() if not self._has_enough() else ():
            self._add(ended, self._decode(chunk))
        return ended

    def _decode(self, chunk: Chunk) -> DecodedChunk:
        return decode_chunk(self._model, chunk, with_windows=self._request.timeline)

    def _add(self, gathered: _Gathered, decoded: DecodedChunk) -> None:
        accumulators, timelines, carriers = gathered
        for channel in decoded.chunk.channels:
            accumulators[channel] = accumulators[channel].plus_up_to(decoded, self._request.max_seconds, self._model)
            if decoded.windows:
                timelines[channel].add(decoded.windows)
        if decoded.seconds:
            carriers.add(decoded.chunk.channels)

    def _answer(self, accumulator: Accumulator, timeline: Timeline) -> Result:
        if accumulator.seconds < SHORTEST_SPEECH_SECONDS:
            return Result(status="no_speech", segments=() if self._request.timeline else None)
        posteriors = self._decision.posteriors(
            self._model.system.score([""], accumulator.stats).values[0], accumulator.seconds
        )
        ranked = list(posteriors)
        return Result(
            language=ranked[0],
            confidence=posteriors[ranked[0]],
            posteriors=posteriors,
            speech_seconds=round(accumulator.seconds, 2),
            segments=timeline.finish(ranked[0]) if self._request.timeline else None,
            explanation=explain(self._model, self._decision, accumulator, ranked) if self._request.explain else None,
        )
