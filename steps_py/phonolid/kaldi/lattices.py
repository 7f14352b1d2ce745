"""Expected n-gram counts over the paths of a Kaldi lattice."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from phonolid.decoder.simd import kernel


class Lattice(NamedTuple):
    """Arcs in the order of their source states. Final weights are arcs to one last state."""

    sources: np.ndarray
    targets: np.ndarray
    labels: np.ndarray
    costs: np.ndarray
    start: int


def parse_lattices(lines: Iterable[str]) -> Iterator[tuple[str, Lattice]]:
    """From a text archive of FSTs: a key, arcs and final states, then a blank line."""
    for has_text, block in itertools.groupby(lines, lambda line: not line.isspace()):
        if has_text:
            key = next(block).strip(" \n")
            arcs = []
            for line in block:
                fields = line.split()
                if len(fields) <= 2:
                    fields[1:1] = "-1", "0", "0"
                arcs += fields if len(fields) == 5 else [*fields, "0"]
            table = np.array(arcs, float).reshape(-1, 5)
            start = int(table[0, 0])
            table = table[np.argsort(table[:, 0], kind="stable")]
            sources, targets, _, labels = np.ascontiguousarray(table[:, :4].T, np.int64)
            targets[targets < 0] = sources.max() + 1
            yield key, Lattice(sources, targets, labels, table[:, 4].copy(), start)


def lattice_counts(lattice: Lattice, counted_ids: np.ndarray, order: int) -> list[np.ndarray]:
    """As `ForwardBackward.expected_counts`. N-grams pass over arcs whose label is not in `counted_ids`."""
    size = len(counted_ids)
    symbol_of = np.full(max(lattice.labels.max(), counted_ids.max()) + 1, -1)
    symbol_of[counted_ids] = np.arange(size)
    arcs = _topological_arcs(lattice.sources, lattice.targets)
    sources, targets, costs, symbols = (a[arcs] for a in (*lattice[:2], lattice.costs, symbol_of[lattice.labels]))
    end = int(targets.max())
    alpha, before = _sweep(sources, targets, costs, symbols, lattice.start, end + 1, size)
    beta, after = _sweep(
        targets[::-1].copy(), sources[::-1].copy(), costs[::-1].copy(), symbols[::-1].copy(), end, end + 1, size
    )
    posteriors = np.exp(alpha[sources] - costs + beta[targets] - alpha[end])
    counts = [np.zeros((size,) * n) for n in range(1, order + 1)]
    for symbol in np.unique(symbols[symbols >= 0]):
        labelled = symbols == symbol
        counts[0][symbol] = posteriors[labelled].sum()
        if order >= 2:
            preceding = posteriors[labelled, None] * before[sources[labelled]]
            counts[1][:, symbol] = preceding.sum(axis=0)
        if order >= 3:
            counts[2][:, symbol] = preceding.T @ after[targets[labelled]]
    return counts


@kernel
def _topological_arcs(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """An order in which every arc comes after all arcs into its source."""
    states = targets.max() + 1
    waiting = np.bincount(targets)
    firsts = np.searchsorted(sources, np.arange(states + 1))
    ready = [state for state in range(states) if not waiting[state]]
    order, placed = np.empty(len(sources), np.int64), 0
    while ready:
        state = ready.pop()
        for arc in range(firsts[state], firsts[state + 1]):
            order[placed] = arc
            placed += 1
            waiting[targets[arc]] -= 1
            if not waiting[targets[arc]]:
                ready.append(targets[arc])
    return order[:placed]


@kernel
def _sweep(
    sources: np.ndarray, targets: np.ndarray, costs: np.ndarray, symbols: np.ndarray, start: int, states: int, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """The log mass that reaches each state, and how it divides by the last counted symbol on the way."""
    mass = np.full(states, -np.inf)
    mass[start] = 0.0
    for arc in range(len(sources)):
        mass[targets[arc]] = np.logaddexp(mass[targets[arc]], mass[sources[arc]] - costs[arc])
    last = np.zeros((states, size), np.float32)
    for arc in range(len(sources)):
        source, target = sources[arc], targets[arc]
        share = np.float32(np.exp(mass[source] - costs[arc] - mass[target]) if mass[source] > -np.inf else 0.0)
        if symbols[arc] >= 0:
            last[target, symbols[arc]] += share
        else:
            for symbol in range(size):
                last[target, symbol] += share * last[source, symbol]
    return mass, last
