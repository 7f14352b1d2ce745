"""PPR-VSM's back end: a GMM for each target, and one for its competitors (paper 3, section 3.1)."""

import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from phonolid.base.storage import storable
from phonolid.models.gaussian import Gaussians
from phonolid.models.parts import Backend
from phonolid.models.scores import log_sum_exp

_ROWS_PER_COMPONENT = 200
_RELEVANCE = 4.0


@storable("Mixture", "log_weights components")
@dataclass(frozen=True)
class Mixture:
    log_weights: np.ndarray
    components: Gaussians

    def joint(self, vectors: np.ndarray) -> np.ndarray:
        return self.components.log_likelihoods(vectors) + self.log_weights

    def adapted(self, vectors: np.ndarray) -> Mixture:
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
        llrs = [
            [log_sum_exp(target.joint(vectors)) - log_sum_exp(rivals.joint(vectors)) for target, rivals in pairs]
            for vectors, pairs in zip(inputs.swapaxes(0, 1), self.mixtures, strict=True)
        ]
        return np.mean(llrs, axis=0).T


class GmmBackend(Backend):
    kind: Literal["gmm"] = "gmm"
    accepts = ("vector",)
    default_for = "vector"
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
