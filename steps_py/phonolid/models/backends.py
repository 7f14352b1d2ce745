"""Back ends turn [rows, streams, outputs] into one score for each language (paper 1, sections 2.2 and 2.3)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from phonolid.base.settings import Settings
from phonolid.base.storage import storable
from phonolid.models.gaussian import Gaussians, GaussianSettings, GaussianSums
from phonolid.models.logistic import WeightedSum, fit_weighted_sum
from phonolid.models.scores import log_softmax, log_sum_exp


@storable("SumBackend", "kind")
class SumBackend(Settings):
    """The baseline: add each language's log-likelihoods over the tokenizers."""

    kind: Literal["sum"] = "sum"

    def fit(self, inputs: np.ndarray, seconds: np.ndarray, labels: np.ndarray, classes: int) -> "SumBackend":
        return self

    def apply(self, inputs: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        return inputs.sum(axis=1)


@storable("ScoreGaussians", "gaussians normalise")
@dataclass(frozen=True)
class ScoreGaussians:
    gaussians: Gaussians
    normalise: bool

    def apply(self, inputs: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        return self.gaussians.log_likelihoods(_as_vectors(inputs, self.normalise))


class GaussianBackend(GaussianSettings):
    """All scores as one vector, and a Gaussian for each language, whether or not it has a language model."""

    kind: Literal["gaussian"] = "gaussian"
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


@storable("FusionWeights", "combination of_posteriors")
@dataclass(frozen=True)
class FusionWeights:
    combination: WeightedSum
    of_posteriors: bool

    def apply(self, inputs: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        return self.combination.apply(_comparable(inputs, self.of_posteriors), seconds)


class Fusion(Settings):
    """A back end whose streams are whole systems. NaN marks a language that a system does not cover."""

    kind: Literal["log_likelihoods", "posteriors"] = "log_likelihoods"

    def fit(self, inputs: np.ndarray, seconds: np.ndarray, labels: np.ndarray, classes: int) -> FusionWeights:
        of_posteriors = self.kind == "posteriors"
        return FusionWeights(fit_weighted_sum(_comparable(inputs, of_posteriors), seconds, labels), of_posteriors)


def _comparable(inputs: np.ndarray, of_posteriors: bool) -> np.ndarray:
    """Each system's scores on a scale where 0 is no opinion, which is what it has of languages that it lacks."""
    covered = ~np.isnan(inputs)
    values, languages = np.where(covered, inputs, -np.inf), covered.sum(axis=2, keepdims=True)
    if not of_posteriors:
        return np.where(covered, values - log_sum_exp(values)[..., None] + np.log(languages), 0)
    centred = np.where(covered, np.exp(log_softmax(values)) - 1 / languages, 0)
    return centred / np.sqrt((centred**2).sum(axis=2, keepdims=True) / languages + 1e-12)
