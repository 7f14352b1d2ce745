"""Identify one recording whose audio arrives bit by bit."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from phonolid.base.errors import AudioError, PhonolidError
from phonolid.base.parallel import in_threads
from phonolid.corpus.audio import Resampler, array_audio
from phonolid.corpus.pieces import Cutter, Piece
from phonolid.decoder.speech import SHORTEST_SPEECH_SECONDS
from phonolid.system.decision import Decision
from phonolid.system.explanation import explain
from phonolid.system.listening import Heard, Tally, hear
from phonolid.system.model import Model
from phonolid.system.result import Result
from phonolid.system.timeline import Timeline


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
    tallies: list[Tally]
    timelines: list[Timeline]
    carriers: set[tuple[int, ...]]
    """Each group of channels that has carried some speech together."""


class Stream:
    """Call `feed` with audio as it comes, and `result` at any time for the answer so far."""

    def __init__(self, model: Model, decision: Decision, request: Request, rate: int, channels: int = 1) -> None:
        array_audio(np.empty((0, 1)), rate)  # refuses a rate that cannot be right
        self._model, self._decision, self._request = model, decision, request
        self._rate, own_rate = rate, model.features.sample_rate
        self._resampler = Resampler(rate, own_rate, channels)
        self._cutter = Cutter(own_rate)
        timelines = [Timeline(model.system, decision) for _ in range(channels)]
        self._gathered = _Gathered([Tally()] * channels, timelines, set())

    @property
    def seconds(self) -> float:
        """Of audio, so far."""
        return self._cutter.seconds

    def feed(self, samples: np.ndarray) -> None:
        """[samples] or [samples, channels], as floats or integers."""
        audio = array_audio(np.asarray(samples), self._rate)
        if audio.channels != (channels := len(self._gathered.tallies)):
            raise AudioError(f"The stream has {channels} channels, but this audio has {audio.channels}.")
        self.consume(map(self._resampler.convert, audio.read_from(0)))

    def consume(self, chunks: Iterable[np.ndarray], threads: int = 1) -> None:
        """Chunks that are already at the model's rate. Reading stops once there is enough speech."""
        for heard in in_threads(self._hear, self._pieces(chunks), threads):
            self._add(self._gathered, heard)

    def busiest(self) -> Tally:
        """Of the channel with most speech, if the audio ended here."""
        return max(self._with_rest().tallies, key=lambda tally: tally.seconds)

    def result(self) -> Result:
        tallies, timelines, carriers = self._with_rest()
        busiest = max(range(len(tallies)), key=lambda channel: tallies[channel].seconds)
        if len(carriers) <= 1 and not self._request.each_channel:
            return self._answer(tallies[busiest], timelines[busiest])
        answers = tuple(replace(self._answer(tallies[n], timelines[n]), channel=n) for n in range(len(tallies)))
        return replace(answers[busiest], channels=answers)

    def _pieces(self, chunks: Iterable[np.ndarray]) -> Iterator[Piece]:
        for chunk in chunks:
            if not self._has_enough():
                yield from self._cutter.feed(chunk)
            if self._has_enough():
                return

    def _has_enough(self) -> bool:
        full = (tally.is_full(self._request.max_seconds) for tally in self._gathered.tallies)
        return not self._request.timeline and all(full)

    def _with_rest(self) -> _Gathered:
        """What there would be if the audio ended here. More of it may still come."""
        tallies, timelines, carriers = self._gathered
        ended = _Gathered(list(tallies), [timeline.copy() for timeline in timelines], set(carriers))
        for piece in self._cutter.rest() if not self._has_enough() else ():
            self._add(ended, self._hear(piece))
        return ended

    def _hear(self, piece: Piece) -> Heard:
        return hear(self._model, piece, with_cells=self._request.timeline)

    def _add(self, gathered: _Gathered, heard: Heard) -> None:
        tallies, timelines, carriers = gathered
        for channel in heard.piece.channels:
            tallies[channel] = tallies[channel].plus_up_to(heard, self._request.max_seconds, self._model)
            if heard.cells:
                timelines[channel].add(heard.cells)
        if heard.seconds:
            carriers.add(heard.piece.channels)

    def _answer(self, tally: Tally, timeline: Timeline) -> Result:
        if tally.seconds < SHORTEST_SPEECH_SECONDS:
            return Result(status="no_speech", segments=() if self._request.timeline else None)
        posteriors = self._decision.posteriors(self._model.system.score([""], tally.evidence).values[0], tally.seconds)
        ranked = list(posteriors)
        return Result(
            language=ranked[0],
            confidence=posteriors[ranked[0]],
            posteriors=posteriors,
            speech_seconds=round(tally.seconds, 2),
            segments=timeline.finish(ranked[0]) if self._request.timeline else None,
            explanation=explain(self._model, self._decision, tally, ranked) if self._request.explain else None,
        )
