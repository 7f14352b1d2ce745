"""Train the network of `decoder.network` on frame labels, with NumPy."""

import functools
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from pydantic import Field, PositiveInt

from phonolid.base.settings import Settings
from phonolid.decoder.features import spliced
from phonolid.decoder.frames import STRIDE
from phonolid.decoder.nnet.network import INPUT_CONTEXT, SPEECH_LOG_ODDS, Network, Weights, forward, unit_rms

UNLABELLED = -1
PARTS = 2
"""Each update's batch has this many parts, which may run on as many threads without changing the result."""
_CHUNKS_PER_PART, _CHUNK_FRAMES = 48, 48 * STRIDE
_LEARNING_RATE, _WARM_UP, _DECAY_SHARE, _WEIGHT_DECAY = 4e-3, 30, 0.7, 0.1
_MIXING_NOISE, _OFFSET_NOISE = 0.06, 0.15
_EMBEDDING_DIMENSION, _EMBEDDING_SAMPLES = 96, 600


class NetworkShape(Settings):
    width: int = Field(160, ge=8)
    inner: int = Field(384, ge=8)
    dilations: tuple[PositiveInt, ...] = Field((1, 1, 2, 3, 2), min_length=1)
    updates: PositiveInt = 4000


def train_network(
    shape: NetworkShape,
    features: np.ndarray,
    labels: np.ndarray,
    sizes: Sequence[int],
    states_per_phone: int,
    threads: int,
) -> Network:
    """`labels` is [frames, heads], and `sizes` each head's number of classes. The heads are those of `Network`."""
    weights = initial_weights(shape, features.shape[1], sizes)
    optimiser = _Optimiser(weights)

    def part(seed: tuple[int, int]) -> tuple[Weights, float]:
        inputs, frames = _draw_batch(features, np.random.default_rng(seed))
        return gradients(weights, shape.dilations, inputs, labels[frames])

    losses = []
    with ThreadPoolExecutor(threads) as pool:
        for update in range(1, shape.updates + 1):
            parts = list(pool.map(part, [(update, n) for n in range(PARTS)]))
            rate = _LEARNING_RATE * min(
                update / _WARM_UP, 1, (shape.updates + 1 - update) / shape.updates / _DECAY_SHARE
            )
            step = functools.partial(optimiser.step, [own for own, _ in parts], update, rate)
            list(pool.map(step, weights))
            losses += [loss for _, loss in parts]
            if update % 50 == 0:
                logging.getLogger(__name__).info(
                    "update %d of %d, loss %.2f", update, shape.updates, np.mean(losses[-100:])
                )
    return _finished(weights, shape, features, labels, (sizes[1] // states_per_phone, states_per_phone))


def initial_weights(shape: NetworkShape, dimension: int, sizes: Sequence[int]) -> Weights:
    random = np.random.default_rng(0)

    def matrix(rows: int, columns: int, gain: float = 1.0) -> np.ndarray:
        return (random.standard_normal((rows, columns)) * gain / np.sqrt(rows)).astype(np.float32)

    weights = {"input": matrix((2 * INPUT_CONTEXT + 1) * dimension, shape.width)}
    for n in range(len(shape.dilations)):
        weights[f"expand{n}"], weights[f"bias{n}"] = (
            matrix(3 * shape.width, shape.inner),
            np.zeros(shape.inner, np.float32),
        )
        weights[f"reduce{n}"] = matrix(shape.inner, shape.width, 0.3)
    for n, size in enumerate(sizes):
        weights[f"head{n}"], weights[f"head_bias{n}"] = matrix(shape.width, size, 0.1), np.zeros(size, np.float32)
    return weights


def gradients(
    weights: Weights, dilations: tuple[int, ...], inputs: np.ndarray, labels: np.ndarray
) -> tuple[Weights, float]:
    """Of the heads' summed cross-entropy per step, in which the last head counts double; and that loss."""
    stream, traces = forward(weights, dilations, inputs)
    top, top_scale = unit_rms(stream)
    result, error, loss = {}, np.zeros_like(top), 0.0
    for head, column in enumerate(labels.T):
        steps = np.flatnonzero(column != UNLABELLED)
        share, right = (1 + (head == labels.shape[1] - 1)) / (2 * len(top)), (np.arange(len(steps)), column[steps])
        outputs = top[steps] @ weights[f"head{head}"]
        outputs += weights[f"head_bias{head}"]
        outputs -= outputs.max(axis=1, keepdims=True)
        np.exp(outputs, out=outputs)
        outputs *= share / outputs.sum(axis=1, keepdims=True)
        loss -= share * float(np.log(outputs[right] / share + 1e-20).sum())
        outputs[right] -= share
        result[f"head{head}"], result[f"head_bias{head}"] = top[steps].T @ outputs, outputs.sum(axis=0)
        error[steps] += outputs @ weights[f"head{head}"].T
    error = _through_rms(error, top, top_scale)
    for n, (trace, dilation) in reversed(list(enumerate(zip(traces, dilations, strict=True)))):
        hidden = error @ weights[f"reduce{n}"].T
        hidden *= trace.hidden > 0
        result[f"reduce{n}"], result[f"expand{n}"] = trace.hidden.T @ error, trace.context.T @ hidden
        result[f"bias{n}"] = hidden.sum(axis=0)
        before, now, after = np.hsplit(hidden @ weights[f"expand{n}"].T, 3)
        normed = now.copy()
        normed[:-dilation] += before[dilation:]
        normed[dilation:] += after[:-dilation]
        normed[0] += before[:dilation].sum(axis=0)  # the first and last steps stood in for those beyond the ends
        normed[-1] += after[-dilation:].sum(axis=0)
        error += _through_rms(normed, trace.normed, trace.scale)
    result["input"] = inputs.T @ error
    return result, loss


def _through_rms(error: np.ndarray, normed: np.ndarray, scale: np.ndarray) -> np.ndarray:
    return (error - normed * (np.einsum("td,td->t", error, normed)[:, None] / error.shape[1])) * scale


def _draw_batch(features: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Random stretches, end to end, each with its cepstra slightly mixed as another voice or channel would mix them."""
    frames = (random.integers(len(features), size=(_CHUNKS_PER_PART, 1)) + np.arange(_CHUNK_FRAMES)) % len(features)
    size = features.shape[1]
    mixing = np.eye(size, dtype=np.float32) + _MIXING_NOISE * random.standard_normal(
        (len(frames), size, size), np.float32
    )
    chunks = features[frames].astype(np.float32) @ mixing
    chunks += _OFFSET_NOISE * random.standard_normal((len(frames), 1, size), np.float32)
    return spliced(chunks.reshape(-1, size), INPUT_CONTEXT, INPUT_CONTEXT, STRIDE), frames.ravel()[::STRIDE]


class _Optimiser:
    """Muon for the hidden matrices, which needs far fewer updates than Adam; Adam for the heads and biases."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._means = {name: np.zeros_like(values) for name, values in weights.items()}
        self._squares = {name: np.zeros_like(values) for name, values in weights.items()}

    def step(self, parts: list[Weights], update: int, rate: float, name: str) -> None:
        values, mean, square = self._weights[name], self._means[name], self._squares[name]
        gradient = functools.reduce(np.add, (part[name] for part in parts))
        mean += 0.1 * (gradient - mean)
        if name.startswith(("input", "expand", "reduce")):
            values *= 1 - rate * _WEIGHT_DECAY
            values -= rate * 0.2 * max(values.shape) ** 0.5 * _orthogonalised(0.1 * gradient + 0.9 * mean)
        else:
            square += 0.01 * (gradient**2 - square)
            values -= rate * mean / (np.sqrt(square / (1 - 0.99**update)) + 1e-9)


def _orthogonalised(matrix: np.ndarray) -> np.ndarray:
    """Five Newton-Schulz iterations bring every singular value near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    matrix = matrix / (np.linalg.norm(matrix) + np.float32(1e-12))
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (-4.775 * gram + 2.0315 * (gram @ gram)) @ matrix
    return matrix


def _finished(
    weights: Weights, shape: NetworkShape, features: np.ndarray, labels: np.ndarray, states: tuple[int, int]
) -> Network:
    sample = labels[:: max(1, len(labels) // 2_000_000), 1]
    occupancy = np.bincount(sample[sample != UNLABELLED], minlength=states[0] * states[1]) + 1
    log_priors = np.log(occupancy / occupancy.sum()).reshape(states).astype(np.float32)
    halved = {name: values.astype(np.float16) for name, values in weights.items()}
    network = Network(halved, shape.dilations, log_priors, np.empty(0), np.empty(0))
    stretches = [
        slice(at, at + _CHUNK_FRAMES) for at in np.linspace(0, len(features) - 1, _EMBEDDING_SAMPLES, dtype=int)
    ]
    top = np.concatenate(
        [network.top_layer(features[s].astype(np.float32))[labels[s, 0][::STRIDE] == 1] for s in stretches]
    )
    # A small network is less sure of speech, and must not be held to a margin that it never reaches.
    usual_odds = np.median((top @ weights["head0"] + weights["head_bias0"]) @ [-1, 1])
    halved = halved | {
        "head_bias0": halved["head_bias0"] + np.array([0, max(0, SPEECH_LOG_ODDS - usual_odds / 2.5)], np.float16)
    }
    variances, directions = np.linalg.eigh(np.cov(top.T))
    whitener = (directions / np.sqrt(np.maximum(variances, 1e-4)))[:, ::-1][:, :_EMBEDDING_DIMENSION]
    return replace(
        network, weights=halved, centre=top.mean(axis=0), whitener=np.ascontiguousarray(whitener, np.float32)
    )
