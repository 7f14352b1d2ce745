"""Which language is spoken when: a Viterbi search over short windows, in which a change of language costs something."""

import copy
from dataclasses import replace

import numpy as np

from phonolid.identify.decision import Decision
from phonolid.identify.result import Segment
from phonolid.identify.windows import Windows
from phonolid.system.system import System

_CONTEXT_WINDOWS = 1
"""A window is too short to judge alone, so it is scored together with this many on either side."""
_CHANGE_COST = 2.5
_LONGEST_PAUSE = 2.0


class Timeline:
    def __init__(self, system: System, decision: Decision) -> None:
        self._system, self._decision = system, decision
        self._scores = self._entry = decision.log_priors - decision.log_priors.max()
        self._recent, self._unscored = Windows({}, []), 0
        self._trellis: list[tuple[tuple[float, float], np.ndarray, int]] = []
        """For each window: its interval, which answers were best reached by staying, and the leader before it."""

    def copy(self) -> "Timeline":
        other = copy.copy(self)
        other._trellis = list(self._trellis)
        return other

    def add(self, windows: Windows) -> None:
        self._recent, self._unscored = self._recent.then(windows), self._unscored + len(windows.times)
        self._score_all_but(_CONTEXT_WINDOWS)
        self._recent = self._recent.last(2 * _CONTEXT_WINDOWS)

    def finish(self, overall: str) -> tuple[Segment, ...]:
        """Where the language never changes, it is the `overall` answer, which weighs all the speech at once."""
        self._score_all_but(0)
        labelled, answer = [], int(self._scores.argmax())
        for (start, end), stayed, leader in reversed(self._trellis):
            labelled.append(Segment(round(start, 2), round(end, 2), self._decision.answers[answer]))
            answer = answer if stayed[answer] else leader
        if len({window.language for window in labelled}) == 1:
            labelled = [replace(window, language=overall) for window in labelled]
        return tuple(_merged(labelled[::-1]))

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
                    self._advance(interval, row / (2 * _CONTEXT_WINDOWS + 1))  # each window is counted that many times

    def _advance(self, interval: tuple[float, float], log_likelihoods: np.ndarray) -> None:
        leader = int(self._scores.argmax())
        changing = self._scores[leader] - _CHANGE_COST + self._entry
        self._trellis.append((interval, self._scores >= changing, leader))
        self._scores = np.maximum(self._scores, changing) + log_likelihoods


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
