"""Linear SVMs on weighted n-gram frequencies (paper 3, section 2.1)."""

import warnings

import numpy as np
from scipy.sparse import csr_array, hstack

from phonolid.models.counts import Batches, Counts, stack_streams

_RARITY_FLOOR = 0.1
"""No n-gram is weighted as rarer than this share of the mean frequency."""


def frequency_vectors(counts: Counts, order: int) -> csr_array:
    return hstack([counts.frequencies(n) for n in range(1, order + 1)], format="csr")


def gather_vectors(batches: Batches, order: int) -> tuple[list[Counts], np.ndarray]:
    """All rows of each stream, still sparse, and their labels. An SVM needs them at once."""
    parts, labels = [], []
    for streams, batch_labels, *_ in batches():
        parts.append([Counts(c.symbols, c.ngrams[:order]) for c in streams])
        labels.append(batch_labels)
    return stack_streams(parts), np.concatenate(labels)


def rarity_weights(counts: Counts, order: int) -> np.ndarray:
    """1 / sqrt(mean frequency), so that an inner product approximates a log-likelihood ratio (TFLLR)."""
    means = [counts.frequencies(n).mean(axis=0) for n in range(1, order + 1)]
    return np.concatenate([(mean + _RARITY_FLOOR / len(mean)) ** -0.5 for mean in means])


def fit_svm(vectors: csr_array, positive: np.ndarray, penalty: float) -> tuple[np.ndarray, float]:
    """Weights and offset. `penalty` is relative to the vectors' spread, so one value suits any inventory."""
    import sklearn
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    if positive.all() or not positive.any():
        return np.zeros(vectors.shape[1]), 0.0
    used, columns = np.unique(vectors.indices, return_inverse=True)
    spread = np.sqrt(max((vectors.data**2).sum() / len(positive) - (vectors.mean(axis=0) ** 2).sum(), 1e-12))
    compact = csr_array((vectors.data / np.float64(spread), columns.astype(np.int32), vectors.indptr.astype(np.int32)))
    svm = LinearSVC(C=penalty, class_weight="balanced", dual="auto", tol=1e-2, random_state=0)
    with warnings.catch_warnings(), sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        warnings.simplefilter("ignore", ConvergenceWarning)
        svm.fit(compact, positive)
    weights = np.zeros(vectors.shape[1])
    weights[used] = svm.coef_[0] / spread
    return weights, float(svm.intercept_[0])
