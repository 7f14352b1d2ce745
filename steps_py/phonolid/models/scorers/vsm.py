"""PPR-VSM (paper 3, section 3.1): an ensemble of pairwise SVMs makes a short vector, which GMMs then score."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array, vstack

from phonolid.base.storage import storable
from phonolid.models.counts import Batches, Counts, StoredTable
from phonolid.models.parts import ScoreKind, Scorer
from phonolid.models.svm import fit_svm, frequency_vectors, gather_vectors, rarity_weights


@storable("SvmEnsembles", "weights offsets order")
@dataclass(frozen=True)
class SvmEnsembles:
    weights: tuple[StoredTable, ...]
    """By stream: [pairs of classes, n-grams]."""
    offsets: np.ndarray
    order: int

    def score(self, streams: Sequence[Counts]) -> np.ndarray:
        """[rows, streams, pairs of classes]."""
        pairs = zip(streams, self.weights, strict=True)
        return (
            np.stack([(svms.table() @ frequency_vectors(c, self.order).T).toarray().T for c, svms in pairs], 1)
            + self.offsets
        )


class VsmScorer(Scorer):
    kind: Literal["vsm"] = "vsm"
    order: int = Field(2, ge=1, le=3)
    penalty: float = Field(1.0, gt=0)

    def score_kind(self, has_background: bool) -> ScoreKind:
        return "vector"

    def fit(self, batches: Batches, classes: int) -> SvmEnsembles:
        streams, labels = gather_vectors(batches, self.order)
        tables, offsets = [], []
        for counts in streams:
            rarity = rarity_weights(counts, self.order)
            vectors = frequency_vectors(counts, self.order)
            vectors.data *= rarity[vectors.indices]
            rows = []
            for first, second in itertools.combinations(range(classes), 2):
                both = (labels == first) | (labels == second)
                weights, offset = fit_svm(vectors[both], labels[both] == first, self.penalty)
                rows.append(csr_array((weights * rarity)[None]))
                offsets.append(offset)
            tables.append(StoredTable.of(vstack(rows, format="csr")))
        return SvmEnsembles(tuple(tables), np.reshape(offsets, (len(streams), -1)), self.order)
