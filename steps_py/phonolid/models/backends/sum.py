"""The baseline back end (paper 1, section 2.2)."""

from typing import Literal

import numpy as np

from phonolid.base.storage import storable
from phonolid.models.parts import Backend


@storable("SumBackend", "kind")
class SumBackend(Backend):
    """Add each language's log-likelihoods over the tokenizers."""

    kind: Literal["sum"] = "sum"
    accepts = ("languages",)
    default_for = "languages"
    keeps_columns = True

    def fit(self, inputs: np.ndarray, seconds: np.ndarray, labels: np.ndarray, classes: int) -> SumBackend:
        return self

    def apply(self, inputs: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        return inputs.sum(axis=1)
