"""Stages 6 and 7: scorers, and the back end and calibration of each system."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from phonolid.base import storage
from phonolid.base.errors import PhonolidError
from phonolid.base.files import file_name, write_lines
from phonolid.base.tables import write_tsv
from phonolid.models.calibration import Calibration
from phonolid.models.scorers.ngram import NgramModels
from phonolid.models.scores import Scores
from phonolid.recipe.labelled import Labelled, count_store, list_rows
from phonolid.recipe.schema import BackendSettings, ScorerSettings
from phonolid.recipe.step import Step
from phonolid.system.fitting import fit_backend_and_calibration
from phonolid.system.mismatch import MismatchModel, fit_mismatch_model
from phonolid.system.system import Members, Scoring, System, side_by_side
from phonolid.system.train_set import Roles, TrainSet, make_folds, thin_languages


@dataclass(frozen=True)
class Folds(Step):
    data: tuple[Labelled, ...]
    uses: tuple[Roles, ...]
    count: int
    languages: tuple[str, ...] | None
    kind = "fit"

    def run(self, shard: int) -> None:
        listed = [row for own, uses in zip(self.data, self.uses, strict=True) for row in list_rows(own, uses)]
        rows = make_folds(listed, self.count, self.languages)
        if len(rows.labels(rows.backend_mask)[0]) < 2:
            raise PhonolidError("A system needs two or more languages, or one and a `background`. Add data.")
        if thin := thin_languages(rows):
            raise PhonolidError(
                f"There is only one speaker or recording of {', '.join(thin)} for the back end to learn from. "
                "Add at least one more of each, so that a model can be tried on speech that it has not heard."
            )
        storage.save(self.folder / "rows.zip", rows)
        flags = np.column_stack([rows.folds, rows.scorer_mask, rows.backend_mask]).tolist()
        table = (
            (row.name, row.language, row.speaker, row.seconds, *own) for row, own in zip(listed, flags, strict=True)
        )
        write_tsv(
            self.folder / "folds.tsv", ["chunk", "language", "speaker", "seconds", "fold", "scorer", "backend"], table
        )

    def read(self) -> TrainSet:
        return storage.load(self.folder / "rows.zip")

    def summary(self) -> Iterator[str]:
        if single := self.read().single_speaker_languages:
            yield (
                f"one voice each in {', '.join(single)}: folds divide recordings there, and "
                "calibration holds for that voice only"
            )


@dataclass(frozen=True)
class FitScorer(Step):
    """Shard 0 fits the scorer on all its data. Each other shard scores one fold with a scorer that never saw it."""

    folds: Folds
    settings: ScorerSettings
    kind = "fit"
    version = 3

    def shards(self) -> int:
        return self.folds.count + 1

    def cost(self) -> float:
        return sum(own.features.shards() for own in self.folds.data)

    def run(self, shard: int) -> None:
        rows = self.folds.read()
        store = count_store(self.folds.data, rows)
        separate_background = self.settings.score_kind(has_background=True) == "languages and background"
        classes, labels = rows.labels(rows.scorer_mask, separate_background)
        fit = functools.partial(store.fit, self.settings.fit, labels)
        if shard == 0:
            scoring = Scoring(self.folds.data[0].tokenizers, classes, fit())
            storage.save(self.folder / "scorer.zip", scoring)
            self._write_arpa(scoring)
        elif (fold := shard - 1) in rows.cross_validation.test_folds:
            np.save(self.folder / f"held_out.{fold}.npy", rows.cross_validation.predict_fold(fold, fit, store.scores))

    def scoring(self) -> Scoring:
        return storage.load(self.folder / "scorer.zip")

    def oof_scores(self) -> np.ndarray:
        return self.folds.read().cross_validation.gather(lambda fold: np.load(self.folder / f"held_out.{fold}.npy"))

    def _write_arpa(self, scoring: Scoring) -> None:
        if not isinstance(scoring.scorer, NgramModels):
            return
        tokenizers = [(name, decode.tokenizer()) for name, decode in self.folds.data[0].decodes]
        streams = [(name, grammar, own.symbols) for name, own in tokenizers for grammar in own.grammar_names]
        for stream, (name, grammar, symbols) in enumerate(streams):
            for label, language in enumerate(scoring.classes):
                path = self.folder / "arpa" / name / file_name(grammar) / f"{file_name(language)}.arpa"
                write_lines(path, scoring.scorer.arpa(stream, label, symbols))


@dataclass(frozen=True)
class FitSystem(Step):
    """The back end and calibration, over a scorer's held-out outputs or over those of other systems."""

    folds: Folds
    source: FitScorer | tuple["FitSystem", ...]
    backend: BackendSettings
    calibration: Calibration
    kind = "fit"

    def run(self, shard: int) -> None:
        rows = self.folds.read()
        languages, labels = rows.labels(rows.backend_mask)
        names = tuple(name for name, wanted in zip(rows.names, rows.dev_mask, strict=True) if wanted)
        if isinstance(self.source, FitScorer):
            inputs = self.source.oof_scores()
            self._check_languages(self.source.scoring().classes, languages)
        else:
            members = [member.oof_scores().rows(names) for member in self.source]
            inputs = side_by_side(members, languages)
            if lacking := set(languages).difference(*(member.languages for member in members)):
                raise PhonolidError(
                    f"No fused system knows {', '.join(sorted(lacking))}. Remove it from `development`."
                )
        seconds, folds = rows.seconds[rows.dev_mask], rows.folds[rows.dev_mask]
        fitted = fit_backend_and_calibration(
            self.backend, self.calibration, inputs, seconds, labels[rows.dev_mask], folds
        )
        storage.save(self.folder / "backend.zip", (languages, fitted.backend, fitted.calibration))
        storage.save(self.folder / "held_out.zip", Scores(names, languages, fitted.oof_scores, seconds))

    def _check_languages(self, modelled: tuple[str, ...], languages: tuple[str, ...]) -> None:
        """A sum passes the scorer's columns on, so they must be the system's languages."""
        if (
            "languages and background" in self.backend.accepts
        ):  # the scorer's background classes all become its last column
            languages, modelled = languages[:-1], modelled[: len(languages) - 1]
        if self.backend.keeps_columns and (odd := sorted(set(languages) ^ set(modelled))):
            raise PhonolidError(
                f"The back end '{self.backend.kind}' needs the same languages in its own data as in `train`; these "
                f"differ: {', '.join(odd)}. Add data, or use `backend: gaussian`."
            )

    def system(self) -> System:
        languages, backend, calibration = storage.load(self.folder / "backend.zip")
        if isinstance(self.source, FitScorer):
            return System(languages, self.source.scoring(), backend, calibration)
        return System(languages, Members(tuple(member.system() for member in self.source)), backend, calibration)

    def oof_scores(self) -> Scores:
        """Calibrated scores of the development chunks, each from parts that never heard its speaker."""
        return storage.load(self.folder / "held_out.zip")


@dataclass(frozen=True)
class FitMismatchModel(Step):
    folds: Folds
    kind = "fit"
    version = 2

    def run(self, shard: int) -> None:
        rows = self.folds.read()
        _, labels = rows.labels(rows.scorer_mask)
        reference = fit_mismatch_model(self.folds.data[0].tokenizers, count_store(self.folds.data, rows), labels)
        storage.save(self.folder / "reference.zip", reference)

    def read(self) -> MismatchModel:
        return storage.load(self.folder / "reference.zip")
