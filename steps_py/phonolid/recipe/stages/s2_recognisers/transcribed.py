"""Put features and pronunciations together, as a recogniser learns from them."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from phonolid.base.errors import PhonolidError
from phonolid.corpus.pronunciation import Word
from phonolid.kaldi.training import TranscribedSet, least_frames
from phonolid.recipe.stages.s1_features import Features
from phonolid.recipe.stages.s2_recognisers.pronounce import Pronounce


class Transcribed(NamedTuple):
    name: str
    features: Features
    pronounce: Pronounce


def utterance_key(position: int, utterance: str) -> str:
    """Unique across a recogniser's data sets."""
    return f"{position:03d}-{utterance}"


def gather(data: Sequence[Transcribed]) -> tuple[TranscribedSet, dict[tuple[str, str], str]]:
    """The utterances that have both speech and phones, and why each other one is left out."""
    transcripts: dict[str, list[Word]] = {}
    frames: dict[str, int] = {}
    left_out = {}
    for position, (name, features, pronounce) in enumerate(data):
        pronounced, length = pronounce.read(), Counter[str]()
        for chunk in features.all_chunks():
            length[chunk.utterance] += chunk.frames
        for utterance in [*length, *(key for key in pronounced if key not in length)]:
            if isinstance(words := pronounced[utterance], str):
                left_out[name, utterance] = words
            elif length[utterance] < least_frames(words):
                left_out[name, utterance] = "it has too little speech for its text"
            else:
                transcripts[key := utterance_key(position, utterance)], frames[key] = words, length[utterance]
    if not transcripts:
        cause, count = Counter(left_out.values()).most_common(1)[0]
        raise PhonolidError(f"No utterance can be used; for {count}, {cause}. Check `text` and `pronunciations`.")

    def read() -> Iterator[tuple[str, np.ndarray]]:
        for position, source in enumerate(data):
            for utterance, chunks in itertools.groupby(source.features.read_all(), lambda chunk: chunk[0].utterance):
                if (key := utterance_key(position, utterance)) in transcripts:
                    yield key, np.concatenate([speech.features for _, speech in chunks])

    return TranscribedSet(transcripts, frames, read), left_out
