"""Say what language files, arrays or streams are in."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from phonolid.audio.recording import Audio, array_audio
from phonolid.audio.source import Source
from phonolid.base.errors import AudioError, PhonolidError
from phonolid.base.machine import cores
from phonolid.base.parallel import in_processes
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.reading import map_audio, utterance_blocks
from phonolid.identify.decision import Decision
from phonolid.identify.result import Result
from phonolid.identify.stream import Request, Stream
from phonolid.models.scores import UNKNOWN
from phonolid.system.model import Model

Answer = TypeVar("Answer")
_MAX_RECORDINGS_PER_TASK = 8


class Identifier:
    """A model, and the choice that it makes. `phonolid.load` returns one."""

    def __init__(
        self,
        model: Model,
        languages: Sequence[str] | None = None,
        closed_set: bool = False,
        priors: Mapping[str, float] | None = None,
    ) -> None:
        self.model = model
        chosen = languages.split(",") if isinstance(languages, str) else languages
        self._decision = Decision(model.system.languages, model.unknown_prior, chosen, closed_set, priors)

    @property
    def languages(self) -> list[str]:
        return [name for name in self._decision.answers if name != UNKNOWN]

    def identify(
        self,
        audio: str | os.PathLike[str] | np.ndarray,
        rate: int | None = None,
        *,
        channel: int | None = None,
        each_channel: bool = False,
        max_seconds: float | None = None,
        timeline: bool = False,
        explain: bool = False,
    ) -> Result:
        """One file, or an array of samples with its `rate`. Audio that cannot be read gives the status `error`."""
        request = Request(timeline, explain, max_seconds, each_channel)
        if isinstance(audio, str | os.PathLike):
            return next(self.identify_utterances([as_utterance(audio, channel)], request, jobs=1))
        if rate is None:
            raise PhonolidError("An array needs its sample rate: identify(samples, rate).")
        try:
            return self._decode(as_utterance("", channel), array_audio(np.asarray(audio), rate), request).result()
        except AudioError as error:
            return Result(status="error", error=str(error))

    def identify_files(
        self,
        paths: Iterable[str | os.PathLike[str]],
        *,
        jobs: int | None = None,
        channel: int | None = None,
        each_channel: bool = False,
        max_seconds: float | None = None,
        timeline: bool = False,
        explain: bool = False,
    ) -> Iterator[Result]:
        """Many files, on all cores, in the order given."""
        utterances = [as_utterance(path, channel) for path in paths]
        return self.identify_utterances(utterances, Request(timeline, explain, max_seconds, each_channel), jobs)

    def stream(self, rate: int, channels: int = 1, *, timeline: bool = False, explain: bool = False) -> Stream:
        return self.open_stream(Request(timeline, explain), rate, channels)

    def open_stream(self, request: Request, rate: int, channels: int) -> Stream:
        return Stream(self.model, self._decision, request, rate, channels)

    def identify_utterances(
        self, utterances: Sequence[Utterance], request: Request, jobs: int | None
    ) -> Iterator[Result]:
        for utterance, result in self.map_streams(Stream.result, utterances, request, jobs):
            answer = result if isinstance(result, Result) else Result(status="error", error=str(result))
            yield named(answer, utterance.id)

    def map_streams(
        self, ask: Callable[[Stream], Answer], utterances: Sequence[Utterance], request: Request, jobs: int | None
    ) -> Iterator[tuple[Utterance, Answer | AudioError]]:
        """Cores share out the recordings or, when those are fewer, each recording's chunks."""
        jobs = jobs or cores()
        recordings = [list(same) for _, same in itertools.groupby(utterances, lambda utterance: utterance.source)]
        workers, size = (
            min(jobs, len(recordings)),
            int(np.clip(len(recordings) // (8 * jobs), 1, _MAX_RECORDINGS_PER_TASK)),
        )

        def work(task: list[list[Utterance]]) -> list[tuple[Utterance, Answer | AudioError]]:
            def answer(utterance: Utterance, audio: Audio) -> Answer:
                return ask(self._decode(utterance, audio, request, jobs // workers))

            return [pair for segments in task for pair in map_audio(answer, segments)]

        tasks = (recordings[at : at + size] for at in range(0, len(recordings), size))
        return itertools.chain.from_iterable(in_processes(work, tasks, workers))

    def _decode(self, utterance: Utterance, audio: Audio, request: Request, threads: int = 1) -> Stream:
        rate = self.model.features.sample_rate
        stream = self.open_stream(request, rate, audio.channels if utterance.source.channel is None else 1)
        stream.consume(utterance_blocks(utterance, audio, rate), threads if audio.is_long else 1)
        return stream


def as_utterance(path: str | os.PathLike[str], channel: int | None = None) -> Utterance:
    """A file name is only ever opened, whatever characters it has."""
    return Utterance(os.fspath(path), Source(os.fspath(Path(path)), channel))


def named(result: Result, name: str) -> Result:
    channels = result.channels and tuple(replace(channel, file=name) for channel in result.channels)
    return replace(result, file=name, channels=channels)
