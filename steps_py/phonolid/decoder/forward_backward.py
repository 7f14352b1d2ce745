"""Exact expected n-gram counts over every path through a phone loop.

All paths meet in the loop's one node between phones, so past and future are independent there. The count of (a, b)
is then a sum over frames of the forward mass that last emitted a, times the backward mass that emits b next.
"""

from collections.abc import Sequence

import numpy as np

from phonolid.decoder.simd import kernel, summing_kernel

_LEAST_LOG_EMISSION = -80.0


class ForwardBackward:
    """Arguments are as for `Viterbi`, with one grammar. N-grams pass over phones that are not `counted`."""

    def __init__(self, stay: np.ndarray, grammar: np.ndarray, scale: float, counted: np.ndarray) -> None:
        self._scale = np.float32(scale)
        self._stay = np.ascontiguousarray(stay.T, np.float64) ** scale  # [states, phones] from here on
        self._leave = (1 - np.ascontiguousarray(stay.T, np.float64)) ** scale
        self._entry = np.exp(grammar.astype(np.float64))
        self._counted, self._dropped = np.flatnonzero(counted), np.flatnonzero(~counted)

    def expected_counts(self, loglikes: np.ndarray, order: int) -> list[np.ndarray]:
        """Counts of each order up to `order`, with one axis over the counted phones for each position."""
        return self.counts_during(loglikes, order, [slice(None)])[0]

    def counts_during(
        self, loglikes: np.ndarray, order: int, spans: Sequence[slice], stride: int = 1
    ) -> list[list[np.ndarray]]:
        """For each span of frames, the n-grams whose last phone begins in it. Rows repeat `stride` times."""
        frames, (states, phones) = len(loglikes), self._stay.shape
        model = self._emission(loglikes[::stride]), stride, self._stay, self._leave, self._entry
        ended, following, scales = np.zeros((frames + 1, phones)), np.empty((frames, phones)), np.empty(frames)
        reaching = np.ones(frames + 1)
        _forward(*model, np.zeros((2, states, phones)), ended, reaching, scales)
        _backward(*model, np.zeros((2, states, phones)), reaching[-1], scales, following)

        def carry(histories: np.ndarray, through: np.ndarray, result: np.ndarray) -> np.ndarray:
            _carry(*model, np.zeros((len(through), states, result.shape[1])), scales, histories, through, result)
            return result

        def over_dropped(histories: np.ndarray) -> np.ndarray:
            return carry(histories, self._dropped, histories)

        def counts(histories: np.ndarray) -> list[np.ndarray]:
            return [(histories[:-1][span].T @ following[span]).take(self._counted, axis=-1) for span in spans]

        by_order = [counts(reaching)]
        if order >= 2:
            last = over_dropped(ended.take(self._counted, axis=1))
            by_order.append(counts(last))
        if order >= 3:
            pairs = (carry(last, middle, np.zeros_like(last)) for middle in self._counted[:, None])
            by_middle = [counts(over_dropped(pair)) for pair in pairs]
            by_order.append([np.stack(same_span, axis=1) for same_span in zip(*by_middle, strict=True)])
        return list(map(list, zip(*by_order, strict=True)))

    def _emission(self, loglikes: np.ndarray) -> np.ndarray:
        states, phones = self._stay.shape
        by_state = loglikes.reshape(len(loglikes), phones, states).transpose(0, 2, 1)
        emission = np.subtract(by_state, loglikes.max(axis=1)[:, None, None], order="C")
        emission *= self._scale
        return np.exp(np.maximum(emission, _LEAST_LOG_EMISSION, out=emission), out=emission)


@summing_kernel
def _forward(
    emission: np.ndarray,
    stride: int,
    stay: np.ndarray,
    leave: np.ndarray,
    entry: np.ndarray,
    scratch: np.ndarray,
    ended: np.ndarray,
    reaching: np.ndarray,
    scales: np.ndarray,
) -> None:
    """The mass that ends each phone at each boundary between frames, its sum, and what rescales each frame."""
    states, phones = stay.shape
    alpha, arriving, scale = scratch[0], scratch[1, 0], 1.0
    for t in range(len(scales)):
        step, loop, total = t // stride, reaching[t], 0.0
        for p in range(phones):
            arriving[p] = loop * entry[p]
        for s in range(states):
            for p in range(phones):
                before = alpha[s, p] * scale
                alpha[s, p] = mass = (before * stay[s, p] + arriving[p]) * emission[step, s, p]
                arriving[p] = before * leave[s, p]
                total += mass
        scales[t] = scale = 1 / total
        loop = 0.0
        for p in range(phones):
            ended[t + 1, p] = mass = alpha[states - 1, p] * leave[states - 1, p] * scale
            loop += mass
        reaching[t + 1] = loop


@summing_kernel
def _backward(
    emission: np.ndarray,
    stride: int,
    stay: np.ndarray,
    leave: np.ndarray,
    entry: np.ndarray,
    scratch: np.ndarray,
    total: float,
    scales: np.ndarray,
    following: np.ndarray,
) -> None:
    """The mass of all futures that begin each phone at each frame, over the `total` mass of all paths."""
    states, phones = stay.shape
    beta, onward = scratch[0], scratch[1, 0]
    loop = 1 / total if total > 0 else 0.0
    for t in range(len(scales) - 1, -1, -1):
        step, scale = t // stride, scales[t]
        for p in range(phones):
            onward[p] = loop
        for s in range(states - 1, -1, -1):
            for p in range(phones):
                after = beta[s, p]
                beta[s, p] = (after * stay[s, p] + onward[p] * leave[s, p]) * emission[step, s, p] * scale
                onward[p] = after
        loop = 0.0
        for p in range(phones):
            following[t, p] = mass = beta[0, p] * entry[p]
            loop += mass


@kernel
def _carry(
    emission: np.ndarray,
    stride: int,
    stay: np.ndarray,
    leave: np.ndarray,
    entry: np.ndarray,
    alpha: np.ndarray,
    scales: np.ndarray,
    histories: np.ndarray,
    through: np.ndarray,
    result: np.ndarray,
) -> None:
    """Send [boundary, history] forward mass through one of the phones `through`, and add it to `result`.

    If that is `histories` itself, the mass goes through any number of them.
    """
    _, states, width = alpha.shape
    for t in range(len(scales)):
        step = t // stride
        for n in range(len(through)):
            p = through[n]
            for s in range(states - 1, 0, -1):
                weight, stays, arrives = emission[step, s, p] * scales[t], stay[s, p], leave[s - 1, p]
                for h in range(width):
                    alpha[n, s, h] = (alpha[n, s, h] * stays + alpha[n, s - 1, h] * arrives) * weight
            weight, stays, arrives = emission[step, 0, p] * scales[t], stay[0, p], entry[p]
            for h in range(width):
                alpha[n, 0, h] = (alpha[n, 0, h] * stays + histories[t, h] * arrives) * weight
            leaves = leave[states - 1, p]
            for h in range(width):
                result[t + 1, h] += alpha[n, states - 1, h] * leaves
