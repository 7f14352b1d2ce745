"""VPF: a language is a Gaussian over vectors of phone frequencies (paper 1, section 2.4, equation 6)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from phonolid.base.storage import storable
from phonolid.models.counts import Batches, Counts
from phonolid.models.gaussian import Gaussians, GaussianSettings, GaussianSums
from phonolid.models.parts import Scorer


@storable("VpfModels", "gaussians")
@dataclass(frozen=True)
class VpfModels:
    gaussians: tuple[Gaussians, ...]

    def score(self, streams: Sequence[Counts]) -> np.ndarray:
        pairs = zip(self.gaussians, streams, strict=True)
        return np.stack([model.log_likelihoods(counts.frequencies(1).toarray()) for model, counts in pairs], axis=1)


class VpfScorer(Scorer, GaussianSettings):
    """The paper has separate variances for each language (`shared: false`). That needs messages of one length: in long
    ones, frequencies lie so near every mean that the language with the smallest variances always wins."""

    kind: Literal["vpf"] = "vpf"
    order: ClassVar[int] = 1

    def fit(self, batches: Batches, classes: int) -> VpfModels:
        sums: list[GaussianSums] = []
        for streams, labels, *_ in batches():
            sums = sums or [GaussianSums(self, classes, len(counts.symbols)) for counts in streams]
            for stream_sums, counts in zip(sums, streams, strict=True):
                stream_sums.add(counts.frequencies(1).toarray(), labels)
        return VpfModels(tuple(stream_sums.gaussians() for stream_sums in sums))
