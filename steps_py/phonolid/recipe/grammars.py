"""Stage 4: how well each phone tells each language from the rest."""

from dataclasses import dataclass

import numpy as np

from phonolid.base import storage
from phonolid.base.errors import PhonolidError
from phonolid.base.tables import write_tsv
from phonolid.models.talm import phone_weights
from phonolid.recipe.labelled import Labelled, count_store, list_rows
from phonolid.recipe.step import Step
from phonolid.system.train_set import make_folds


@dataclass(frozen=True)
class PhoneWeights(Step):
    data: tuple[Labelled, ...]
    """Decoded with no grammar."""
    kind = "fit"

    def run(self, shard: int) -> None:
        rows = make_folds([row for own in self.data for row in list_rows(own)], folds=1)
        languages, labels = rows.labels(rows.scorer_mask & ~rows.background)
        if len(languages) < 2:
            raise PhonolidError("A target-aware grammar needs speech in two or more languages. Add some to its `data`.")
        weights = phone_weights(count_store(self.data, rows).batches(labels, labels >= 0), len(languages))
        storage.save(self.folder / "weights.zip", (languages, weights))
        write_tsv(
            self.folder / "weights.tsv",
            ["phone", *languages],
            ([s, *w] for s, w in zip(self.phones(), weights.T.tolist(), strict=True)),
        )

    def read(self) -> tuple[tuple[str, ...], np.ndarray]:
        """The languages, and their [languages, counted phones] SVM weights."""
        return storage.load(self.folder / "weights.zip")

    def phones(self) -> tuple[str, ...]:
        return self.data[0].decodes[0][1].tokenizer().symbols
