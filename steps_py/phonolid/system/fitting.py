"""Fit the parts of a system, each on outputs that the part before it gave for speakers outside its training data."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phonolid.models.calibration import AffineCalibrator, Calibration
from phonolid.models.counts import Batch, Batches, Counts
from phonolid.models.cross_validation import CrossValidation
from phonolid.models.parts import Backend, FittedBackend, FittedScorer
from phonolid.system.train_set import TrainSet

FitScorer = Callable[[Batches, int], FittedScorer]


@dataclass(frozen=True)
class CountStore:
    """The counts of a training set, read a part at a time. A label of -1 keeps a row out of training."""

    parts: Sequence[tuple[int, Callable[[], Sequence[Counts]]]]
    """Each part's number of rows, and how to read its streams."""
    rows: TrainSet

    def batches(self, labels: np.ndarray, mask: np.ndarray | bool = True) -> Batches:
        columns = labels, self.rows.seconds, self.rows.speakers, self.rows.background, self.rows.varieties
        mask = mask & (labels >= 0)
        return lambda: (Batch(streams, *(column[rows] for column in columns)) for rows, streams in self._read(mask))

    def fit(self, fit: FitScorer, labels: np.ndarray, mask: np.ndarray | bool = True) -> FittedScorer:
        return fit(self.batches(labels, mask), int(labels.max()) + 1)

    def scores(self, scorer: FittedScorer, mask: np.ndarray) -> np.ndarray:
        return np.concatenate([scorer.score(streams).astype(np.float32) for _, streams in self._read(mask)])

    def oof_scores(self, fit: FitScorer, labels: np.ndarray, test_mask: np.ndarray) -> np.ndarray:
        folds = CrossValidation(self.rows.folds, test_mask=test_mask)
        return folds.predict(lambda mask: self.fit(fit, labels, mask), self.scores)

    def _read(self, mask: np.ndarray) -> Iterator[tuple[np.ndarray, Sequence[Counts]]]:
        first = 0
        for size, read in self.parts:
            if len(rows := np.flatnonzero(mask[first : first + size])):
                yield first + rows, read() if len(rows) == size else [counts[rows] for counts in read()]
            first += size


class BackendAndCalibration(NamedTuple):
    backend: FittedBackend
    calibration: AffineCalibrator
    oof_scores: np.ndarray
    """Calibrated scores of every row, from parts that were fitted without its fold."""


def fit_backend_and_calibration(
    backend: Backend,
    calibration: Calibration,
    inputs: np.ndarray,
    seconds: np.ndarray,
    labels: np.ndarray,
    folds: np.ndarray,
) -> BackendAndCalibration:
    """`inputs` must already be out of fold. Rows with a label of -1 are scored but not trained on."""
    classes, train_mask = int(labels.max()) + 1, labels >= 0
    cross_validation = CrossValidation(folds, train_mask)
    backend = backend.tuned(*(values[train_mask] for values in (inputs, seconds, labels, folds)))

    def fit_backend(mask: np.ndarray) -> FittedBackend:
        return backend.fit(inputs[mask], seconds[mask], labels[mask], classes)

    def fit_calibration(mask: np.ndarray) -> AffineCalibrator:
        return calibration.fit(raw_scores[mask], seconds[mask], labels[mask])

    raw_scores = cross_validation.predict(fit_backend, lambda fitted, mask: fitted.apply(inputs[mask], seconds[mask]))
    oof_scores = cross_validation.predict(
        fit_calibration, lambda fitted, mask: fitted.apply(raw_scores[mask, None], seconds[mask])
    )
    return BackendAndCalibration(fit_backend(train_mask), fit_calibration(train_mask), oof_scores)
