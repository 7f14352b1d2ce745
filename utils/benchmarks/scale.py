"""The recipe on much more data, with open14's recognisers. The ratio is 1 if time grows in step with the data."""

import itertools
import shutil
from collections.abc import Callable

import numpy as np
import soundfile

from benchmarks.material import ROOT, WAV_RATE, Material
from benchmarks.timing import PHONOLID, Row, Usage, command_usage
from phonolid.base.errors import PhonolidError
from phonolid.base.files import write_lines

_LANGUAGES, _SEGMENT_SECONDS, _SEGMENTS_PER_RECORDING = 50, 1.5, 400
_PERTURBED = """
data:
  copies: {{of: [train, dev], augment: {copies}}}
train: copies
test: test
systems:
  prlm_gaussian: {{tokenizers: [en, zh, fa, multi], backend: gaussian}}
  talm: {{tokenizers: en_talm}}
  best: {{tokenizers: network, scorer: lda}}
"""
_SHORT = """
data:
  many: {folder}/train
  few: {folder}/test
train: many
test: few
folds: 3
systems:
  prlm_gaussian: {{tokenizers: en, backend: gaussian}}
  best: {{tokenizers: network, scorer: lda}}
"""


def _run(material: Material, text: str) -> Usage:
    if material.config.stem != "open14":
        raise PhonolidError("it needs exp/open14.")
    config = material.folder / "scale.yaml"
    config.write_text(f"base: {ROOT / 'conf/open14.yaml'}\n{text}")
    try:
        return command_usage([*PHONOLID, "run", "--config", config], 2)
    finally:
        shutil.rmtree("exp/scale", ignore_errors=True)


def _more_speech(material: Material) -> Row:
    small, large = (_run(material, _PERTURBED.format(copies=copies)) for copies in (1, 10))
    return Row(10 * small.seconds / large.seconds, f"ten perturbed copies of train and dev: {large}; one: {small}")


def _short_utterances(material: Material, count: int) -> Usage:
    """Overlapping stretches of one long file, with made-up labels: only the time and the memory mean anything."""
    folder, random = material.folder / f"short-{count}", np.random.default_rng(0)
    audio = np.concatenate([samples for _, samples in material.clips])
    folder.mkdir()
    soundfile.write(folder / "0.wav", audio, WAV_RATE)
    for name, size in {"train": count, "test": count // 20}.items():
        recordings = range(size // _SEGMENTS_PER_RECORDING + 1)
        for n in itertools.filterfalse(lambda n: (folder / f"{n}.wav").exists(), recordings):
            (folder / f"{n}.wav").symlink_to("0.wav")
        starts = random.uniform(0, len(audio) / WAV_RATE - _SEGMENT_SECONDS, size)
        segments = (
            f"u{n} r{n // _SEGMENTS_PER_RECORDING} {at:.2f} {at + _SEGMENT_SECONDS:.2f}" for n, at in enumerate(starts)
        )
        write_lines(folder / name / "wav.scp", (f"r{n} {folder}/{n}.wav" for n in recordings))
        write_lines(folder / name / "segments", segments)
        write_lines(folder / name / "utt2lang", (f"u{n} l{n % _LANGUAGES}" for n in range(size)))
        write_lines(folder / name / "utt2spk", (f"u{n} {name}{n % (size // 10)}" for n in range(size)))
    return _run(material, _SHORT.format(folder=folder))


def _more_utterances(material: Material) -> Row:
    small, large = (_short_utterances(material, count) for count in (10_000, 100_000))
    return Row(
        10 * small.seconds / large.seconds, f"100,000 utterances in {_LANGUAGES} languages: {large}; 10,000: {small}"
    )


ROWS: dict[str, Callable[[Material], Row]] = {"scale_speech": _more_speech, "scale_utterances": _more_utterances}
