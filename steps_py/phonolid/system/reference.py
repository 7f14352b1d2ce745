"""How like the training data some speech is, without its labels (paper 1, sections 4 and 5)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phonolid.base.storage import storable
from phonolid.models.backends import GaussianBackend, ScoreGaussians
from phonolid.models.counts import Counts
from phonolid.models.folds import out_of_fold
from phonolid.models.ngram import NgramModels, NgramScorer
from phonolid.models.scores import log_sum_exp
from phonolid.models.vpf import VpfModels, VpfScorer
from phonolid.system.fitting import CountStore, Scorer, fit_without

TRAINING = "(training)"


def phone_totals(streams: Sequence[Counts]) -> np.ndarray:
    """The first tokenizer's phone counts, pooled over all rows."""
    return streams[0].ngrams[0].sum(axis=0, dtype=np.float64)


def correlations(totals: Sequence[np.ndarray]) -> np.ndarray:
    """Between the phone frequencies of each pair of data sets. NaN for a set without speech."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.atleast_2d(np.corrcoef(totals))


@storable("Reference", "tokenizers phone_totals ngrams gaussians vpf percentiles")
@dataclass(frozen=True)
class Reference:
    """What the training data was like."""

    tokenizers: tuple[str, ...]
    phone_totals: np.ndarray
    ngrams: NgramModels
    gaussians: ScoreGaussians
    vpf: VpfModels
    percentiles: np.ndarray
    """The confidence of held-out training messages, from the 0th percentile to the 100th."""

    def confidence(self, streams: Sequence[Counts]) -> np.ndarray:
        return _confidence(self.gaussians, self.ngrams.score(streams), self.vpf.score(streams))

    def percentile(self, confidence: np.ndarray) -> np.ndarray:
        return np.interp(confidence, self.percentiles, np.arange(101))


def fit_reference(tokenizers: tuple[str, ...], store: CountStore, labels: np.ndarray, folds: np.ndarray) -> Reference:
    used, classes = labels >= 0, int(labels.max()) + 1
    everything = store.batches(labels, used)
    ngram = NgramScorer(order=min(2, *(len(counts.ngrams) for counts in next(iter(everything())).streams)))

    def held_out(scorer: Scorer) -> np.ndarray:
        return out_of_fold(
            folds[used], lambda f: store.scores(fit_without(f, scorer, store, labels, folds), used & (folds == f))
        )

    ngram_scores = held_out(ngram)
    # Confidence lies in the scores' magnitude, which normalising across languages would remove.
    gaussians = GaussianBackend(normalise=False).fit(ngram_scores, np.empty(0), labels[used], classes)
    percentiles = np.percentile(_confidence(gaussians, ngram_scores, held_out(VpfScorer())), np.arange(101))
    totals = np.sum([phone_totals(batch.streams) for batch in everything()], axis=0)
    return Reference(
        tokenizers, totals, ngram.fit(everything, classes), gaussians, VpfScorer().fit(everything, classes), percentiles
    )


def _confidence(gaussians: ScoreGaussians, ngram_scores: np.ndarray, vpf_scores: np.ndarray) -> np.ndarray:
    """The log of the Gaussian back end's likelihoods summed over languages, plus the same for VPF."""
    return log_sum_exp(gaussians.apply(ngram_scores, np.empty(0))) + log_sum_exp(vpf_scores.sum(axis=1))
