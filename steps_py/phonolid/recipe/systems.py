"""Stages 6 and 7: scorers, and the back end and calibration of each system."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from phonolid.base import storage
from phonolid.base.errors import PhonolidError
from phonolid.base.files import file_name, write_lines
from phonolid.base.tables import write_tsv
from phonolid.models.calibration import Calibration
from phonolid.models.folds import out_of_fold
from phonolid.models.ngram import NgramModels
from phonolid.models.scores import Scores
from phonolid.recipe.labelled import Labelled, count_store, list_rows
from phonolid.recipe.schema import BackendSettings, ScorerSettings
from phonolid.recipe.step import Step
from phonolid.system.fitting import NO_FOLD, fit_back_half, fit_without
from phonolid.system.reference import Reference, fit_reference
from phonolid.system.rows import Rows, Uses, arrange, thin_languages
from phonolid.system.system import Members, Scoring, System, side_by_side


@dataclass(frozen=True)
class Folds(Step):
    data: tuple[Labelled, ...]
    uses: tuple[Uses, ...]
    count: int
    languages: tuple[str, ...] | None
    kind = "fit"

    def run(self, shard: int) -> None:
        listed = [row for own, uses in zip(self.data, self.uses, strict=True) for row in list_rows(own, uses)]
        rows = arrange(listed, self.count, self.languages)
        if len(rows.labels(rows.in_backend)[0]) < 2:
            raise PhonolidError("A system needs two or more languages, or one and a `background`. Add data.")
        if thin := thin_languages(rows):
            raise PhonolidError(
                f"There is only one speaker or recording of {', '.join(thin)} for the back end to learn from. "
                "Add at least one more of each, so that a model can be tried on speech that it has not heard."
            )
        storage.save(self.folder / "rows.zip", rows)
        flags = np.column_stack([rows.folds, rows.in_scorer, rows.in_backend]).tolist()
        table = ((row.name, row.language, row.voice, row.seconds, *own) for row, own in zip(listed, flags, strict=True))
        write_tsv(
            self.folder / "folds.tsv", ["piece", "language", "speaker", "seconds", "fold", "scorer", "backend"], table
        )

    def read(self) -> Rows:
        return storage.load(self.folder / "rows.zip")

    def summary(self) -> Iterator[str]:
        if single := self.read().single_voices:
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
        rows, fold = self.folds.read(), shard - 1
        store = count_store(self.folds.data, rows)
        classes, labels = rows.labels(rows.in_scorer, separate_background=self.settings.kind == "lda")
        if fold == NO_FOLD:
            scoring = Scoring(
                self.folds.data[0].tokenizers, classes, fit_without(fold, self.settings, store, labels, rows.folds)
            )
            storage.save(self.folder / "scorer.zip", scoring)
            self._write_arpa(scoring)
        elif (chosen := rows.held_out & (rows.folds == fold)).any():
            scorer = fit_without(fold, self.settings, store, labels, rows.folds)
            np.save(self.folder / f"held_out.{fold}.npy", store.scores(scorer, chosen))

    def scoring(self) -> Scoring:
        return storage.load(self.folder / "scorer.zip")

    def held_out(self) -> np.ndarray:
        rows = self.folds.read()
        return out_of_fold(rows.folds[rows.held_out], lambda fold: np.load(self.folder / f"held_out.{fold}.npy"))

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
        languages, labels = rows.labels(rows.in_backend)
        names = tuple(name for name, wanted in zip(rows.names, rows.held_out, strict=True) if wanted)
        if isinstance(self.source, FitScorer):
            inputs = self.source.held_out()
            self._check_languages(self.source.scoring().classes, languages)
        else:
            members = [member.held_out().rows(names) for member in self.source]
            inputs = side_by_side(members, languages)
            if lacking := set(languages).difference(*(member.languages for member in members)):
                raise PhonolidError(
                    f"No fused system knows {', '.join(sorted(lacking))}. Remove it from `development`."
                )
        seconds, folds = rows.seconds[rows.held_out], rows.folds[rows.held_out]
        fitted = fit_back_half(self.backend, self.calibration, inputs, seconds, labels[rows.held_out], folds)
        storage.save(self.folder / "backend.zip", (languages, fitted.backend, fitted.calibration))
        storage.save(self.folder / "held_out.zip", Scores(names, languages, fitted.held_out, seconds))

    def _check_languages(self, modelled: tuple[str, ...], languages: tuple[str, ...]) -> None:
        """A sum passes the scorer's columns on, so they must be the system's languages."""
        if self.backend.kind == "open_set":  # the scorer's background classes all become its last column
            languages, modelled = languages[:-1], modelled[: len(languages) - 1]
        if self.backend.kind in ("sum", "open_set") and (odd := sorted(set(languages) ^ set(modelled))):
            raise PhonolidError(
                f"The back end '{self.backend.kind}' needs the same languages in its own data as in `train`; these "
                f"differ: {', '.join(odd)}. Add data, or use `backend: gaussian`."
            )

    def system(self) -> System:
        languages, backend, calibration = storage.load(self.folder / "backend.zip")
        if isinstance(self.source, FitScorer):
            return System(languages, self.source.scoring(), backend, calibration)
        return System(languages, Members(tuple(member.system() for member in self.source)), backend, calibration)

    def held_out(self) -> Scores:
        """Calibrated scores of the development pieces, each from parts that never heard its speaker."""
        return storage.load(self.folder / "held_out.zip")


@dataclass(frozen=True)
class FitReference(Step):
    folds: Folds
    kind = "fit"
    version = 2

    def run(self, shard: int) -> None:
        rows = self.folds.read()
        _, labels = rows.labels(rows.in_scorer)
        reference = fit_reference(self.folds.data[0].tokenizers, count_store(self.folds.data, rows), labels, rows.folds)
        storage.save(self.folder / "reference.zip", reference)

    def read(self) -> Reference:
        return storage.load(self.folder / "reference.zip")
