"""The phones of a recording with their times, from the fused decoder."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from phonolid.audio.chunking import cut_chunks
from phonolid.audio.recording import Audio, array_audio
from phonolid.base.errors import AudioError, PhonolidError
from phonolid.base.files import PathLike
from phonolid.base.machine import cores
from phonolid.base.parallel import in_processes
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.listing import Row
from phonolid.corpus.reading import map_audio, utterance_blocks
from phonolid.decoder.nnet.network import Network
from phonolid.decoder.recogniser import Recogniser
from phonolid.decoder.timed_phones import TimedPhone, time_phones
from phonolid.decoder.viterbi import Viterbi
from phonolid.identify.inputs import as_utterance
from phonolid.identify.pipes import is_standard_input, open_pipe
from phonolid.system.bundle import DEFAULT_MODEL, load_bundle
from phonolid.system.extraction import extract_speech
from phonolid.system.recognisers import load_recogniser

_NETWORK_SCALE, _GMM_SCALE = 0.5, 0.3
"""Of the acoustics against a flat grammar. Larger scales insert many short phones."""


@dataclass(frozen=True)
class PhoneTranscript:
    channels: dict[int, list[TimedPhone]]
    """For each channel with different speech, counted from 0. Silence is left out."""
    end: float
    """Of the audio, in seconds from the start of the recording."""
    warning: str | None = None

    @property
    def phones(self) -> list[TimedPhone]:
        """Of all channels, in order of time."""
        return sorted(phone for channel in self.channels.values() for phone in channel)


def phones(
    audio: Any,
    rate: int | None = None,
    *,
    recogniser: str | None = None,
    model: PathLike | None = None,
    channel: int | None = None,
    coding: str | None = None,
) -> PhoneTranscript:
    """The phones of a file, or of samples with their `rate`. Without a `recogniser`, the network of `model` decodes."""
    decoder = PhoneDecoder(recogniser, model)
    if not isinstance(audio, str | os.PathLike):
        if rate is None:
            raise PhonolidError("Samples need their sample rate: phones(samples, rate).")
        return decoder.decode(as_utterance("", channel), array_audio(audio, rate, coding))
    ((_, transcript),) = map_audio(decoder.decode, [as_utterance(audio, channel)])
    if isinstance(transcript, AudioError):
        raise AudioError(f"{audio}: {transcript}")
    return transcript


class PhoneDecoder:
    def __init__(self, name: str | None, model: PathLike | None) -> None:
        self._recogniser = recogniser = load_recogniser(name, model) if name else _main_recogniser(model)
        scale = _NETWORK_SCALE if isinstance(recogniser.acoustics, Network) else _GMM_SCALE
        self._search = Viterbi(recogniser.phone_loop(), recogniser.flat_grammar(), scale)

    def decode(self, utterance: Utterance, audio: Audio) -> PhoneTranscript:
        recogniser, rate = self._recogniser, self._recogniser.features.sample_rate
        channels: dict[int, list[TimedPhone]] = {}
        end = utterance.start
        for chunk in cut_chunks(utterance_blocks(utterance, audio, rate), rate):
            end = utterance.start + chunk.start + len(chunk.samples) / rate
            speech = extract_speech(chunk, recogniser.features).speech
            if speech.seconds and (frames := recogniser.forward(speech.features)).seconds:
                (path,) = self._search.best_paths(frames.loglikes)
                decoded = np.flatnonzero(speech.kept)[frames.is_speech]
                timed = time_phones(path, recogniser.phones, decoded, utterance.start + chunk.start)
                if found := [phone for phone in timed if phone.phone not in recogniser.silences]:
                    channels.setdefault(utterance.source.channel or chunk.channels[0], []).extend(found)
        return PhoneTranscript(dict(sorted(channels.items())), round(end, 3), audio.warning)

    def decode_rows(self, rows: list[Row], jobs: int | None) -> Iterable[PhoneTranscript | AudioError]:
        """In order, on all cores unless standard input is among them: workers do not share it."""
        workers = 1 if any(map(is_standard_input, rows)) else min(jobs or cores(), len(rows))
        return in_processes(self._decode_row, rows, workers)

    def _decode_row(self, row: Row) -> PhoneTranscript | AudioError:
        if row.problem:
            return AudioError(row.problem)
        if not is_standard_input(row):
            ((_, transcript),) = map_audio(self.decode, [row.utterance])
            return transcript
        try:
            with open_pipe(row.file, None) as audio:
                return self.decode(row.utterance, audio)
        except AudioError as error:
            return error


def _main_recogniser(model: PathLike | None) -> Recogniser:
    """A model's network or, if it has none, its first recogniser."""
    recognisers = [tokenizer.recogniser for tokenizer in load_bundle(model or DEFAULT_MODEL).tokenizers.values()]
    return next((r for r in recognisers if isinstance(r.acoustics, Network)), recognisers[0])
