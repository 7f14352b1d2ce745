"""Stage 1: speech detection and MFCC, for each chunk of each utterance.

As in Kaldi, `feats.scp` has a row for every frame, and `vad.scp` says which of them are speech.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phonolid.audio.recording import Audio
from phonolid.base.errors import AudioError
from phonolid.base.files import read_json, write_json, write_lines
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.reading import map_audio
from phonolid.decoder.features import FRAMES_PER_SECOND, FeatureSettings
from phonolid.decoder.speech import Speech, no_speech
from phonolid.kaldi.archives import read_matrices, read_vectors, write_matrices, write_vectors
from phonolid.recipe.config.data import DataSubset
from phonolid.recipe.engine.failures import FailedUtterance, without_speech
from phonolid.recipe.engine.step import Step
from phonolid.recipe.stages.s0_data.labels import Labels
from phonolid.recipe.stages.s0_data.plan import DataStage
from phonolid.recipe.stages.s0_data.segments import Segments
from phonolid.recipe.stages.stage import Stage
from phonolid.system.extraction import SpeechChunk, extract_with_copies


class ChunkInfo(NamedTuple):
    key: str
    """In Kaldi's archives. It is the utterance's id when the utterance is one chunk."""
    utterance: str
    start: float
    channels: Sequence[int]
    """Those that carry this sound."""
    speed: float
    frames: int
    checksum: str

    def source_frames(self, kept: np.ndarray) -> np.ndarray:
        """Where each of its feature frames lies in the utterance as it was recorded."""
        return np.round(self.start * FRAMES_PER_SECOND + np.flatnonzero(kept) * self.speed).astype(int)


@dataclass(frozen=True)
class Features(Step):
    segments: Segments
    settings: FeatureSettings
    copies: int
    """If not 0, that many perturbed copies stand in place of the audio."""
    kind = "features"

    def shards(self) -> int:
        return self.segments.index()["shards"]

    def cost(self) -> float:
        return self.copies

    def run(self, shard: int) -> None:
        made: list[tuple[ChunkInfo, Speech]] = []
        failures = []
        for utterance, chunks in map_audio(self._analyse, self.segments.utterances(shard)):
            if isinstance(chunks, AudioError):
                failures.append(
                    FailedUtterance(self.segments.name, utterance.id, f"{utterance.source.location}: {chunks}")
                )
                continue
            made += chunks
        self._write_archives(shard, [(info, speech) for info, speech in made if info.frames])
        write_json(self._path("chunks", shard, "json"), [info for info, _ in made])
        lengths = ((info.utterance, speech.seconds) for info, speech in made)
        self.note_failures(shard, [*failures, *without_speech(self.folder.name, lengths)])

    def _write_archives(self, shard: int, chunks: Sequence[tuple[ChunkInfo, Speech]]) -> None:
        features = ((info.key, _every_frame(speech)) for info, speech in chunks)
        indexes = {
            "feats": write_matrices(self._path("feats", shard, "ark"), features),
            "vad": write_vectors(self._path("vad", shard, "ark"), ((info.key, speech.kept) for info, speech in chunks)),
        }
        for name, lines in indexes.items():
            entries = (line.split(" ", 1) for line in lines)
            write_lines(self._path(name, shard, "scp"), (f"{key} {self.folder.absolute()}/{at}" for key, at in entries))
        spans = ((info, info.start + len(speech.kept) * info.speed / FRAMES_PER_SECOND) for info, speech in chunks)
        lines = [f"{info.key} {info.utterance} {info.start:.2f} {end:.2f}" for info, end in spans]
        write_lines(self._path("segments", shard, "txt"), lines)

    def gather(self) -> None:
        for name, pattern in {"feats.scp": "feats.*.scp", "vad.scp": "vad.*.scp", "segments": "segments.*.txt"}.items():
            lines = (line for path in self.folder.glob(pattern) for line in path.read_bytes().splitlines(keepends=True))
            (self.folder / name).write_bytes(b"".join(sorted(lines)))  # Kaldi wants byte order

    def can_read_more(self, unreadable: set[str]) -> bool:
        failed = (u for shard in range(self.shards()) for u in self.segments.utterances(shard) if u.id in unreadable)
        return any(not isinstance(chunks, AudioError) for _, chunks in map_audio(self._analyse, failed))

    def _analyse(self, utterance: Utterance, audio: Audio) -> list[tuple[ChunkInfo, Speech]]:
        found = []
        for chunk, speech, speed in self.extract(utterance, audio):
            checksum = hashlib.sha1(speech.features.tobytes()).hexdigest()[:16]
            info = ChunkInfo(
                utterance.id, utterance.id, chunk.start, chunk.channels, speed, len(speech.features), checksum
            )
            found.append((info, Speech(speech.features, speech.kept)))  # without the samples, which are large
        if len(found) == 1:
            return found
        return [(info._replace(key=f"{info.key}#{n:05d}"), speech) for n, (info, speech) in enumerate(found)]

    def extract(self, utterance: Utterance, audio: Audio) -> Iterator[SpeechChunk]:
        """Each chunk, or its perturbed copies."""
        for original, *copies in extract_with_copies(utterance, audio, self.settings, self.copies):
            yield from copies or [original]

    def chunks(self, shard: int) -> list[ChunkInfo]:
        return [ChunkInfo(*fields) for fields in read_json(self._path("chunks", shard, "json"))]

    def all_chunks(self) -> list[ChunkInfo]:
        return [info for shard in range(self.shards()) for info in self.chunks(shard)]

    def read(self, shard: int) -> Iterator[tuple[ChunkInfo, Speech]]:
        """Chunks without speech are included, so that rows line up whatever the feature settings."""
        features, kept = read_matrices(self._path("feats", shard, "ark")), read_vectors(self._path("vad", shard, "ark"))
        nothing = no_speech(self.settings)
        for info in self.chunks(shard):
            yield info, _speech_only(next(features)[1], next(kept)[1] > 0) if info.frames else nothing

    def read_all(self) -> Iterator[tuple[ChunkInfo, Speech]]:
        for shard in range(self.shards()):
            yield from self.read(shard)

    def _path(self, name: str, shard: int, suffix: str) -> Path:
        return self.folder / f"{name}.{shard}.{suffix}"


def _every_frame(speech: Speech) -> np.ndarray:
    """Cepstra are computed and normalised for speech alone. Any other frame repeats the last of those, or the first."""
    return speech.features[np.maximum(np.cumsum(speech.kept) - 1, 0)]


def _speech_only(features: np.ndarray, kept: np.ndarray) -> Speech:
    return Speech(features[kept] if len(features) > np.count_nonzero(kept) else features, kept)


class LabelledFeatures(NamedTuple):
    labels: Labels
    features: Features


@dataclass
class FeatureStage(Stage):
    data: DataStage
    number = 1

    def extract(self, subset: DataSubset, settings: FeatureSettings | None = None, suffix: str = "") -> Features:
        """With the configuration's settings, or with others in a folder that `suffix` tells apart."""
        settings = settings or self.config.features
        name = subset.full_name if settings == self.config.features else f"{subset.full_name}+{suffix}"
        step = Features(segments=self.data.segments(subset), settings=settings, copies=subset.augment)
        return self.add(f"features/{name}", step)
