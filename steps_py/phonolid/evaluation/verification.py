"""Verify one target language against background languages (paper 2, section 4)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phonolid.evaluation.metrics import eer
from phonolid.models.counts import Batch, Counts
from phonolid.models.cross_validation import CrossValidation
from phonolid.models.parts import Backend
from phonolid.models.scorers.ngram import NgramModels, NgramScorer
from phonolid.models.scores import log_sum_exp


class Suite(NamedTuple):
    target: int
    backgrounds: tuple[int, ...]


class Detections(NamedTuple):
    """Over all test rows. Those outside the suite are neither kind."""

    llrs: np.ndarray
    is_target: np.ndarray
    is_background: np.ndarray

    def eer(self, rows: np.ndarray) -> float:
        targets, others = self.llrs[rows[self.is_target[rows]]], self.llrs[rows[self.is_background[rows]]]
        return eer(targets, others) if len(targets) and len(others) else np.nan


@dataclass(frozen=True)
class Verifier:
    """Language models learn from the rows of `scorer_mask`, and back ends from those of `backend_mask`."""

    scorer: NgramScorer
    train: Sequence[Counts]
    labels: np.ndarray
    seconds: np.ndarray
    folds: np.ndarray
    scorer_mask: np.ndarray
    backend_mask: np.ndarray
    test: Sequence[Counts]
    test_labels: np.ndarray

    def rows(self, *languages: int) -> np.ndarray:
        return np.flatnonzero(np.isin(self.labels, languages) & self.scorer_mask)

    def some(self, language: int, seconds: float) -> np.ndarray:
        """Rows of that language with at most that much speech."""
        rows = self.rows(language)
        return rows[np.cumsum(self.seconds[rows]) <= seconds]

    def separate(self, suite: Suite) -> Detections:
        classes = [self.rows(language) for language in (suite.target, *suite.backgrounds)]
        return self._detections(suite, self._fit(classes).score(self.test).sum(axis=1))

    def composite(self, suite: Suite, background: np.ndarray | None = None) -> Detections:
        """One model for the `background` rows, whatever their labels; by default those of the suite."""
        classes = [self.rows(suite.target), self.rows(*suite.backgrounds) if background is None else background]
        return self._detections(suite, self._fit(classes).score(self.test).sum(axis=1))

    def with_backends(self, suite: Suite, is_composite: bool, backends: Sequence[Backend]) -> list[Detections]:
        backgrounds = [suite.backgrounds] if is_composite else [(language,) for language in suite.backgrounds]
        members = np.array([np.isin(self.labels, languages) for languages in [(suite.target,), *backgrounds]])
        is_dev = members.any(axis=0) & self.backend_mask

        def fit(mask: np.ndarray) -> NgramModels:
            return self._fit([np.flatnonzero(member & mask) for member in members])

        inputs = CrossValidation(self.folds, self.scorer_mask, is_dev).predict(
            fit, lambda models, mask: models.score([counts[np.flatnonzero(mask)] for counts in self.train])
        )
        development = inputs, self.seconds[is_dev], members.argmax(axis=0)[is_dev]
        fitted = (b.tuned(*development, self.folds[is_dev]).fit(*development, len(members)) for b in backends)
        outputs = fit(self.scorer_mask).score(self.test)
        return [self._detections(suite, backend.apply(outputs, np.empty(0))) for backend in fitted]

    def _fit(self, classes: Sequence[np.ndarray]) -> NgramModels:
        rows, labels = np.concatenate(classes), np.repeat(np.arange(len(classes)), list(map(len, classes)))
        return self.scorer.fit(lambda: [Batch([counts[rows] for counts in self.train], labels)], len(classes))

    def _detections(self, suite: Suite, loglikes: np.ndarray) -> Detections:
        """The target's log-likelihood less the log of the backgrounds' mean likelihood."""
        llrs = loglikes[:, 0] - log_sum_exp(loglikes[:, 1:]) + np.log(loglikes.shape[1] - 1)
        return Detections(llrs, self.test_labels == suite.target, np.isin(self.test_labels, suite.backgrounds))
