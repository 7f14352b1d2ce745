"""A network that learns from the alignments of Kaldi's recognisers, and from a pretrained encoder if one is named."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from phonolid.audio.chunking import cut_chunks
from phonolid.audio.non_speech import non_speech
from phonolid.audio.recording import Audio
from phonolid.base.errors import AudioError
from phonolid.base.machine import job_threads
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.reading import map_audio, utterance_blocks
from phonolid.decoder.features import FRAMES_PER_SECOND, FeatureSettings, power_spectra
from phonolid.decoder.nnet.examples import UNLABELLED, Example, ExamplePool
from phonolid.decoder.nnet.training import PARTS, NetworkShape, finished_network, train_weights
from phonolid.decoder.nnet.whisper import STRIDE
from phonolid.kaldi.model import STATES_PER_PHONE
from phonolid.kaldi.workspace import workspace
from phonolid.recipe.config.network import NetworkSettings
from phonolid.recipe.engine.step import digest
from phonolid.recipe.stages.s0_data.labels import Labels
from phonolid.recipe.stages.s0_data.segments import Segments
from phonolid.recipe.stages.s1_features import Features
from phonolid.recipe.stages.s2_recognisers.distillation import (
    EncoderTargets,
    FitProjection,
    chunk_keys,
    encoder_checksum,
)
from phonolid.recipe.stages.s2_recognisers.gmm_hmm import Monophones
from phonolid.recipe.stages.s2_recognisers.recogniser import RecogniserStep
from phonolid.system.extraction import SpeechChunk, extract_with_copies

if TYPE_CHECKING:
    from phonolid.recipe.stages.s2_recognisers.plan import RecogniserStage

_SYNTHETIC_SOUNDS, _SYNTHETIC_SECONDS = 200, 8
_SHORTEST_SOUND_FRAMES = FRAMES_PER_SECOND // 2
Alignments = dict[tuple[str, str], np.ndarray]


class SpeechData(NamedTuple):
    name: str
    features: Features
    labels: Labels
    targets: EncoderTargets | None


@dataclass(frozen=True)
class TrainNetwork(RecogniserStep):
    """It stands in for the GMMs of its first teacher, whose phones, HMMs and graphs it shares."""

    teachers: tuple[Monophones, ...]
    speech: tuple[SpeechData, ...]
    non_speech: tuple[Segments, ...]
    copies: int
    shape: NetworkShape
    kind = "network"
    threads = PARTS

    def run(self, shard: int) -> None:
        teacher, checkpoint = self.teachers[0].load(), self.folder / "checkpoint.zip"
        alignments, pdfs = zip(*(teacher.alignments() for teacher in self.teachers), strict=True)
        with workspace(self.folder) as space:
            pool = ExamplePool(self._examples(alignments, teacher.features), teacher.features, space.folder)
            weights = train_weights(self.shape, pool, pdfs, checkpoint, job_threads())
            network = finished_network(weights, self.shape.dilations, pool, STATES_PER_PHONE)
            self.teachers[0].link_into(space)
            self.keep(space, replace(teacher, transform=None, acoustics=network))

    def _examples(self, alignments: Sequence[Alignments], settings: FeatureSettings) -> Iterator[Example]:
        for data in self.speech:
            yield from self._speech(data, alignments, settings)
        for samples in self._sounds(settings.sample_rate):
            if len(spectra := power_spectra(samples, settings)) >= _SHORTEST_SOUND_FRAMES:
                yield Example(None, spectra, np.full((len(spectra), len(alignments)), UNLABELLED))

    def _speech(
        self, data: SpeechData, alignments: Sequence[Alignments], settings: FeatureSettings
    ) -> Iterator[Example]:
        def extract(utterance: Utterance, audio: Audio) -> list[list[SpeechChunk]]:
            return list(extract_with_copies(utterance, audio, settings, self.copies))

        labels = data.labels.read()
        for shard in range(data.features.shards()):
            keys, targets = chunk_keys(data.features, shard), data.targets.read(shard) if data.targets else {}
            for utterance, chunks in map_audio(extract, data.features.segments.utterances(shard)):
                if isinstance(chunks, AudioError) or utterance.id not in keys:
                    continue  # stage 1 has listed it
                ends = np.cumsum([len(original.speech.features) for original, *_ in chunks])
                unlabelled = np.full(ends[-1], UNLABELLED)
                pdfs = np.column_stack([aligned.get((data.name, utterance.id), unlabelled) for aligned in alignments])
                for key, versions, chunk_pdfs in zip(
                    keys[utterance.id], chunks, np.split(pdfs, ends[:-1]), strict=True
                ):
                    yield from _versions(
                        labels[utterance.id].language, versions, chunk_pdfs, targets.get(key), settings
                    )

    def _sounds(self, rate: int) -> Iterator[np.ndarray]:
        def read(utterance: Utterance, audio: Audio) -> list[np.ndarray]:
            return [chunk.samples for chunk in cut_chunks(utterance_blocks(utterance, audio, rate), rate)]

        utterances = [u for data in self.non_speech for n in range(data.index()["shards"]) for u in data.utterances(n)]
        for utterance, sounds in map_audio(read, utterances):
            if isinstance(sounds, AudioError):
                raise AudioError(f"{utterance.source.location}: {sounds}")
            yield from (np.trim_zeros(np.where(np.abs(sound) < 1e-4, 0, sound)) for sound in sounds)  # often padded
        random = np.random.default_rng(0)
        for _ in range(min(_SYNTHETIC_SOUNDS, self.shape.updates // 10 + 1)):
            yield non_speech(_SYNTHETIC_SECONDS * rate, rate, random)


def _versions(
    language: str,
    versions: Sequence[SpeechChunk],
    pdfs: np.ndarray,
    embeddings: np.ndarray | None,
    settings: FeatureSettings,
) -> Iterator[Example]:
    """A perturbed frame takes the targets of the original frame from the same moment."""
    moments = np.flatnonzero(versions[0].speech.kept)
    for _, speech, speed in versions:
        if speech.samples is not None:
            frames = np.searchsorted(moments, np.round(np.flatnonzero(speech.kept) * speed)).clip(max=len(moments) - 1)
            targets = None if embeddings is None else embeddings[frames[::STRIDE] // STRIDE]
            yield Example(language, power_spectra(speech.samples, settings)[speech.kept], pdfs[frames], targets)


def plan_network(stage: RecogniserStage, settings: NetworkSettings) -> TrainNetwork:
    transcribed = [name for origin in map(stage.origin, settings.teachers) if origin for name in origin.train]
    subsets = stage.config.subsets([*transcribed, *settings.data])
    stage.note_training(subsets)
    features = {subset.name: stage.features.extract(subset) for subset in subsets}
    targets = {}
    if encoder := settings.distil:
        folder = f"distillation/{digest([encoder.model_dump(mode='json'), list(features)])[:6]}"
        checksum = encoder_checksum(stage.sources, encoder)
        projection = stage.add(
            f"{folder}/projection", FitProjection(data=tuple(features.values()), settings=encoder, checksum=checksum)
        )
        for name, step in features.items():
            targets[name] = stage.add(f"{folder}/targets/{name}", EncoderTargets(features=step, projection=projection))
    return TrainNetwork(
        teachers=tuple(map(stage.trained_by_kaldi, settings.teachers)),
        speech=tuple(SpeechData(s.name, features[s.name], stage.data.labels(s), targets.get(s.name)) for s in subsets),
        non_speech=tuple(map(stage.data.segments, stage.config.subsets(settings.non_speech))),
        copies=settings.augment,
        shape=NetworkShape(**settings.model_dump(include=set(NetworkShape.model_fields))),
    )
