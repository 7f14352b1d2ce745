"""Back ends that add `unknown`, from paper 1's summed likelihood (section 4) and paper 2's composite background."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from phonolid.base.storage import storable
from phonolid.models.calibration import AffineCalibrator, balanced_weights, fit_affine_calibrator, log_length
from phonolid.models.parts import Backend
from phonolid.models.scores import log_sum_exp


@storable("OpenSet", "targets scale odds")
@dataclass(frozen=True)
class OpenSet:
    """Its inputs are the scores of `targets` languages, then those of any background languages."""

    targets: int
    scale: AffineCalibrator
    """Turns scores into log-likelihoods."""
    odds: AffineCalibrator
    """Turns the signs of an unknown language into its log-odds against a known one."""

    def apply(self, inputs: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        targets, background = np.hsplit(self.scale.apply(inputs, seconds), [self.targets])
        log_odds = self.odds.apply(_signs(targets, background, seconds), seconds) @ [-1, 1]
        return np.column_stack([targets, _log_mean_exp(targets) + log_odds])


class OpenSetBackend(Backend):
    """Learns from background languages, which the folds hold out whole."""

    kind: Literal["open_set"] = "open_set"
    accepts = ("languages and background",)
    default_for = "languages and background"
    keeps_columns = True

    def fit(self, inputs: np.ndarray, seconds: np.ndarray, labels: np.ndarray, classes: int) -> OpenSet:
        targets = classes - 1
        known = labels < targets
        scale = _fit_scale(inputs[known, :, :targets], seconds[known], labels[known])
        target_scores, background_scores = np.hsplit(scale.apply(inputs, seconds), [targets])
        return OpenSet(targets, scale, _fit_odds(_signs(target_scores, background_scores, seconds), seconds, known))


class LeaveOneOutBackend(Backend):
    """Needs no background: without its own language's score, each row stands for an unknown language."""

    kind: Literal["leave_one_out"] = "leave_one_out"
    accepts = ("languages",)
    keeps_columns = True
    adds_unknown = True

    def fit(self, inputs: np.ndarray, seconds: np.ndarray, labels: np.ndarray, classes: int) -> OpenSet:
        scale = _fit_scale(inputs, seconds, labels)
        scores = scale.apply(inputs, seconds)
        rivals = scores[labels[:, None] != np.arange(scores.shape[1])].reshape(len(scores), -1)
        signs = np.concatenate([_signs(part, part[:, :0], seconds) for part in (scores, rivals)])
        known = np.arange(len(signs)) < len(scores)
        return OpenSet(scores.shape[1], scale, _fit_odds(signs, np.tile(seconds, 2), known))


def _fit_scale(inputs: np.ndarray, seconds: np.ndarray, labels: np.ndarray) -> AffineCalibrator:
    fitted = fit_affine_calibrator(inputs, seconds, labels, duration_exponent=True)
    return AffineCalibrator(fitted.weights, fitted.duration_exponent, np.zeros(1))


def _fit_odds(signs: np.ndarray, seconds: np.ndarray, known: np.ndarray) -> AffineCalibrator:
    """Both sides are balanced at each length, or length itself would be taken for a sign of an unknown language."""
    weights = balanced_weights(2 * np.searchsorted([4, 7, 10, 14], seconds) + known)
    return fit_affine_calibrator(signs, seconds, (~known).astype(int), offsets=True, signed=True, row_weights=weights)


def _log_mean_exp(values: np.ndarray) -> np.ndarray:
    return log_sum_exp(values) - np.log(values.shape[1]) if values.shape[1] else np.zeros(len(values))


def _signs(targets: np.ndarray, background: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """[rows, signs, 2], with the signs on the side of `unknown`."""
    signs = np.column_stack([_log_mean_exp(targets), _log_mean_exp(background), log_length(seconds)])
    return np.stack([np.zeros_like(signs), signs], axis=2)
