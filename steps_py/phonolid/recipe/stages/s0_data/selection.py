"""The part of a data directory that a step reads, and digests that say when it has changed."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from phonolid.corpus.datadir import Utterance, read_data_dir
from phonolid.corpus.reading import by_recording
from phonolid.corpus.selection import of_languages
from phonolid.recipe.engine.step import digest


class Selection(NamedTuple):
    """A data directory, or some of its languages."""

    folder: Path
    languages: tuple[str, ...] | None = None

    def read(self, needs: Sequence[str] = ()) -> list[Utterance]:
        return self.choose(read_data_dir(self.folder, needs))

    def choose(self, utterances: list[Utterance]) -> list[Utterance]:
        return utterances if self.languages is None else of_languages(utterances, self.languages, str(self.folder))


class Digests(NamedTuple):
    """Kept apart, so that a corrected label rebuilds no features."""

    audio: str
    labels: str
    text: str
    languages: tuple[str, ...] = ()
    """The labels themselves."""

    @classmethod
    def of(cls, utterances: list[Utterance]) -> Digests:
        files = [file_state(file) for source in by_recording(utterances) for file in source.files()]
        return cls(
            digest([[(u.id, u.source, u.recording, u.start, u.end) for u in utterances], files]),
            digest([(u.language, u.speaker) for u in utterances]),
            digest([(u.id, u.language, u.text) for u in utterances]),
            tuple(sorted({u.language for u in utterances if u.language})),
        )


def file_state(path: str | Path) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns
