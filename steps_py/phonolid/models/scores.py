"""Scores that carry their utterance and language names."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phonolid.base.storage import storable

UNKNOWN = "unknown"
"""The class of every language that is not a target."""


@storable("Scores", "utterances languages values seconds")
@dataclass(frozen=True)
class Scores:
    utterances: tuple[str, ...]
    languages: tuple[str, ...]
    values: np.ndarray
    """[utterances, languages] log-likelihoods. A row of NaN means that there was no speech to score."""
    seconds: np.ndarray
    """Of speech."""

    @classmethod
    def stack(cls, languages: Sequence[str], parts: Sequence[Scores]) -> Scores:
        values = np.concatenate([np.empty((0, len(languages))), *(part.columns(languages).values for part in parts)])
        seconds = np.concatenate([np.empty(0), *(part.seconds for part in parts)])
        return cls(tuple(name for part in parts for name in part.utterances), tuple(languages), values, seconds)

    def rows(self, utterances: Sequence[str]) -> Scores:
        """In that order. An utterance that was not scored gets NaN."""
        if tuple(utterances) == self.utterances:
            return self
        position = {name: n for n, name in enumerate(self.utterances)}
        at = np.fromiter((position.get(name, -1) for name in utterances), int, len(utterances))
        values = np.vstack([self.values, np.full(len(self.languages), np.nan)])
        return Scores(tuple(utterances), self.languages, values[at], np.append(self.seconds, 0)[at])

    def columns(self, languages: Sequence[str]) -> Scores:
        """In that order. A language that was not scored gets NaN."""
        if tuple(languages) == self.languages:
            return self
        at = [self.languages.index(name) if name in self.languages else -1 for name in languages]
        values = np.column_stack([self.values, np.full(len(self.utterances), np.nan)])
        return Scores(self.utterances, tuple(languages), values[:, at], self.seconds)


def log_sum_exp(values: np.ndarray) -> np.ndarray:
    """Over the last axis. SciPy's is slow to import and to call."""
    peak = values.max(axis=-1)
    peak = np.where(np.isfinite(peak), peak, 0)
    with np.errstate(divide="ignore"):
        return peak + np.log(np.exp(values - peak[..., None]).sum(axis=-1))


def log_softmax(values: np.ndarray) -> np.ndarray:
    return values - log_sum_exp(values)[..., None]
