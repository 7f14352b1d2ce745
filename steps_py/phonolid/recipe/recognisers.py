"""Stage 2: phone recognisers. Each is a folder with Kaldi's `final.mdl`, `tree` and `phones.txt`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

import numpy as np

from phonolid.base import storage
from phonolid.base.errors import PhonolidError, suggest
from phonolid.base.files import read_json, write_json
from phonolid.base.machine import job_threads
from phonolid.base.tables import write_tsv
from phonolid.corpus.pronunciation import RARE, limit_inventory
from phonolid.decoder.features import FeatureSettings
from phonolid.decoder.recogniser import SILENCE, FeatureTransform, Recogniser
from phonolid.jobs.array import StepKind
from phonolid.kaldi import imported
from phonolid.kaldi.archives import read_integer_vectors
from phonolid.kaldi.model import describe, read_model
from phonolid.kaldi.model_writing import keep_recogniser, write_merged, write_phone_loop
from phonolid.kaldi.training import Trainer, TranscribedSet
from phonolid.kaldi.workspace import Workspace, workspace
from phonolid.recipe.step import Step
from phonolid.recipe.transcribed import Transcribed, gather
from phonolid.system.bundle import load_bundle


@dataclass(frozen=True)
class RecogniserStep(Step):
    kind: ClassVar[StepKind] = "recogniser"
    uses_kaldi = True

    def load(self) -> Recogniser:
        return storage.load(self.folder / "recogniser.zip")

    def link_into(self, space: Workspace) -> None:
        for name in ("final.mdl", "tree"):
            space.link(name, self.folder / name)

    def keep(self, space: Workspace, recogniser: Recogniser) -> None:
        keep_recogniser(space, self.folder, recogniser)
        storage.save(self.folder / "recogniser.zip", recogniser)


@dataclass(frozen=True)
class Monophones(RecogniserStep):
    data: tuple[Transcribed, ...]
    cepstra: int
    gaussians: int
    most_phones: int
    threads = 8
    version = 2

    def cost(self) -> float:
        return self.gaussians * sum(source.features.shards() for source in self.data)

    def train(self, space: Workspace, trainer: Trainer) -> None:
        trainer.monophones()

    def training_set(self) -> tuple[TranscribedSet, dict[tuple[str, str], str]]:
        data, left_out = gather(self.data)
        limited = limit_inventory(list(data.transcripts.values()), self.most_phones)
        return TranscribedSet(dict(zip(data.transcripts, limited, strict=True)), data.frames, data.features), left_out

    def run(self, shard: int) -> None:
        data, left_out = self.training_set()
        with workspace(self.folder) as space:
            trainer = Trainer(space, data, FeatureTransform.deltas(self.cepstra), self.gaussians, job_threads())
            self.train(space, trainer)
            aligned, model = trainer.aligned(), read_model(space)
            silences = [phone for phone in data.phone_ids() if phone in (SILENCE, RARE)]
            self.keep(
                space, describe(model, data.phone_ids(), silences, self.data[0].features.settings, trainer.transform)
            )
            space.keep(self.folder, "ali.ark")
        left_out |= {self._located(key): "it does not fit its text" for key in data.transcripts.keys() - aligned}
        rows = sorted((*where, cause) for where, cause in left_out.items())
        write_tsv(self.folder / "left_out.tsv", ["data", "utterance", "cause"], rows)
        hours = sum(data.frames[key] for key in aligned) / 360_000
        write_json(
            self.folder / "summary.json", {"phones": len(data.phone_ids()), "hours": hours, "left_out": len(rows)}
        )

    def alignments(self) -> tuple[dict[tuple[str, str], np.ndarray], int]:
        """Each frame's pdf, by data set and utterance; and the number of pdfs."""
        with workspace() as space:
            self.link_into(space)
            model = read_model(space)
        pdfs = model.states[model.transition_states(), 2].astype(np.int16)
        aligned = read_integer_vectors(self.folder / "ali.ark")
        return {self._located(key): pdfs[ids] for key, ids in aligned}, len(model.gmms)

    def _located(self, key: str) -> tuple[str, str]:
        position, _, utterance = key.partition("-")
        return self.data[int(position)].name, utterance

    def summary(self) -> Iterator[str]:
        summary = read_json(self.folder / "summary.json")
        yield f"{summary['phones']} phones, from {summary['hours']:.2f} hours of speech"
        if summary["left_out"]:
            yield f"{summary['left_out']} utterances could not be used: see {self.folder}/left_out.tsv"


@dataclass(frozen=True)
class Triphones(Monophones):
    """On the data and phones of the recogniser that it starts from."""

    start: Monophones
    leaves: int
    lda: bool

    def train(self, space: Workspace, trainer: Trainer) -> None:
        space.link("source.mdl", self.start.folder / "final.mdl")
        space.link("source.ali", self.start.folder / "ali.ark")
        trainer.triphones(self.leaves, self.lda)


@dataclass(frozen=True)
class Merged(RecogniserStep):
    """UPR-merge (paper 3): the phones of several monophone recognisers, side by side."""

    parts: tuple[tuple[str, RecogniserStep], ...]

    def run(self, shard: int) -> None:
        parts = [(name, step.load()) for name, step in self.parts]
        phones = [f"{name}:{phone}" for name, part in parts for phone in part.phones]
        silences = [f"{name}:{phone}" for name, part in parts for phone in part.silences]
        first = parts[0][1]
        with workspace(self.folder) as space:
            for n, (_, step) in enumerate(self.parts):
                space.link(f"{n}.mdl", step.folder / "final.mdl")
            write_merged(space, [read_model(space, f"{n}.mdl") for n in range(len(parts))])
            ids = {phone: n for n, phone in enumerate(phones, start=1)}
            self.keep(space, describe(read_model(space), ids, silences, first.features, first.transform))


@dataclass(frozen=True)
class Imported(RecogniserStep):
    """A model from the user's own Kaldi recipe."""

    source: Path = field(compare=False)
    phones: Path = field(compare=False)
    files: str
    features: FeatureSettings
    silences: tuple[str, ...] | None

    def run(self, shard: int) -> None:
        transform = imported.feature_transform(self.source, self.features.cepstra)
        with workspace(self.folder) as space:
            for name in ("final.mdl", "tree"):
                space.link(name, self.source / name)
            model = read_model(space)
            if model.dimension != len(transform.matrix):
                raise PhonolidError(
                    f"{self.source}/final.mdl takes {model.dimension} features, but its options give "
                    f"{len(transform.matrix)}. Check the MFCC options; pitch features are not supported."
                )
            ids, silences = imported.loop_phones(self.phones, model.targets)
            self.keep(space, describe(model, ids, self.silences or silences, self.features, transform))


@dataclass(frozen=True)
class Bundled(RecogniserStep):
    """A recogniser from a model bundle, for corpora that have no transcripts."""

    bundle: Path = field(compare=False)
    contents: str
    name: str

    def run(self, shard: int) -> None:
        recogniser = bundled_recogniser(self.bundle, self.name)
        with workspace(self.folder) as space:
            write_phone_loop(space, recogniser)
            self.keep(space, recogniser)


def bundled_recogniser(bundle: Path, name: str) -> Recogniser:
    tokenizers = load_bundle(bundle).tokenizers
    if name not in tokenizers:
        raise PhonolidError(f"{bundle} has no tokenizer '{name}'. {suggest(name, tokenizers)}")
    return tokenizers[name].recogniser
