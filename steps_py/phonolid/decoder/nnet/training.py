"""Train the network on Kaldi's alignments and, if there are any, on a pretrained encoder's frames."""

import functools
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, PositiveInt

from phonolid.base import storage
from phonolid.base.settings import Settings
from phonolid.decoder.nnet.examples import UNLABELLED, ExamplePool
from phonolid.decoder.nnet.gradients import DISTILLATION, gradients
from phonolid.decoder.nnet.network import SPEECH_LOG_ODDS, Network, Weights, forward, unit_rms
from phonolid.decoder.nnet.optimiser import Moments, choose_precision, update_weights

PARTS = 2
"""Each update's batch has this many parts, which may run on as many threads without changing the result."""
_STEPS_PER_PART = 2304
_LEARNING_RATE, _WARM_UP, _DECAY_SHARE = 4e-3, 30, 0.7
_UPDATES_PER_CHECKPOINT = 100
_EMBEDDING_DIMENSION, _EMBEDDING_STEPS = 144, 50_000
_POOLED_BLOCKS = 3


class NetworkShape(Settings):
    width: int = Field(160, ge=8)
    inner: int = Field(384, ge=8)
    dilations: tuple[PositiveInt, ...] = Field((1, 1, 2, 3, 2), min_length=1)
    updates: PositiveInt = 4000
    precision: Literal["float32", "bfloat16"] = "float32"
    """bfloat16 is faster on processors that have it, and needs PyTorch."""


def train_weights(
    shape: NetworkShape, pool: ExamplePool, pdfs: Sequence[int], checkpoint: Path, threads: int
) -> Weights:
    """`pdfs` is each alignment's number of states. Training resumes from `checkpoint`, if that exists."""
    precision = choose_precision(shape.precision)
    heads: dict[int | str, int] = dict(enumerate([2, *pdfs]))
    heads |= {DISTILLATION: pool.embedding_dimension} if pool.embedding_dimension else {}
    weights = initial_weights(shape, pool.draw(1, np.random.default_rng(0)).inputs.shape[1], heads)
    done, moments, losses = 0, Moments.zeros_like(weights), []
    if checkpoint.exists():
        done, weights, stored_moments = storage.load(checkpoint)
        moments = Moments(*stored_moments)

    def part_gradients(cast: Weights, update: int, part: int) -> tuple[Weights, np.ndarray]:
        batch = pool.draw(_STEPS_PER_PART, np.random.default_rng([update, part]))
        return gradients(cast, shape.dilations, batch, precision)

    def descend(parts: Sequence[Weights], update: int, name: str) -> None:
        rate = _LEARNING_RATE * min(update / _WARM_UP, 1, (shape.updates + 1 - update) / shape.updates / _DECAY_SHARE)
        gradient = precision.restore(sum(part[name] for part in parts))
        update_weights(name, gradient, weights, moments, update, rate, precision)

    with ThreadPoolExecutor(threads) as executor:
        for update in range(done + 1, shape.updates + 1):
            cast = {name: precision.cast(values) for name, values in weights.items()}
            parts, part_losses = zip(
                *executor.map(functools.partial(part_gradients, cast, update), range(PARTS)), strict=True
            )
            list(executor.map(functools.partial(descend, parts, update), weights))
            losses += part_losses
            if update % _UPDATES_PER_CHECKPOINT == 0:
                storage.save(checkpoint, (update, weights, moments))
                logging.getLogger(__name__).info(
                    "update %d of %d, losses %s", update, shape.updates, np.mean(losses, axis=0).round(3)
                )
                losses = []
    return weights


def initial_weights(shape: NetworkShape, dimension: int, heads: dict[int | str, int]) -> Weights:
    random = np.random.default_rng(0)

    def matrix(rows: int, columns: int, gain: float = 1.0) -> np.ndarray:
        return (random.standard_normal((rows, columns)) * gain / np.sqrt(rows)).astype(np.float32)

    weights = {"input": matrix(dimension, shape.width)}
    for n in range(len(shape.dilations)):
        weights[f"expand{n}"] = matrix(3 * shape.width, shape.inner)
        weights[f"bias{n}"] = np.zeros(shape.inner, np.float32)
        weights[f"reduce{n}"] = matrix(shape.inner, shape.width, 0.3)
    for head, size in heads.items():
        weights[f"head{head}"], weights[f"head_bias{head}"] = matrix(shape.width, size, 0.1), np.zeros(size, np.float32)
    return weights


def finished_network(weights: Weights, dilations: tuple[int, ...], pool: ExamplePool, states_per_phone: int) -> Network:
    """With state priors, and the principal components of its top layer on clean speech."""
    pdfs = pool.pdfs[:: max(1, len(pool.pdfs) // 2_000_000), 0]
    occupancy = np.bincount(pdfs[pdfs != UNLABELLED], minlength=len(weights["head_bias1"])) + 1
    log_priors = np.log(occupancy / occupancy.sum()).reshape(-1, states_per_phone).astype(np.float32)
    batch = pool.draw(_EMBEDDING_STEPS, np.random.default_rng(0), augment=False)
    top = unit_rms(forward(weights, dilations, batch.inputs)[0])[0][batch.labels[:, 0] == 1]
    # What predicts the encoder's frames matters more than what merely varies.
    projection = weights.get(f"head{DISTILLATION}", np.eye(top.shape[1]))
    variances, directions = np.linalg.eigh(np.cov((top @ projection).T))
    whitener = (projection @ directions / np.sqrt(np.maximum(variances, 1e-4)))[:, ::-1][:, :_EMBEDDING_DIMENSION]
    kept = {name: values.astype(np.float16) for name, values in weights.items() if DISTILLATION not in name}
    # A small network is less sure of speech, and must not be held to a margin that it never reaches.
    usual_odds = np.median((top @ weights["head0"] + weights["head_bias0"]) @ [-1, 1])
    kept["head_bias0"][1] += max(0, SPEECH_LOG_ODDS - usual_odds / 2.5)
    return Network(
        kept, dilations, log_priors, top.mean(axis=0), np.ascontiguousarray(whitener, np.float32), _POOLED_BLOCKS
    )
