"""Muon for the hidden matrices, which needs far fewer updates than Adam; Adam for the heads and biases."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np

from phonolid.base.errors import PhonolidError
from phonolid.decoder.nnet.network import Weights

_WEIGHT_DECAY = 0.1


class Precision(NamedTuple):
    """The type in which matrices are multiplied. Weights and moments always stay in float32."""

    cast: Callable[[np.ndarray], Any]
    restore: Callable[[Any], np.ndarray]


def choose_precision(name: Literal["float32", "bfloat16"]) -> Precision:
    if name == "float32":
        return Precision(np.asarray, np.asarray)
    try:
        import torch
    except ImportError:
        raise PhonolidError(
            "`precision: bfloat16` needs PyTorch. Run `utils/setup.sh training`, or set `precision: float32`."
        ) from None
    torch.set_num_threads(1)
    return Precision(lambda array: torch.from_numpy(array).bfloat16(), lambda tensor: tensor.float().numpy())


class Moments(NamedTuple):
    first: Weights
    second: Weights

    @classmethod
    def zeros_like(cls, weights: Weights) -> Moments:
        return cls(*({name: np.zeros_like(values) for name, values in weights.items()} for _ in cls._fields))


def update_weights(
    name: str, gradient: np.ndarray, weights: Weights, moments: Moments, update: int, rate: float, precision: Precision
) -> None:
    values, mean, square = weights[name], moments.first[name], moments.second[name]
    mean += 0.1 * (gradient - mean)
    if name.startswith(("input", "expand", "reduce")):
        direction = 0.1 * gradient + 0.9 * mean
        direction /= np.linalg.norm(direction) + np.float32(1e-12)
        values *= 1 - rate * _WEIGHT_DECAY
        values -= rate * 0.2 * max(values.shape) ** 0.5 * precision.restore(_orthogonalised(precision.cast(direction)))
    else:
        square += 0.01 * (gradient**2 - square)
        values -= rate * mean / (np.sqrt(square / (1 - 0.99**update)) + 1e-9)


def _orthogonalised(matrix: np.ndarray) -> np.ndarray:
    """Five Newton-Schulz iterations bring every singular value of a matrix of norm 1 near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (-4.775 * gram + 2.0315 * (gram @ gram)) @ matrix
    return matrix
