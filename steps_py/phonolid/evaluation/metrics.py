"""Error, Cavg, Cprimary, EER and Cllr, as NIST and the BOSARIS toolkit define them."""

import functools
from functools import cached_property

import numpy as np

from phonolid.evaluation.trials import OUT_OF_SET, OUT_OF_SET_PRIOR, Trials

Hull = tuple[np.ndarray, np.ndarray]
"""The share of targets and of non-targets in each segment of the ROC convex hull, from the lowest scores up."""


class Metrics:
    """Of some trials, or of a resample of them, in which each trial counts as often as `times` says.

    What depends only on the scores is computed once, so a resample costs only some weighted sums.
    """

    def __init__(self, trials: Trials) -> None:
        self.trials, self._in_set = trials, trials.truth != OUT_OF_SET
        self._classes = trials.scores.shape[1] + 1
        self._group = trials.truth % self._classes  # out-of-set trials come last
        self._accepted = functools.cache(functools.partial(_accepted, trials, self._group))

    def times(self, rows: np.ndarray) -> np.ndarray:
        return np.bincount(rows, minlength=len(self._group)).astype(float)

    def summary(self, times: np.ndarray | None = None) -> dict[str, float]:
        hull = self._hull(times)
        return {
            "error": self.error(times),
            "eer": _equal_error(hull),
            "cavg": self.cavg(times),
            "cavg_open": self.cavg_open(times),
            "cllr": self.cllr(times),
            "min_cllr": _min_cllr(hull),
            "cprimary": self.cprimary(times),
        }

    def error(self, times: np.ndarray | None = None) -> float:
        return _ratio(self.trials.wrong & self._in_set, self._in_set, times)

    def pairwise_error(self, times: np.ndarray | None = None) -> float:
        """The mean error of every two-language problem."""
        errors, sizes = self._by_class(self._pair_errors * (1 if times is None else times)), self._by_class(times)
        present = np.flatnonzero(sizes[:-1])
        return float(np.mean(errors[present] / sizes[present]))

    def eer(self, times: np.ndarray | None = None) -> float:
        return _equal_error(self._hull(times))

    def cllr(self, times: np.ndarray | None = None) -> float:
        return sum(_ratio(losses, counts, times) for losses, counts in self._losses) / float(2 * np.log(2))

    def cavg(self, times: np.ndarray | None = None) -> float:
        misses, false_alarms, _ = self._rates(times)
        return 0.5 * misses + 0.5 * false_alarms

    def cavg_open(self, times: np.ndarray | None = None) -> float:
        """NaN without out-of-set trials."""
        misses, false_alarms, outside = self._rates(times, is_open=self.trials.unknown is not None)
        return 0.5 * misses + (0.5 - OUT_OF_SET_PRIOR) * false_alarms + OUT_OF_SET_PRIOR * outside

    def cprimary(self, times: np.ndarray | None = None) -> float:
        rates = {beta: self._rates(times, beta) for beta in (1, 9)}
        return sum(misses + beta * false_alarms for beta, (misses, false_alarms, _) in rates.items()) / len(rates)

    def _rates(self, times: np.ndarray | None, beta: int = 1, is_open: bool = False) -> tuple[float, float, float]:
        """Over the targets that have trials: the mean rates of misses, and of false alarms in and out of the set."""
        (rows, cells), sizes = self._accepted(beta, is_open), self._by_class(times)
        present = np.flatnonzero(sizes[:-1])
        if not len(targets := present[present != self.trials.background]):
            return np.nan, np.nan, np.nan
        counts = np.bincount(cells, None if times is None else times[rows], self._classes**2)
        accepted = counts.reshape(self._classes, -1)[:, targets]
        rates, is_hit = accepted[present] / sizes[present, None], present[:, None] == targets
        outside = accepted[-1].mean() / sizes[-1] if sizes[-1] else np.nan
        return float(1 - rates[is_hit].mean()), float(rates[~is_hit].sum() / max((~is_hit).sum(), 1)), float(outside)

    def _by_class(self, weights: np.ndarray | None) -> np.ndarray:
        return np.bincount(self._group, weights, self._classes)

    def _hull(self, times: np.ndarray | None) -> Hull:
        if times is None:
            return _hull_of_scores(*pooled_llrs(self.trials))
        size = 1 + max(bins.max() for _, bins in self._bins)
        return _hull_of_counts(*(np.bincount(bins, times[rows], size) for rows, bins in self._bins))

    @cached_property
    def _bins(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For target and for non-target scores: each one's trial, and its bin as in `_hull_of_scores`."""
        masks, llrs = self.trials.pooled_masks(), self.trials.llrs
        values, bins = np.append(np.unique(llrs[masks[0]]), np.inf), []
        for mask in masks:
            below = np.searchsorted(values, llrs[mask])
            bins.append((np.nonzero(mask)[0], 2 * below + (values[below] == llrs[mask])))
        return bins

    @cached_property
    def _losses(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For target and for non-target scores: each trial's summed cross-entropy, and how many it has."""
        losses, is_target = np.abs(self.trials.llrs), self.trials.is_target
        np.log1p(np.exp(np.negative(losses, out=losses), out=losses), out=losses)
        is_wrong = (self.trials.llrs > 0) != is_target
        losses[is_wrong] += np.abs(self.trials.llrs[is_wrong])
        return [(losses.sum(axis=1, where=mask), mask.sum(axis=1)) for mask in self.trials.pooled_masks()]

    @cached_property
    def _pair_errors(self) -> np.ndarray:
        return self.trials.pair_errors()


def pooled_llrs(trials: Trials) -> tuple[np.ndarray, np.ndarray]:
    targets, non_targets = trials.pooled_masks()
    return trials.llrs[targets], trials.llrs[non_targets]


def eer(targets: np.ndarray, non_targets: np.ndarray) -> float:
    return _equal_error(_hull_of_scores(targets, non_targets))


def _accepted(trials: Trials, group: np.ndarray, beta: int, is_open: bool) -> tuple[np.ndarray, np.ndarray]:
    """For each score above the threshold: its trial, and its cell in a square table of classes by targets."""
    llrs = trials.open_llrs if is_open else trials.llrs
    rows, columns = np.divmod(np.flatnonzero(llrs > np.log(beta)), llrs.shape[1])
    return rows, group[rows] * (llrs.shape[1] + 1) + columns


def _ratio(above: np.ndarray, below: np.ndarray, times: np.ndarray | None) -> float:
    total, count = (values.sum() if times is None else times @ values for values in (above, below))
    return float(total / count) if count else np.nan


def _hull_of_scores(targets: np.ndarray, non_targets: np.ndarray) -> Hull:
    values, hits = np.unique(targets, return_counts=True)
    ordered = np.sort(non_targets)
    # Bins alternate: what lies below a target's score, then what equals it.
    edges = np.column_stack([np.searchsorted(ordered, values, side) for side in ("left", "right")]).ravel()
    non_target_counts = np.diff(edges, prepend=0, append=len(ordered))
    target_counts = np.zeros(len(non_target_counts))
    target_counts[1::2] = hits
    return _hull_of_counts(target_counts, non_target_counts)


def _hull_of_counts(targets: np.ndarray, non_targets: np.ndarray) -> Hull:
    """Pool adjacent violators, all of them at once, until the share of targets rises from each bin to the next."""
    if not targets.any() or not non_targets.any():
        return np.full(1, np.nan), np.full(1, np.nan)
    starts, count = np.flatnonzero(targets + non_targets), 0
    while len(starts) != count:
        targets, non_targets = np.add.reduceat(targets, starts), np.add.reduceat(non_targets, starts)
        count, starts = len(starts), np.flatnonzero(np.diff(targets / (targets + non_targets), prepend=-1) > 0)
    return targets / targets.sum(), non_targets / non_targets.sum()


def _equal_error(hull: Hull) -> float:
    misses, false_alarms = np.cumsum([0, *hull[0]]), 1 - np.cumsum([0, *hull[1]])
    return float(np.interp(0, misses - false_alarms, misses))


def _min_cllr(hull: Hull) -> float:
    bits = (share[share != 0] @ np.log2(np.add(*hull)[share != 0] / share[share != 0]) for share in hull)
    return float(sum(bits) / 2)


def reliability(confidences: np.ndarray, right: np.ndarray, bins: int = 10) -> np.ndarray:
    """Count, mean confidence and accuracy of each bin that has trials."""
    index = np.minimum((confidences * bins).astype(int), bins - 1)
    masks = (index == n for n in np.unique(index))
    return np.array([(mask.sum(), confidences[mask].mean(), right[mask].mean()) for mask in masks])


def calibration_error(confidences: np.ndarray, right: np.ndarray) -> float:
    counts, expected, observed = reliability(confidences, right).T
    return float(counts @ np.abs(expected - observed) / counts.sum())
