"""The network's training examples: power spectra with their targets, on disk, from which batches are drawn."""

from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phonolid.decoder.features import FeatureSettings, spliced
from phonolid.decoder.frames import STRIDE
from phonolid.decoder.nnet.augmentation import SpectrumAugmenter
from phonolid.decoder.nnet.network import INPUT_CONTEXT

UNLABELLED = -1
_CROP_FRAMES = 300
"""As long as the window over which features are normalised."""
_NON_SPEECH_SHARE = 0.08
_LANGUAGE_BALANCE = 0.7
"""A language is drawn in proportion to this power of its amount of speech."""
_POWER_OF_BYTE = (10 ** (np.arange(-255, 1) / 20)).astype(np.float32)
"""Spectra are stored in steps of half a decibel below their peak."""


class Example(NamedTuple):
    language: str | None
    """None for sound that is not speech."""
    spectra: np.ndarray
    pdfs: np.ndarray
    """[frames, recognisers]: each frame's state in each alignment, or `UNLABELLED`."""
    embeddings: np.ndarray | None = None
    """A pretrained encoder's frames, evenly spread over the example."""


class Minibatch(NamedTuple):
    """One row for each step of the network."""

    inputs: np.ndarray
    labels: np.ndarray
    """[steps, heads]. The first head tells speech (1) from other sound (0)."""
    embeddings: np.ndarray
    has_embedding: np.ndarray


class ExamplePool:
    def __init__(self, examples: Iterable[Example], settings: FeatureSettings, folder: Path) -> None:
        """The frames go to files in `folder`, so that the corpus need not fit in memory."""
        languages, lengths, widths = [], [], [0, 0, 0]
        with ExitStack() as stack:
            files = [stack.enter_context((folder / name).open("wb")) for name in ("spectra", "pdfs", "embeddings")]
            for language, spectra, pdfs, embeddings in examples:
                decibels = 10 * np.log10(spectra / (spectra.max() + 1e-30) + 1e-30)
                tables = [np.rint(255 + 2 * decibels).clip(0).astype(np.uint8), pdfs.astype(np.int16)]
                tables.append(np.empty((0, 0)) if embeddings is None else embeddings.astype(np.float16))
                for file, table in zip(files, tables, strict=True):
                    file.write(table.tobytes())
                languages.append(language)
                lengths.append((len(spectra), len(tables[2])))
                widths = [max(width, table.shape[1]) for width, table in zip(widths, tables, strict=True)]
        self._starts = np.cumsum([(0, 0), *lengths], axis=0)
        self._spectra, self.pdfs, self._embeddings = (
            np.memmap(file.name, dtype, "r").reshape(-1, width).view(np.ndarray) if width else np.empty((0, 0), dtype)
            for file, dtype, width in zip(files, (np.uint8, np.int16, np.float16), widths, strict=True)
        )
        self.embedding_dimension = widths[2]
        totals = Counter[str | None]()
        for language, (frames, _) in zip(languages, lengths, strict=True):
            totals[language] += frames
        weights = np.diff(self._starts[:, 0]) * np.array([totals[n] for n in languages]) ** (_LANGUAGE_BALANCE - 1)
        is_speech = np.array([language is not None for language in languages])
        self._cumulative = {kind: np.cumsum(weights * (is_speech == kind)) for kind in (False, True)}
        self._augmenter = SpectrumAugmenter(settings, self._interference)

    def draw(self, steps: int, random: np.random.Generator, augment: bool = True) -> Minibatch:
        """Random crops, end to end."""
        crops: list[Minibatch] = []
        while sum(len(crop.inputs) for crop in crops) < steps:
            crops.append(self._crop(random, augment))
        return Minibatch(*(np.concatenate(tables)[:steps] for tables in zip(*crops, strict=True)))

    def _crop(self, random: np.random.Generator, augment: bool) -> Minibatch:
        is_speech = random.random() > _NON_SPEECH_SHARE
        number = self._choose(is_speech, random)
        (first, first_embedding), (length, embeddings) = (
            self._starts[number],
            np.diff(self._starts[number : number + 2], axis=0)[0],
        )
        tempo = self._augmenter.draw_tempo(random) if augment else 1.0
        frames = np.arange(0, min(length, _CROP_FRAMES * tempo), tempo).astype(int).clip(max=length - 1)
        frames += random.integers(length - frames[-1])
        spectra = _POWER_OF_BYTE.take(self._spectra[first + frames])
        features = self._augmenter.features(spectra, random if augment else None, is_speech)
        frames = frames[::STRIDE]
        if embeddings:
            targets = self._embeddings[first_embedding + frames * embeddings // length]
        else:
            targets = np.zeros((len(frames), self.embedding_dimension), np.float16)
        return Minibatch(
            spliced(features, INPUT_CONTEXT, INPUT_CONTEXT, STRIDE),
            np.column_stack([np.full(len(frames), int(is_speech)), self.pdfs[first + frames]]),
            targets,
            np.full(len(frames), embeddings > 0),
        )

    def _choose(self, is_speech: bool, random: np.random.Generator) -> int:
        cumulative = self._cumulative[is_speech]
        return int(np.searchsorted(cumulative, random.uniform(0, cumulative[-1]), side="right"))

    def _interference(self, is_speech: bool, frames: int, random: np.random.Generator) -> np.ndarray:
        number = self._choose(is_speech, random)
        first, last = self._starts[number : number + 2, 0]
        return _POWER_OF_BYTE.take(
            self._spectra[first + (random.integers(last - first) + np.arange(frames)) % (last - first)]
        )
