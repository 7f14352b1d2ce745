"""A small time-delay network: state likelihoods for a phone loop, a speech detector, and frame embeddings."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phonolid.base.storage import storable
from phonolid.decoder.features import spliced

STRIDE = 3
"""The network runs on every third frame."""
INPUT_CONTEXT = 4
Weights = dict[str, np.ndarray]


class BlockTrace(NamedTuple):
    """What training needs of one block's forward pass."""

    normed: np.ndarray
    scale: np.ndarray
    context: np.ndarray
    hidden: np.ndarray


def unit_rms(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scale = (np.einsum("td,td->t", values, values)[:, None] / values.shape[1] + np.float32(1e-6)) ** np.float32(-0.5)
    return values * scale, scale


def forward(weights: Weights, dilations: tuple[int, ...], inputs: np.ndarray) -> tuple[np.ndarray, list[BlockTrace]]:
    """Residual blocks, each of which sees one step `dilation` before and after. Returns the last block's output."""
    stream = inputs @ weights["input"]
    traces = []
    for n, dilation in enumerate(dilations):
        normed, scale = unit_rms(stream)
        steps = np.arange(len(stream))[:, None] + np.array([-dilation, 0, dilation])
        context = normed.take(steps, axis=0, mode="clip").reshape(len(stream), -1)
        hidden = context @ weights[f"expand{n}"]
        hidden += weights[f"bias{n}"]
        np.maximum(hidden, 0, out=hidden)
        stream += hidden @ weights[f"reduce{n}"]
        traces.append(BlockTrace(normed, scale, context, hidden))
    return stream, traces


class Network: pass
