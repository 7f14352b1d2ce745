"""Trials: scores with their truth, and the detection scores that follow from them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from phonolid.models.scores import log_softmax, log_sum_exp

OUT_OF_SET = -1
OUT_OF_SET_PRIOR = 0.2
_SCORES_AT_ONCE = 50_000


@dataclass(frozen=True)
class Trials:
    """A row of NaN is a trial without speech: it is an error, a miss, and for Cllr and EER no evidence either way."""

    scores: np.ndarray
    """[trials, targets] log-likelihoods."""
    truth: np.ndarray
    """A column, or `OUT_OF_SET`."""
    unknown: np.ndarray | None = None
    """The log-likelihood of a language that is no target, if the system gives one."""
    background: int | None = None
    """With a single target, the column of its background. That is a class to choose, but not one to detect."""

    def __getitem__(self, rows: np.ndarray) -> Trials:
        unknown = None if self.unknown is None else self.unknown[rows]
        return replace(self, scores=self.scores[rows], truth=self.truth[rows], unknown=unknown)

    def closed_set(self) -> Trials:
        return self[self.truth != OUT_OF_SET] if OUT_OF_SET in self.truth else self

    @cached_property
    def is_target(self) -> np.ndarray:
        return self.truth[:, None] == np.arange(self.scores.shape[1])

    @cached_property
    def wrong(self) -> np.ndarray:
        """Whether the true language fails to win alone."""
        return self._beaten().sum(axis=1) < self.scores.shape[1] - 1

    @cached_property
    def llrs(self) -> np.ndarray:
        """Detection scores: ll(t) − log(mean over n ≠ t of exp ll(n))."""
        blocks = np.array_split(self.scores, 1 + self.scores.size // _SCORES_AT_ONCE)
        return np.concatenate([_against_rivals(np.nan_to_num(block)) for block in blocks])

    @cached_property
    def open_llrs(self) -> np.ndarray:
        """The same, with the unknown language among the rivals."""
        if self.unknown is None:
            return self.llrs
        share = OUT_OF_SET_PRIOR / 0.5
        against_unknown = np.nan_to_num(self.scores) - np.nan_to_num(self.unknown)[:, None]
        return _without_rounding(-np.logaddexp(np.log1p(-share) - self.llrs, np.log(share) - against_unknown))

    def pooled_masks(self) -> tuple[np.ndarray, np.ndarray]:
        """Which of the detection scores are the closed set's target trials, and which its non-target trials."""
        is_pooled = (self.truth != OUT_OF_SET)[:, None] & (np.arange(self.scores.shape[1]) != self.background)
        return is_pooled & self.is_target, is_pooled & ~self.is_target

    def pair_errors(self) -> np.ndarray:
        """For each trial, the share of two-language choices that it gets wrong."""
        return 1 - self._beaten().sum(axis=1) / (self.scores.shape[1] - 1)

    def confidences(self) -> np.ndarray:
        return np.exp(log_softmax(np.nan_to_num(self.scores)).max(axis=1))

    def _beaten(self) -> np.ndarray:
        return self.scores < np.take_along_axis(self.scores, self.truth[:, None], axis=1)


def _against_rivals(scores: np.ndarray) -> np.ndarray:
    rows, winner = np.arange(len(scores)), scores.argmax(axis=1)
    peak = scores[rows, winner, None]
    likelihoods = np.exp(scores - peak)
    likelihoods[rows, winner] = 0
    rivals = peak + np.log1p(np.maximum(likelihoods.sum(axis=1, keepdims=True) - likelihoods, 0))
    losers = scores.copy()  # the winner's rivals may be too small to show beside it
    losers[rows, winner] = -np.inf
    rivals[rows, winner] = log_sum_exp(losers)
    rivals -= np.log(scores.shape[1] - 1)
    return _without_rounding(scores - rivals)


def _without_rounding(llrs: np.ndarray) -> np.ndarray:
    """A tie is never accepted by rounding."""
    llrs[np.abs(llrs) < 1e-9] = 0
    return llrs
