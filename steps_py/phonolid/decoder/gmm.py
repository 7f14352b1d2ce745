"""A diagonal GMM for each HMM state."""

import functools
from dataclasses import dataclass

import numpy as np

from phonolid.base.storage import storable
from phonolid.decoder.likelihoods import Likelihoods


@storable("Gmm", "coefficients bounds")
@dataclass(frozen=True)
class Gmm:
    coefficients: np.ndarray
    """[Gaussians, 2 * dimension + 1]: a weighted Gaussian's log-density is this times (x, x², 1)."""
    bounds: np.ndarray
    """State s has the Gaussians from bounds[s] up to bounds[s + 1]."""

    @classmethod
    def from_parameters(cls, weights: np.ndarray, means: np.ndarray, variances: np.ndarray, bounds: np.ndarray) -> Gmm:
        constants = np.log(weights) + _log_density_at_zero(means, variances)
        return cls(np.column_stack([means / variances, -0.5 / variances, constants]).astype(np.float32), bounds)

    def parameters(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each Gaussian's weight, means and variances."""
        linear, quadratic = np.hsplit(self.coefficients[:, :-1].astype(np.float64), 2)
        variances = -0.5 / quadratic
        means = linear * variances
        return np.exp(self.coefficients[:, -1] - _log_density_at_zero(means, variances)), means, variances

    def loglikes(self, features: np.ndarray) -> np.ndarray:
        """[frames, states], with errors of about 0.002 from rounding to 16 bits."""
        return self._likelihoods(features)

    @functools.cached_property
    def _likelihoods(self) -> Likelihoods:
        return Likelihoods(self.coefficients, self.bounds)


def _log_density_at_zero(means: np.ndarray, variances: np.ndarray) -> np.ndarray:
    return -0.5 * (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=1)
