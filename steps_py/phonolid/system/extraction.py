"""From audio to the speech that tokenizers decode. The recipe, `train` and `identify` all go this way."""

import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from phonolid.audio.chunking import Chunk, cut_chunks
from phonolid.audio.recording import Audio
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.reading import utterance_blocks
from phonolid.decoder.features import FeatureSettings
from phonolid.decoder.speech import Speech, find_speech, no_speech


class SpeechChunk(NamedTuple):
    chunk: Chunk
    speech: Speech
    speed: float = 1.0
    """How many times faster than the chunk its perturbed copy is."""


def extract_speech(chunk: Chunk, settings: FeatureSettings) -> SpeechChunk:
    return SpeechChunk(chunk, find_speech(chunk.samples, settings))


def extract_with_copies(
    utterance: Utterance, audio: Audio, settings: FeatureSettings, copies: int = 0
) -> Iterator[list[SpeechChunk]]:
    """For each chunk of an utterance: its speech, followed by that of `copies` perturbed copies."""
    random = np.random.default_rng(zlib.crc32(utterance.id.encode(errors="replace")))
    for chunk in cut_chunks(utterance_blocks(utterance, audio, settings.sample_rate), settings.sample_rate):
        original = extract_speech(chunk, settings)
        yield [original, *(_perturbed(original, settings, random) for _ in range(copies))]


def _perturbed(original: SpeechChunk, settings: FeatureSettings, random: np.random.Generator) -> SpeechChunk:
    from phonolid.audio.perturbation import perturb  # slow to import, and seldom needed

    if not original.speech.seconds:  # noise added to silence is not speech
        return SpeechChunk(original.chunk, no_speech(settings))
    samples, speed = perturb(original.chunk.samples, settings.sample_rate, random)
    return SpeechChunk(original.chunk, find_speech(samples, settings), speed)


def busiest_channel(speech_seconds: Sequence[float]) -> int:
    """The channel that answers for a recording. Two speakers are never pooled: they may not share a language."""
    return int(np.argmax(speech_seconds))
