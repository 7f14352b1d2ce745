"""Logistic calibration: turn a back end's scores into log-likelihoods that can be trusted."""

import numpy as np

from phonolid.base.settings import Settings
from phonolid.models.logistic import WeightedSum, fit_weighted_sum


class Calibration(Settings):
    offsets: bool = True
    """One for each language. Without them calibration never changes which language wins."""
    duration: bool = True
    """Let the scale grow with the length of the speech."""

    def fit(self, scores: np.ndarray, seconds: np.ndarray, labels: np.ndarray) -> WeightedSum:
        return fit_weighted_sum(scores[:, None], seconds, labels, growth=self.duration, offsets=self.offsets)
