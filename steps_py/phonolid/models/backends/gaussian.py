"""The Gaussian back end (paper 1, section 2.2)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from phonolid.base.storage import storable
from phonolid.models.backends.sum import SumBackend
from phonolid.models.calibration import Calibration, balanced_weights
from phonolid.models.cross_validation import CrossValidation
from phonolid.models.gaussian import Gaussians, GaussianSettings, GaussianSums
from phonolid.models.parts import Backend
from phonolid.models.scores import log_softmax

_SHRINKAGES = (1.0, 0.75, 0.5, 0.25, 0.0)


@storable("ScoreGaussians", "gaussians normalise shrinkage")
@dataclass(frozen=True)
class ScoreGaussians:
    gaussians: Gaussians
    normalise: bool
    shrinkage: float = 0.0

    def apply(self, inputs: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        return self.gaussians.log_likelihoods(_as_vectors(inputs, self.normalise))


class GaussianBackend(Backend, GaussianSettings):
    """All scores as one vector, and a Gaussian for each language, whether or not it has a language model."""

    kind: Literal["gaussian"] = "gaussian"
    accepts = ("languages", "vector")
    normalise: bool = True
    """Remove each tokenizer's mean over the languages first."""
    shrinkage: float | None = Field(None, ge=0, le=1)
    """From 0, the paper's form, to 1, a weighted sum of each language's scores. By default `tuned` chooses it.
    It applies only where the inputs have one score for each language."""

    def tuned(self, inputs: np.ndarray, seconds: np.ndarray, labels: np.ndarray, folds: np.ndarray) -> Backend:
        """The amount of shrinkage, or the plain sum itself, that does best out of fold once it is calibrated."""
        classes = int(labels.max()) + 1
        if self.shrinkage is not None or inputs.shape[2] != classes or len(np.unique(folds)) < 2:
            return self

        def cross_entropy(candidate: Backend) -> float:
            scores = CrossValidation(folds).predict(
                lambda mask: candidate.fit(inputs[mask], seconds[mask], labels[mask], classes),
                lambda fitted, mask: fitted.apply(inputs[mask], seconds[mask]),
            )[:, None]
            calibrated = Calibration().fit(scores[:, 0], seconds, labels).apply(scores, seconds)
            return -balanced_weights(labels) @ log_softmax(calibrated)[np.arange(len(labels)), labels]

        candidates: list[Backend] = [self.model_copy(update={"shrinkage": amount}) for amount in _SHRINKAGES]
        return min(SumBackend(), *candidates, key=cross_entropy)

    def fit(self, inputs: np.ndarray, seconds: np.ndarray, labels: np.ndarray, classes: int) -> ScoreGaussians:
        _, streams, outputs = inputs.shape
        sums = GaussianSums(self, classes, streams * outputs)
        sums.add(_as_vectors(inputs, self.normalise), labels)
        means, covariances = sums.moments()
        if shrinkage := (self.shrinkage or 0.0) * (outputs == classes):
            means += shrinkage * (_means_of_a_sum(means, streams) - means)
            covariances += shrinkage * (_covariance_of_a_sum(covariances, streams) - covariances)
        return ScoreGaussians(Gaussians.from_moments(means, covariances), self.normalise, shrinkage)


def _as_vectors(inputs: np.ndarray, normalise: bool) -> np.ndarray:
    rows, streams, outputs = inputs.shape
    centred = inputs - inputs.mean(axis=2, keepdims=True) if normalise and outputs > 1 else inputs
    return centred.reshape(rows, streams * outputs)


def _means_of_a_sum(means: np.ndarray, streams: int) -> np.ndarray:
    """The nearest means in which a language raises only its model's score, by one amount for each tokenizer."""
    classes = len(means)
    by_stream, pattern = means.reshape(classes, streams, classes), np.eye(classes) - 1 / classes
    centre = by_stream.mean(axis=0)
    leads = np.einsum("csl,cl->s", by_stream - centre, pattern) / (classes - 1)
    return (centre + leads[:, None] * pattern[:, None]).reshape(means.shape)


def _covariance_of_a_sum(covariances: np.ndarray, streams: int) -> np.ndarray:
    """Independent scores, with one variance for each tokenizer."""
    is_full = covariances.ndim == 3
    by_stream = (np.einsum("cdd->cd", covariances) if is_full else covariances).mean(axis=0).reshape(streams, -1)
    variances = np.repeat(by_stream.mean(axis=1), by_stream.shape[1])
    return np.diag(variances) if is_full else variances
