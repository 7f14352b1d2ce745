"""The recipe on ten times the data, with the shipped recognisers. The ratio is 1 if time grows in step with the data.

The utterances are overlapping stretches of the same audio, with made-up labels: only time and memory mean anything.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.material import WAV_RATE, Material
from benchmarks.timing import PHONOLID, Row, Usage, command_usage
from phonolid.base.files import remove, write_lines

_EXPERIMENT = Path("exp/benchmark_scale")
_SEGMENTS_PER_RECORDING = 100
_PARTS = """
recognisers:
  en: {kind: bundled, name: en}
  zh: {kind: bundled, name: zh}
  fa: {kind: bundled, name: fa}
  multi: {kind: bundled, name: multi}
  network: {kind: bundled}
tokenizers:
  en: {recogniser: en, durations: true}
  zh: {recogniser: zh, durations: true}
  fa: {recogniser: fa, durations: true}
  multi: {recogniser: multi, durations: true}
  en_talm: {recogniser: en, grammar: talm}
  network: {recogniser: network, counts: expected}
"""
_PERTURBED = """
data: {{original: {folder}/train, train: {{of: original, augment: {copies}}}, test: {folder}/test}}
train: train
test: test
systems:
  prlm_gaussian: {{tokenizers: [en, zh, fa, multi], backend: gaussian}}
  talm: {{tokenizers: en_talm}}
  best: {{tokenizers: network, scorer: lda}}
"""
_SHORT = """
data: {{train: {folder}/train, test: {folder}/test}}
train: train
test: test
folds: 3
systems:
  prlm_gaussian: {{tokenizers: en, backend: gaussian}}
  best: {{tokenizers: network, scorer: lda}}
"""


def _corpus(material: Material, count: int, seconds: float, languages: int) -> Path:
    """A folder with the data directories `train`, of `count` utterances, and `test`."""
    folder, random = material.folder / f"scale-{count}-{seconds}", np.random.default_rng(0)
    audio = np.concatenate([samples for _, samples in material.clips])
    folder.mkdir()
    soundfile.write(folder / "audio.wav", audio, WAV_RATE)
    for name, size in {"train": count, "test": max(count // 20, languages)}.items():
        recordings = [f"{name}{n}" for n in range(-(-size // _SEGMENTS_PER_RECORDING))]
        for recording in recordings:
            (folder / f"{recording}.wav").symlink_to("audio.wav")
        starts = random.uniform(0, len(audio) / WAV_RATE - seconds, size)
        segments = (
            f"{name}-{n} {recordings[n // _SEGMENTS_PER_RECORDING]} {at:.2f} {at + seconds:.2f}"
            for n, at in enumerate(starts)
        )
        write_lines(folder / name / "wav.scp", (f"{recording} {folder}/{recording}.wav" for recording in recordings))
        write_lines(folder / name / "segments", segments)
        write_lines(folder / name / "utt2lang", (f"{name}-{n} l{n % languages}" for n in range(size)))
        write_lines(folder / name / "utt2spk", (f"{name}-{n} {name}{n % (6 * languages)}" for n in range(size)))
    return folder


def _run(material: Material, text: str) -> Usage:
    config = material.folder / f"{_EXPERIMENT.name}.yaml"
    config.write_text(_PARTS + text)
    try:
        remove(_EXPERIMENT)
        return command_usage([*PHONOLID, "run", "--config", config], 2)
    finally:
        remove(_EXPERIMENT)


def _more_speech(material: Material, minutes: int = 30) -> Row:
    folder = _corpus(material, 10 * minutes, seconds=6, languages=14)
    small, large = (_run(material, _PERTURBED.format(folder=folder, copies=copies)) for copies in (1, 10))
    return Row(10 * small.seconds / large.seconds, f"ten perturbed copies of {minutes} minutes: {large}; one: {small}")


def _more_utterances(material: Material, count: int = 2500) -> Row:
    folders = (_corpus(material, size, seconds=1.5, languages=50) for size in (count, 10 * count))
    small, large = (_run(material, _SHORT.format(folder=folder)) for folder in folders)
    return Row(
        10 * small.seconds / large.seconds, f"{10 * count:,} utterances in 50 languages: {large}; {count:,}: {small}"
    )


ROWS: dict[str, Callable[[Material], Row]] = {"scale_speech": _more_speech, "scale_utterances": _more_utterances}
