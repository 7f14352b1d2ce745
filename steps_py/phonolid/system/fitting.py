"""Fit the parts of a system, each on outputs that the part before it gave for speakers it had not heard."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from phonolid.models.calibration import Calibration
from phonolid.models.counts import Batch, Batches, Counts
from phonolid.models.folds import out_of_fold
from phonolid.models.logistic import WeightedSum
from phonolid.system.rows import Rows
from phonolid.system.system import FittedBackend, FittedScorer

NO_FOLD = -1


class Scorer(Protocol):
    def fit(self, batches: Batches, classes: int) -> FittedScorer: ...


class Backend(Protocol):
    def fit(self, inputs: np.ndarray, seconds: np.ndarray, labels: np.ndarray, classes: int) -> FittedBackend: ...


@dataclass(frozen=True)
class CountStore:
    """The counts of many rows, read a part at a time."""

    parts: Sequence[tuple[int, Callable[[], Sequence[Counts]]]]
    """Each part's number of rows, and how to read its streams."""
    rows: Rows

    def batches(self, labels: np.ndarray, chosen: np.ndarray) -> Batches:
        columns = labels, self.rows.seconds, self.rows.voices, self.rows.background
        return lambda: (Batch(streams, *(own[rows] for own in columns)) for rows, streams in self._read(chosen))

    def scores(self, scorer: FittedScorer, chosen: np.ndarray) -> np.ndarray:
        return np.concatenate([scorer.score(streams).astype(np.float32) for _, streams in self._read(chosen)])

    def _read(self, chosen: np.ndarray) -> Iterator[tuple[np.ndarray, Sequence[Counts]]]:
        first = 0
        for size, read in self.parts:
            if len(rows := np.flatnonzero(chosen[first : first + size])):
                yield first + rows, read() if len(rows) == size else [counts[rows] for counts in read()]
            first += size


def fit_without(fold: int, scorer: Scorer, store: CountStore, labels: np.ndarray, folds: np.ndarray) -> FittedScorer:
    """On the rows of all other folds. A label of -1 keeps a row out of training."""
    return scorer.fit(store.batches(labels, (labels >= 0) & (folds != fold)), int(labels.max()) + 1)


class BackHalf(NamedTuple):
    backend: FittedBackend
    calibration: WeightedSum
    held_out: np.ndarray
    """Calibrated scores of every row, from parts that were fitted without its fold."""


def fit_back_half(
    backend: Backend,
    calibration: Calibration,
    inputs: np.ndarray,
    seconds: np.ndarray,
    labels: np.ndarray,
    folds: np.ndarray,
) -> BackHalf:
    """`inputs` must already be held out. Rows with a label of -1 are scored but teach nothing."""
    classes, teaches = int(labels.max()) + 1, labels >= 0

    def backend_from(rows: np.ndarray) -> FittedBackend:
        return backend.fit(inputs[rows], seconds[rows], labels[rows], classes)

    def calibration_from(rows: np.ndarray) -> WeightedSum:
        return calibration.fit(raw[rows], seconds[rows], labels[rows])

    raw = out_of_fold(
        folds, lambda f: backend_from(teaches & (folds != f)).apply(inputs[folds == f], seconds[folds == f])
    )
    held_out = out_of_fold(
        folds, lambda f: calibration_from(teaches & (folds != f)).apply(raw[folds == f, None], seconds[folds == f])
    )
    return BackHalf(backend_from(teaches), calibration_from(teaches), held_out)
