"""Say what language files, arrays or streams are in."""

from __future__ import annotations  # lets users inspect signatures whose types are imported late

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from phonolid.audio.pcm import RawFormat
from phonolid.audio.recording import Audio, array_audio
from phonolid.base.errors import AudioError, PhonolidError
from phonolid.base.files import PathLike
from phonolid.base.machine import cores
from phonolid.base.parallel import in_processes
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.listing import Row
from phonolid.corpus.reading import map_audio, utterance_blocks
from phonolid.identify.decision import Decision, Priors
from phonolid.identify.inputs import as_row, file_rows, offset_of, on_channel
from phonolid.identify.inputs import as_utterance as as_utterance
from phonolid.identify.pipes import open_pipe
from phonolid.identify.result import Options, Request, Result
from phonolid.identify.stream import Stream
from phonolid.models.scores import UNKNOWN
from phonolid.system.model import Model

if TYPE_CHECKING:
    from phonolid.identify.output.result_file import ResultCounts

_MAX_RECORDINGS_PER_TASK, _MIN_TASKS_PER_JOB = 8, 8


class Identifier:
    """A model, and the choice that it makes. `phonolid.load` returns one.

    The `options` of its methods are those of the command: `timeline`, `explain`, `max_seconds`, `each_channel`,
    `until`, `min_confidence` and `top`.
    """

    def __init__(
        self,
        model: Model,
        languages: Sequence[str] | None = None,
        closed_set: bool = False,
        priors: Priors = None,
    ) -> None:
        self.model = model
        chosen = languages.split(",") if isinstance(languages, str) else languages
        self.decision = Decision.of(model, chosen, closed_set, priors)

    @property
    def languages(self) -> list[str]:
        return [name for name in self.decision.answers if name != UNKNOWN]

    def identify(
        self,
        audio: Any,
        rate: int | None = None,
        *,
        coding: str | None = None,
        channel: int | None = None,
        **options: Unpack[Options],
    ) -> Result:
        """A file, or samples with their `rate`: an array, a list, or bytes in a `coding` (mulaw, alaw or s16le).

        Audio that cannot be read gives the status `error`.
        """
        request = Request(**options)
        if isinstance(audio, str | os.PathLike):
            if coding:
                raise PhonolidError("A coding is for bytes. Read the raw file, and give its contents and their rate.")
            return next(self.identify_rows(on_channel([as_row(audio)], channel), request, jobs=1))[1]
        if rate is None:
            raise PhonolidError("Samples need their sample rate: identify(samples, rate).")
        try:
            return self._decode(as_utterance("", channel), array_audio(audio, rate, coding), request).finish()
        except AudioError as error:
            return Result(status="error", error=str(error))

    def identify_files(
        self,
        paths: Iterable[PathLike | Row],
        *,
        jobs: int | None = None,
        channel: int | None = None,
        **options: Unpack[Options],
    ) -> Iterator[Result]:
        """Files, folders or the rows of `phonolid.read_list`, on all cores, in the order given."""
        return (result for _, result in self.identify_rows(_rows(paths, channel), Request(**options), jobs))

    def write_results(
        self,
        paths: Iterable[PathLike | Row],
        output: PathLike,
        *,
        resume: bool = False,
        jobs: int | None = None,
        channel: int | None = None,
        **options: Unpack[Options],
    ) -> ResultCounts:
        """Like `identify_files`, into a file of JSON lines or, if it is named `.tsv`, TSV. See `identify --output`."""
        from phonolid.identify.output.result_file import open_results

        request = Request(**options)
        with open_results(Path(output), None, self, request, resume, channel=channel) as file:
            for _, result in self.identify_rows(file.missing(_rows(paths, channel)), request, jobs):
                file.write(result)
        return file.counts

    def stream(self, rate: int, channels: int = 1, *, coding: str | None = None, **options: Unpack[Options]) -> Stream:
        """For audio that is still arriving. With a `coding` (mulaw, alaw or s16le), it is fed bytes."""
        return Stream(self.model, self.decision, Request(**options), rate, channels, coding)

    def identify_pipe(
        self, row: Row, raw: RawFormat | None, request: Request, show_partial: Callable[[Result], None] | None = None
    ) -> Result:
        """Standard input or a raw file. `show_partial` gets each new answer while live input keeps us waiting."""
        stream: Stream | None = None
        shown: Result | None = None

        def report() -> None:
            nonlocal shown
            if show_partial and stream and (result := stream.result()) is not shown and result.segments:
                shown = result
                show_partial(result.named(row.file))

        try:
            with open_pipe(row.file, raw, show_partial and report) as audio:
                stream = self._open(row.utterance, audio, request)
                stream.consume(utterance_blocks(row.utterance, audio, self.model.features.sample_rate))
                stream.warning = audio.warning
                return stream.finish().named(row.file)
        except AudioError as error:
            return Result(row.file, "error", error=str(error))

    def identify_utterances(
        self, utterances: Iterable[Utterance], request: Request, jobs: int | None
    ) -> Iterator[Result]:
        return (result for _, result in self.identify_rows((Row(u.id, u) for u in utterances), request, jobs))

    def identify_rows(self, rows: Iterable[Row], request: Request, jobs: int | None) -> Iterator[tuple[Row, Result]]:
        for row, answer in self.map_rows(Stream.finish, rows, request, jobs):
            result = answer if isinstance(answer, Result) else Result(status="error", error=str(answer))
            yield row, result.named(row.file, offset_of(row))

    def map_rows[Answer](
        self, ask: Callable[[Stream], Answer], rows: Iterable[Row], request: Request, jobs: int | None
    ) -> Iterator[tuple[Row, Answer | AudioError]]:
        """Cores share out the recordings or, when those are fewer, each recording's chunks. Rows are read lazily."""
        jobs = jobs or cores()
        recordings = (
            list(same) for _, same in itertools.groupby(rows, lambda row: (row.utterance.source, row.problem))
        )
        first = list(itertools.islice(recordings, _MAX_RECORDINGS_PER_TASK * _MIN_TASKS_PER_JOB * jobs))
        workers, size = max(min(jobs, len(first)), 1), max(len(first) // (_MIN_TASKS_PER_JOB * jobs), 1)

        def answer(utterance: Utterance, audio: Audio) -> Answer:
            return ask(self._decode(utterance, audio, request, jobs // workers))

        def answers(same: list[Row]) -> list[Answer | AudioError]:
            if problem := same[0].problem:
                return [AudioError(problem)] * len(same)
            return [found for _, found in map_audio(answer, [row.utterance for row in same])]

        def work(task: Iterable[list[Row]]) -> list[tuple[Row, Answer | AudioError]]:
            return [pair for same in task for pair in zip(same, answers(same), strict=True)]

        remaining = itertools.chain(first, recordings)
        for pairs in in_processes(work, itertools.batched(remaining, size, strict=False), workers):
            yield from pairs

    def _open(self, utterance: Utterance, audio: Audio, request: Request) -> Stream:
        rate, channels = self.model.features.sample_rate, audio.channels if utterance.source.channel is None else 1
        return Stream(self.model, self.decision, request, rate, channels, is_live=audio.count_samples is None)

    def _decode(self, utterance: Utterance, audio: Audio, request: Request, threads: int = 1) -> Stream:
        stream = self._open(utterance, audio, request)
        blocks = utterance_blocks(utterance, audio, self.model.features.sample_rate)
        stream.consume(blocks, threads if audio.is_long else 1)
        stream.warning = audio.warning
        return stream


def _rows(paths: Iterable[PathLike | Row], channel: int | None) -> Iterator[Row]:
    return on_channel(file_rows([paths] if isinstance(paths, str | os.PathLike) else paths), channel)
