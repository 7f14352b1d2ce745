"""Whisper's encoder and language head, with 8-bit weights, on the real length of the audio."""

import functools
import hashlib
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import Field, PositiveInt

from phonolid.base.errors import PhonolidError
from phonolid.base.settings import Settings
from phonolid.base.storage import storable
from phonolid.decoder.features import spliced
from phonolid.decoder.nnet.transformer import MASKED, CrossAttention, FeedForward, LayerNorm, SelfAttention, dense, gelu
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
    logits: np.ndarray | None
    """[spans, Whisper's languages], from the language head."""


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

    @functools.cached_property
    def modules(self) -> tuple[_Encoder, _LanguageHead | None]:
        """Reading and rounding the weights takes a second, so it waits until they are needed."""
        encoder = _Encoder(self._files, self._depth, self._config["encoder_attention_heads"])
        return encoder, _LanguageHead(self._files, self._language_tokens) if self._language_tokens else None

    def __call__(
        self, samples: np.ndarray, rate: int, frames: np.ndarray, spans: Sequence[slice] = (slice(None),)
    ) -> Encoded:
        """Only the 10 ms `frames` that are listed are encoded. The language head attends to each span of steps."""
        encoder, head = self.modules
        mels = log_mels(samples, rate, frames[:_MOST_FRAMES], self._config["num_mel_bins"])
        speech_steps = -(-len(mels) // STRIDE)
        if head:
            mels = np.pad(mels, [(0, _TRAILING_FRAMES), (0, 0)], constant_values=SILENT_LEVEL)[:_MOST_FRAMES]
        outputs = encoder(mels)
        layers = [outputs[layer - 1][:speech_steps] for layer in self._settings.layers]
        if not head:
            return Encoded(layers, None)
        masks = np.full((len(spans), len(outputs[-1])), MASKED, np.float32)
        for mask, span in zip(masks, spans, strict=True):
            mask[:speech_steps][span] = mask[speech_steps:] = 0
        return Encoded(layers, head(outputs[-1], masks))


class _Encoder:
    def __init__(self, files: WhisperFiles, depth: int, heads: int) -> None:
        self._convolutions = dense(files, "encoder.conv1"), dense(files, "encoder.conv2")
        self._positions = files["encoder.embed_positions.weight"]
        names = (f"encoder.layers.{n}" for n in range(depth))
        self._layers = [(SelfAttention(files, name, heads), FeedForward(files, name)) for name in names]

    def __call__(self, mels: np.ndarray) -> list[np.ndarray]:
        """Each layer's output."""
        for convolution, stride in zip(self._convolutions, (1, STRIDE), strict=True):
            mels = gelu(convolution(spliced(mels, 1, 1, stride)))
        hidden, outputs = mels + self._positions[: len(mels)], []
        for attention, feed_forward in self._layers:
            hidden = hidden + attention(hidden)
            hidden += feed_forward(hidden)
            outputs.append(hidden)
        return outputs


class _LanguageHead:
    """The decoder's first step. A lone token's self-attention is just its own value."""

    def __init__(self, files: WhisperFiles, tokens: Sequence[int]) -> None:
        config, table = files.json("config.json"), "decoder.embed_tokens.weight"
        start = config["decoder_start_token_id"]
        self._start = files.rows(table, start, start) + files.rows("decoder.embed_positions.weight", 0, 0)
        self._languages = files.rows(table, tokens[0], tokens[-1])
        self._first_norm, self._last_norm = (LayerNorm(files, f"{part}.layer_norm") for part in ("encoder", "decoder"))
        self._layers = [
            (
                LayerNorm(files, f"{name}.self_attn_layer_norm"),
                dense(files, f"{name}.self_attn.v_proj"),
                dense(files, f"{name}.self_attn.out_proj"),
                CrossAttention(files, name, config["decoder_attention_heads"]),
                FeedForward(files, name),
            )
            for name in (f"decoder.layers.{n}" for n in range(config["decoder_layers"]))
        ]

    def __call__(self, last_layer: np.ndarray, masks: np.ndarray) -> np.ndarray:
        encoded, hidden = self._first_norm(last_layer), np.tile(self._start, (len(masks), 1))
        for norm, value, output, attention, feed_forward in self._layers:
            hidden += output(value(norm(hidden)))
            hidden += attention(hidden, encoded, masks)
            hidden += feed_forward(hidden)
        return self._last_norm(hidden) @ self._languages.T
