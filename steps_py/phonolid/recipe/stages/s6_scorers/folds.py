"""Which chunks train a system's scorer and its back end, in folds that never split a speaker."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from phonolid.base import storage
from phonolid.base.errors import PhonolidError, listed, refuse
from phonolid.base.tables import write_tsv
from phonolid.corpus.languages import language_hint, match_language
from phonolid.recipe.engine.step import Step
from phonolid.recipe.stages.s3_decode.labelled import Labelled, count_store, train_examples
from phonolid.system.fitting import CountStore
from phonolid.system.train_set import Roles, TrainSet, make_folds, thin_languages

IN_NO_FOLD = -1


@dataclass(frozen=True)
class Folds(Step):
    data: tuple[Labelled, ...]
    roles: tuple[Roles, ...]
    count: int
    languages: tuple[str, ...] | None
    kind = "fit"

    def run(self, shard: int) -> None:
        examples = [row for pair in zip(self.data, self.roles, strict=True) for row in train_examples(*pair)]
        rows = make_folds(examples, self.count, self._targets({row.language for row in examples if row.language}))
        if len(rows.labels(rows.backend_mask)[0]) < 2:
            raise PhonolidError("A system needs two or more languages, or one and a `background`. Add data.")
        if thin := thin_languages(rows):
            raise PhonolidError(
                f"There is only one speaker or recording of {', '.join(thin)} for the back end to learn from. "
                "Add at least one more of each, so that a model can be tried on speech that it was not trained on."
            )
        scorer_speakers, dev_speakers = (
            {row.speaker for row in itertools.compress(examples, mask)} for mask in (rows.scorer_mask, rows.dev_mask)
        )
        if scorer_speakers.isdisjoint(dev_speakers):  # as in the papers: the scorer need hold nothing out
            rows = replace(rows, folds=np.where(rows.scorer_mask, IN_NO_FOLD, rows.folds))
        storage.save(self.folder / "rows.zip", rows)
        flags = np.column_stack([rows.folds, rows.scorer_mask, rows.backend_mask]).tolist()
        table = (
            (row.name, row.language, row.speaker, row.seconds, *flag) for row, flag in zip(examples, flags, strict=True)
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
                f"one speaker each in {listed(single)}: folds divide recordings there, and "
                "calibration holds for that speaker only"
            )
