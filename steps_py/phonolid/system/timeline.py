"""Which language is spoken when: a Viterbi search over short cells, in which a change of language costs something."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from phonolid.system.result import Segment

CELL_SECONDS, CELL_OVERLAP = 5.0, 3.5
_EVIDENCE_SCALE = 1 - CELL_OVERLAP / CELL_SECONDS
_CHANGE_COST = 2.0
_LONGEST_PAUSE = 2.0


class Timeline:
    def __init__(self, answers: Sequence[str], log_priors: np.ndarray) -> None:
        self._answers, self._entry = answers, log_priors - log_priors.max()
        self._scores = self._entry
        self._cells: list[tuple[float, float, np.ndarray, int]] = []

    def __len__(self) -> int:
        return len(self._cells)

    def copy(self) -> "Timeline":
        other = Timeline(self._answers, self._entry)
        other._scores, other._cells = self._scores, list(self._cells)
        return other

    def add(self, start: float, end: float, log_likelihoods: np.ndarray) -> None:
        """A cell with speech from `start` to `end`. Where cells overlap, each gets half of the shared time."""
        if self._cells and start < self._cells[-1][1]:
            earlier_start, earlier_end, stayed, leader = self._cells[-1]
            start = min(max((start + earlier_end) / 2, earlier_start), end)
            self._cells[-1] = earlier_start, start, stayed, leader
        leader = int(self._scores.argmax())
        changing = self._scores[leader] - _CHANGE_COST + self._entry
        self._cells.append((start, end, self._scores >= changing, leader))
        self._scores = np.maximum(self._scores, changing) + _EVIDENCE_SCALE * log_likelihoods

    def segments(self) -> tuple[Segment, ...]:
        labelled, answer = [], int(self._scores.argmax())
        for start, end, stayed, leader in reversed(self._cells):
            if end > start:
                labelled.append(Segment(round(start, 2), round(end, 2), self._answers[answer]))
            answer = answer if stayed[answer] else leader
        return tuple(_merged(labelled[::-1]))


def _merged(cells: list[Segment]) -> Iterator[Segment]:
    pairs = enumerate(itertools.pairwise(cells), start=1)
    breaks = [n for n, (a, b) in pairs if a.language != b.language or b.start - a.end > _LONGEST_PAUSE]
    for first, last in itertools.pairwise([0, *breaks, len(cells)] if cells else []):
        yield Segment(cells[first].start, cells[last - 1].end, cells[first].language)
