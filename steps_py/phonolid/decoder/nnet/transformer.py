"""The parts of a Transformer, with 8-bit dense layers."""

import numpy as np

from phonolid.decoder.nnet.integer_layer import IntegerLayer
from phonolid.decoder.nnet.whisper_files import WhisperFiles
from phonolid.decoder.simd import LANES, exp2, kernel, load, maximum, splat, store

MASKED = -1e30
_LOG2_E = 1.4426950408889634


def dense(tensors: WhisperFiles, *names: str) -> IntegerLayer:
    """Layers that share their input, side by side. A convolution is a dense layer over spliced frames."""
    weights = [tensors[f"{name}.weight"].swapaxes(1, -1) for name in names]
    biases = [tensors[f"{n}.bias"] if f"{n}.bias" in tensors else np.zeros(len(weights[0])) for n in names]
    stacked = np.concatenate(weights) if len(names) > 1 else weights[0]
    return IntegerLayer(stacked.reshape(len(stacked), -1).T, np.concatenate(biases))


class LayerNorm:
    def __init__(self, tensors: WhisperFiles, name: str) -> None:
        self._gains, self._biases = tensors[f"{name}.weight"], tensors[f"{name}.bias"]

    def __call__(self, hidden: np.ndarray) -> np.ndarray:
        result = np.empty(hidden.shape, np.float32)
        _normalise(hidden, np.linalg.vecdot(hidden, hidden), hidden.sum(axis=1), self._gains, self._biases, result)
        return result


class FeedForward:
    def __init__(self, tensors: WhisperFiles, layer: str) -> None:
        self._norm = LayerNorm(tensors, f"{layer}.final_layer_norm")
        self._expand, self._reduce = dense(tensors, f"{layer}.fc1"), dense(tensors, f"{layer}.fc2")

    def __call__(self, hidden: np.ndarray) -> np.ndarray:
        return self._reduce(gelu(self._expand(self._norm(hidden))))


class SelfAttention:
    def __init__(self, tensors: WhisperFiles, layer: str, heads: int) -> None:
        self._heads, self._norm = heads, LayerNorm(tensors, f"{layer}.self_attn_layer_norm")
        self._project = dense(tensors, *(f"{layer}.self_attn.{part}_proj" for part in "qkv"))
        self._output = dense(tensors, f"{layer}.self_attn.out_proj")

    def __call__(self, hidden: np.ndarray) -> np.ndarray:
        projected = self._project(self._norm(hidden)).reshape(len(hidden), 3, self._heads, -1)
        attended = np.empty_like(projected[:, 0], order="C")
        for head, (queries, keys, values) in enumerate(projected.transpose(2, 1, 0, 3)):
            attended[:, head] = attend(queries, keys, values, keys.shape[1] ** -0.5)
        return self._output(attended.reshape(hidden.shape))


class CrossAttention:
    """With few queries, it is cheaper to project them than to project every frame to a key and a value."""

    def __init__(self, tensors: WhisperFiles, layer: str, heads: int) -> None:
        name, self._norm = f"{layer}.encoder_attn", LayerNorm(tensors, f"{layer}.encoder_attn_layer_norm")
        self._query, self._output = dense(tensors, f"{name}.q_proj"), dense(tensors, f"{name}.out_proj")
        keys, values, biases = (
            np.split(tensors[f"{name}.{part}"], heads) for part in ("k_proj.weight", "v_proj.weight", "v_proj.bias")
        )
        self._keys = [IntegerLayer(weights) for weights in keys]
        self._values = [IntegerLayer(weights.T, bias) for weights, bias in zip(values, biases, strict=True)]

    def __call__(self, hidden: np.ndarray, encoded: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """`mask` is [queries, frames], and is added to every head's scores."""
        heads = len(self._keys)
        queries = self._query(self._norm(hidden)).reshape(len(hidden), heads, -1).swapaxes(0, 1)
        projected = np.concatenate([layer(query) for layer, query in zip(self._keys, queries, strict=True)])
        pooled = attend(projected, encoded, encoded, queries.shape[2] ** -0.5, np.tile(mask, (heads, 1)))
        by_head = zip(self._values, pooled.reshape(heads, len(hidden), -1), strict=True)
        return self._output(np.concatenate([layer(frames) for layer, frames in by_head], axis=1))


def attend(
    queries: np.ndarray, keys: np.ndarray, values: np.ndarray, scale: float, mask: np.ndarray | None = None
) -> np.ndarray:
    padded = np.empty((len(queries), len(keys) + -len(keys) % LANES), np.float32)
    scores, padded[:, len(keys) :] = padded[:, : len(keys)], MASKED
    np.matmul(queries, keys.T, out=scores)
    if mask is not None:
        scores += mask
    _softmax(padded, scale * _LOG2_E, np.empty(LANES, np.float32))
    return scores @ values


def gelu(values: np.ndarray) -> np.ndarray:
    """In place, if the values fill whole vectors."""
    flat = np.pad(values.ravel(), (0, -values.size % LANES)) if values.size % LANES else values.ravel()
    _gelu(flat)
    return flat[: values.size].reshape(values.shape)


@kernel
def _gelu(values: np.ndarray) -> None:
    """The normal distribution function is within 2e-4 of this logistic one."""
    for at in range(0, len(values), LANES):
        x = load(values, at)
        low = maximum(x, splat(-8.0))
        exponent = low * (splat(-1.5976 * _LOG2_E) - low * low * splat(0.070566 * _LOG2_E))
        store(values, at, x / (splat(1.0) + exp2(exponent)))


@kernel
def _softmax(scores: np.ndarray, gain: float, lanes: np.ndarray) -> None:
    """Of each row times `gain`, to base 2."""
    width = scores.shape[1]
    for first in range(0, len(scores) * width, width):
        peaks = splat(MASKED)
        for at in range(first, first + width, LANES):
            peaks = maximum(peaks, load(scores, at))
        store(lanes, 0, peaks)
        peak = lanes[0]
        for lane in range(LANES):
            peak = lanes[lane] if lanes[lane] > peak else peak
        totals = splat(0.0)
        for at in range(first, first + width, LANES):
            # The floor keeps the products that follow clear of denormal numbers, which are slow.
            powers = exp2(maximum((load(scores, at) - splat(peak)) * splat(gain), splat(-60.0)))
            store(scores, at, powers)
            totals = totals + powers
        store(lanes, 0, totals)
        total = np.float32(0)
        for lane in range(LANES):
            total += lanes[lane]
        for at in range(first, first + width, LANES):
            store(scores, at, load(scores, at) * splat(np.float32(1) / total))


@kernel
def _normalise(
    hidden: np.ndarray, squares: np.ndarray, sums: np.ndarray, gains: np.ndarray, biases: np.ndarray, result: np.ndarray
) -> None:
    width = hidden.shape[1]
    for row in range(len(hidden)):
        mean = np.float32(sums[row] / width)
        scale = np.float32((max(squares[row] / width - mean * mean, 0) + 1e-5) ** -0.5)
        for k in range(width):
            result[row, k] = (hidden[row, k] - mean) * scale * gains[k] + biases[k]
