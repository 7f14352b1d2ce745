"""How like the training data some speech is, without its labels (paper 1, sections 4 and 5)."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phonolid.base.storage import storable
from phonolid.models.backends.gaussian import GaussianBackend, ScoreGaussians
from phonolid.models.counts import Counts
from phonolid.models.parts import FittedScorer
from phonolid.models.scorers.ngram import NgramScorer
from phonolid.models.scorers.vpf import VpfScorer
from phonolid.models.scores import log_sum_exp
from phonolid.system.fitting import CountStore
from phonolid.system.system import StatsByTokenizer, streams_of

TRAINING = "(training)"


class Diagnosis[Key](NamedTuple):
    confidences: dict[str, dict[Key, float]]
    """By data set and message."""
    correlations: np.ndarray
    """Between the phone frequencies of the training data and of each set, in order. NaN for a set without speech."""


@storable("Reference", "tokenizers phone_totals ngrams gaussians vpf percentiles")
@dataclass(frozen=True)
class MismatchModel:
    tokenizers: tuple[str, ...]
    phone_totals: np.ndarray
    ngrams: FittedScorer
    gaussians: ScoreGaussians
    vpf: FittedScorer
    percentiles: np.ndarray
    """The out-of-fold confidence of training messages, from the 0th percentile to the 100th."""

    def diagnose[Key](self, sets: Mapping[str, Iterable[tuple[Sequence[Key], StatsByTokenizer]]]) -> Diagnosis[Key]:
        """Each data set comes in batches: the names of some messages, and one row of statistics for each."""
        confidences: dict[str, dict[Key, float]] = {name: {} for name in sets}
        totals = np.zeros((len(sets), len(self.phone_totals)))
        for total, (name, batches) in zip(totals, sets.items(), strict=True):
            for messages, stats in batches:
                streams = streams_of(stats, self.tokenizers)
                total += _phone_totals(streams)
                confidence = _confidence(self.gaussians, self.ngrams.score(streams), self.vpf.score(streams))
                confidences[name].update(zip(messages, confidence.tolist(), strict=True))
        with np.errstate(invalid="ignore", divide="ignore"):
            return Diagnosis(confidences, np.atleast_2d(np.corrcoef([self.phone_totals, *totals])))

    def percentile(self, confidence: np.ndarray | float) -> np.ndarray:
        return np.asarray(np.interp(confidence, self.percentiles, np.arange(101)))


def fit_mismatch_model(tokenizers: tuple[str, ...], store: CountStore, labels: np.ndarray) -> MismatchModel:
    train_mask, batches = labels >= 0, store.batches(labels)
    ngram = NgramScorer(order=min(2, *(len(counts.ngrams) for counts in next(iter(batches())).streams)))
    ngram_scores, vpf_scores = (store.oof_scores(scorer.fit, labels, train_mask) for scorer in (ngram, VpfScorer()))
    # Confidence lies in the scores' magnitude, which normalising across languages would remove.
    gaussians = GaussianBackend(normalise=False).fit(ngram_scores, np.empty(0), labels[train_mask], labels.max() + 1)
    return MismatchModel(
        tokenizers,
        np.sum([_phone_totals(batch.streams) for batch in batches()], axis=0),
        store.fit(ngram.fit, labels),
        gaussians,
        store.fit(VpfScorer().fit, labels),
        np.percentile(_confidence(gaussians, ngram_scores, vpf_scores), np.arange(101)),
    )


def _phone_totals(streams: Sequence[Counts]) -> np.ndarray:
    """The first tokenizer's phone counts, pooled over all rows."""
    return streams[0].ngrams[0].sum(axis=0, dtype=np.float64)


def _confidence(gaussians: ScoreGaussians, ngram_scores: np.ndarray, vpf_scores: np.ndarray) -> np.ndarray:
    """The log of the Gaussian back end's likelihoods summed over languages, plus the same for VPF."""
    return log_sum_exp(gaussians.apply(ngram_scores, np.empty(0))) + log_sum_exp(vpf_scores.sum(axis=1))
