"""Turn labelled audio into the statistics that a model is trained and tested on."""

import functools
import pickle
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from phonolid.adapt.repeats import merge_repeats, sketch
from phonolid.audio.recording import Audio
from phonolid.base.errors import AudioError, PhonolidError
from phonolid.base.parallel import in_processes
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.reading import by_recording, map_audio
from phonolid.decoder.features import FRAMES_PER_SECOND
from phonolid.decoder.speech import Speech
from phonolid.models.counts import Counts
from phonolid.models.scorers.lda import LinearClasses
from phonolid.system.card import TEST_SECONDS, TEST_TOLERANCE
from phonolid.system.extraction import SpeechChunk, extract_speech, extract_with_copies
from phonolid.system.fitting import CountStore
from phonolid.system.model import Model
from phonolid.system.system import speech_seconds, streams_of
from phonolid.system.tokenizer import TokenStats
from phonolid.system.train_set import Roles, TrainExample, TrainSet, make_folds

_FOLDS = 5
_ROWS_PER_PART = 200
_RECORDINGS_PER_TASK = 12
_COPIES = 2
_ORIGINAL, _COPY, _CUT = Roles(), Roles(True, False, False), Roles(False, False, False)


class TrainingSet(NamedTuple):
    rows: TrainSet
    """Each chunk is followed by its perturbed copies and its test cuts. `dev_mask` marks the chunks themselves."""
    store: CountStore
    test_masks: dict[int, np.ndarray]
    """For each of `TEST_SECONDS`, a row for every chunk: the chunk, or its opening if it is too long."""
    mean_scores: np.ndarray
    """[rows of `dev_mask`, means]: each unperturbed chunk against every mean of the old classes."""
    unreadable: dict[str, str]
    warnings: list[str]
    silent: list[str]
    repeats: list[str]
    """Utterances whose audio is another's too."""


@contextmanager
def extract_stats(
    model: Model, old: LinearClasses, utterances: Sequence[Utterance], jobs: int
) -> Iterator[TrainingSet]:
    """The statistics wait on disk, so any amount of audio fits in memory."""
    by_speaker = sorted(utterances, key=lambda u: (u.language, u.speaker or ""))
    recordings, old_means = list(by_recording(by_speaker).values()), replace(old, class_of_mean=None)
    size = int(np.clip(len(recordings) // (4 * jobs), 1, _RECORDINGS_PER_TASK))
    tasks = [list(chain.from_iterable(recordings[at : at + size])) for at in range(0, len(recordings), size)]
    with tempfile.TemporaryDirectory(prefix="phonolid-") as folder:

        def extract(task: list[Utterance]) -> _Extracted:
            return _Extractor(model, old_means, Path(tempfile.mkdtemp(dir=folder))).extract(task)

        finished = in_processes(extract, tasks, min(jobs, len(tasks)))
        shards = list(tqdm(finished, "Extracting", len(tasks), leave=False, delay=2, disable=None))
        yield _gather(shards, utterances)


@dataclass
class _Extracted:
    examples: list[TrainExample] = field(default_factory=list)
    sketches: list[np.ndarray] = field(default_factory=list)
    mean_scores: list[np.ndarray] = field(default_factory=list)
    """Like `sketches`, one for each chunk."""
    test_offsets: list[list[int]] = field(default_factory=list)
    """For each chunk and test length, how many rows after the chunk its test row is."""
    parts: list[tuple[int, Path]] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def _gather(shards: Sequence[_Extracted], utterances: Sequence[Utterance]) -> TrainingSet:
    examples = [example for shard in shards for example in shard.examples]
    unreadable = {name: cause for shard in shards for name, cause in shard.unreadable.items()}
    if empty := sorted({u.language or "" for u in utterances} - {example.language for example in examples}):
        causes = [f"\n  {cause}" for cause in list(unreadable.values())[:10]]
        raise PhonolidError(f"No speech was found for {', '.join(empty)}. Check that audio.{''.join(causes)}")
    chunks = np.flatnonzero([example.uses == _ORIGINAL for example in examples])
    rows = make_folds(
        merge_repeats(examples, chunks, np.array([s for shard in shards for s in shard.sketches])), _FOLDS
    )
    test_rows = chunks[:, None] + [offsets for shard in shards for offsets in shard.test_offsets]
    test_masks = {
        seconds: np.isin(np.arange(len(examples)), column[rows.dev_mask[chunks]]) & (rows.seconds > 0)
        for seconds, column in zip(TEST_SECONDS, test_rows.T, strict=True)
    }
    parts = [(count, functools.partial(_read_streams, path)) for shard in shards for count, path in shard.parts]
    with_speech, counted = set(rows.names), {rows.names[n] for n in np.flatnonzero(rows.dev_mask)}
    return TrainingSet(
        rows,
        CountStore(parts, rows),
        test_masks,
        np.array([scores for shard in shards for scores in shard.mean_scores])[rows.dev_mask[chunks]],
        unreadable,
        warnings=list(dict.fromkeys(warning for shard in shards for warning in shard.warnings)),
        silent=[u.id for u in utterances if u.id not in with_speech and u.id not in unreadable],
        repeats=sorted(with_speech - counted),
    )


class _Extractor:
    def __init__(self, model: Model, old_means: LinearClasses, folder: Path) -> None:
        self._model, self._old_means, self._folder = model, old_means, folder
        self._extracted = _Extracted()
        self._waiting: list[TokenStats] = []

    def extract(self, utterances: Sequence[Utterance]) -> _Extracted:
        for utterance, outcome in map_audio(self._add_utterance, utterances):
            if isinstance(outcome, AudioError):
                self._extracted.unreadable[utterance.id] = f"{utterance.source.location}: {outcome}"
        self._write()
        return self._extracted

    def _add_utterance(self, utterance: Utterance, audio: Audio) -> None:
        for versions in extract_with_copies(utterance, audio, self._model.features, _COPIES):
            self._add_chunk(utterance, versions)
            if sum(len(stats.seconds) for stats in self._waiting) >= _ROWS_PER_PART:
                self._write()
        if audio.warning:
            self._extracted.warnings.append(f"{utterance.source.location}: {audio.warning}")

    def _add_chunk(self, utterance: Utterance, versions: Sequence[SpeechChunk]) -> None:
        stats = self._tokenize([version.speech for version in versions])
        if not stats.seconds[0]:  # noise added to silence is not speech
            return
        lengths = [seconds for seconds in TEST_SECONDS if stats.seconds[0] > seconds * (1 + TEST_TOLERANCE)]
        if cuts := [self._opening(versions[0], stats.is_speech[0], seconds) for seconds in lengths]:
            stats = TokenStats.stack([stats, self._tokenize(cuts)])
        language, recording = utterance.language or "", utterance.recording or utterance.id
        # Files of unknown speakers may all be one person's, so they count as one; folds then divide the files.
        speaker = utterance.speaker or f"someone who speaks {language}"
        roles = [_ORIGINAL, *[_COPY] * _COPIES, *[_CUT] * len(cuts)]
        self._waiting.append(TokenStats(stats.streams, stats.seconds))
        self._extracted.examples += [
            TrainExample(utterance.id, language, speaker, recording, seconds, uses)
            for seconds, uses in zip(stats.seconds.tolist(), roles, strict=True)
        ]
        self._extracted.test_offsets.append(
            [len(versions) + lengths.index(seconds) if seconds in lengths else 0 for seconds in TEST_SECONDS]
        )

    def _tokenize(self, chunks: Sequence[Speech]) -> TokenStats:
        """The streams of all the system's tokenizers, side by side."""
        stats, names = self._model.tokenize(chunks), self._model.system.front.tokenizers
        return TokenStats(streams_of(stats, names), speech_seconds(stats, names), stats[names[0]].is_speech)

    def _opening(self, whole: SpeechChunk, is_speech: np.ndarray, seconds: int) -> Speech:
        """The audio itself is cut, as a short clip has no later speech to help normalise its features."""
        settings = self._model.features
        last_frame = np.flatnonzero(whole.speech.kept)[is_speech][seconds * FRAMES_PER_SECOND]
        samples = whole.chunk.samples[: last_frame * settings.sample_rate // FRAMES_PER_SECOND]
        return extract_speech(whole.chunk._replace(samples=samples), settings).speech

    def _write(self) -> None:
        if self._waiting:
            stats, path = TokenStats.stack(self._waiting), self._folder / f"{len(self._extracted.parts)}"
            path.write_bytes(pickle.dumps(stats.streams, pickle.HIGHEST_PROTOCOL))
            chunks = np.cumsum([0, *(len(waiting.seconds) for waiting in self._waiting[:-1])])
            streams = stats[chunks].streams
            self._extracted.sketches += list(sketch(self._old_means.covariance, streams))
            self._extracted.mean_scores += list(self._old_means.score(streams)[:, 0].astype(np.float32))
            self._extracted.parts.append((len(stats.seconds), path))
            self._waiting = []


def _read_streams(path: Path) -> list[Counts]:
    """Every fold reads the parts again, so they are pickled, which is fastest. Their folder is private."""
    with path.open("rb") as file:
        return pickle.load(file)
