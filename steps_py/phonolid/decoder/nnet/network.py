"""A small time-delay network: state likelihoods for a phone loop, a speech detector, and frame embeddings."""

import functools
import sys
from collections import deque
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from phonolid.base.storage import storable
from phonolid.decoder.features import spliced
from phonolid.decoder.frames import STRIDE, Frames, NnetOutput
from phonolid.decoder.nnet.integer_layer import IntegerLayer
from phonolid.decoder.simd import kernel

INPUT_CONTEXT = 4
_SOFTENING = 0.7
SPEECH_LOG_ODDS, _SURE, _CHANGE_COST = 3.5, 3.0, 50.0
"""Speech is most of the training data, so it must win by a margin; and it must last about a second to interrupt."""
Weights = dict[str, np.ndarray]


class BlockTrace(NamedTuple):
    """What training needs of one block's forward pass."""

    normed: np.ndarray
    scale: np.ndarray
    context: np.ndarray
    hidden: np.ndarray


def array_module(values: np.ndarray) -> Any:
    """NumPy, or PyTorch when training in bfloat16. The network uses only calls that both have."""
    return sys.modules[type(values).__module__]


def unit_rms(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scale = (array_module(values).linalg.vecdot(values, values)[:, None] / values.shape[1] + 1e-6) ** -0.5
    return values * scale, scale


def forward(
    weights: dict[str, Any], dilations: tuple[int, ...], inputs: np.ndarray, traced: int | None = None
) -> tuple[Any, deque[BlockTrace]]:
    """Residual blocks, each of which sees one step `dilation` before and after. Returns the last block's output.

    With `traced`, only that many of the last blocks keep their traces, so the others' memory is reused while cached.
    """
    stream, traces = inputs @ weights["input"], deque[BlockTrace](maxlen=traced)
    for n, dilation in enumerate(dilations):
        normed, scale = unit_rms(stream)
        context, hidden = _expanded(normed, dilation, weights[f"expand{n}"], weights[f"bias{n}"])
        stream += hidden @ weights[f"reduce{n}"]
        traces.append(BlockTrace(normed, scale, context, hidden))
    return stream, traces


def _expanded(
    normed: np.ndarray, dilation: int, matrix: np.ndarray | IntegerLayer, bias: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The layer's input, and its rectified output."""
    if isinstance(matrix, IntegerLayer):
        return normed, matrix(normed)  # it holds the dilation, the bias and the floor
    xp, context = array_module(normed), _with_neighbours(normed, dilation)
    result = context @ matrix
    result += bias
    return context, xp.maximum(result, xp.zeros(1, dtype=result.dtype), out=result)


def _with_neighbours(values: np.ndarray, dilation: int) -> np.ndarray:
    """The steps before, at and after each step, side by side. The first and last stand in for those beyond the ends."""
    context = array_module(values).empty((len(values), 3, values.shape[1]), dtype=values.dtype)
    context[:dilation, 0], context[dilation:, 0] = values[:1], values[:-dilation]
    context[:, 1] = values
    context[:-dilation, 2], context[-dilation:, 2] = values[dilation:], values[-1:]
    return context.reshape(len(values), 3 * values.shape[1])


@storable("Network", "weights dilations log_priors centre whitener pooled_blocks")
@dataclass(frozen=True)
class Network:
    """Head 0 tells speech from other sound. Head 1 gives the phone loop's states, and any others finer ones."""

    weights: Weights
    dilations: tuple[int, ...]
    log_priors: np.ndarray
    """[phones, states per phone]. The first phone is silence."""
    centre: np.ndarray
    whitener: np.ndarray
    """With `centre`, maps the top layer to its principal components, largest first."""
    pooled_blocks: int = 0
    """How many of the last blocks have their hidden units summed. Format 1 sums its finest states' posteriors."""

    @functools.cached_property
    def _weights(self) -> dict[str, Any]:
        weights: dict[str, Any] = {name: values.astype(np.float32) for name, values in self.weights.items()}
        for n, dilation in enumerate(self.dilations):
            matrix, bias = weights[f"expand{n}"], weights[f"bias{n}"]
            weights[f"expand{n}"] = IntegerLayer(matrix, bias, floor=0, offsets=(-dilation, 0, dilation))
        for name in ("input", "head1", *(f"reduce{n}" for n in range(len(self.dilations)))):
            weights[name] = IntegerLayer(weights[name])
        return weights

    def forward(self, features: np.ndarray) -> Frames:
        inputs = spliced(features, INPUT_CONTEXT, INPUT_CONTEXT, STRIDE)
        stream, traces = forward(self._weights, self.dilations, inputs, self.pooled_blocks)
        top = unit_rms(stream)[0]
        is_speech = self._find_speech(top)
        rows = slice(None) if is_speech.all() else is_speech  # a slice copies nothing
        top = top[rows]
        logits = self._logits(top, 1)
        posteriors, states = _softmax(logits), self.log_priors.shape[1]
        phones = functools.reduce(np.add, (posteriors[:, state::states] for state in range(states)))
        if self.pooled_blocks:
            activations = tuple(trace.hidden[rows] for trace in traces)
        else:
            finest = sum(name.startswith("head_bias") for name in self.weights) - 1
            activations = (_softmax(self._logits(top, finest) * _SOFTENING),)
        steps = NnetOutput(phones, activations, (top - self.centre) @ self.whitener, lagged=not self.pooled_blocks)
        loglikes = np.repeat(logits - self.log_priors.ravel(), STRIDE, axis=0)
        return Frames(loglikes, np.repeat(is_speech, STRIDE)[: len(features)], steps)

    def equals(self, other: object) -> bool:
        return isinstance(other, Network) and all(
            np.array_equal(values, other.weights.get(name, ())) for name, values in self.weights.items()
        )

    def _logits(self, top: np.ndarray, head: int) -> np.ndarray:
        return top @ self._weights[f"head{head}"] + self._weights[f"head_bias{head}"]

    def _find_speech(self, top: np.ndarray) -> np.ndarray:
        logits = self._logits(top, 0)
        return speech_runs(np.clip(logits[:, 1] - logits[:, 0] - SPEECH_LOG_ODDS, -_SURE, _SURE))


@kernel
def speech_runs(log_odds: np.ndarray) -> np.ndarray:
    """The best division into speech and other sound when each change costs something: a two-state Viterbi search."""
    leads = np.empty(len(log_odds))
    lead = 0.0
    for t in range(len(log_odds)):
        leads[t] = lead = min(max(lead, -_CHANGE_COST), _CHANGE_COST) + log_odds[t]
    is_speech = np.empty(len(log_odds), np.bool_)
    threshold = 0.0
    for t in range(len(log_odds) - 1, -1, -1):
        is_speech[t] = leads[t] > threshold
        threshold = -_CHANGE_COST if is_speech[t] else _CHANGE_COST
    return is_speech


def _softmax(logits: np.ndarray) -> np.ndarray:
    shares = logits - logits.max(axis=1, keepdims=True)
    np.exp(shares, out=shares)
    shares /= shares.sum(axis=1, keepdims=True)
    return shares
