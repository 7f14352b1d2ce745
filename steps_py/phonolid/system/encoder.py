"""A front end from a pretrained speech encoder: its frames, pooled over time, stand where counts would."""

import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import Field, PositiveInt

from phonolid.base.errors import PhonolidError
from phonolid.base.settings import Settings
from phonolid.base.storage import storable
from phonolid.decoder.features import FRAMES_PER_SECOND
from phonolid.decoder.frames import rows_during
from phonolid.decoder.nnet.network import unit_rms
from phonolid.decoder.nnet.whisper import STRIDE, WhisperEncoder, find_encoder
from phonolid.decoder.recogniser import Recogniser
from phonolid.decoder.speech import Speech
from phonolid.models.counts import Counts
from phonolid.system.tokenizer import TokenStats

LOCATION_VARIABLE = "PHONOLID_ENCODER"


@storable("EncoderSettings", "model layers")
class EncoderSettings(Settings):
    model: str = "openai/whisper-small"
    """A name on Hugging Face, or a folder."""
    layers: tuple[PositiveInt, ...] = Field((6, 7), min_length=1)


@functools.cache
def load_encoder(name: str, layers: tuple[int, ...]) -> WhisperEncoder:
    return WhisperEncoder(find_encoder(name), layers)


@storable("EncoderTokenizer", "recogniser settings checksum")
@dataclass(frozen=True)
class EncoderTokenizer:
    recogniser: Recogniser
    """A network, which says where the speech is."""
    settings: EncoderSettings
    checksum: str
    """Of the weights that the model was trained with."""

    @functools.cached_property
    def encoder(self) -> WhisperEncoder:
        name = os.environ.get(LOCATION_VARIABLE) or self.settings.model
        encoder = load_encoder(name, self.settings.layers)
        if encoder.checksum != self.checksum:
            raise PhonolidError(
                f"The encoder '{name}' has other weights than this model was trained with. "
                f"Set {LOCATION_VARIABLE} to a folder with the original "
                f"{self.settings.model}, or train the model again."
            )
        return encoder

    def relocatable(self) -> "EncoderTokenizer":
        """A bundle holds no absolute path: a folder is then looked for by its name."""
        name = Path(self.settings.model).name if os.path.isabs(self.settings.model) else self.settings.model
        return EncoderTokenizer(self.recogniser, self.settings.model_copy(update={"model": name}), self.checksum)

    def tokenize(self, chunks: Sequence[Speech], is_speech: Sequence[np.ndarray] = ()) -> TokenStats:
        """For each layer, two blocks of sums: of the frames, and of their distance from their mean.

        `is_speech` saves running the recogniser, if it has just heard these chunks.
        """
        verdicts = is_speech or [self.recogniser.forward(chunk.features).is_speech for chunk in chunks]
        firsts = np.cumsum([0, *(len(chunk.spans) for chunk in chunks)])
        sums = np.zeros((len(self.settings.layers), 2, firsts[-1], 1, 1 + self.encoder.width), np.float32)
        seconds = np.zeros(firsts[-1])
        for first, chunk, verdict in zip(firsts, chunks, verdicts, strict=False):
            if chunk.samples is None or not verdict.any():
                continue
            rate, spoken = self.recogniser.features.sample_rate, np.flatnonzero(chunk.kept)[verdict]
            layers = np.array([unit_rms(layer)[0] for layer in self.encoder(chunk.samples, rate, spoken)])
            for row, span in enumerate(chunk.spans, first):
                if (own := layers[:, rows_during(span, verdict, STRIDE)]).size:
                    seconds[row], sums[:, :, row, 0, 0] = verdict[span].sum() / FRAMES_PER_SECOND, own.shape[1]
                    sums[:, 0, row, 0, 1:] = own.sum(axis=1)
                    sums[:, 1, row, 0, 1:] = np.abs(own - own.mean(axis=1, keepdims=True)).sum(axis=1)
        return TokenStats([Counts((), (), tuple(block for layer in sums for block in layer))], seconds, verdicts)
