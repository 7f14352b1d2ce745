"""Counts: what a tokenizer says about some utterances, whichever way it decoded them."""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from phonolid.base.storage import storable

_LEAST_EXPECTED_COUNT = 1e-5


@dataclass(frozen=True)
class Counts:
    """One row for each utterance. Rows add: the counts of a long recording are the sum over its chunks."""

    symbols: tuple[str, ...]
    ngrams: tuple[csr_array, ...]
    """For each order n from 1, [rows, len(symbols) ** n]. The last symbol varies fastest."""
    first_order_stats: tuple[np.ndarray, ...] = ()
    """Blocks of [rows, classes, 1 + dimension]: each class's occupancy and its summed vectors. A block with no axis
    of classes holds the upper triangle of a scatter matrix."""

    @classmethod
    def of_sequences(cls, symbols: tuple[str, ...], sequences: Sequence[np.ndarray], order: int) -> Counts:
        rows = np.repeat(np.arange(len(sequences)), [len(sequence) for sequence in sequences])
        indices = np.concatenate([np.empty(0, np.int64), *sequences])
        columns, ngrams = indices, []
        for n in range(order):
            columns = columns[:-1] * len(symbols) + indices[n:] if n else indices
            within = rows[n:] == rows[: len(columns)]
            entries = (
                np.ones(within.sum(), np.float32),
                (rows[n:][within].astype(np.int32), columns[within].astype(np.int32)),
            )
            ngrams.append(csr_array(entries, shape=(len(sequences), len(symbols) ** (n + 1))))
        return cls(symbols, tuple(ngrams))

    @classmethod
    def of_expectations(cls, symbols: tuple[str, ...], rows: Iterable[Sequence[np.ndarray]], order: int) -> Counts:
        """From each utterance's dense expected counts of each order."""
        values: list[list[np.ndarray]] = [[np.empty(0, np.float32)] for _ in range(order)]
        columns: list[list[np.ndarray]] = [[np.empty(0, np.int32)] for _ in range(order)]
        for row in rows:
            for n, dense in enumerate(row):
                columns[n].append(np.flatnonzero(dense > _LEAST_EXPECTED_COUNT).astype(np.int32))
                values[n].append(dense.take(columns[n][-1]).astype(np.float32))
        ngrams = []
        for n in range(order):
            firsts = np.cumsum(list(map(len, columns[n])), dtype=np.int32)
            shape = len(firsts) - 1, len(symbols) ** (n + 1)
            ngrams.append(csr_array((np.concatenate(values[n]), np.concatenate(columns[n]), firsts), shape=shape))
        return cls(symbols, tuple(ngrams))

    @classmethod
    def stack(cls, parts: Sequence[Counts]) -> Counts:
        if len(parts) == 1:
            return parts[0]
        ngrams = [vstack(same, format="csr") for same in zip(*(part.ngrams for part in parts), strict=True)]
        sums = [np.concatenate(same) for same in zip(*(part.first_order_stats for part in parts), strict=True)]
        return cls(parts[0].symbols, tuple(ngrams), tuple(sums))

    def __len__(self) -> int:
        return (*self.ngrams, *self.first_order_stats)[0].shape[0]

    def __getitem__(self, rows: np.ndarray) -> Counts:
        return Counts(
            self.symbols,
            tuple(table[rows] for table in self.ngrams),
            tuple(block[rows] for block in self.first_order_stats),
        )

    def __add__(self, other: Counts) -> Counts:
        ngrams, sums = (
            map(operator.add, self.ngrams, other.ngrams, strict=True),
            map(operator.add, self.first_order_stats, other.first_order_stats, strict=True),
        )
        return Counts(self.symbols, tuple(ngrams), tuple(sums))

    def repeated(self, count: int) -> Counts:
        """The first row, that many times. Its statistics are not copied."""
        ngrams = tuple(table[np.zeros(count, int)] for table in self.ngrams)
        stats = tuple(np.broadcast_to(block[0], (count, *block.shape[1:])) for block in self.first_order_stats)
        return Counts(self.symbols, ngrams, stats)

    def pooled(self, groups: np.ndarray, count: int) -> Counts:
        """`count` rows: each the sum of the rows that `groups` sends to it."""
        if count == len(self) and (groups == np.arange(count)).all():
            return self
        adder = csr_array((np.ones(len(self), np.float32), (groups, np.arange(len(self)))), shape=(count, len(self)))
        sums = tuple(
            (adder @ b.reshape(len(b), math.prod(b.shape[1:]))).reshape(count, *b.shape[1:])
            for b in self.first_order_stats
        )
        return Counts(self.symbols, tuple(adder @ table for table in self.ngrams), sums)

    def frequencies(self, order: int) -> csr_array:
        """Each row's counts of that order, divided by their total."""
        table = self.ngrams[order - 1]
        totals = np.repeat(np.maximum(table.sum(axis=1), 1e-9), np.diff(table.indptr))
        return csr_array((table.data / totals, table.indices, table.indptr), shape=table.shape)


def stack_streams(parts: Iterable[Sequence[Counts]]) -> list[Counts]:
    """For each stream, the rows of all parts."""
    return [Counts.stack(same) for same in zip(*parts, strict=True)]


@storable("StoredTable", "data indices indptr width")
@dataclass(frozen=True)
class StoredTable:
    """A sparse table as plain arrays."""

    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray
    width: int

    @classmethod
    def of(cls, table: csr_array) -> StoredTable:
        indices = table.indices.astype(np.min_scalar_type(table.shape[1]))
        return cls(table.data.astype(np.float32), indices, table.indptr.astype(np.int32), table.shape[1])

    def table(self) -> csr_array:
        return csr_array(
            (self.data, self.indices.astype(np.int32), self.indptr), shape=(len(self.indptr) - 1, self.width)
        )


class Batch(NamedTuple):
    streams: Sequence[Counts]
    """One for each tokenizer and grammar, with the same rows."""
    labels: np.ndarray
    seconds: np.ndarray | None = None
    speakers: np.ndarray | None = None
    """Each speaker's number among those of its language."""
    background: np.ndarray | None = None
    varieties: np.ndarray | None = None
    """Above 0, the number of a variety, such as an accent, that may be modelled apart from the rest of its class."""


Batches = Callable[[], Iterable[Batch]]
"""Training data that can be read again and again, a part at a time, so that it is never in memory whole."""
