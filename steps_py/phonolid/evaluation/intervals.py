"""Bootstrap intervals. Speakers are resampled, not clips, since one speaker's clips fail together."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

_DRAWS = 1000
_ROWS_IN_ALL_DRAWS = 2_000_000
_LEAST_DRAWS = 100
_LEAST_SPEAKERS = 10
_Z = 1.96


def _group_numbers(speakers: Sequence[str]) -> np.ndarray:
    """With only a few speakers, resampling them says nothing, so clips stand in for them."""
    names, numbers = np.unique(speakers, return_inverse=True)
    return numbers if len(names) >= _LEAST_SPEAKERS else np.arange(len(speakers))


def _repeats(groups: int, draws: int) -> Iterator[np.ndarray]:
    random = np.random.default_rng(0)
    return (np.bincount(random.integers(groups, size=groups), minlength=groups) for _ in range(draws))


def mean_interval(values: np.ndarray, speakers: Sequence[str]) -> tuple[float, float]:
    """95% interval of a mean. On the differences between two systems, it is a paired test."""
    groups = _group_numbers(speakers)
    totals, sizes = np.bincount(groups, values), np.bincount(groups)
    low, high = np.quantile(
        [times @ totals / (times @ sizes) for times in _repeats(len(sizes), _DRAWS)], [0.025, 0.975]
    )
    return float(low), float(high)


def rate_interval(events: np.ndarray, speakers: Sequence[str]) -> tuple[float, float]:
    """Never narrower than Wilson's interval: the bootstrap alone is sure of a rate that it saw as 0 or 1."""
    lows, highs = zip(mean_interval(events.astype(float), speakers), wilson_interval(events), strict=True)
    return min(lows), max(highs)


def wilson_interval(events: np.ndarray) -> tuple[float, float]:
    count, rate = len(events), events.mean()
    centre = (rate + _Z**2 / (2 * count)) / (1 + _Z**2 / count)
    half = _Z * np.sqrt(rate * (1 - rate) / count + _Z**2 / (4 * count**2)) / (1 + _Z**2 / count)
    return max(0.0, round(float(centre - half), 12)), min(1.0, round(float(centre + half), 12))


def bootstrap(statistic: Callable[[np.ndarray], Sequence[float]], speakers: Sequence[str]) -> np.ndarray:
    """[statistics, 2] 95% intervals. `statistic` gets the row numbers of one resample."""
    groups = _group_numbers(speakers)
    draws = int(np.clip(_ROWS_IN_ALL_DRAWS // (10 * len(groups)), _LEAST_DRAWS, _DRAWS // 4))
    values = [
        statistic(np.repeat(np.arange(len(groups)), times[groups])) for times in _repeats(groups.max() + 1, draws)
    ]
    return np.nanquantile(values, [0.025, 0.975], axis=0).T
