"""First-order statistics of a GMM-HMM: how an utterance sounds in each state of each phone."""

import numpy as np

_POSTERIOR_SCALE = 0.5


def state_statistics(loglikes: np.ndarray, features: np.ndarray) -> np.ndarray:
    """[states, 1 + dimension]: each state's share of the frames, by likelihood alone, and their summed features."""
    posteriors = loglikes - loglikes.max(axis=1, keepdims=True)
    posteriors *= _POSTERIOR_SCALE
    np.exp(np.maximum(posteriors, -30, out=posteriors), out=posteriors)  # denormal numbers are slow
    weights = 1 / posteriors.sum(axis=1, keepdims=True)
    return posteriors.T @ np.column_stack([weights, weights * features])
