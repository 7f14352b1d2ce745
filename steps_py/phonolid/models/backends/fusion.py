"""Merge whole systems, with weights that are set on development data (paper 1, sections 2.3 and 3)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from phonolid.base.storage import storable
from phonolid.models.calibration import AffineCalibrator, fit_affine_calibrator
from phonolid.models.parts import Backend
from phonolid.models.scores import log_softmax, log_sum_exp


@storable("FusionWeights", "combination of_posteriors")
@dataclass(frozen=True)
class FusionWeights:
    combination: AffineCalibrator
    of_posteriors: bool

    def apply(self, inputs: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        return self.combination.apply(_comparable(inputs, self.of_posteriors), seconds)


class Fusion(Backend):
    """A back end whose streams are whole systems. NaN marks a language that a system does not cover."""

    kind: Literal["log_likelihoods", "posteriors"] = "log_likelihoods"
    accepts = ("systems",)
    default_for = "systems"

    def fit(self, inputs: np.ndarray, seconds: np.ndarray, labels: np.ndarray, classes: int) -> FusionWeights:
        of_posteriors = self.kind == "posteriors"
        return FusionWeights(fit_affine_calibrator(_comparable(inputs, of_posteriors), seconds, labels), of_posteriors)


def _comparable(inputs: np.ndarray, of_posteriors: bool) -> np.ndarray:
    """Each system's scores on a scale where 0 is no opinion, which is what it has of languages that it lacks."""
    covered = ~np.isnan(inputs)
    values, languages = np.where(covered, inputs, -np.inf), covered.sum(axis=2, keepdims=True)
    if not of_posteriors:
        return np.where(covered, values - log_sum_exp(values)[..., None] + np.log(languages), 0)
    centred = np.where(covered, np.exp(log_softmax(values)) - 1 / languages, 0)
    return centred / np.sqrt((centred**2).sum(axis=2, keepdims=True) / languages + 1e-12)
