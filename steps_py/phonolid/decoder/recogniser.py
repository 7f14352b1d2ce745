"""A phone recogniser, as Python sees it."""

from dataclasses import dataclass

import numpy as np

from phonolid.base.storage import storable
from phonolid.decoder.features import FeatureSettings, spliced
from phonolid.decoder.frames import Frames
from phonolid.decoder.gmm import Gmm
from phonolid.decoder.nnet.network import Network

SILENCE = "sil"


@storable("FeatureTransform", "cepstra left right matrix")
@dataclass(frozen=True)
class FeatureTransform:
    """From the first `cepstra` of each frame and its neighbours to what a GMM models: deltas, or LDA with MLLT."""

    cepstra: int
    left: int
    right: int
    matrix: np.ndarray
    """[outputs, spliced inputs], with one more column if it adds an offset."""

    @classmethod
    def deltas(cls, cepstra: int, order: int = 2, window: int = 2) -> FeatureTransform:
        """What Kaldi's `add-deltas` computes."""
        ramp, filters = np.arange(-window, window + 1), [np.ones(1)]
        for _ in range(order):
            filters.append(np.convolve(filters[-1], ramp / (ramp @ ramp)))
        taps = np.stack([np.pad(taps, window * (order - n)) for n, taps in enumerate(filters)])
        return cls(cepstra, window * order, window * order, np.kron(taps, np.eye(cepstra)).astype(np.float32))

    def __call__(self, features: np.ndarray) -> np.ndarray:
        inputs = spliced(np.ascontiguousarray(features[:, : self.cepstra]), self.left, self.right)
        outputs = inputs @ self.matrix[:, : inputs.shape[1]].T
        return outputs + self.matrix[:, -1] if self.matrix.shape[1] > inputs.shape[1] else outputs


@storable("Recogniser", "phones silences kaldi_ids mean_frames features transform stay acoustics")
@dataclass(frozen=True)
class Recogniser:
    phones: tuple[str, ...]
    silences: tuple[str, ...]
    kaldi_ids: tuple[int, ...]
    mean_frames: np.ndarray
    """Each phone's mean length in training."""
    features: FeatureSettings
    transform: FeatureTransform | None = None
    self_loop_probs: np.ndarray | None = None
    """[phones, states] self-loop probabilities. None unless the model is a plain phone loop."""
    acoustics: Gmm | Network | None = None
    """None when only Kaldi can decode with the model."""

    def inputs(self, features: np.ndarray) -> np.ndarray:
        return self.transform(features) if self.transform else features

    def forward(self, features: np.ndarray) -> Frames:
        if isinstance(self.acoustics, Gmm):
            return Frames(self.acoustics.loglikes(self.inputs(features)), np.ones(len(features), bool))
        assert self.acoustics, "only Kaldi can decode with this model"
        return self.acoustics.forward(features)

    def phone_loop(self) -> np.ndarray:
        assert self.self_loop_probs is not None, "only Kaldi can decode with this model"
        return self.self_loop_probs

    def flat_grammar(self) -> np.ndarray:
        """[1, phones] log-probabilities that favour no phone."""
        return np.full((1, len(self.phones)), -np.log(len(self.phones)))
