"""Stage 6: divide each system's data into folds, and fit its scorer."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from phonolid.base import storage
from phonolid.base.errors import PhonolidError, refuse
from phonolid.base.files import file_name, write_lines
from phonolid.base.tables import write_tsv
from phonolid.corpus.languages import language_hint, match_language
from phonolid.models.parts import Scorer
from phonolid.models.scorers.ngram import NgramModels
from phonolid.recipe.config.data import DataSubset
from phonolid.recipe.config.systems import SystemSettings, SystemSpec
from phonolid.recipe.config.tokenizers import Tokenizers
from phonolid.recipe.engine.step import Step, digest
from phonolid.recipe.stages.s0_data.plan import DataStage
from phonolid.recipe.stages.s2_recognisers.plan import RecogniserStage
from phonolid.recipe.stages.s3_decode.labelled import Labelled, count_store, train_examples
from phonolid.recipe.stages.s3_decode.plan import DecodeStage
from phonolid.recipe.stages.stage import Stage
from phonolid.system.fitting import CountStore
from phonolid.system.system import Scoring
from phonolid.system.train_set import Roles, TrainSet, make_folds, thin_languages

_IN_NO_FOLD = -1


@dataclass(frozen=True)
class Folds(Step):
    data: tuple[Labelled, ...]
    roles: tuple[Roles, ...]
    count: int
    languages: tuple[str, ...] | None
    kind = "fit"

    def run(self, shard: int) -> None:
        listed = [row for pair in zip(self.data, self.roles, strict=True) for row in train_examples(*pair)]
        rows = make_folds(listed, self.count, self._targets({row.language for row in listed if row.language}))
        if len(rows.labels(rows.backend_mask)[0]) < 2:
            raise PhonolidError("A system needs two or more languages, or one and a `background`. Add data.")
        if thin := thin_languages(rows):
            raise PhonolidError(
                f"There is only one speaker or recording of {', '.join(thin)} for the back end to learn from. "
                "Add at least one more of each, so that a model can be tried on speech that it was not trained on."
            )
        scorer_speakers, dev_speakers = (
            {row.speaker for row in itertools.compress(listed, mask)} for mask in (rows.scorer_mask, rows.dev_mask)
        )
        if scorer_speakers.isdisjoint(dev_speakers):  # as in the papers: the scorer need hold nothing out
            rows = replace(rows, folds=np.where(rows.scorer_mask, _IN_NO_FOLD, rows.folds))
        storage.save(self.folder / "rows.zip", rows)
        flags = np.column_stack([rows.folds, rows.scorer_mask, rows.backend_mask]).tolist()
        table = (
            (row.name, row.language, row.speaker, row.seconds, *flag) for row, flag in zip(listed, flags, strict=True)
        )
        write_tsv(
            self.folder / "folds.tsv", ["chunk", "language", "speaker", "seconds", "fold", "scorer", "backend"], table
        )

    def _targets(self, present: set[str]) -> list[str] | None:
        if self.languages is None:
            return None
        matches = {name: match_language(name, present) for name in self.languages}
        absent = (name for name, match in matches.items() if not match)
        refuse([f"There is no training speech in '{name}'. {language_hint(name, present)}" for name in absent])
        return list(dict.fromkeys(filter(None, matches.values())))

    def read(self) -> TrainSet:
        return storage.load(self.folder / "rows.zip")

    def count_store(self, rows: TrainSet) -> CountStore:
        return count_store(self.data, rows)

    @property
    def tokenizers(self) -> tuple[str, ...]:
        return self.data[0].tokenizers

    def load_tokenizers(self) -> dict[str, Any]:
        return self.data[0].load_tokenizers()

    def summary(self) -> Iterator[str]:
        if single := self.read().single_speaker_languages:
            yield (
                f"one speaker each in {', '.join(single)}: folds divide recordings there, and "
                "calibration holds for that speaker only"
            )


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
        fit = functools.partial(store.fit, self.settings.fit, labels)
        folds, is_shared = rows.cross_validation, (rows.folds[rows.scorer_mask] == _IN_NO_FOLD).all()
        if shard == 0:
            scoring = Scoring(self.folds.tokenizers, classes, fit())
            storage.save(self.folder / "scorer.zip", scoring)
            self._write_arpa(scoring)
            for fold in np.unique(folds.test_folds) if is_shared else ():
                np.save(self._held_out(fold), folds.predict_fold(fold, lambda _: scoring.scorer, store.scores))
        elif (fold := shard - 1) in folds.test_folds and not is_shared:
            np.save(self._held_out(fold), folds.predict_fold(fold, fit, store.scores))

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


@dataclass
class ScorerStage(Stage):
    data: DataStage
    recognisers: RecogniserStage
    decodes: DecodeStage
    number = 6

    def scorer(self, system: SystemSpec) -> FitScorer:
        step = FitScorer(folds=self.folds(system), settings=system.settings.scorer)
        return self.add(f"systems/{system.name}/scorer", step)

    def folds(self, system: SystemSpec) -> Folds:
        return self._folds(f"systems/{system.name}/folds", system.tokenizers, system.settings)

    def training_folds(self, tokenizers: Tokenizers) -> Folds:
        """Of the configuration's `train`, whatever any one system learns from."""
        settings = SystemSettings(backend_data=self.config.train)
        return self._folds(f"{training_folder(tokenizers)}/folds", tokenizers, settings)

    def _folds(self, folder: str, tokenizers: Tokenizers, settings: SystemSettings) -> Folds:
        development = self.config.development or self.config.train
        names_by_use = {
            "scorer": () if settings.fuse else settings.train or self.config.train,
            "backend": settings.backend_data or development,
            "dev": development,
            "background": settings.background,
        }
        uses: dict[DataSubset, set[str]] = defaultdict(set)
        for use, names in names_by_use.items():
            for subset in self.config.subsets(names):
                uses[subset].add(use)
        modelled = {subset.folder for subset in uses if uses[subset] & {"scorer", "background"}}
        for subset in (subset for subset in uses if subset.join and subset.folder in modelled):
            problem = f"The joined cuts '{subset.name}' mix speakers that the scorer learns from."
            self.sources.note(PhonolidError(f"{problem} Join development data from another directory."))
        self.recognisers.note_training(uses, next(iter(tokenizers.values())).recogniser)
        for subset in (subset for subset in uses if "background" not in uses[subset]):
            self.data.labels(subset, "utt2lang")
        varieties = {
            subset.name: n for n, name in enumerate(settings.varieties, 1) for subset in self.config.subsets([name])
        }
        step = Folds(
            data=self.decodes.labelled(uses, tokenizers),
            roles=tuple(_roles(uses[subset])._replace(variety=varieties.get(subset.name, 0)) for subset in uses),
            count=self.config.folds,
            languages=settings.languages,
        )
        return self.add(folder, step)


def _roles(uses: set[str]) -> Roles:
    if "background" in uses:
        return Roles(background=True)
    return Roles(scorer="scorer" in uses, backend="backend" in uses, dev=uses != {"scorer"})


def training_folder(tokenizers: Tokenizers) -> str:
    return f"training/{digest(list(tokenizers))[:6]}"
