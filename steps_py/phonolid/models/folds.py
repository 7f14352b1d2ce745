"""Folds that never split a speaker, and outputs that come from models which never saw their row."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence

import numpy as np


def assign_folds(groups: Sequence[str], strata: Sequence[Hashable], folds: int) -> np.ndarray:
    """A fold for each row. A group stays whole, and each stratum is spread as evenly as its groups allow."""
    sizes: dict[Hashable, Counter[str]] = defaultdict(Counter)
    for group, stratum in zip(groups, strata, strict=True):
        sizes[stratum][group] += 1
    fold_of: dict[str, int] = {}
    overall = [0] * folds
    for own in sorted(sizes.values(), key=len):  # the strata with least choice choose first
        load = [0] * folds
        for group in sorted(own, key=lambda g: (g not in fold_of, -own[g], zlib.crc32(g.encode(errors="replace")))):
            fold = fold_of.setdefault(group, min(range(folds), key=lambda f: (load[f], overall[f])))  # noqa: B023
            load[fold] += own[group]
            overall[fold] += own[group]
    return np.array([fold_of[group] for group in groups], int)


def fold_groups(
    languages: Sequence[str], voices: Sequence[str], recordings: Sequence[str]
) -> tuple[list[str], list[str]]:
    """Each row's group, and the languages whose groups have to be recordings because they have only one voice."""
    heard = Counter(language for language, _ in set(zip(languages, voices, strict=True)))
    groups = [v if heard[language] > 1 else r for language, v, r in zip(languages, voices, recordings, strict=True)]
    return groups, sorted(language for language, count in heard.items() if count == 1)


def out_of_fold(folds: np.ndarray, predict: Callable[[int], np.ndarray]) -> np.ndarray:
    """Put together `predict(fold)`, the outputs for the rows of each fold, in the order of the rows."""
    outputs = np.concatenate([predict(fold) for fold in np.unique(folds)])
    return outputs[np.argsort(np.argsort(folds, kind="stable"))]
