"""Folds that never split a speaker, and out-of-fold outputs. Every held-out score in the package is made here."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np


def assign_folds(groups: Sequence[str], strata: Sequence[Hashable], folds: int) -> np.ndarray:
    """A fold for each row. A group stays whole, and each stratum is spread as evenly as its groups allow."""
    strata_sizes: dict[Hashable, Counter[str]] = defaultdict(Counter)
    for group, stratum in zip(groups, strata, strict=True):
        strata_sizes[stratum][group] += 1
    fold_of: dict[str, int] = {}
    overall = [0] * folds
    for sizes in sorted(strata_sizes.values(), key=len):  # the strata with least choice choose first
        load = [0] * folds
        order = sorted(sizes, key=lambda g: (g not in fold_of, -sizes[g], zlib.crc32(g.encode(errors="replace"))))
        for group in order:
            fold = fold_of.setdefault(group, min(range(folds), key=lambda f: (load[f], overall[f])))  # noqa: B023
            load[fold] += sizes[group]
            overall[fold] += sizes[group]
    return np.array([fold_of[group] for group in groups], int)


def fold_groups(
    languages: Sequence[str], speakers: Sequence[str], recordings: Sequence[str]
) -> tuple[list[str], list[str]]:
    """Each row's group, and the languages whose groups have to be recordings because they have only one speaker."""
    speaker_counts = Counter(language for language, _ in set(zip(languages, speakers, strict=True)))
    groups = [
        speaker if speaker_counts[language] > 1 else recording
        for language, speaker, recording in zip(languages, speakers, recordings, strict=True)
    ]
    return groups, sorted(language for language, count in speaker_counts.items() if count == 1)


@dataclass(frozen=True)
class CrossValidation:
    """`fit` and `predict` are given masks over the rows, and no row is predicted by a model of its own fold."""

    folds: np.ndarray
    train_mask: np.ndarray | bool = True
    test_mask: np.ndarray | bool = True

    @property
    def test_folds(self) -> np.ndarray:
        """The fold of each row that is predicted."""
        return self.folds[np.broadcast_to(self.test_mask, self.folds.shape)]

    def predict[Fitted](
        self, fit: Callable[[np.ndarray], Fitted], predict: Callable[[Fitted, np.ndarray], np.ndarray]
    ) -> np.ndarray:
        return self.gather(lambda fold: self.predict_fold(fold, fit, predict))

    def predict_fold[Fitted](
        self, fold: int, fit: Callable[[np.ndarray], Fitted], predict: Callable[[Fitted, np.ndarray], np.ndarray]
    ) -> np.ndarray:
        return predict(fit(self.train_mask & (self.folds != fold)), self.test_mask & (self.folds == fold))

    def gather(self, outputs_of: Callable[[int], np.ndarray]) -> np.ndarray:
        """The outputs of every fold, in the order of the rows."""
        outputs = np.concatenate([outputs_of(fold) for fold in np.unique(self.test_folds)])
        return outputs[np.argsort(np.argsort(self.test_folds, kind="stable"))]
