"""A back end that adds `unknown`, from paper 2's composite background and paper 1's summed likelihood."""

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
    """Its inputs are the scores of `targets` languages, then those of the background languages."""

    targets: int
    scale: AffineCalibrator
    """Turns scores into log-likelihoods."""
    odds: AffineCalibrator
    """Turns `evidence` into the log-odds of an unknown language against a known one."""

    def apply(self, inputs: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        scaled = self.scale.apply(inputs, seconds)
        evidence = _evidence(scaled, self.targets, seconds)
        log_odds = self.odds.apply(evidence, seconds) @ [-1, 1]
        return np.column_stack([scaled[:, : self.targets], _log_mean_exp(scaled[:, : self.targets]) + log_odds])


class OpenSetBackend(Backend):
    kind: Literal["open_set"] = "open_set"
    accepts = ("languages and background",)
    default_for = "languages and background"
    keeps_columns = True

    def fit(self, inputs: np.ndarray, seconds: np.ndarray, labels: np.ndarray, classes: int) -> OpenSet:
        targets = classes - 1
        known = labels < targets
        fitted = fit_affine_calibrator(
            inputs[known, :, :targets], seconds[known], labels[known], duration_exponent=True
        )
        scale = AffineCalibrator(fitted.weights, fitted.duration_exponent, np.zeros(1))
        evidence = _evidence(scale.apply(inputs, seconds), targets, seconds)
        # Both sides are balanced at each length, or length itself would be taken for a sign of an unknown language.
        lengths = np.searchsorted([4, 7, 10, 14], seconds)
        weights = balanced_weights(2 * lengths + known)
        odds = fit_affine_calibrator(
            evidence, seconds, (~known).astype(int), offsets=True, signed=True, row_weights=weights
        )
        return OpenSet(targets, scale, odds)


def _log_mean_exp(values: np.ndarray) -> np.ndarray:
    return log_sum_exp(values) - np.log(values.shape[1])


def _evidence(scaled: np.ndarray, targets: int, seconds: np.ndarray) -> np.ndarray:
    """[rows, signs, 2], with the signs on the side of `unknown`."""
    signs = np.column_stack(
        [_log_mean_exp(scaled[:, :targets]), _log_mean_exp(scaled[:, targets:]), log_length(seconds)]
    )
    return np.stack([np.zeros_like(signs), signs], axis=2)
