"""Turn labelled audio into the counts that a model is trained on."""

import functools
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from phonolid.audio.recording import Audio
from phonolid.base.errors import AudioError, PhonolidError
from phonolid.base.machine import cores
from phonolid.base.parallel import in_processes
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.reading import by_recording, map_audio
from phonolid.decoder.speech import SHORTEST_SPEECH_SECONDS
from phonolid.models.counts import Counts
from phonolid.system.extraction import extract_with_copies
from phonolid.system.fitting import CountStore
from phonolid.system.model import Model
from phonolid.system.system import speech_seconds, streams_of
from phonolid.system.tokenizer import TokenStats, load_stats, save_stats
from phonolid.system.train_set import Roles, TrainExample, TrainSet, make_folds

_FOLDS = 5
_ROWS_PER_PART = 200
_RECORDINGS_PER_TASK = 12
_COPIES = 2


class TrainingSet(NamedTuple):
    rows: TrainSet
    store: CountStore
    unreadable: dict[str, str]
    silent: list[str]


@contextmanager
def extract_stats(model: Model, utterances: Sequence[Utterance], jobs: int | None) -> Iterator[TrainingSet]:
    """Tokenize the audio and perturbed copies of it. The counts wait on disk, so any amount fits in memory."""
    jobs, recordings = jobs or cores(), list(by_recording(utterances).values())
    size = int(np.clip(len(recordings) // (4 * jobs), 1, _RECORDINGS_PER_TASK))
    tasks = [list(chain.from_iterable(recordings[at : at + size])) for at in range(0, len(recordings), size)]
    rows, parts, unreadable = [], [], dict[str, str]()
    with tempfile.TemporaryDirectory(prefix="phonolid-") as folder:
        finished = in_processes(lambda task: _Reader(model, Path(folder)).read(task), tasks, min(jobs, len(tasks)))
        for done in tqdm(finished, "Extracting", len(tasks), leave=False, delay=2, disable=None):
            rows += done.rows
            parts += [(count, functools.partial(_read_streams, path)) for count, path in done.parts]
            unreadable |= done.unreadable
        with_speech = {row.name for row in rows if row.seconds >= SHORTEST_SPEECH_SECONDS}
        if empty := sorted(
            {u.language or "" for u in utterances} - {u.language for u in utterances if u.id in with_speech}
        ):
            causes = [f"\n  {name}: {cause}" for name, cause in list(unreadable.items())[:10]]
            raise PhonolidError(f"No speech was found for {', '.join(empty)}. Check that audio.{''.join(causes)}")
        train_set = make_folds(rows, _FOLDS)
        silent = [u.id for u in utterances if u.id not in with_speech and u.id not in unreadable]
        yield TrainingSet(train_set, CountStore(parts, train_set), unreadable, silent)


class _Done(NamedTuple):
    rows: list[TrainExample]
    parts: list[tuple[int, Path]]
    unreadable: dict[str, str]


class _Reader:
    def __init__(self, model: Model, folder: Path) -> None:
        self._model, self._folder = model, Path(tempfile.mkdtemp(dir=folder))
        self._done = _Done([], [], {})
        self._waiting: list[TokenStats] = []

    def read(self, utterances: Sequence[Utterance]) -> _Done:
        for utterance, outcome in map_audio(self._read_one, utterances):
            if isinstance(outcome, AudioError):
                self._done.unreadable[utterance.id] = f"{utterance.source.location}: {outcome}"
        self._write()
        return self._done

    def _read_one(self, utterance: Utterance, audio: Audio) -> None:
        settings, names = self._model.features, self._model.system.front.tokenizers
        language, recording = utterance.language or "", utterance.recording or utterance.id
        # Files of unknown speakers may all be one person's, so they count as one; folds then divide the files.
        speaker = utterance.speaker or f"someone who speaks {language}"
        for versions in extract_with_copies(utterance, audio, settings, _COPIES):
            stats = self._model.tokenize([version.speech for version in versions])
            seconds = speech_seconds(stats, names)
            seconds *= seconds[0] > 0  # the recogniser found no speech in the original
            self._waiting.append(TokenStats(streams_of(stats, names), seconds))
            for n, length in enumerate(seconds.tolist()):
                uses = Roles(scorer=True, backend=not n, dev=not n)
                self._done.rows.append(TrainExample(utterance.id, language, speaker, recording, length, uses))
            if len(self._waiting) * len(versions) >= _ROWS_PER_PART:
                self._write()

    def _write(self) -> None:
        if self._waiting:
            token_stats, path = TokenStats.stack(self._waiting), self._folder / f"{len(self._done.parts)}.zip"
            save_stats(path, token_stats)
            self._done.parts.append((len(token_stats.seconds), path))
            self._waiting = []


def _read_streams(path: Path) -> list[Counts]:
    return load_stats(path).streams
