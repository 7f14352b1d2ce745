"""A linear Gaussian classifier for long vectors, which trains by streaming and can be given new classes.

All classes share one covariance: a few strong directions (speakers, channels, words) over an even floor. A class is
then only its mean, so adding one needs neither the other classes' data nor any refitting.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import Field, PositiveFloat

from phonolid.base.storage import storable
from phonolid.models.counts import Batch, Batches, Counts, stack_streams
from phonolid.models.parts import ScoreKind, Scorer
from phonolid.models.quantised import QuantisedMatrix
from phonolid.models.vectors import Vectoriser

_SAMPLE_ROWS = 1500
_PASSES, _SPARE_DIRECTIONS = 3, 20
_MOST_WEIGHTED_SECONDS = 12
_MOST_VARIETIES = 1 << 16
_LEAST_SIGNAL = 0.3
"""Of the typical one."""


@storable("Space", "vectoriser centre directions discounts")
@dataclass(frozen=True)
class WithinClassCovariance:
    """What all classes share."""

    vectoriser: Vectoriser
    centre: np.ndarray
    """The mean of the class means: a composite background, against which every score is a log-likelihood ratio."""
    directions: QuantisedMatrix
    discounts: np.ndarray
    """The inverse covariance is I − Σ discount · direction · directionᵀ, up to a factor."""

    def precision_times(self, vectors: np.ndarray) -> np.ndarray:
        directions = self.directions.matrix
        return vectors - (vectors @ directions.T * self.discounts) @ directions


@storable("LinearClasses", "space weights offsets typical_signal class_of_mean")
@dataclass(frozen=True)
class LinearClasses:
    covariance: WithinClassCovariance
    weights: QuantisedMatrix
    """One row for each mean."""
    offsets: np.ndarray
    typical_signal: float
    """The squared distance of a typical class from the centre."""
    class_of_mean: np.ndarray | None = None
    """In rising order. A class with several means, such as one for each accent, scores as its nearest."""

    @cached_property
    def mean_classes(self) -> np.ndarray:
        return np.arange(len(self.offsets)) if self.class_of_mean is None else self.class_of_mean

    @cached_property
    def _first_means(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.mean_classes, prepend=-1))

    def score(self, streams: Sequence[Counts]) -> np.ndarray:
        vectoriser, scores = self.covariance.vectoriser, np.tile(self.offsets, (len(streams[0]), 1))
        for first, block in zip(vectoriser.bounds.tolist(), vectoriser.blocks(streams), strict=False):
            block -= self.covariance.centre[first : first + block.shape[1]]
            scores += self.weights.products(block, first)
        return np.maximum.reduceat(scores, self._first_means, axis=1)[:, None]

    def fit_classes(self, batches: Batches, classes: int) -> LinearClasses:
        """Other classes with the same covariance."""
        stats = ClassStats(classes, len(self.covariance.centre))
        for batch in batches():
            stats.add(self.covariance.vectoriser(batch.streams), batch)
        return stats.classes(self.covariance, self.typical_signal)

    def joined(self, other: LinearClasses) -> LinearClasses:
        """These classes, followed by the other's."""
        values, scales = (
            np.concatenate([self.weights.values, other.weights.values]),
            np.concatenate([self.weights.scales, other.weights.scales]),
        )
        return replace(
            self,
            weights=QuantisedMatrix(values, scales),
            offsets=np.concatenate([self.offsets, other.offsets]),
            class_of_mean=np.concatenate([self.mean_classes, other.mean_classes + self.mean_classes[-1] + 1]),
        )

    def regrouped(self, groups: Sequence[Sequence[int]]) -> LinearClasses:
        """One class for each group, with the means of all the classes that it lists."""
        members = [np.flatnonzero(np.isin(self.mean_classes, group)) for group in groups]
        means = np.concatenate(members)
        return replace(
            self,
            weights=QuantisedMatrix(self.weights.values[means], self.weights.scales[means]),
            offsets=self.offsets[means],
            class_of_mean=np.repeat(np.arange(len(groups)), list(map(len, members))),
        )


class LdaScorer(Scorer):
    kind: Literal["lda"] = "lda"
    order: int = Field(2, ge=1, le=3)
    ngram_weight: float = Field(0.5, gt=0)
    """Of each table of n-grams, beside a network's blocks of statistics."""
    stats_weights: tuple[PositiveFloat, ...] = ()
    """Of those blocks, in order; by default 1."""
    directions: int = Field(160, ge=1)
    background_weight: float = Field(1.0, gt=0, le=1)
    """Of background rows in the covariance. Within a language that an encoder does not know, clips vary in the very
    directions that tell the targets apart."""
    between_weight: float = Field(0, ge=0, le=1)
    """Of the scatter between classes in the covariance. What many classes share is often their corpus."""
    floor: float = Field(1.5, ge=1)
    """The floor of the covariance, as a multiple of the variance along its weakest direction."""

    needs_ngrams = False

    def score_kind(self, has_background: bool) -> ScoreKind:
        return "languages and background" if has_background else "languages"

    def fit(self, batches: Batches, classes: int) -> LinearClasses:
        """Each variety of a class gets a mean of its own."""
        sample, keys = _survey(batches)
        keys = np.union1d(keys, np.setdiff1d(np.arange(classes), keys // _MOST_VARIETIES) * _MOST_VARIETIES)

        def by_variety() -> Iterator[Batch]:
            return (batch._replace(labels=np.searchsorted(keys, _variety_keys(batch))) for batch in batches())

        fitted = self._fit_means(
            Vectoriser.fit(sample, self.order, self.ngram_weight, self.stats_weights), by_variety, len(keys)
        )
        return replace(fitted, class_of_mean=keys // _MOST_VARIETIES)

    def _fit_means(self, vectoriser: Vectoriser, batches: Batches, classes: int) -> LinearClasses:
        dimension = int(vectoriser.bounds[-1])
        basis = np.random.default_rng(0).standard_normal(
            (dimension, min(self.directions + _SPARE_DIRECTIONS, dimension)), np.float32
        )
        for _ in range(_PASSES):  # subspace iteration: basis ← scatter · basis, made orthonormal again
            stats, product = ClassStats(classes, dimension), np.zeros_like(basis)
            for batch in batches():
                vectors = vectoriser(batch.streams)
                product += vectors.T @ (vectors @ basis * stats.add(vectors, batch, self.background_weight)[:, None])
            means, mass = stats.means(), stats.mass.sum(axis=0)
            product -= means.T @ (means @ basis * (mass * (1 - self.between_weight))[:, None])
            squares, rotation = np.linalg.eigh(product.T.astype(np.float64) @ product)
            variances = np.sqrt(np.maximum(squares[::-1], 1e-12 * squares[-1] + 1e-30))
            basis = product @ (rotation[:, ::-1] / variances).astype(np.float32)
        # Few rows cannot show many directions.
        count = min(self.directions, len(variances) - 1, max(stats.rows - classes, 0) // 4)
        floor, strong = variances[count] * self.floor, variances[:count]
        discounts = np.maximum(1 - floor / (strong + floor - variances[count]), 0).astype(np.float32)
        covariance = WithinClassCovariance(
            vectoriser, means[mass > 0].mean(axis=0), QuantisedMatrix.of(basis[:, :count].T), discounts
        )
        return stats.classes(covariance, None)


class ClassStats:
    """Kept apart for two halves of each class's speakers."""

    def __init__(self, classes: int, dimension: int) -> None:
        self.rows = 0
        self.mass, self.sums = np.zeros((2, classes), np.float32), np.zeros((2, classes, dimension), np.float32)

    def add(self, vectors: np.ndarray, batch: Batch, background_weight: float = 1.0) -> np.ndarray:
        """Returns each row's weight: short utterances are noisier."""
        assert batch.seconds is not None and batch.speakers is not None
        weights = np.sqrt(np.minimum(batch.seconds, _MOST_WEIGHTED_SECONDS)).astype(np.float32)
        if batch.background is not None:
            weights[batch.background] *= background_weight
        cells, cell_of = np.unique(batch.speakers % 2 * self.mass.shape[1] + batch.labels, return_inverse=True)
        shares = (cell_of == np.arange(len(cells))[:, None]) * weights
        self.sums.reshape(self.mass.size, -1)[cells] += shares @ vectors
        self.mass.ravel()[cells] += shares.sum(axis=1)
        self.rows += len(vectors)
        return weights

    def means(self) -> np.ndarray:
        return self.sums.sum(axis=0) / (self.mass.sum(axis=0)[:, None] + np.float32(1e-9))

    def classes(self, covariance: WithinClassCovariance, typical: float | None) -> LinearClasses:
        """A mean from little speech is mostly noise, and far from the centre for that reason alone.

        The product of the two halves' means holds no noise, so it measures the signal. Each mean is shrunk to the
        share of it that is signal, which lets a class of one minute compete fairly with a class of ten hours.
        """
        has_data, has_halves = self.mass.max(axis=0) > 0, self.mass.min(axis=0) > 0
        means = (self.means() - covariance.centre) * has_data[:, None]
        first, second = self.sums / (self.mass[:, :, None] + np.float32(1e-9)) - covariance.centre
        weights = covariance.precision_times(means)
        distances = np.einsum("cd,cd->c", weights, means) + 1e-12
        signals = np.einsum("cd,cd->c", covariance.precision_times(first), second)
        if typical is None:
            typical = float(np.median(signals[has_halves] if has_halves.any() else distances[has_data]))
            typical = max(typical, 0.1 * float(np.median(distances[has_data])))
        signals = np.minimum(distances, np.where(has_halves, np.maximum(signals, _LEAST_SIGNAL * typical), typical))
        shrink = signals / distances
        return LinearClasses(
            covariance,
            QuantisedMatrix.of(weights * shrink[:, None]),
            (-shrink * signals / 2).astype(np.float32),
            typical,
        )


def _variety_keys(batch: Batch) -> np.ndarray:
    return batch.labels * _MOST_VARIETIES + (0 if batch.varieties is None else batch.varieties)


def _survey(batches: Batches) -> tuple[list[Counts], np.ndarray]:
    """In one pass: up to `_SAMPLE_ROWS` rows from all through the data, and the keys of all varieties."""
    kept: list[list[Counts]] = []
    step, seen, keys = 1, 0, np.empty(0, int)
    for batch in batches():
        keys = np.union1d(keys, _variety_keys(batch))
        rows = np.arange(-seen % step, len(batch.labels), step)
        seen += len(batch.labels)
        kept.append([counts[rows] for counts in batch.streams])
        if sum(len(part[0]) for part in kept) > _SAMPLE_ROWS:
            stacked = stack_streams(kept)
            kept, step = [[counts[np.arange(0, len(counts), 2)] for counts in stacked]], 2 * step
    return stack_streams(kept), keys
