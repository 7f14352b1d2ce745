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
from phonolid.decoder.network import unit_rms
from phonolid.decoder.recogniser import Recogniser
from phonolid.decoder.speech import Speech
from phonolid.decoder.whisper import WhisperEncoder, find_encoder
from phonolid.models.counts import Counts
from phonolid.system.tokenizer import Tokens

LOCATION_VARIABLE = "PHONOLID_ENCODER"


@storable
class EncoderSettings(Settings):
    model: str = "openai/whisper-small"
    """A name on Hugging Face, or a folder."""
    layers: tuple[PositiveInt, ...] = Field((6, 7), min_length=1)


@functools.cache
def load_encoder(name: str, layers: tuple[int, ...]) -> WhisperEncoder:
    return WhisperEncoder(find_encoder(name), layers)


@storable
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

    def tokenize(self, pieces: Sequence[Speech], is_speech: Sequence[np.ndarray] | None = None) -> Tokens:
        """For each layer, two blocks of sums: of the frames, and of their distance from the piece's mean.

        `is_speech` saves running the recogniser, if it has just heard these pieces.
        """
        sums = np.zeros((2 * len(self.settings.layers), len(pieces), 1, 1 + self.encoder.width), np.float32)
        seconds = np.zeros(len(pieces))
        for row, piece in enumerate(pieces):
            frames = np.flatnonzero(piece.kept)[
                is_speech[row] if is_speech else self.recogniser.listen(piece.features).is_speech
            ]
            if piece.samples is not None and len(frames):
                seconds[row] = len(frames) / FRAMES_PER_SECOND
                for n, layer in enumerate(self.encoder(piece.samples, self.recogniser.features.sample_rate, frames)):
                    normed = unit_rms(layer)[0]
                    sums[2 * n : 2 * n + 2, row, 0, 0] = len(normed)
                    sums[2 * n : 2 * n + 2, row, 0, 1:] = (
                        normed.sum(axis=0),
                        np.abs(normed - normed.mean(axis=0)).sum(axis=0),
                    )
        return Tokens([Counts((), (), tuple(sums))], seconds)
