"""Whisper's encoder and language head, run by ONNX Runtime with 8-bit weights, on the real length of the audio."""

import functools
import hashlib
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field, PositiveInt

from phonolid.base.errors import PhonolidError
from phonolid.base.settings import Settings
from phonolid.base.storage import storable
from phonolid.decoder.features import spliced
from phonolid.decoder.nnet.onnx_graph import OnnxGraph
from phonolid.decoder.nnet.whisper_files import WhisperFiles
from phonolid.decoder.nnet.whisper_input import SILENT_LEVEL, log_mels

STRIDE = 2
_MOST_FRAMES = 3000
_TRAILING_FRAMES = 60
"""The language head has only met speech that silence follows, and is right more often with a little of it."""


@storable("EncoderSettings", "model layers language_head")
class EncoderSettings(Settings):
    model: str = "openai/whisper-small"
    """A name on Hugging Face, or a folder."""
    layers: tuple[PositiveInt, ...] = Field((6, 7), min_length=1)
    """Counted from 1."""
    language_head: bool = False
    """Also run Whisper's own language detector, which needs every layer."""


class Encoded(NamedTuple):
    layers: list[np.ndarray]
    """Each [steps, width], with one step for every `STRIDE` frames."""
    language_logits: np.ndarray | None
    """[spans, Whisper's languages]."""


class WhisperEncoder:
    def __init__(self, files: WhisperFiles, settings: EncoderSettings) -> None:
        self._files, self._settings, self._config = files, settings, files.json("config.json")
        if self._config.get("model_type") != "whisper" or max(settings.layers) > self._config["encoder_layers"]:
            raise PhonolidError(
                f"{files.folder} is not a Whisper model with {max(settings.layers)} encoder layers. "
                "Choose another, or a lower layer."
            )
        self.width = self._config["d_model"]
        self._depth = self._config["encoder_layers"] if settings.language_head else max(settings.layers)
        self._language_tokens = []
        if settings.language_head:
            self._language_tokens = sorted(files.json("generation_config.json")["lang_to_id"].values())
        self.languages = len(self._language_tokens)

    @functools.cached_property
    def checksum(self) -> str:
        """Of the encoder's layers that are run."""
        digest, layers = hashlib.sha256(), "|".join(map(str, range(self._depth)))
        for name in filter(re.compile(rf"encoder\.(conv|embed|layers\.({layers})\.)").match, self._files.names):
            digest.update(self._files[name].data)
        return digest.hexdigest()

    def __call__(
        self, samples: np.ndarray, rate: int, frames: np.ndarray, spans: Sequence[slice] = (slice(None),)
    ) -> Encoded:
        """Only the 10 ms `frames` that are listed are encoded. The language head attends to each span of steps."""
        mels = log_mels(samples, rate, frames[:_MOST_FRAMES], self._config["num_mel_bins"])
        speech_steps = -(-len(mels) // STRIDE)
        if self._settings.language_head:
            mels = np.pad(mels, [(0, _TRAILING_FRAMES), (0, 0)], constant_values=SILENT_LEVEL)[:_MOST_FRAMES]
        steps = np.arange(0, len(mels), STRIDE)
        inputs = {
            "mels": spliced(mels, 1, 1)[None],
            "neighbours": np.clip(steps[:, None] + np.arange(-1, 2), 0, len(mels) - 1),
            "positions": self._positions[: len(steps)],
        }
        if not self._settings.language_head:
            return Encoded([output[0] for output in self.session.run(None, inputs)], None)
        inputs["mask"] = np.full((len(spans), len(steps)), -1e4, np.float32)
        for mask, span in zip(inputs["mask"], spans, strict=True):
            mask[span] = mask[speech_steps:] = 0
        inputs["start"] = np.tile(self._start_token, (len(spans), 1))
        *layers, logits = self.session.run(None, inputs)
        return Encoded([layer[0, :speech_steps] for layer in layers], logits)

    @functools.cached_property
    def session(self) -> Any:
        graph = OnnxGraph(self._files)
        layers = self._encoder_layers(graph)
        outputs = [layers[layer - 1] for layer in self._settings.layers]
        if self._settings.language_head:
            outputs.append(self._language_head(graph, graph.norm(layers[-1], "encoder.layer_norm")))
        return graph.session(outputs)

    @functools.cached_property
    def _positions(self) -> np.ndarray:
        return self._files["encoder.embed_positions.weight"]

    @functools.cached_property
    def _start_token(self) -> np.ndarray:
        token = self._config["decoder_start_token_id"]
        embedding = self._files.rows("decoder.embed_tokens.weight", token, token)
        return embedding + self._files.rows("decoder.embed_positions.weight", 0, 0)

    def _encoder_layers(self, graph: OnnxGraph) -> list[str]:
        hidden = graph.gelu(graph.dense(graph.input("mels"), "encoder.conv1"))
        hidden = graph.node("Gather", hidden, graph.input("neighbours", np.int64), axis=1)
        hidden = graph.gelu(graph.dense(graph.reshape(hidden, 1, -1, 3 * self.width), "encoder.conv2"))
        hidden, outputs = graph.node("Add", hidden, graph.input("positions")), []
        for n in range(self._depth):
            layer, heads = f"encoder.layers.{n}", self._config["encoder_attention_heads"]
            normed = graph.norm(hidden, f"{layer}.self_attn_layer_norm")
            projected = [graph.dense(normed, f"{layer}.self_attn.{part}_proj") for part in "qkv"]
            attended = graph.node("MultiHeadAttention", *projected, domain="com.microsoft", num_heads=heads)
            hidden = graph.node("Add", hidden, graph.dense(attended, f"{layer}.self_attn.out_proj"))
            hidden = _feed_forward(graph, hidden, layer)
            outputs.append(hidden)
        return outputs

    def _language_head(self, graph: OnnxGraph, encoded: str) -> str:
        """The decoder's first step, once for each span. A lone token's self-attention is just its own value."""
        hidden, mask = graph.input("start"), graph.input("mask")
        for layer in (f"decoder.layers.{n}" for n in range(self._config["decoder_layers"])):
            value = graph.dense(graph.norm(hidden, f"{layer}.self_attn_layer_norm"), f"{layer}.self_attn.v_proj")
            hidden = graph.node("Add", hidden, graph.dense(value, f"{layer}.self_attn.out_proj"))
            normed = graph.norm(hidden, f"{layer}.encoder_attn_layer_norm")
            attended = self._cross_attention(graph, normed, encoded, mask, f"{layer}.encoder_attn")
            hidden = _feed_forward(graph, graph.node("Add", hidden, attended), layer)
        first, last = self._language_tokens[0], self._language_tokens[-1]
        embeddings = graph.constant(self._files.rows("decoder.embed_tokens.weight", first, last).T)
        return graph.node("MatMul", graph.norm(hidden, "decoder.layer_norm"), embeddings)

    def _cross_attention(self, graph: OnnxGraph, hidden: str, encoded: str, mask: str, name: str) -> str:
        """With so few queries it is cheaper to project them than to project every frame to a key and a value."""
        heads = self._config["decoder_attention_heads"]
        keys, values = (self._files[f"{name}.{part}_proj.weight"].reshape(heads, -1, self.width) for part in "kv")
        queries = graph.reshape(graph.dense(hidden, f"{name}.q_proj"), 0, heads, -1)
        queries = graph.node("Transpose", queries, perm=[1, 0, 2])
        queries = graph.node("MatMul", queries, graph.constant(keys * keys.shape[1] ** -0.5))
        scores = graph.node("MatMul", queries, graph.node("Transpose", encoded, perm=[0, 2, 1]))
        pooled = graph.node("MatMul", graph.node("Softmax", graph.node("Add", scores, mask)), encoded)
        attended = graph.node("MatMul", pooled, graph.constant(values.swapaxes(1, 2)))
        attended = graph.reshape(graph.node("Transpose", attended, perm=[1, 0, 2]), 0, -1)
        attended = graph.node("Add", attended, graph.constant(self._files[f"{name}.v_proj.bias"]))
        return graph.dense(attended, f"{name}.out_proj")


def _feed_forward(graph: OnnxGraph, hidden: str, layer: str) -> str:
    wide = graph.gelu(graph.dense(graph.norm(hidden, f"{layer}.final_layer_norm"), f"{layer}.fc1"))
    return graph.node("Add", hidden, graph.dense(wide, f"{layer}.fc2"))
