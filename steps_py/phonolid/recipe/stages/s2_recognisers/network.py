"""A network that learns from the alignments of Kaldi's recognisers, on clean and perturbed speech."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from phonolid.base.machine import job_threads
from phonolid.decoder.features import FeatureSettings
from phonolid.decoder.nnet.network import Network
from phonolid.decoder.nnet.training import PARTS, UNLABELLED, NetworkShape, train_network
from phonolid.decoder.speech import find_speech
from phonolid.kaldi.model import STATES_PER_PHONE
from phonolid.kaldi.workspace import Workspace, workspace
from phonolid.recipe.config.network import NetworkSettings
from phonolid.recipe.stages.s1_features import Features
from phonolid.recipe.stages.s2_recognisers.gmm_hmm import Monophones
from phonolid.recipe.stages.s2_recognisers.recogniser import RecogniserStep

if TYPE_CHECKING:
    from phonolid.recipe.stages.s2_recognisers.plan import RecogniserStage

_NON_SPEECH_SHARE = 0.08
_NON_SPEECH_SECONDS = 8


@dataclass(frozen=True)
class TrainNetwork(RecogniserStep):
    """It stands in for the GMMs of its first teacher, whose phones, HMMs and graphs it shares."""

    teachers: tuple[Monophones, ...]
    perturbed: dict[str, Features]
    """Copies of the teachers' data sets."""
    shape: NetworkShape
    kind = "network"
    threads = PARTS

    def run(self, shard: int) -> None:
        teacher = self.teachers[0].load()
        with workspace(self.folder) as space:
            network = self._train(space, teacher.features)
            self.teachers[0].link_into(space)
            self.keep(space, replace(teacher, transform=None, acoustics=network))

    def _train(self, space: Workspace, settings: FeatureSettings) -> Network:
        """The frames go to disk, so that the corpus need not fit in memory."""
        alignments, sizes = zip(*(teacher.alignments() for teacher in self.teachers), strict=True)
        with (space / "features").open("wb") as feature_file, (space / "labels").open("wb") as label_file:
            frames = 0
            for features, labels in self._examples(alignments, settings):
                frames += len(features)
                feature_file.write(features.astype(np.float16).tobytes())
                label_file.write(labels.astype(np.int16).tobytes())
        features = np.memmap(space / "features", np.float16, "r").reshape(frames, -1).view(np.ndarray)
        labels = np.memmap(space / "labels", np.int16, "r").reshape(frames, -1).view(np.ndarray)
        return train_network(self.shape, features, labels, [2, *sizes], STATES_PER_PHONE, job_threads())

    def _examples(
        self, alignments: tuple[dict[tuple[str, str], np.ndarray], ...], settings: FeatureSettings
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        total = 0
        for name, clean in {source.name: source.features for gmm in self.teachers for source in gmm.data}.items():
            for shard in range(clean.shards()):
                for features, labels in self._speech(name, clean, shard, alignments):
                    total += len(features)
                    yield features, labels
        for features in _non_speech(round(total * _NON_SPEECH_SHARE), settings):
            yield features, np.tile([0, *[UNLABELLED] * len(alignments)], (len(features), 1))

    def _speech(
        self, name: str, clean: Features, shard: int, alignments: tuple[dict[tuple[str, str], np.ndarray], ...]
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """A perturbed frame takes the label of the clean frame from the same moment."""
        originals = list(clean.read(shard))
        moments = defaultdict(list)
        for info, speech in originals:
            moments[info.utterance].append(info.source_frames(speech.kept))
        copies = self.perturbed[name].read(shard) if name in self.perturbed else ()
        for info, speech in [*originals, *copies]:
            aligned = [pdfs.get((name, info.utterance)) for pdfs in alignments]
            # Untranscribed speech only trains the speech detector, for which its clean copy is enough.
            if info.frames and (info.speed == 1 or any(pdfs is not None for pdfs in aligned)):
                known = np.concatenate(moments[info.utterance])
                at = np.searchsorted(known, info.source_frames(speech.kept)).clip(0, len(known) - 1)
                columns = [np.full(info.frames, UNLABELLED) if pdfs is None else pdfs[at] for pdfs in aligned]
                yield speech.features, np.column_stack([np.ones(info.frames), *columns])


def _non_speech(frames: int, settings: FeatureSettings) -> Iterator[np.ndarray]:
    from phonolid.audio.non_speech import non_speech
    from phonolid.audio.perturbation import degrade

    random, rate = np.random.default_rng(0), settings.sample_rate
    while frames > 0:
        samples = non_speech(_NON_SPEECH_SECONDS * rate, rate, random)
        features = find_speech(degrade(samples, rate, random) if random.random() < 0.8 else samples, settings).features
        frames -= len(features)
        yield features


def plan_network(stage: "RecogniserStage", settings: NetworkSettings) -> TrainNetwork:
    names = [name for origin in map(stage.origin, settings.teachers) if origin for name in origin.train]
    copies = [subset._replace(augment=settings.augment) for subset in stage.config.subsets(names) if settings.augment]
    return TrainNetwork(
        teachers=tuple(map(stage.trained_by_kaldi, settings.teachers)),
        perturbed={subset.name: stage.features.extract(subset) for subset in copies},
        shape=NetworkShape(**settings.model_dump(include=set(NetworkShape.model_fields))),
    )
