"""Interpolated n-gram language models (paper 1, section 2.1)."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, model_validator

from phonolid.base.errors import PhonolidError
from phonolid.base.storage import storable
from phonolid.models.counts import Batches, Counts
from phonolid.models.parts import Scorer

_MOST_PROBABILITIES = 200_000_000
_UNIFORM_WEIGHT, _MOST_WEIGHT = 0.01, 0.6


@storable("NgramModels", "log_probs")
@dataclass(frozen=True)
class NgramModels:
    log_probs: tuple[tuple[np.ndarray, ...], ...]
    """By stream and order: [classes, n-grams] log P(last symbol | the others)."""

    def score(self, streams: Sequence[Counts]) -> np.ndarray:
        """[rows, streams, classes] log-likelihood per symbol."""
        scores = [
            counts.frequencies(len(tables)) @ tables[-1].T
            for counts, tables in zip(streams, self.log_probs, strict=True)
        ]
        return np.stack(scores, axis=1)

    def arpa(self, stream: int, label: int, symbols: Sequence[str]) -> Iterator[str]:
        """One model as an ARPA file that gives the same probabilities. Utterance ends are not modelled."""
        tables = [table[label].reshape(-1, len(symbols)) / np.log(10) for table in self.log_probs[stream]]
        # Every unseen n-gram of one history is the same multiple of the lower order: that is the back-off weight.
        gains = [table - np.tile(lower, (len(symbols), 1)) for lower, table in itertools.pairwise(tables)]
        back_offs = [*(gain.min(axis=1) for gain in gains), np.zeros(tables[-1].size)]
        seen = [
            np.ones(len(symbols), bool),
            *((gain - gain.min(axis=1, keepdims=True) > 1e-5).ravel() for gain in gains),
        ]
        for n in reversed(range(len(gains))):
            seen[n] |= seen[n + 1].reshape(-1, len(symbols)).any(axis=1)
        yield from ("\\data\\", *(f"ngram {n}={mask.sum() + 2 * (n == 1)}" for n, mask in enumerate(seen, start=1)))
        for n, (table, listed, back_off) in enumerate(zip(tables, seen, back_offs, strict=True), start=1):
            yield from ("", f"\\{n}-grams:", *(["-99\t<s>", "0\t</s>"] if n == 1 else []))
            words = np.array(list(symbols))[np.argwhere(listed.reshape((len(symbols),) * n))].tolist()
            for ngram, value, weight in zip(
                words, table.ravel()[listed].tolist(), back_off[listed].tolist(), strict=True
            ):
                yield f"{value:.6f}\t{' '.join(ngram)}" + (f"\t{weight:.6f}" if n < len(tables) else "")
        yield from ("", "\\end\\")


class NgramScorer(Scorer):
    kind: Literal["ngram"] = "ngram"
    order: int = Field(2, ge=1, le=3)
    weights: tuple[NonNegativeFloat, ...] | None = None
    """Of the uniform, unigram, bigram and trigram terms. By default they follow the amount of data."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (w := self.weights) and (len(w) != self.order + 1 or abs(sum(w) - 1) > 1e-6 or not w[0]):
            raise ValueError(f"weights needs {self.order + 1} numbers that add up to 1, the first (uniform) above 0")
        return self

    def fit(self, batches: Batches, classes: int) -> NgramModels:
        totals: dict[tuple[int, int], np.ndarray] = {}
        for streams, labels, *_ in batches():
            if (size := classes * sum(len(counts.symbols) ** self.order for counts in streams)) > _MOST_PROBABILITIES:
                raise PhonolidError(
                    f"These n-gram models would hold {size:,} probabilities; the limit is {_MOST_PROBABILITIES:,}. "
                    "Lower the scorer's `order`, or use fewer symbols."
                )
            for s, counts in enumerate(streams):
                for n, table in enumerate(counts.pooled(labels, classes).ngrams[: self.order]):
                    totals[s, n] = totals.get((s, n), 0) + table.toarray().astype(np.float64)
        stream_count = len(totals) // self.order
        return NgramModels(
            tuple(self._interpolate([totals[s, n] for n in range(self.order)]) for s in range(stream_count))
        )

    def _interpolate(self, counts: list[np.ndarray]) -> tuple[np.ndarray, ...]:
        """P(b|a) = α2·P_bigram(b|a) + α1·P_unigram(b) + α0/V. After an unseen history, lower orders share α2."""
        weights = self.weights or default_weights(counts)
        classes, size = counts[0].shape
        mixture, tables = np.full((classes, 1, size), weights[0] / size), []
        for weight, table in zip(weights[1:], counts, strict=True):
            by_history = table.reshape(classes, -1, size)
            lower = np.tile(mixture, (1, by_history.shape[1] // mixture.shape[1], 1))
            mixture = lower + weight * by_history / np.maximum(by_history.sum(axis=2, keepdims=True), 1e-30)
            tables.append(np.log(mixture / mixture.sum(axis=2, keepdims=True)).reshape(classes, -1).astype(np.float32))
        return tuple(tables)


def default_weights(counts: list[np.ndarray]) -> list[float]:
    """An order gets half its greatest share when a typical class has two counts for each of its n-grams."""
    weights, left = [], 1 - _UNIFORM_WEIGHT
    for table in reversed(counts[1:]):
        seen = float(np.median(table.sum(axis=1)))
        weights.append(left * _MOST_WEIGHT * seen / (seen + 2 * table.shape[1]))
        left -= weights[-1]
    return [_UNIFORM_WEIGHT, left, *reversed(weights)]
