"""Calibration and fusion: multi-class logistic regression with a few shared weights."""

from dataclasses import dataclass

import numpy as np

from phonolid.base.settings import Settings
from phonolid.base.storage import storable
from phonolid.models.scores import log_softmax

_TYPICAL_SECONDS = 10.0
_SECONDS_RANGE = 0.5, 30.0
"""More speech than this does not add confidence: what error is left then comes from the voice and the channel."""
_OFFSET_PENALTY = 2.0
_EXPONENT_PRIOR, _EXPONENT_PENALTY = 0.4, 10.0


@storable("WeightedSum", "weights growth offsets")
@dataclass(frozen=True)
class AffineCalibrator:
    """(seconds / 10) ** duration_exponent · Σ weight · input + offset."""

    weights: np.ndarray
    duration_exponent: float
    offsets: np.ndarray

    def apply(self, inputs: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        """From [rows, inputs, classes] to [rows, classes]."""
        return (
            np.exp(self.duration_exponent * log_length(seconds))[:, None] * np.einsum("nkc,k->nc", inputs, self.weights)
            + self.offsets
        )


class Calibration(Settings):
    offsets: bool = True
    """One for each language. Without them calibration never changes which language wins."""
    duration: bool = True
    """Let the scale grow with the length of the speech."""

    def fit(self, scores: np.ndarray, seconds: np.ndarray, labels: np.ndarray) -> AffineCalibrator:
        return fit_affine_calibrator(
            scores[:, None], seconds, labels, duration_exponent=self.duration, offsets=self.offsets
        )


def log_length(seconds: np.ndarray) -> np.ndarray:
    return np.log(np.clip(seconds, *_SECONDS_RANGE) / _TYPICAL_SECONDS)


def balanced_weights(labels: np.ndarray) -> np.ndarray:
    """Row weights with mean 1 under which every class counts the same."""
    _, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return len(labels) / (len(counts) * counts[classes])


def fit_affine_calibrator(
    inputs: np.ndarray,
    seconds: np.ndarray,
    labels: np.ndarray,
    *,
    duration_exponent: bool = False,
    offsets: bool = False,
    row_weights: np.ndarray | None = None,
    signed: bool = False,
) -> AffineCalibrator:
    """Minimise the cross-entropy, by default with classes balanced. Weights are not negative unless `signed`."""
    from scipy.optimize import minimize

    rows, count, classes = inputs.shape
    inputs = inputs - inputs.mean(axis=2, keepdims=True)
    spreads = np.maximum(inputs.std(axis=(0, 2), dtype=np.float64), 1e-12)
    lengths = log_length(seconds)
    row_weights = balanced_weights(labels) if row_weights is None else row_weights
    label_smoothing = 1 / (
        rows + 2
    )  # Laplace's rule: a development set without errors does not prove that none can occur

    def model(parameters: np.ndarray) -> AffineCalibrator:
        return AffineCalibrator(
            parameters[:count] / spreads * (spreads > 1e-12), float(parameters[count]), parameters[count + 1 :]
        )

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = model(parameters)
        scores = fitted.apply(inputs, seconds)
        log_posteriors = log_softmax(scores)
        surprise = -(1 - label_smoothing) * log_posteriors[
            np.arange(rows), labels
        ] - label_smoothing * log_posteriors.mean(axis=1)
        errors = np.exp(log_posteriors) - label_smoothing / classes
        errors[np.arange(rows), labels] -= 1 - label_smoothing
        errors *= row_weights[:, None]
        drift = fitted.duration_exponent - _EXPONENT_PRIOR * duration_exponent
        value = (
            row_weights @ surprise
            + (_OFFSET_PENALTY * fitted.offsets @ fitted.offsets + _EXPONENT_PENALTY * drift**2) / 2
        )
        gradient = [
            np.einsum("nkc,nc->k", inputs, errors * np.exp(fitted.duration_exponent * lengths)[:, None]) / spreads,
            [lengths @ np.einsum("nc,nc->n", errors, scores - fitted.offsets) + _EXPONENT_PENALTY * drift],
            errors.sum(axis=0) + _OFFSET_PENALTY * fitted.offsets,
        ]
        return value / rows, np.concatenate(gradient) / rows

    start = np.concatenate([np.full(count, 1 / count), [_EXPONENT_PRIOR * duration_exponent], np.zeros(classes)])
    bounds = (
        [(None if signed else 1e-3, None)] * count
        + [(0, int(duration_exponent))]
        + [(None, None) if offsets else (0, 0)] * classes
    )
    return model(minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B").x)
