"""Identify whatever a command line names: files, folders, a data directory, or standard input."""

import io
import itertools
import os
import select
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from phonolid.audio.files import open_stream
from phonolid.audio.wav_stream import RawFormat
from phonolid.base.errors import AudioError, PhonolidError
from phonolid.corpus.datadir import Utterance, read_data_dir
from phonolid.corpus.folders import find_audio
from phonolid.identify.identifier import Identifier, as_utterance, named
from phonolid.identify.result import Result
from phonolid.identify.stream import Request
from phonolid.identify.windows import WINDOW_SECONDS

STANDARD_INPUT = "-"
_LIVE_AFTER_SECONDS = 0.25


def expand(name: str, channel: int | None = None) -> list[Utterance]:
    """A file, or the audio in a folder under the name that was given."""
    if not os.path.isdir(name):
        return [as_utterance(name, channel)]
    if not (files := find_audio(Path(name))):
        hint = "give it as --data-dir" if Path(name, "wav.scp").exists() else "check the path"
        raise PhonolidError(f"there are no audio files in this folder; {hint}")
    return [as_utterance(os.path.join(name, file.relative_to(name)), channel) for file in files]


def identify_inputs(
    identifier: Identifier,
    names: Sequence[str],
    data_dir: Path | None,
    request: Request,
    channel: int | None,
    raw: RawFormat | None,
    jobs: int | None,
    show_partial: Callable[[Result], None],
) -> Iterator[Result]:
    listed = read_data_dir(data_dir) if data_dir else []
    queue: list[Utterance | Result | str] = []
    for name in names:
        try:
            queue += [name] if raw or name == STANDARD_INPUT else expand(name, channel)
        except PhonolidError as error:
            queue.append(Result(name, "error", error=str(error)))
    queue += [u if channel is None else u._replace(source=u.source._replace(channel=channel)) for u in listed]
    for are_files, group in itertools.groupby(queue, lambda item: isinstance(item, Utterance)):
        items: list[Any] = list(group)
        if are_files:
            yield from identifier.identify_utterances(items, request, jobs)
        else:
            yield from (
                i if isinstance(i, Result) else _from_stream(identifier, i, request, channel, raw, show_partial)
                for i in items
            )


def _from_stream(
    identifier: Identifier,
    name: str,
    request: Request,
    channel: int | None,
    raw: RawFormat | None,
    show_partial: Callable[[Result], None],
) -> Result:
    rate = identifier.model.features.sample_rate
    is_file = name != STANDARD_INPUT
    try:
        with io.FileIO(name if is_file else sys.stdin.fileno(), closefd=is_file) as file:
            watched = _Watched(file)
            with open_stream(io.BufferedReader(watched), raw) as audio:
                stream, reported = identifier.open_stream(request, rate, audio.channels if channel is None else 1), 0.0

                def report() -> None:
                    nonlocal reported
                    if request.timeline and stream.seconds >= reported + WINDOW_SECONDS:
                        reported = stream.seconds
                        show_partial(named(stream.result(), name))

                watched.when_waiting(report)
                stream.consume(audio.blocks(rate, channel=channel))
                return named(stream.result(), name)
    except (AudioError, FileNotFoundError, IsADirectoryError, PermissionError) as error:
        return Result(name, "error", error=getattr(error, "strerror", None) or str(error))


class _Watched(io.RawIOBase):
    """Input is live if we spend time waiting for it. A file that is piped in whole gives one answer, at its end."""

    def __init__(self, file: io.FileIO) -> None:
        self._file = file
        self.when_waiting(lambda: None)

    def when_waiting(self, action: Callable[[], None]) -> None:
        self._action, self._waited = action, 0.0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            began = time.monotonic()
            is_ready = select.select([self._file], [], [], _LIVE_AFTER_SECONDS)[0]
            self._waited += time.monotonic() - began
            if self._waited >= _LIVE_AFTER_SECONDS:
                self._waited = 0.0
                self._action()
            if is_ready:
                return self._file.readinto(buffer) or 0
