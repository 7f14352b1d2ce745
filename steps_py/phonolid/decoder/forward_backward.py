"""Exact expected n-gram counts over every path through a phone loop.

All paths meet in the loop's one node between phones, so past and future are independent there. The count of (a, b)
is then a sum over frames of the forward mass that last emitted a, times the backward mass that emits b next.
"""

import numpy as np

from phonolid.decoder.simd import kernel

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
        states, phones = self._stay.shape
        by_state = loglikes.reshape(len(loglikes), phones, states).transpose(0, 2, 1)
        emission = np.subtract(by_state, loglikes.max(axis=1)[:, None, None], order="C")
        emission *= self._scale
        np.exp(np.maximum(emission, _LEAST_LOG_EMISSION, out=emission), out=emission)
        model = emission, self._stay, self._leave, self._entry
        ended, scales = _forward(*model)
        following = _backward(*model, scales, ended[-1].sum()).take(self._counted, axis=1)
        reaching = ended.sum(axis=1)
        reaching[0] = 1
        counts = [reaching @ following]
        if order >= 2:
            last = _carry(*model, scales, ended.take(self._counted, axis=1), self._dropped, True)
            counts.append(last.T @ following)
        if order >= 3:
            pairs = (_carry(*model, scales, last, middle, False) for middle in self._counted[:, None])
            counts.append(
                np.stack([_carry(*model, scales, pair, self._dropped, True).T @ following for pair in pairs], 1)
            )
        return counts


@kernel
def _forward(
    emission: np.ndarray, stay: np.ndarray, leave: np.ndarray, entry: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mass that ends each phone at each boundary between frames, and the factor that rescales each frame."""
    frames, states, phones = emission.shape
    ended, scales = np.zeros((frames + 1, phones)), np.empty(frames)
    alpha, arriving = np.zeros((states, phones)), np.empty(phones)
    loop = 1.0
    for t in range(frames):
        for p in range(phones):
            arriving[p] = loop * entry[p]
        for s in range(states):
            for p in range(phones):
                before = alpha[s, p]
                alpha[s, p] = (before * stay[s, p] + arriving[p]) * emission[t, s, p]
                arriving[p] = before * leave[s, p]
        scales[t] = scale = 1 / alpha.sum()
        alpha *= scale
        loop = 0.0
        for p in range(phones):
            ended[t + 1, p] = alpha[states - 1, p] * leave[states - 1, p]
            loop += ended[t + 1, p]
    return ended, scales


@kernel
def _backward(
    emission: np.ndarray, stay: np.ndarray, leave: np.ndarray, entry: np.ndarray, scales: np.ndarray, total: float
) -> np.ndarray:
    """The mass of all futures that begin each phone at each boundary, over the mass of all paths."""
    frames, states, phones = emission.shape
    following = np.zeros((frames + 1, phones))
    beta, onward = np.zeros((states, phones)), np.empty(phones)
    loop = 1 / total if total > 0 else 0.0
    for t in range(frames - 1, -1, -1):
        onward[:] = loop
        scale = scales[t]
        for s in range(states - 1, -1, -1):
            for p in range(phones):
                after = beta[s, p]
                beta[s, p] = (after * stay[s, p] + onward[p] * leave[s, p]) * emission[t, s, p] * scale
                onward[p] = after
        loop = 0.0
        for p in range(phones):
            following[t, p] = beta[0, p] * entry[p]
            loop += following[t, p]
    return following


@kernel
def _carry(
    emission: np.ndarray,
    stay: np.ndarray,
    leave: np.ndarray,
    entry: np.ndarray,
    scales: np.ndarray,
    histories: np.ndarray,
    through: np.ndarray,
    repeat: bool,
) -> np.ndarray:
    """Send [boundary, history] forward mass through one of the phones `through` or, with `repeat`, any number."""
    frames, states, _ = emission.shape
    width = histories.shape[1]
    result = histories.copy() if repeat else np.zeros_like(histories)
    source = result if repeat else histories
    alpha, arriving = np.zeros((len(through), states, width)), np.empty(width)
    for t in range(frames):
        for n, p in enumerate(through):
            for h in range(width):
                arriving[h] = source[t, h] * entry[p]
            for s in range(states):
                weight, stays, leaves = emission[t, s, p] * scales[t], stay[s, p], leave[s, p]
                for h in range(width):
                    before = alpha[n, s, h]
                    alpha[n, s, h] = (before * stays + arriving[h]) * weight
                    arriving[h] = before * leaves
            leaves = leave[states - 1, p]
            for h in range(width):
                result[t + 1, h] += alpha[n, states - 1, h] * leaves
    return result
