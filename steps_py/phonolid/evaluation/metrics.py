"""Error, Cavg, Cprimary, EER and Cllr, as NIST and the BOSARIS toolkit define them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phonolid.models.scores import log_softmax, log_sum_exp

OUT_OF_SET = -1
_OUT_OF_SET_PRIOR = 0.2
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

    def __getitem__(self, rows: np.ndarray) -> "Trials":
        return Trials(self.scores[rows], self.truth[rows], None if self.unknown is None else self.unknown[rows])

    def closed_set(self) -> "Trials":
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
        share = _OUT_OF_SET_PRIOR / 0.5
        against_unknown = np.nan_to_num(self.scores) - np.nan_to_num(self.unknown)[:, None]
        return _without_rounding(-np.logaddexp(np.log1p(-share) - self.llrs, np.log(share) - against_unknown))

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


def error(trials: Trials) -> float:
    return float(trials.closed_set().wrong.mean())


def pairwise_error(trials: Trials) -> float:
    """The mean error of every two-language problem."""
    closed = trials.closed_set()
    errors = closed.pair_errors()
    return float(np.mean([errors[closed.truth == language].mean() for language in np.unique(closed.truth)]))


def _acceptance(llrs: np.ndarray, truth: np.ndarray, threshold: float) -> tuple[float, float, float]:
    """Over the targets that have trials: the mean rates of misses, and of false alarms in and out of the set."""
    classes, (rows, columns) = llrs.shape[1] + 1, np.nonzero(llrs > threshold)
    group = truth % classes  # out-of-set trials come last
    trials = np.bincount(group, minlength=classes)
    accepted = np.bincount(group[rows] * classes + columns, minlength=classes**2).reshape(classes, classes)
    present = np.flatnonzero(trials[:-1])
    rates = accepted[np.ix_(present, present)] / trials[present, None]
    false_alarms = (rates.sum() - rates.trace()) / max(rates.size - len(rates), 1)
    outside = accepted[-1, present].mean() / trials[-1] if trials[-1] else np.nan
    return 1 - rates.trace() / len(rates), false_alarms, outside


def cavg(trials: Trials) -> float:
    misses, false_alarms, _ = _acceptance(trials.llrs, trials.truth, 0)
    return float(0.5 * misses + 0.5 * false_alarms)


def cavg_open(trials: Trials) -> float:
    """NaN without out-of-set trials."""
    misses, false_alarms, outside = _acceptance(trials.open_llrs, trials.truth, 0)
    return float(0.5 * misses + (0.5 - _OUT_OF_SET_PRIOR) * false_alarms + _OUT_OF_SET_PRIOR * outside)


def cprimary(trials: Trials) -> float:
    rates = {beta: _acceptance(trials.llrs, trials.truth, np.log(beta)) for beta in (1, 9)}
    return float(np.mean([misses + beta * false_alarms for beta, (misses, false_alarms, _) in rates.items()]))


def pooled_llrs(trials: Trials) -> tuple[np.ndarray, np.ndarray]:
    """The detection scores of all closed-set target trials, and of all non-target trials."""
    return trials.llrs[trials.is_target], trials.llrs[~trials.is_target & (trials.truth != OUT_OF_SET)[:, None]]


def cllr(targets: np.ndarray, non_targets: np.ndarray) -> float:
    def mean_loss(wrongness: np.ndarray) -> float:
        blocks = np.array_split(wrongness, 1 + len(wrongness) // _SCORES_AT_ONCE)
        return sum(np.maximum(x, 0).sum() + np.log1p(np.exp(-np.abs(x))).sum() for x in blocks) / len(wrongness)

    return float((mean_loss(-targets) + mean_loss(non_targets)) / (2 * np.log(2)))


def _hull(targets: np.ndarray, non_targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of targets and of non-targets in each segment of the ROC convex hull, from the lowest scores up."""
    from scipy.optimize import isotonic_regression  # slow to import

    values, hits = np.unique(targets, return_counts=True)
    ordered = np.sort(non_targets)
    # Bins alternate: what lies below a target's score, then what equals it.
    edges = np.column_stack([np.searchsorted(ordered, values, side) for side in ("left", "right")]).ravel()
    non_target_counts = np.diff(edges, prepend=0, append=len(ordered))
    target_counts = np.zeros(len(non_target_counts))
    target_counts[1::2] = hits
    totals = target_counts + non_target_counts
    filled = np.flatnonzero(totals)
    starts = filled[isotonic_regression(target_counts[filled] / totals[filled], weights=totals[filled]).blocks[:-1]]
    return np.add.reduceat(target_counts, starts) / len(targets), np.add.reduceat(non_target_counts, starts) / len(
        non_targets
    )


def eer(targets: np.ndarray, non_targets: np.ndarray) -> float:
    return _equal_error(*_hull(targets, non_targets))


def _equal_error(target_shares: np.ndarray, non_target_shares: np.ndarray) -> float:
    misses, false_alarms = np.cumsum([0, *target_shares]), 1 - np.cumsum([0, *non_target_shares])
    return float(np.interp(0, misses - false_alarms, misses))


def _min_cllr(target_shares: np.ndarray, non_target_shares: np.ndarray) -> float:
    shares = target_shares, non_target_shares
    bits = (share[share > 0] @ np.log2(np.add(*shares)[share > 0] / share[share > 0]) for share in shares)
    return float(sum(bits) / 2)


def reliability(confidences: np.ndarray, right: np.ndarray, bins: int = 10) -> np.ndarray:
    """Count, mean confidence and accuracy of each bin that has trials."""
    index = np.minimum((confidences * bins).astype(int), bins - 1)
    masks = (index == n for n in np.unique(index))
    return np.array([(mask.sum(), confidences[mask].mean(), right[mask].mean()) for mask in masks])


def calibration_error(confidences: np.ndarray, right: np.ndarray) -> float:
    counts, expected, observed = reliability(confidences, right).T
    return float(counts @ np.abs(expected - observed) / counts.sum())


def summarise(trials: Trials) -> dict[str, float]:
    pooled = pooled_llrs(trials)
    hull = _hull(*pooled)
    return {
        "error": error(trials),
        "eer": _equal_error(*hull),
        "cavg": cavg(trials),
        "cavg_open": cavg_open(trials),
        "cllr": cllr(*pooled),
        "min_cllr": _min_cllr(*hull),
        "cprimary": cprimary(trials),
    }
