"""Exact Viterbi search of a phone loop, for many unigram grammars at once: each grammar is one vector lane."""

from typing import NamedTuple

import numpy as np

from phonolid.decoder.simd import LANES, aligned, if_greater, kernel, load, maximum, splat, store

_IMPOSSIBLE = -1e30


class PhonePath(NamedTuple):
    phones: np.ndarray
    frames: np.ndarray
    """How long each phone lasts."""
    cost: float = np.nan
    """The negated, scaled log-probability of the path, as Kaldi reports it."""


class Viterbi:
    """`stay` is each [phone, state]'s self-loop probability, and `grammars` each [grammar, phone]'s log-probability.

    `scale` weighs acoustic and transition log-probabilities against the grammar.
    """

    def __init__(self, stay: np.ndarray, grammars: np.ndarray, scale: float) -> None:
        self._scale = np.float32(scale)
        # Charging every frame as a self-loop leaves one correction per phone, which joins the grammar's weight.
        self._stay = (scale * np.log(stay)).astype(np.float32)
        entry = np.maximum(grammars + scale * (np.log1p(-stay) - np.log(stay)).sum(axis=1), _IMPOSSIBLE)
        self._groups = []
        for first in range(0, len(entry), LANES):
            group = entry[first : first + LANES]
            lanes = aligned(len(stay), LANES)
            lanes[:] = np.resize(group, (LANES, len(stay))).T
            self._groups.append((lanes, len(group)))

    def best_paths(self, loglikes: np.ndarray) -> list[PhonePath]:
        """One path per grammar, from [frames, phones * states] log-likelihoods."""
        paths = []
        for entry, used in self._groups:
            tokens = aligned(self._stay.size, 2, LANES)
            history = aligned(len(loglikes), 3, LANES)
            _search(loglikes, self._scale, self._stay, entry, tokens, history)
            phones, frames, firsts, costs = _trace_back(history, used)
            paths += [PhonePath(phones[g, firsts[g] :], frames[g, firsts[g] :], costs[g]) for g in range(used)]
        return paths


@kernel
def _search(
    loglikes: np.ndarray, scale: float, stay: np.ndarray, entry: np.ndarray, tokens: np.ndarray, history: np.ndarray
) -> None:
    """A token is a score and the frame at which its phone began.

    For each frame, `history` gets the best phone to end there, that phone's first frame, and what was subtracted
    from all scores to keep them small. The last frame gets the final score instead.
    """
    phones, states = stay.shape
    tokens[:, 0] = _IMPOSSIBLE
    tokens[:, 1] = 0
    emission = np.empty(phones * states, np.float32)
    stays = stay.ravel()
    loop, shift = splat(0.0), splat(0.0)
    for t in range(len(loglikes)):
        for state in range(phones * states):
            emission[state] = scale * loglikes[t, state] + stays[state]
        best, best_phone, best_start, peak = splat(_IMPOSSIBLE), splat(0.0), splat(0.0), splat(_IMPOSSIBLE)
        now, number = splat(t), splat(0.0)
        for phone in range(phones):
            arriving, arriving_start = loop + load(entry, phone * LANES), now
            score, start = arriving, now
            for state in range(phone * states, (phone + 1) * states):
                at = 2 * LANES * state
                staying, staying_start = load(tokens, at), load(tokens, at + LANES)
                score = maximum(arriving, staying) + (splat(emission[np.uint64(state)]) - shift)
                start = if_greater(arriving, staying, arriving_start, staying_start)
                store(tokens, at, score)
                store(tokens, at + LANES, start)
                arriving, arriving_start = staying, staying_start
            peak = maximum(peak, load(tokens, 2 * LANES * phone * states))
            best_phone = if_greater(score, best, number, best_phone)
            best_start = if_greater(score, best, start, best_start)
            best = maximum(score, best)
            number = number + splat(1.0)
        store(history, 3 * LANES * t, best_phone)
        store(history, 3 * LANES * t + LANES, best_start)
        store(history, 3 * LANES * t + 2 * LANES, shift + best if t == len(loglikes) - 1 else shift)
        loop, shift = best, peak


@kernel
def _trace_back(history: np.ndarray, grammars: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    length = len(history)
    phones, frames = np.empty((grammars, length), np.int32), np.empty((grammars, length), np.int32)
    firsts, costs = np.full(grammars, length), np.zeros(grammars)
    for t in range(length):
        for g in range(grammars):
            costs[g] -= history[t, 2, g]
    for g in range(grammars):
        end = length if costs[g] < -_IMPOSSIBLE / 2 else 0  # too short for one whole phone
        while end > 0:
            start = int(history[end - 1, 1, g])
            firsts[g] -= 1
            phones[g, firsts[g]], frames[g, firsts[g]] = history[end - 1, 0, g], end - start
            end = start
    return phones, frames, firsts, costs
