"""Cuts of a set length: from within long utterances, or joined from short ones."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from phonolid.audio.source import Source
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.reading import read_whole


class Cut(NamedTuple):
    utterance: Utterance
    seconds: float
    clips: tuple[str, ...]
    """The utterances that it was made from."""
    speakers: int = 1


def split(utterances: Sequence[Utterance], seconds: Mapping[str, float], length: float) -> Iterator[Cut]:
    """Divide each utterance into equal segments of about `length`. No audio is left out."""
    for u in utterances:
        count = max(1, round(seconds[u.id] / length))
        if count == 1:
            yield Cut(u, seconds[u.id], (u.id,))
            continue
        edges = np.linspace(u.start, u.start + seconds[u.id], count + 1).round(3).tolist()
        for n, (start, end) in enumerate(itertools.pairwise(edges)):
            segment = u._replace(id=f"{u.id}-{n:04d}", recording=u.recording or u.id, start=start, end=end, text=None)
            yield Cut(segment, end - start, (u.id,))


def join(
    utterances: Sequence[Utterance], length: float, folder: Path, rate: int = 16000, prefix: str = ""
) -> Iterator[Cut]:
    """String each language's clips together, one speaker after another, and write WAV files of exactly `length`.

    What is left of a language after its last whole cut is not used.
    """
    folder.mkdir(parents=True, exist_ok=True)
    by_language = defaultdict(list)
    for u in sorted(utterances, key=lambda u: (u.language or "", u.group, u.id)):
        by_language[u.language].append(u)
    numbers = itertools.count()
    for language, clips in by_language.items():
        for samples, parts in _slices(clips, round(length * rate), rate):
            name = f"{prefix}cut{next(numbers):06d}"
            soundfile.write(path := folder / f"{name}.wav", samples, rate, "PCM_16")
            cut = Utterance(name, Source(str(path)), language, parts[0].group)
            yield Cut(cut, length, tuple(u.id for u in parts), len({u.group for u in parts}))


def _slices(clips: list[Utterance], size: int, rate: int) -> Iterator[tuple[np.ndarray, list[Utterance]]]:
    waiting, parts = np.empty(0, np.float32), []
    for clip, samples in read_whole(clips, rate):
        gain = 0.5 / max(np.abs(samples).max(initial=0), 1e-4)  # clips come at very different levels
        waiting = np.concatenate([waiting, samples * gain])
        parts.append(clip)
        while len(waiting) >= size:
            yield waiting[:size], parts
            waiting = waiting[size:]
            parts = [clip] if len(waiting) else []
