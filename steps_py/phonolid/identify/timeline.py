"""Which language is spoken when, from short windows of a recording."""

import copy
import itertools
from dataclasses import dataclass, replace

import numpy as np

from phonolid.decoder.features import FRAMES_PER_SECOND
from phonolid.decoder.speech import Speech
from phonolid.identify.decision import Decision
from phonolid.identify.language_search import LanguageSearch
from phonolid.identify.result import Segment
from phonolid.system.system import StatsByTokenizer, System, rows_of
from phonolid.system.tokenizer import TokenStats

WINDOW_SECONDS = 1.5
_CONTEXT_WINDOWS = 1
"""A window is too short to judge alone, so it is scored together with this many on either side."""
_CHANGE_COST = 2.5
_LONGEST_PAUSE = 2.0


def window_spans(speech: Speech) -> list[slice]:
    """Equal parts of the audio, of about `WINDOW_SECONDS` each, as spans of its features."""
    count = max(1, round(len(speech.kept) / FRAMES_PER_SECOND / WINDOW_SECONDS))
    edges = np.searchsorted(np.flatnonzero(speech.kept), np.linspace(0, len(speech.kept), count + 1))
    return [slice(first, last) for first, last in itertools.pairwise(edges.tolist())]


@dataclass(frozen=True)
class Windows:
    stats: StatsByTokenizer
    times: list[tuple[float, float] | None]
    """When each window's speech begins and ends, if it has any."""

    def then(self, later: Windows) -> Windows:
        if not self.times:
            return later
        stats = {name: TokenStats.stack([rows, later.stats[name]]) for name, rows in self.stats.items()}
        return Windows(stats, self.times + later.times)

    def last(self, count: int) -> Windows:
        rows = np.arange(len(self.times))[-count:]
        return Windows(rows_of(self.stats, rows), self.times[-count:])

    def around(self, centres: list[int], reach: int) -> StatsByTokenizer:
        """One row for each centre: its statistics, with those of `reach` windows on either side."""
        rows, members = np.nonzero(np.abs(np.subtract.outer(centres, np.arange(len(self.times)))) <= reach)
        return {name: windows[members].pooled(rows, len(centres)) for name, windows in self.stats.items()}


class Timeline:
    def __init__(self, system: System, decision: Decision) -> None:
        self._system, self._decision = system, decision
        self._search = LanguageSearch(decision.log_priors, _CHANGE_COST)
        self._intervals: list[tuple[float, float]] = []
        self._recent, self._unscored = Windows({}, []), 0

    def copy(self) -> Timeline:
        other = copy.copy(self)
        other._search, other._intervals = self._search.copy(), list(self._intervals)
        return other

    def add(self, windows: Windows) -> None:
        self._recent, self._unscored = self._recent.then(windows), self._unscored + len(windows.times)
        self._score_all_but(_CONTEXT_WINDOWS)
        self._recent = self._recent.last(2 * _CONTEXT_WINDOWS)

    def segments(self, overall: str) -> tuple[Segment, ...]:
        """Where the language never changes, it is the `overall` answer, which weighs all the speech at once."""
        ended = self.copy()
        ended._score_all_but(0)
        path = ended._search.best_path()
        languages = [self._decision.answers[n] for n in path] if len(set(path)) > 1 else [overall] * len(path)
        labelled = zip(ended._intervals, languages, strict=True)
        return tuple(_merged([Segment(round(start, 2), round(end, 2), name) for (start, end), name in labelled]))

    def _score_all_but(self, waiting: int) -> None:
        """The last `waiting` windows still lack their later neighbours."""
        times = self._recent.times
        ready = {
            n: interval for n in range(len(times) - self._unscored, len(times) - waiting) if (interval := times[n])
        }
        self._unscored = min(self._unscored, waiting)
        if ready:
            scores = self._system.score([""] * len(ready), self._recent.around(list(ready), _CONTEXT_WINDOWS)).values
            for interval, row in zip(ready.values(), self._decision.log_likelihoods(scores), strict=True):
                if not np.isnan(row).any():
                    self._intervals.append(interval)
                    self._search.advance(row / (2 * _CONTEXT_WINDOWS + 1))  # each window is counted that many times


def _merged(windows: list[Segment]) -> list[Segment]:
    """Only a long pause leaves a gap. At a change of language, a short one is shared out."""
    segments = windows[:1]
    for window in windows[1:]:
        last = segments[-1]
        if window.start - last.end > _LONGEST_PAUSE:
            segments.append(window)
        elif window.language == last.language:
            segments[-1] = replace(last, end=window.end)
        else:
            middle = round((last.end + window.start) / 2, 2)
            segments[-1:] = replace(last, end=middle), replace(window, start=middle)
    return segments
