"""A pretrained encoder's frames, for a network to learn to predict."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from phonolid.audio.chunking import cut_chunks
from phonolid.audio.recording import Audio
from phonolid.base import storage
from phonolid.base.errors import AudioError, PhonolidError
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.reading import map_audio, utterance_blocks
from phonolid.decoder.nnet.network import unit_rms
from phonolid.decoder.nnet.whisper import EncoderSettings
from phonolid.recipe.engine.step import Step
from phonolid.recipe.stages.s0_data.sources import Sources
from phonolid.recipe.stages.s1_features import Features
from phonolid.system.encoder import load_encoder

_RATE = 16000
"""The encoder gets its whole band, whatever the network gets."""
_COMPONENTS = 256
_SAMPLED_SHARDS, _SAMPLED_UTTERANCES = 32, 8


@dataclass(frozen=True)
class FitProjection(Step):
    """The principal components of the encoder's standardised layers, side by side."""

    data: tuple[Features, ...]
    settings: EncoderSettings
    checksum: str
    kind = "decode"

    def run(self, shard: int) -> None:
        shards = [(features, n) for features in self.data for n in range(features.shards())]
        sample = np.concatenate(
            [
                frames
                for features, n in shards[:: max(1, len(shards) // _SAMPLED_SHARDS)]
                for _, frames in self.encode(features, n, _SAMPLED_UTTERANCES)
            ]
        )
        mean, deviation = sample.mean(axis=0), sample.std(axis=0) + 1e-6
        variances, directions = np.linalg.eigh(np.cov(((sample - mean) / deviation).T))
        deviations = np.sqrt(np.maximum(variances[::-1][:_COMPONENTS], 1e-6))
        # Half-way to whitening: strong components still count for more, but do not drown the rest.
        matrix = directions[:, ::-1][:, :_COMPONENTS] / np.sqrt(deviations * deviations.mean()) / deviation[:, None]
        storage.save(self.folder / "projection.zip", (mean, matrix.astype(np.float32)))

    def encode(self, features: Features, shard: int, most: int | None = None) -> Iterator[tuple[str, np.ndarray]]:
        """The frames of speech in each chunk, by its key."""

        def read(utterance: Utterance, audio: Audio) -> list[np.ndarray]:
            return [chunk.samples for chunk in cut_chunks(utterance_blocks(utterance, audio, _RATE), _RATE)]

        kept = {info.key: speech.kept for info, speech in features.read(shard) if info.frames}
        utterances, keys = features.segments.utterances(shard), chunk_keys(features, shard)
        for utterance, waveforms in map_audio(read, utterances[:: max(1, len(utterances) // most) if most else 1]):
            if isinstance(waveforms, AudioError) or len(waveforms) != len(keys[utterance.id]):
                continue  # the network then learns from the alignments alone
            for key, samples in zip(keys[utterance.id], waveforms, strict=True):
                if key in kept:
                    layers = load_encoder(self.settings)(samples, _RATE, np.flatnonzero(kept[key])).layers
                    yield key, np.hstack([unit_rms(layer)[0] for layer in layers])


@dataclass(frozen=True)
class EncoderTargets(Step):
    features: Features
    projection: FitProjection
    kind = "decode"

    def shards(self) -> int:
        return self.features.shards()

    def run(self, shard: int) -> None:
        mean, matrix = storage.load(self.projection.folder / "projection.zip")
        encoded = self.projection.encode(self.features, shard)
        targets = {key: ((frames - mean) @ matrix).astype(np.float16) for key, frames in encoded}
        storage.save(self.folder / f"targets.{shard}.zip", targets)

    def read(self, shard: int) -> dict[str, np.ndarray]:
        return storage.load(self.folder / f"targets.{shard}.zip")


def chunk_keys(features: Features, shard: int) -> dict[str, list[str]]:
    """By utterance."""
    keys = defaultdict(list)
    for info in features.chunks(shard):
        keys[info.utterance].append(info.key)
    return keys


def encoder_checksum(sources: Sources, settings: EncoderSettings) -> str:
    """This downloads the encoder, which cluster nodes often cannot."""
    try:
        return "unread" if sources.unprepared else load_encoder(settings).checksum
    except PhonolidError as error:
        sources.note(error)
        return "unread"
