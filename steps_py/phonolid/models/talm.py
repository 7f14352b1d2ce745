"""Target-aware grammars from the weights of one-versus-rest SVMs (paper 3, section 2)."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from phonolid.base.settings import Settings
from phonolid.models.counts import Batches
from phonolid.models.scores import log_softmax
from phonolid.models.svm import fit_svm, gather_vectors

TALM_SCALE = 0.25
"""The acoustic scale to decode with. At 1 the acoustics outweigh the grammar, and the tokenizers hardly differ."""
_PENALTY = 1.0
_LEAST_SHARE = 1e-3
"""Of the mean probability: a weight of zero would otherwise remove its phone."""


def phone_weights(batches: Batches, classes: int) -> np.ndarray:
    """[classes, symbols] SVM weights on unigram frequencies: |weight| is discriminative ability (section 2.1)."""
    (counts,), labels = gather_vectors(batches, 1)
    return np.stack([fit_svm(counts.frequencies(1), labels == label, _PENALTY)[0] for label in range(classes)])


class GrammarShape(Settings):
    kind: Literal["talm", "topt", "topt_talm"] = "talm"
    top: int | None = Field(None, ge=1)
    """How many phones TOPT and TOPT-TALM keep."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.top is None) != (self.kind == "talm"):
            raise ValueError("topt and topt_talm need `top`; talm keeps every phone and takes none")
        return self

    def grammars(self, weights: np.ndarray, counted: np.ndarray) -> np.ndarray:
        """[classes, phones] log-probabilities. Phones that are not `counted`, such as silence, get an average share."""
        squares = weights**2 + 1e-30
        shares = np.ones_like(squares) if self.kind == "topt" else squares  # equation 2: p = d² / Σ d²
        kept = np.argsort(np.argsort(-squares, axis=1, kind="stable"), axis=1) < (self.top or weights.shape[1])
        mean = shares.mean(axis=1, keepdims=True, where=kept)
        all_shares = np.repeat(mean, len(counted), axis=1)
        all_shares[:, counted] = np.maximum(shares, _LEAST_SHARE * mean) * kept
        with np.errstate(divide="ignore"):
            return np.log(all_shares / all_shares.sum(axis=1, keepdims=True))


class GrammarWeighting(Settings):
    """A grammar acts once for each phone, against many frames of acoustics. These two restore the balance."""

    grammar_weight: float = Field(1, gt=0, le=100)
    """The power to which a grammar's probabilities are raised before they are normalised again."""
    insertion_penalty: float = Field(0, ge=-20, le=20)
    """Taken from a path's log-probability for each phone. Below 0 it gives more and shorter phones."""

    def weighted(self, grammars: np.ndarray) -> np.ndarray:
        return log_softmax(self.grammar_weight * grammars) - self.insertion_penalty
