"""One Gaussian for each class, from running sums."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from phonolid.base.settings import Settings
from phonolid.base.storage import storable

_VARIANCE_FLOOR = 1e-3
"""Of the mean variance. Normalised scores and frequencies both have a singular covariance."""
_PRIOR_ROWS = 10
"""A covariance for one class starts from the shared one, with the weight of this many rows."""


@storable("Gaussians", "means whiteners")
@dataclass(frozen=True)
class Gaussians:
    means: np.ndarray
    whiteners: np.ndarray
    """One, or one for each class: a vector of inverse deviations, or a triangular matrix."""

    @classmethod
    def from_moments(cls, means: np.ndarray, covariances: np.ndarray) -> Gaussians:
        """`covariances` is one, or one for each class: a vector of variances, or a matrix."""
        if covariances.ndim == 2:
            return cls(means, covariances**-0.5)
        return cls(means, np.stack([np.linalg.inv(np.linalg.cholesky(covariance)).T for covariance in covariances]))

    def log_likelihoods(self, vectors: np.ndarray) -> np.ndarray:
        """[rows, classes]: paper 1, equation 6."""
        result = np.empty((len(vectors), len(self.means)))
        for label, mean in enumerate(self.means):
            whitener = self.whiteners[label % len(self.whiteners)]
            white = (vectors - mean) @ whitener if whitener.ndim == 2 else (vectors - mean) * whitener
            log_determinant = np.log(whitener.diagonal() if whitener.ndim == 2 else whitener).sum()
            result[:, label] = log_determinant - 0.5 * (
                np.einsum("nd,nd->n", white, white) + len(mean) * np.log(2 * np.pi)
            )
        return result


class GaussianSettings(Settings):
    covariance: Literal["diagonal", "full"] = "diagonal"
    shared: bool = True


class GaussianSums:
    def __init__(self, settings: GaussianSettings, classes: int, dimension: int) -> None:
        self._shared, self._full = settings.shared, settings.covariance == "full"
        self._rows, self._sums = np.zeros(classes), np.zeros((classes, dimension))
        self._squares = np.zeros((classes, dimension, dimension) if self._full else (classes, dimension))

    def add(self, vectors: np.ndarray, labels: np.ndarray) -> None:
        for label in np.unique(labels):
            members = vectors[labels == label].astype(np.float64)
            self._rows[label] += len(members)
            self._sums[label] += members.sum(axis=0)
            self._squares[label] += members.T @ members if self._full else (members**2).sum(axis=0)

    def gaussians(self) -> Gaussians:
        return Gaussians.from_moments(*self.moments())

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        rows = self._rows[:, None]
        means = np.where(rows > 0, self._sums / np.maximum(rows, 1), self._sums.sum(axis=0) / rows.sum())
        scatter = self._squares - (self._sums[:, :, None] * means[:, None] if self._full else self._sums * means)
        shared = scatter.sum(axis=0) / rows.sum()
        if self._shared:
            return means, self._floored(shared, rows.sum())[None]
        by_class = [(s + _PRIOR_ROWS * shared) / (n + _PRIOR_ROWS) for s, n in zip(scatter, self._rows, strict=True)]
        return means, np.stack([self._floored(c, n) for c, n in zip(by_class, self._rows, strict=True)])

    def _floored(self, covariance: np.ndarray, rows: float) -> np.ndarray:
        variances = covariance.diagonal() if self._full else covariance
        variances = np.maximum(variances, _VARIANCE_FLOOR * variances.mean() + 1e-12)
        if not self._full:
            return variances
        # With few rows for its size, a full covariance leans on its diagonal.
        lean = max(len(variances) / (len(variances) + rows), _VARIANCE_FLOOR)
        return (1 - lean) * covariance + lean * np.diag(variances)
