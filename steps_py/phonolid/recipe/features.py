"""Stage 1: speech detection and MFCC, for each piece of each utterance."""

import hashlib
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phonolid.base.errors import AudioError
from phonolid.base.files import read_json, write_json
from phonolid.corpus.audio import Audio
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.pieces import cut_pieces
from phonolid.corpus.reading import map_audio, utterance_chunks
from phonolid.decoder.features import FRAMES_PER_SECOND, FeatureSettings
from phonolid.decoder.speech import Speech, find_speech
from phonolid.kaldi.archives import read_matrices, read_vectors, write_matrices, write_vectors
from phonolid.recipe.data import Segments
from phonolid.recipe.losses import NO_SPEECH, Loss
from phonolid.recipe.step import Step


class PieceInfo(NamedTuple):
    key: str
    """In Kaldi's archives. It is the utterance's id when the utterance is one piece."""
    utterance: str
    start: float
    channel: int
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
        made: list[tuple[PieceInfo, Speech]] = []
        losses = []
        for utterance, pieces in map_audio(self._analyse, self.segments.utterances(shard)):
            if isinstance(pieces, AudioError):
                losses.append(Loss(self.segments.name, utterance.id, f"{utterance.source.location}: {pieces}"))
                continue
            made += pieces
            if not any(info.frames for info, _ in pieces):
                losses.append(Loss(self.folder.name, utterance.id, NO_SPEECH))
        spoken = {info.key: speech for info, speech in made if info.frames}
        write_matrices(self._path("feats", shard, "ark"), ((key, speech.features) for key, speech in spoken.items()))
        write_vectors(self._path("vad", shard, "ark"), ((key, speech.kept) for key, speech in spoken.items()))
        write_json(self._path("pieces", shard, "json"), [info for info, _ in made])
        self.note_losses(shard, losses)

    def _analyse(self, utterance: Utterance, audio: Audio) -> list[tuple[PieceInfo, Speech]]:
        found = []
        for start, channel, speed, samples in self.waveforms(utterance, audio):
            speech = find_speech(samples, self.settings)
            checksum = hashlib.sha1(speech.features.tobytes()).hexdigest()[:16]
            info = PieceInfo(utterance.id, utterance.id, start, channel, speed, len(speech.features), checksum)
            found.append((info, Speech(speech.features, speech.kept)))  # without the samples, which are large
        if len(found) == 1:
            return found
        return [(info._replace(key=f"{info.key}#{n:05d}"), speech) for n, (info, speech) in enumerate(found)]

    def waveforms(self, utterance: Utterance, audio: Audio) -> Iterator[tuple[float, int, float, np.ndarray]]:
        """Start, channel, speed and samples of each piece, or of its perturbed copies."""
        rate = self.settings.sample_rate
        random = np.random.default_rng(zlib.crc32(utterance.id.encode()))
        for piece in cut_pieces(utterance_chunks(utterance, audio, rate), rate):
            if not self.copies:
                yield piece.start, piece.channels[0], 1.0, piece.samples
            for _ in range(self.copies):
                from phonolid.corpus.augment import perturb  # slow to import, and seldom needed

                samples, speed = perturb(piece.samples, rate, random)
                yield piece.start, piece.channels[0], speed, samples

    def pieces(self, shard: int) -> list[PieceInfo]:
        return [PieceInfo(*fields) for fields in read_json(self._path("pieces", shard, "json"))]

    def all_pieces(self) -> list[PieceInfo]:
        return [info for shard in range(self.shards()) for info in self.pieces(shard)]

    def read(self, shard: int) -> Iterator[tuple[PieceInfo, Speech]]:
        """Pieces without speech are included, so that rows line up whatever the feature settings."""
        features, kept = read_matrices(self._path("feats", shard, "ark")), read_vectors(self._path("vad", shard, "ark"))
        nothing = Speech(np.empty((0, self.settings.cepstra), np.float32), np.empty(0, bool))
        for info in self.pieces(shard):
            yield info, Speech(next(features)[1], next(kept)[1] > 0) if info.frames else nothing

    def read_all(self) -> Iterator[tuple[PieceInfo, Speech]]:
        for shard in range(self.shards()):
            yield from self.read(shard)

    def _path(self, name: str, shard: int, suffix: str) -> Path:
        return self.folder / f"{name}.{shard}.{suffix}"
