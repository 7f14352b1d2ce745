"""Fit new classes on any choice of folds, from one pass over the training set."""

import numpy as np

from phonolid.adapt.extraction import TrainingSet
from phonolid.base.parallel import in_processes
from phonolid.models.scorers.lda import ClassStats, LinearClasses


class FoldStats:
    """A class is only its mean, so the sums of each fold are all that cross-validation needs."""

    def __init__(self, old: LinearClasses, training_set: TrainingSet, jobs: int) -> None:
        rows, self._old = training_set.rows, old
        languages, labels = rows.labels(rows.scorer_mask)
        self._shape, self._folds = (len(languages), len(old.covariance.centre)), rows.folds

        def accumulate(fold: int) -> ClassStats:
            stats = ClassStats(*self._shape)
            for batch in training_set.store.batches(labels, rows.folds == fold)():
                stats.add(old.covariance.vectoriser(batch.streams), batch)
            return stats

        folds = np.unique(rows.folds).tolist()
        self._stats = dict(zip(folds, in_processes(accumulate, folds, min(jobs, len(folds))), strict=True))

    def fit(self, mask: np.ndarray) -> LinearClasses:
        """The classes of all the folds that `mask` has rows of."""
        total = ClassStats(*self._shape)
        for fold in np.unique(self._folds[mask]).tolist():
            total.mass += self._stats[fold].mass
            total.sums += self._stats[fold].sums
        return total.classes(self._old.covariance, self._old.typical_signal)
