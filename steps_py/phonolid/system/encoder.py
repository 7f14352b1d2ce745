"""A front end from a pretrained speech encoder: its frames, pooled over time, stand where counts would."""

import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from phonolid.base.errors import PhonolidError
from phonolid.base.storage import storable
from phonolid.decoder.features import FRAMES_PER_SECOND
from phonolid.decoder.frames import rows_during
from phonolid.decoder.nnet.network import unit_rms
from phonolid.decoder.nnet.whisper import STRIDE, EncoderSettings, WhisperEncoder
from phonolid.decoder.nnet.whisper_files import WhisperFiles, find_whisper
from phonolid.decoder.recogniser import Recogniser
from phonolid.decoder.speech import Speech
from phonolid.models.counts import Counts
from phonolid.models.scores import log_softmax
from phonolid.system.tokenizer import TokenStats

LOCATION_VARIABLE = "PHONOLID_ENCODER"


@functools.cache
def load_encoder(settings: EncoderSettings) -> WhisperEncoder:
    return WhisperEncoder(WhisperFiles(find_whisper(settings.model, settings.language_head)), settings)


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
        encoder = load_encoder(self.settings.model_copy(update={"model": name}))
        if encoder.checksum != self.checksum:
            raise PhonolidError(
                f"The encoder '{name}' has other weights than this model was trained with. "
                f"Set {LOCATION_VARIABLE} to a folder with the original "
                f"{self.settings.model}, or train the model again."
            )
        return encoder

    def relocatable(self) -> EncoderTokenizer:
        """A bundle holds no absolute path: a folder is then looked for by its name."""
        name = Path(self.settings.model).name if os.path.isabs(self.settings.model) else self.settings.model
        return EncoderTokenizer(self.recogniser, self.settings.model_copy(update={"model": name}), self.checksum)

    def tokenize(self, chunks: Sequence[Speech], is_speech: Sequence[np.ndarray] = ()) -> TokenStats:
        """For each layer, the sums of its frames and of their distance from their mean; then the language head's
        posteriors, weighted by length. `is_speech` saves running the recogniser, if it has just decoded these chunks.
        """
        verdicts = is_speech or [self.recogniser.forward(chunk.features).is_speech for chunk in chunks]
        firsts = np.cumsum([0, *(len(chunk.spans) for chunk in chunks)])
        sums = np.zeros((len(self.settings.layers), 2, firsts[-1], 1, 1 + self.encoder.width), np.float32)
        posteriors, seconds = np.zeros((firsts[-1], self.encoder.languages, 1), np.float32), np.zeros(firsts[-1])
        for first, chunk, verdict in zip(firsts, chunks, verdicts, strict=False):
            if chunk.samples is None or not verdict.any():
                continue
            rate, frames = self.recogniser.features.sample_rate, np.flatnonzero(chunk.kept)[verdict]
            spans = [rows_during(span, verdict, STRIDE) for span in chunk.spans]
            outputs, logits = self.encoder(chunk.samples, rate, frames, spans)
            layers = np.array([unit_rms(layer)[0] for layer in outputs])
            for row, (span, steps) in enumerate(zip(chunk.spans, spans, strict=True), first):
                if (values := layers[:, steps]).size:
                    seconds[row], sums[:, :, row, 0, 0] = verdict[span].sum() / FRAMES_PER_SECOND, values.shape[1]
                    sums[:, 0, row, 0, 1:] = values.sum(axis=1)
                    sums[:, 1, row, 0, 1:] = np.abs(values - values.mean(axis=1, keepdims=True)).sum(axis=1)
            if logits is not None:
                rows = slice(first, first + len(spans))
                posteriors[rows, :, 0] = np.exp(log_softmax(logits)) * seconds[rows, None]
        blocks = [*(block for layer in sums for block in layer), *[posteriors] * self.settings.language_head]
        return TokenStats([Counts((), (), tuple(blocks))], seconds, verdicts)
