"""A Viterbi search for the language of each window of speech, in which a change of language has a cost."""

import copy

import numpy as np


class LanguageSearch:
    def __init__(self, log_priors: np.ndarray, change_cost: float) -> None:
        self._scores = log_priors - log_priors.max()
        self._changes = self._scores - change_cost
        self._trellis: list[tuple[np.ndarray, int]] = []
        """For each window: which answers were best reached by staying, and the leader before it."""

    def copy(self, forget: bool = False) -> LanguageSearch:
        """With `forget`, the copy goes on from the same scores but labels only the windows that follow."""
        other = copy.copy(self)
        other._trellis = [] if forget else list(self._trellis)
        return other

    def advance(self, log_likelihoods: np.ndarray) -> None:
        leader = int(self._scores.argmax())
        changing = self._scores[leader] + self._changes
        self._trellis.append((self._scores >= changing, leader))
        self._scores = np.maximum(self._scores, changing) + log_likelihoods

    def best_path(self) -> list[int]:
        """The index of each window's answer."""
        path, answer = [], int(self._scores.argmax())
        for stayed, leader in reversed(self._trellis):
            path.append(answer)
            answer = answer if stayed[answer] else leader
        return path[::-1]
