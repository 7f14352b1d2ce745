"""Which language is spoken when: a Viterbi search over short cells, in which a change of language costs something."""

import copy
from dataclasses import replace

import numpy as np

from phonolid.system.cells import Cells
from phonolid.system.decision import Decision
from phonolid.system.result import Segment
from phonolid.system.system import System

_REACH = 1
"""A cell is too short to judge alone, so it is scored together with this many on either side."""
_CHANGE_COST = 2.5
_LONGEST_PAUSE = 2.0


class Timeline:
    def __init__(self, system: System, decision: Decision) -> None:
        self._system, self._decision = system, decision
        self._scores = self._entry = decision.log_priors - decision.log_priors.max()
        self._recent, self._unscored = Cells({}, []), 0
        self._trellis: list[tuple[tuple[float, float], np.ndarray, int]] = []
        """For each cell: its span, which answers were best reached by staying, and the leader before it."""

    def copy(self) -> "Timeline":
        other = copy.copy(self)
        other._trellis = list(self._trellis)
        return other

    def add(self, cells: Cells) -> None:
        self._recent, self._unscored = self._recent.then(cells), self._unscored + len(cells.spans)
        self._score_all_but(_REACH)
        self._recent = self._recent.last(2 * _REACH)

    def finish(self, overall: str) -> tuple[Segment, ...]:
        """Where the language never changes, it is the `overall` answer, which weighs all the speech at once."""
        self._score_all_but(0)
        labelled, answer = [], int(self._scores.argmax())
        for (start, end), stayed, leader in reversed(self._trellis):
            labelled.append(Segment(round(start, 2), round(end, 2), self._decision.answers[answer]))
            answer = answer if stayed[answer] else leader
        if len({cell.language for cell in labelled}) == 1:
            labelled = [replace(cell, language=overall) for cell in labelled]
        return tuple(_merged(labelled[::-1]))

    def _score_all_but(self, waiting: int) -> None:
        """The last `waiting` cells still lack their later neighbours."""
        spans = self._recent.spans
        ready = {n: span for n in range(len(spans) - self._unscored, len(spans) - waiting) if (span := spans[n])}
        self._unscored = min(self._unscored, waiting)
        if ready:
            scores = self._system.score([""] * len(ready), self._recent.around(list(ready), _REACH)).values
            for span, own in zip(ready.values(), self._decision.log_likelihoods(scores), strict=True):
                if not np.isnan(own).any():
                    self._advance(span, own / (2 * _REACH + 1))  # each cell is heard that many times

    def _advance(self, span: tuple[float, float], log_likelihoods: np.ndarray) -> None:
        leader = int(self._scores.argmax())
        changing = self._scores[leader] - _CHANGE_COST + self._entry
        self._trellis.append((span, self._scores >= changing, leader))
        self._scores = np.maximum(self._scores, changing) + log_likelihoods


def _merged(cells: list[Segment]) -> list[Segment]:
    """Only a long pause leaves a gap. At a change of language, a short one is shared out."""
    segments = cells[:1]
    for cell in cells[1:]:
        last = segments[-1]
        if cell.start - last.end > _LONGEST_PAUSE:
            segments.append(cell)
        elif cell.language == last.language:
            segments[-1] = replace(last, end=cell.end)
        else:
            middle = round((last.end + cell.start) / 2, 2)
            segments[-1:] = replace(last, end=middle), replace(cell, start=middle)
    return segments
