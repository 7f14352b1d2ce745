"""GMM-HMMs that Kaldi trains: monophones from a flat start, and triphones from their alignments."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from phonolid.base.files import read_json, write_json
from phonolid.base.machine import job_threads
from phonolid.base.tables import write_tsv
from phonolid.corpus.pronunciation import RARE, limit_inventory
from phonolid.decoder.recogniser import SILENCE, FeatureTransform
from phonolid.kaldi.archives import read_integer_vectors
from phonolid.kaldi.model import describe, read_model
from phonolid.kaldi.training import Trainer, TranscribedSet
from phonolid.kaldi.workspace import Workspace, workspace
from phonolid.recipe.config.recognisers import MonophoneSettings, TriphoneSettings
from phonolid.recipe.stages.s2_recognisers.recogniser import RecogniserStep
from phonolid.recipe.stages.s2_recognisers.transcribed import Transcribed, gather

if TYPE_CHECKING:
    from phonolid.recipe.stages.s2_recognisers.plan import RecogniserStage


@dataclass(frozen=True)
class Monophones(RecogniserStep):
    data: tuple[Transcribed, ...]
    cepstra: int
    gaussians: int
    most_phones: int
    lda: bool
    transform_from: RecogniserStep | None
    threads = 8

    def cost(self) -> float:
        return self.gaussians * sum(source.features.shards() for source in self.data)

    def train(self, space: Workspace, trainer: Trainer) -> None:
        trainer.monophones(lda=self.lda)

    def training_set(self) -> tuple[TranscribedSet, dict[tuple[str, str], str]]:
        data, left_out = gather(self.data)
        limited = limit_inventory(list(data.transcripts.values()), self.most_phones)
        return TranscribedSet(dict(zip(data.transcripts, limited, strict=True)), data.frames, data.features), left_out

    def run(self, shard: int) -> None:
        data, left_out = self.training_set()
        transform = self.transform_from and self.transform_from.load().transform
        with workspace(self.folder) as space:
            trainer = Trainer(
                space, data, transform or FeatureTransform.deltas(self.cepstra), self.gaussians, job_threads()
            )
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

    def train(self, space: Workspace, trainer: Trainer) -> None:
        space.link("source.mdl", self.start.folder / "final.mdl")
        space.link("source.ali", self.start.folder / "ali.ark")
        trainer.triphones(self.leaves, self.lda)


def plan_monophones(stage: RecogniserStage, settings: MonophoneSettings) -> Monophones:
    stage.note_training(stage.config.subsets(settings.train))
    return Monophones(
        data=stage.transcribed(settings.train, settings),
        cepstra=settings.cepstra,
        gaussians=settings.gaussians,
        most_phones=settings.most_phones,
        lda=settings.transform == "lda_mllt",
        transform_from=stage.recogniser(settings.transform_from) if settings.transform_from else None,
    )


def plan_triphones(stage: RecogniserStage, settings: TriphoneSettings) -> Triphones:
    start = stage.trained_by_kaldi(settings.start)
    return Triphones(
        data=start.data,
        cepstra=start.cepstra,
        gaussians=settings.gaussians,
        most_phones=start.most_phones,
        start=start,
        leaves=settings.leaves,
        lda=settings.transform == "lda_mllt",
        transform_from=None,
    )
