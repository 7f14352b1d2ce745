"""Fit a scorer on all its data, and score each fold with one that was fitted without it."""

import functools
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from phonolid.base import storage
from phonolid.base.files import file_name, write_lines
from phonolid.models.counts import Batches
from phonolid.models.parts import FittedScorer, Scorer
from phonolid.models.scorers.lda import LinearClasses
from phonolid.models.scorers.ngram import NgramModels
from phonolid.recipe.engine.step import Step
from phonolid.recipe.stages.s6_scorers.folds import IN_NO_FOLD, Folds
from phonolid.system.bundle import load_bundle
from phonolid.system.model import Model
from phonolid.system.system import Scoring


@dataclass(frozen=True)
class FitScorer(Step):
    """Shard 0 fits the scorer on all its data. Each other shard scores one fold with a scorer that never saw it,
    unless no development speaker is in that data: then the scorer of shard 0 serves every fold."""

    folds: Folds
    settings: Scorer
    kind = "fit"

    def shards(self) -> int:
        return self.folds.count + 1

    def cost(self) -> float:
        return sum(subset.features.shards() for subset in self.folds.data)

    def run(self, shard: int) -> None:
        rows = self.folds.read()
        store = self.folds.count_store(rows)
        separate_background = self.settings.score_kind(has_background=True) == "languages and background"
        classes, labels = rows.labels(rows.scorer_mask, separate_background)
        fit = functools.partial(store.fit, self._fit, labels)
        folds, is_shared = rows.cross_validation, (rows.folds[rows.scorer_mask] == IN_NO_FOLD).all()
        if shard == 0:
            scoring = Scoring(self.folds.tokenizers, classes, fit())
            storage.save(self.folder / "scorer.zip", scoring)
            self._write_arpa(scoring)
            for fold in np.unique(folds.test_folds) if is_shared else ():
                np.save(self._held_out(fold), folds.predict_fold(fold, lambda _: scoring.scorer, store.scores))
        elif (fold := shard - 1) in folds.test_folds and not is_shared:
            np.save(self._held_out(fold), folds.predict_fold(fold, fit, store.scores))

    def _fit(self, batches: Batches, classes: int) -> FittedScorer:
        return self.settings.fit(batches, classes)

    def _held_out(self, fold: int) -> Path:
        return self.folder / f"held_out.{fold}.npy"

    def scoring(self) -> Scoring:
        return storage.load(self.folder / "scorer.zip")

    def oof_scores(self) -> np.ndarray:
        return self.folds.read().cross_validation.gather(lambda fold: np.load(self._held_out(fold)))

    def _write_arpa(self, scoring: Scoring) -> None:
        if not isinstance(scoring.scorer, NgramModels):
            return
        tokenizers = self.folds.load_tokenizers().items()
        streams = [(name, grammar, t.symbols) for name, t in tokenizers for grammar in t.grammar_names]
        for stream, (name, grammar, symbols) in enumerate(streams):
            for label, language in enumerate(scoring.classes):
                path = self.folder / "arpa" / name / file_name(grammar) / f"{file_name(language)}.arpa"
                write_lines(path, scoring.scorer.arpa(stream, label, symbols))


@dataclass(frozen=True)
class FitClassMeans(FitScorer):
    """A few speakers cannot show how speakers vary, so the covariance is that of a model that was trained on many."""

    bundle: Path = field(compare=False)
    contents: str

    def _fit(self, batches: Batches, classes: int) -> FittedScorer:
        classifier = classifier_of(load_bundle(self.bundle))
        assert classifier
        return classifier.fit_classes(batches, classes)


def classifier_of(model: Model) -> LinearClasses | None:
    front = model.system.front
    return front.scorer if isinstance(front, Scoring) and isinstance(front.scorer, LinearClasses) else None
