"""Map a log-likelihood ratio to the posterior of the target (paper 2, section 5)."""

from dataclasses import dataclass

import numpy as np
import scipy

from phonolid.models.gaussian import Gaussians


@dataclass(frozen=True)
class GaussianStandardizer:
    """Section 5.1, equations 1 to 3. With unequal variances it is not monotonic."""

    densities: Gaussians
    """Of the background, then of the target."""
    prior: float

    @classmethod
    def fit(cls, llrs: np.ndarray, is_target: np.ndarray) -> GaussianStandardizer:
        groups = llrs[~is_target], llrs[is_target]
        means, deviations = np.array([[g.mean()] for g in groups]), np.array([[max(g.std(), 1e-6)] for g in groups])
        return cls(Gaussians(means, 1 / deviations), float(is_target.mean()))

    def __call__(self, llrs: np.ndarray) -> np.ndarray:
        background, target = self.densities.log_likelihoods(llrs[:, None]).T
        return scipy.special.expit(target - background + np.log(self.prior / (1 - self.prior)))


@dataclass(frozen=True)
class PerceptronStandardizer:
    """Section 5.2: a single-layer perceptron, trained on the posterior itself. Always monotonic."""

    weight: float
    offset: float

    @classmethod
    def fit(cls, llrs: np.ndarray, is_target: np.ndarray) -> PerceptronStandardizer:
        from sklearn.linear_model import LogisticRegression

        spread = max(llrs.std(), 1e-9)
        fitted = LogisticRegression(alpha=0.01).fit(llrs[:, None] / spread, is_target)
        return cls(float(fitted.coef_[0, 0] / spread), float(fitted.intercept_[0]))

    def __call__(self, llrs: np.ndarray) -> np.ndarray:
        return scipy.special.expit(self.weight * llrs + self.offset)
