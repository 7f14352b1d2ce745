"""Exact Viterbi search of a phone loop, for many unigram grammars at once: each grammar is one vector lane."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from phonolid.decoder.simd import LANES, aligned, if_greater, kernel, load, maximum, splat, store

_IMPOSSIBLE = -1e30
_RESCALE_FRAMES = 16
"""Scores are brought back to zero this often, since float32 would lose their differences."""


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
        self._stay = (scale * np.log(stay)).astype(np.float32).ravel()
        self._states = tuple(range(stay.shape[1]))  # the compiler knows a tuple's length, and unrolls a loop over it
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
            emission, history = aligned(self._stay.size), aligned(len(loglikes), 3, LANES)
            _search(loglikes, self._scale, self._stay, self._states, entry, tokens, emission, history)
            phones, frames = np.empty((2, used, len(loglikes)), np.int32)
            firsts, costs = np.empty(used, np.int64), np.zeros(used)
            _trace_back(history, phones, frames, firsts, costs)
            paths += [PhonePath(phones[g, firsts[g] :], frames[g, firsts[g] :], costs[g]) for g in range(used)]
        return paths


@kernel
def _search(
    loglikes: np.ndarray,
    scale: float,
    stay: np.ndarray,
    states: tuple[int, ...],
    entry: np.ndarray,
    tokens: np.ndarray,
    emission: np.ndarray,
    history: np.ndarray,
) -> None:
    """A token is a score and the frame at which its phone began.

    For each frame, `history` gets the best phone to end there, that phone's first frame, and what was then subtracted
    from all scores. The last frame gets the final score instead.
    """
    for state in range(len(stay)):
        store(tokens, 2 * LANES * state, splat(_IMPOSSIBLE))
        store(tokens, 2 * LANES * state + LANES, splat(0.0))
    loop = splat(0.0)
    for t in range(len(loglikes)):
        for state in range(len(stay)):
            emission[state] = scale * loglikes[t, state] + stay[state]
        now = splat(t)
        for phone in range(len(entry)):
            arriving, arriving_start = loop + load(entry, phone * LANES), now
            for n in range(len(states)):
                state = phone * len(states) + n
                at = 2 * LANES * state
                staying, staying_start = load(tokens, at), load(tokens, at + LANES)
                store(tokens, at, maximum(arriving, staying) + splat(emission[np.uint64(state)]))
                store(tokens, at + LANES, if_greater(arriving, staying, arriving_start, staying_start))
                arriving, arriving_start = staying, staying_start
        best, best_phone, best_start, number = splat(_IMPOSSIBLE), splat(0.0), splat(0.0), splat(0.0)
        for phone in range(len(entry)):
            at = 2 * LANES * ((phone + 1) * len(states) - 1)
            score = load(tokens, at)
            best_phone = if_greater(score, best, number, best_phone)
            best_start = if_greater(score, best, load(tokens, at + LANES), best_start)
            best = maximum(score, best)
            number = number + splat(1.0)
        shift = splat(0.0) if (t + 1) % _RESCALE_FRAMES else _rescale(tokens)
        store(history, 3 * LANES * t, best_phone)
        store(history, 3 * LANES * t + LANES, best_start)
        store(history, 3 * LANES * t + 2 * LANES, best if t == len(loglikes) - 1 else shift)
        loop = best - shift


@njit
def _rescale(tokens: np.ndarray) -> Any:
    peak = splat(_IMPOSSIBLE)
    for at in range(0, tokens.size, 2 * LANES):
        peak = maximum(peak, load(tokens, at))
    for at in range(0, tokens.size, 2 * LANES):
        store(tokens, at, load(tokens, at) - peak)
    return peak


@kernel
def _trace_back(
    history: np.ndarray, phones: np.ndarray, frames: np.ndarray, firsts: np.ndarray, costs: np.ndarray
) -> None:
    """Each grammar's path fills its row of `phones` and `frames`, from its entry of `firsts` to the end."""
    length = len(history)
    for t in range(length):
        for g in range(len(costs)):
            costs[g] -= history[t, 2, g]
    for g in range(len(costs)):
        first = length
        end = length if costs[g] < -_IMPOSSIBLE / 2 else 0  # too short for one whole phone
        while end > 0:
            start = int(history[end - 1, 1, g])
            first -= 1
            phones[g, first], frames[g, first] = history[end - 1, 0, g], end - start
            end = start
        firsts[g] = first
