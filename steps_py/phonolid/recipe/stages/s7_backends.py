"""Stage 7: the back end and calibration of each system, fusions included."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from phonolid.base import storage
from phonolid.base.errors import PhonolidError
from phonolid.models.calibration import Calibration
from phonolid.models.parts import Backend
from phonolid.models.scores import UNKNOWN, Scores
from phonolid.recipe.config.systems import SystemSpec
from phonolid.recipe.engine.step import Step
from phonolid.recipe.stages.s6_scorers.fitting import FitScorer
from phonolid.recipe.stages.s6_scorers.folds import Folds
from phonolid.recipe.stages.s6_scorers.plan import ScorerStage, training_folder
from phonolid.recipe.stages.stage import Stage
from phonolid.system.fitting import fit_backend_and_calibration
from phonolid.system.mismatch import MismatchModel, fit_mismatch_model
from phonolid.system.system import Members, System, side_by_side


@dataclass(frozen=True)
class FitSystem(Step):
    """The back end and calibration, over a scorer's held-out outputs or over those of other systems."""

    folds: Folds
    source: FitScorer | tuple[FitSystem, ...]
    backend: Backend
    calibration: Calibration
    kind = "fit"

    def run(self, shard: int) -> None:
        rows = self.folds.read()
        languages, labels = rows.labels(rows.backend_mask)
        if self.backend.keeps_columns and not self.calibration.offsets:
            # Nothing is then fitted for each language, so the back end's data may lack some.
            languages, labels = rows.labels(rows.backend_mask | rows.scorer_mask)
            labels = np.where(rows.backend_mask, labels, -1)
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
        languages += (UNKNOWN,) * self.backend.adds_unknown
        storage.save(self.folder / "backend.zip", (languages, fitted.backend, fitted.calibration))
        storage.save(self.folder / "held_out.zip", Scores(names, languages, fitted.oof_scores, seconds))

    def _check_languages(self, modelled: tuple[str, ...], languages: tuple[str, ...]) -> None:
        """A sum passes the scorer's columns on, so they must be the system's languages."""
        if "languages and background" in self.backend.accepts:  # the background classes become the last column
            languages, modelled = languages[:-1], modelled[: len(languages) - 1]
        if self.backend.keeps_columns and (odd := sorted(set(languages) ^ set(modelled))):
            raise PhonolidError(
                f"The back end '{self.backend.kind}' needs the same languages in its data as in `train`; these "
                f"differ: {', '.join(odd)}. Add data, or use `backend: gaussian`."
            )

    def system(self) -> System:
        languages, backend, calibration = storage.load(self.folder / "backend.zip")
        if isinstance(self.source, FitScorer):
            return System(languages, self.source.scoring(), backend, calibration)
        return System(languages, Members(tuple(member.system() for member in self.source)), backend, calibration)

    def load_tokenizers(self) -> dict[str, Any]:
        return self.folds.load_tokenizers()

    def oof_languages(self) -> list[str]:
        """The true language of each row of `oof_scores`."""
        rows = self.folds.read()
        return rows.languages[rows.dev_mask].tolist()

    def oof_scores(self) -> Scores:
        """Calibrated scores of the development chunks, each from parts that were fitted without its speaker."""
        return storage.load(self.folder / "held_out.zip")


@dataclass(frozen=True)
class FitMismatchModel(Step):
    folds: Folds
    kind = "fit"

    def run(self, shard: int) -> None:
        rows = self.folds.read()
        _, labels = rows.labels(rows.scorer_mask)
        reference = fit_mismatch_model(self.folds.tokenizers, self.folds.count_store(rows), labels)
        storage.save(self.folder / "reference.zip", reference)

    def read(self) -> MismatchModel:
        return storage.load(self.folder / "reference.zip")


@dataclass
class BackendStage(Stage):
    scorers: ScorerStage
    number = 7

    def plan(self, names: Iterable[str]) -> None:
        for name in names:
            self.system(self.config.system(name))

    def system(self, system: SystemSpec) -> FitSystem:
        step = FitSystem(
            folds=self.scorers.folds(system),
            source=tuple(map(self.system, system.members)) or self.scorers.scorer(system),
            backend=system.settings.chosen_backend,
            calibration=system.settings.calibration,
        )
        return self.add(f"systems/{system.name}/backend", step)

    def mismatch_model(self, system: SystemSpec) -> FitMismatchModel | None:
        if not (tokenizers := system.phone_tokenizers):
            return None
        step = FitMismatchModel(folds=self.scorers.training_folds(tokenizers))
        return self.add(f"{training_folder(tokenizers)}/reference", step)
