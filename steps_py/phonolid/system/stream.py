"""Identify one recording whose audio arrives bit by bit."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from phonolid.base.errors import AudioError, PhonolidError
from phonolid.base.parallel import in_threads
from phonolid.corpus.audio import Resampler, array_audio
from phonolid.corpus.pieces import Cutter, Piece
from phonolid.decoder.features import FRAMES_PER_SECOND
from phonolid.decoder.speech import SHORTEST_SPEECH_SECONDS
from phonolid.system.bundle import Model
from phonolid.system.decision import Decision
from phonolid.system.explanation import explain
from phonolid.system.listening import Heard, Tally, hear
from phonolid.system.result import Result
from phonolid.system.timeline import CELL_OVERLAP, CELL_SECONDS, Timeline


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


class Stream:
    """Call `feed` with audio as it comes, and `result` at any time for the answer so far."""

    def __init__(self, model: Model, decision: Decision, request: Request, rate: int, channels: int = 1) -> None:
        array_audio(np.empty((0, 1)), rate)  # refuses a rate that cannot be right
        self._model, self._decision, self._request = model, decision, request
        self._rate, own_rate = rate, model.features.sample_rate
        self._resampler = Resampler(rate, own_rate, channels)
        self._cutter, self._cell_cutter = Cutter(own_rate), Cutter(own_rate, CELL_SECONDS, CELL_SECONDS, CELL_OVERLAP)
        self._tallies = [Tally()] * channels
        self._timelines = [Timeline(decision.answers, decision.log_priors) for _ in range(channels)]
        self._carriers: set[tuple[int, ...]] = set()
        self.cells = 0
        """How many cells the timeline has seen."""

    def feed(self, samples: np.ndarray) -> None:
        """[samples] or [samples, channels], as floats or integers."""
        audio = array_audio(np.asarray(samples), self._rate)
        if audio.channels != len(self._tallies):
            raise AudioError(f"The stream has {len(self._tallies)} channels, but this audio has {audio.channels}.")
        self.consume(map(self._resampler.convert, audio.read_from(0)))

    def consume(self, chunks: Iterable[np.ndarray], threads: int = 1) -> None:
        """Chunks that are already at the model's rate. Reading stops once there is enough speech."""
        for is_cell, heard in in_threads(
            lambda job: (job[0], hear(self._model, job[1])), self._pieces(chunks), threads
        ):
            if is_cell:
                self.cells += 1
                self._add_cell(self._timelines, heard)
            else:
                self._add(self._tallies, self._carriers, heard)

    def evidence(self) -> tuple[list[Tally], bool]:
        """Each channel's tally if the audio ended here, and whether the channels hold different speech."""
        tallies, carriers = list(self._tallies), set(self._carriers)
        for piece in self._cutter.rest() if not self._has_enough() else ():
            self._add(tallies, carriers, hear(self._model, piece))
        return tallies, len(carriers) > 1

    def result(self) -> Result:
        tallies, channels_differ = self.evidence()
        timelines = [timeline.copy() for timeline in self._timelines]
        for piece in self._cell_cutter.rest():
            self._add_cell(timelines, hear(self._model, piece))
        busiest = max(range(len(tallies)), key=lambda channel: tallies[channel].seconds)
        if not (channels_differ or self._request.each_channel):
            return self._answer(tallies[busiest], timelines[busiest])
        answers = tuple(replace(self._answer(tallies[n], timelines[n]), channel=n) for n in range(len(tallies)))
        return replace(answers[busiest], channels=answers)

    def _pieces(self, chunks: Iterable[np.ndarray]) -> Iterator[tuple[bool, Piece]]:
        for chunk in chunks:
            if not self._has_enough():
                yield from ((False, piece) for piece in self._cutter.feed(chunk))
            if self._request.timeline:
                yield from ((True, piece) for piece in self._cell_cutter.feed(chunk))
            elif self._has_enough():
                return

    def _has_enough(self) -> bool:
        return all(tally.is_full(self._request.max_seconds) for tally in self._tallies)

    def _add(self, tallies: list[Tally], carriers: set[tuple[int, ...]], heard: Heard) -> None:
        for channel in heard.piece.channels:
            tallies[channel] = tallies[channel].plus_up_to(heard, self._request.max_seconds, self._model)
        if heard.seconds:
            carriers.add(heard.piece.channels)

    def _add_cell(self, timelines: list[Timeline], heard: Heard) -> None:
        if heard.seconds >= SHORTEST_SPEECH_SECONDS:
            scores = self._decision.log_likelihoods(self._model.system.score([""], heard.evidence).values[0])
            first, last = heard.piece.start + heard.frames()[[0, -1]] / FRAMES_PER_SECOND
            for channel in heard.piece.channels:
                timelines[channel].add(float(first), float(last) + 0.02, scores)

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
            segments=timeline.segments() if self._request.timeline else None,
            explanation=explain(self._model, self._decision, tally.evidence, tally.opening, ranked)
            if self._request.explain
            else None,
        )
