"""The Gaussian back end (paper 1, section 2.2)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from phonolid.base.storage import storable
from phonolid.models.gaussian import Gaussians, GaussianSettings, GaussianSums
from phonolid.models.parts import Backend


@storable("ScoreGaussians", "gaussians normalise")
@dataclass(frozen=True)
class ScoreGaussians:
    gaussians: Gaussians
    normalise: bool

    def apply(self, inputs: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        return self.gaussians.log_likelihoods(_as_vectors(inputs, self.normalise))


class GaussianBackend(Backend, GaussianSettings):
    """All scores as one vector, and a Gaussian for each language, whether or not it has a language model."""

    kind: Literal["gaussian"] = "gaussian"
    accepts = ("languages", "vector")
    normalise: bool = True
    """Remove each tokenizer's mean over the languages first."""

    def fit(self, inputs: np.ndarray, seconds: np.ndarray, labels: np.ndarray, classes: int) -> ScoreGaussians:
        vectors = _as_vectors(inputs, self.normalise)
        sums = GaussianSums(self, classes, vectors.shape[1])
        sums.add(vectors, labels)
        return ScoreGaussians(sums.gaussians(), self.normalise)


def _as_vectors(inputs: np.ndarray, normalise: bool) -> np.ndarray:
    rows, streams, outputs = inputs.shape
    centred = inputs - inputs.mean(axis=2, keepdims=True) if normalise and outputs > 1 else inputs
    return centred.reshape(rows, streams * outputs)
