"""PPR-VSM (paper 3): an ensemble of pairwise SVMs makes a short vector, which GMMs then score."""

import itertools
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array, vstack

from phonolid.base.settings import Settings
from phonolid.base.storage import storable
from phonolid.models.counts import Batches, Counts, StoredTable
from phonolid.models.gaussian import Gaussians
from phonolid.models.scores import log_sum_exp
from phonolid.models.svm import fit_svm, frequency_vectors, gather_vectors, rarity_weights

_ROWS_PER_COMPONENT = 200
_RELEVANCE = 4.0


@storable("SvmEnsembles", "weights offsets order")
@dataclass(frozen=True)
class SvmEnsembles:
    weights: tuple[StoredTable, ...]
    """By stream: [pairs of classes, n-grams]."""
    offsets: np.ndarray
    order: int

    def score(self, streams: Sequence[Counts]) -> np.ndarray:
        """[rows, streams, pairs of classes]."""
        pairs = zip(streams, self.weights, strict=True)
        return (
            np.stack([(own.table() @ frequency_vectors(c, self.order).T).toarray().T for c, own in pairs], 1)
            + self.offsets
        )


class VsmScorer(Settings):
    kind: Literal["vsm"] = "vsm"
    order: int = Field(2, ge=1, le=3)
    penalty: float = Field(1.0, gt=0)

    def fit(self, batches: Batches, classes: int) -> SvmEnsembles:
        streams, labels = gather_vectors(batches, self.order)
        tables, offsets = [], []
        for counts in streams:
            rarity = rarity_weights(counts, self.order)
            vectors = frequency_vectors(counts, self.order)
            vectors.data *= rarity[vectors.indices]
            rows = []
            for first, second in itertools.combinations(range(classes), 2):
                both = (labels == first) | (labels == second)
                weights, offset = fit_svm(vectors[both], labels[both] == first, self.penalty)
                rows.append(csr_array((weights * rarity)[None]))
                offsets.append(offset)
            tables.append(StoredTable.of(vstack(rows, format="csr")))
        return SvmEnsembles(tuple(tables), np.reshape(offsets, (len(streams), -1)), self.order)


@storable("Mixture", "log_weights components")
@dataclass(frozen=True)
class Mixture:
    log_weights: np.ndarray
    components: Gaussians

    def joint(self, vectors: np.ndarray) -> np.ndarray:
        return self.components.log_likelihoods(vectors) + self.log_weights

    def adapted(self, vectors: np.ndarray) -> "Mixture":
        """With means moved towards `vectors` (MAP), which stays sound however few they are."""
        joint = self.joint(vectors)
        shares = np.exp(joint - log_sum_exp(joint)[:, None])
        means = (shares.T @ vectors + _RELEVANCE * self.components.means) / (shares.sum(axis=0)[:, None] + _RELEVANCE)
        return Mixture(self.log_weights, Gaussians(means, self.components.whiteners))


@storable("GmmPairs", "mixtures")
@dataclass(frozen=True)
class GmmPairs:
    mixtures: tuple[tuple[tuple[Mixture, Mixture], ...], ...]
    """By stream and class: the GMM of the target, and that of its competitors."""

    def apply(self, inputs: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        """[rows, classes] log-likelihood ratios, averaged over the streams."""
        ratios = [
            [log_sum_exp(target.joint(vectors)) - log_sum_exp(rivals.joint(vectors)) for target, rivals in pairs]
            for vectors, pairs in zip(inputs.swapaxes(0, 1), self.mixtures, strict=True)
        ]
        return np.mean(ratios, axis=0).T


class GmmBackend(Settings):
    kind: Literal["gmm"] = "gmm"
    components: int = Field(16, ge=1)
    """At most. Little data gives fewer."""

    def fit(self, inputs: np.ndarray, seconds: np.ndarray, labels: np.ndarray, classes: int) -> GmmPairs:
        components = int(np.clip(len(labels) // _ROWS_PER_COMPONENT, 1, self.components))
        streams = []
        for vectors in inputs.swapaxes(0, 1).astype(np.float64):
            pooled = _fit_mixture(vectors, components)
            streams.append(
                tuple(
                    (pooled.adapted(vectors[labels == c]), pooled.adapted(vectors[labels != c])) for c in range(classes)
                )
            )
        return GmmPairs(tuple(streams))


def _fit_mixture(vectors: np.ndarray, components: int) -> Mixture:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.mixture import GaussianMixture

    # SVM outputs are strongly correlated, so the components share a full covariance.
    floor = vectors.var(axis=0).mean() * vectors.shape[1] / (vectors.shape[1] + len(vectors)) + 1e-9
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        fitted = GaussianMixture(components, covariance_type="tied", reg_covar=floor, max_iter=20, random_state=0)
        fitted.fit(vectors)
    return Mixture(np.log(fitted.weights_), Gaussians(fitted.means_, fitted.precisions_cholesky_[None]))
