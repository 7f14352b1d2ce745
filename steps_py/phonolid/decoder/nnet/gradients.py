"""The network's loss, and back-propagation."""

import numpy as np

from phonolid.decoder.nnet.examples import UNLABELLED, Minibatch
from phonolid.decoder.nnet.network import Weights, array_module, forward, unit_rms
from phonolid.decoder.nnet.optimiser import Precision

DISTILLATION = "_distillation"
"""The name of the head that predicts a pretrained encoder's frames. The finished network does not keep it."""
_DISTILLATION_WEIGHT = 80
"""Of its mean squared error, beside each other head's cross-entropy."""


def gradients(
    weights: Weights, dilations: tuple[int, ...], batch: Minibatch, precision: Precision
) -> tuple[Weights, np.ndarray]:
    """Of the summed losses; and each head's loss per step. `weights` and the gradients are in `precision`."""
    inputs = precision.cast(batch.inputs)
    stream, traces = forward(weights, dilations, inputs)
    top, top_scale = unit_rms(stream)
    xp, result, losses = array_module(top), {}, []
    error = xp.zeros_like(top)
    for head in [*range(batch.labels.shape[1]), *[DISTILLATION] * (f"head{DISTILLATION}" in weights)]:
        outputs = precision.restore(top @ weights[f"head{head}"] + weights[f"head_bias{head}"])
        if isinstance(head, int):
            losses.append(_cross_entropy(outputs, batch.labels[:, head]))
        else:
            losses.append(
                _squared_error(outputs, precision.restore(precision.cast(batch.embeddings)), batch.has_embedding)
            )
        slopes = precision.cast(outputs)
        result[f"head{head}"], result[f"head_bias{head}"] = top.T @ slopes, slopes.sum(axis=0)
        error += slopes @ weights[f"head{head}"].T
    error = _through_rms(error, top, top_scale)
    for n, (trace, dilation) in reversed(list(enumerate(zip(traces, dilations, strict=True)))):
        hidden = error @ weights[f"reduce{n}"].T
        hidden *= xp.sign(trace.hidden)
        result[f"reduce{n}"], result[f"expand{n}"] = trace.hidden.T @ error, trace.context.T @ hidden
        result[f"bias{n}"] = hidden.sum(axis=0)
        before, normed, after = xp.hsplit(hidden @ weights[f"expand{n}"].T, 3)
        normed[:-dilation] += before[dilation:]
        normed[dilation:] += after[:-dilation]
        normed[0] += before[:dilation].sum(axis=0)  # the first and last steps stood in for those beyond the ends
        normed[-1] += after[-dilation:].sum(axis=0)
        error += _through_rms(normed, trace.normed, trace.scale)
    result["input"] = inputs.T @ error
    return result, np.array(losses)


def _cross_entropy(logits: np.ndarray, labels: np.ndarray) -> float:
    """Leaves the loss's slopes in `logits`."""
    is_labelled = labels != UNLABELLED
    right = np.flatnonzero(is_labelled), labels[is_labelled]
    logits -= logits.max(axis=1, keepdims=True)
    np.exp(logits, out=logits)
    logits *= (is_labelled / logits.sum(axis=1))[:, None]
    loss = -np.log(logits[right] + 1e-20).sum() / len(logits)
    logits[right] -= 1
    logits /= len(logits)
    return float(loss)


def _squared_error(outputs: np.ndarray, targets: np.ndarray, has_target: np.ndarray) -> float:
    """Leaves the loss's slopes in `outputs`."""
    outputs -= targets
    outputs[~has_target] = 0
    loss = _DISTILLATION_WEIGHT * np.vdot(outputs, outputs) / outputs.size
    outputs *= 2 * _DISTILLATION_WEIGHT / outputs.size
    return float(loss)


def _through_rms(error: np.ndarray, normed: np.ndarray, scale: np.ndarray) -> np.ndarray:
    return (error - normed * (array_module(error).linalg.vecdot(error, normed)[:, None] / error.shape[1])) * scale
