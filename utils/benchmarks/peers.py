"""Run Whisper's language detector, and judge its answers beside ours."""

import importlib.util
import json
import sys
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from benchmarks.material import ROOT
from benchmarks.timing import command_usage
from phonolid.base.errors import PhonolidError
from phonolid.base.files import replacing
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.languages import match_language
from phonolid.evaluation.findings import percent
from phonolid.evaluation.intervals import rate_interval

PEERS = ROOT / "exp/peers"
_KEEP_MEMORY = "MALLOC_ARENA_MAX=1", f"MALLOC_MMAP_THRESHOLD_={1 << 30}", f"MALLOC_TRIM_THRESHOLD_={1 << 32}"
"""By default glibc returns Whisper's buffers after every layer, and faulting them in again can double its time."""
Posteriors = dict[str, float]


def whisper_command(size: str, runtime: str, output: Path) -> list[str | Path]:
    """The files to identify follow it."""
    if not all(map(importlib.util.find_spec, ["transformers", "faster_whisper"])):
        raise PhonolidError("Whisper's detector needs `utils/setup.sh benchmark`.")
    name = f"openai/whisper-{size}"
    model = _converted(name) if runtime == "faster-whisper" else name
    return [
        "env",
        *_KEEP_MEMORY,
        sys.executable,
        Path(__file__).with_name("whisper_detector.py"),
        runtime,
        model,
        output,
    ]


def _converted(name: str) -> Path:
    if not (folder := PEERS / Path(name).name).exists():
        converter = [sys.executable, "-m", "ctranslate2.converters.transformers", "--model", name, "--force"]
        with replacing(folder) as new:
            command_usage([*converter, "--output_dir", new, "--quantization", "int8", "--copy_files", "tokenizer.json"])
    return folder


def read_posteriors(output: Path) -> list[Posteriors]:
    """From either side's JSON lines, for files that are named by their numbers."""
    lines = map(json.loads, output.read_text().splitlines())
    return [line["posteriors"] for line in sorted(lines, key=lambda line: int(Path(line["file"]).stem))]


def shared_languages(*sides: Sequence[Posteriors]) -> set[str]:
    return set.intersection(*({name for posteriors in side for name in posteriors} for side in sides))


def forced_error(answers: Sequence[Posteriors], utterances: Sequence[Utterance], languages: Collection[str]) -> str:
    """Of a choice among `languages`, on the utterances that are in one of them. No answer is a wrong answer."""
    errors, speakers = [], []
    for posteriors, utterance in zip(answers, utterances, strict=True):
        if truth := match_language(str(utterance.language), languages):
            errors.append(not posteriors or max(sorted(languages), key=posteriors.__getitem__) != truth)
            speakers.append(utterance.group)
    if not errors:
        return "no such clips"
    return f"{percent(sum(errors) / len(errors), rate_interval(np.array(errors), speakers))} of {len(errors)}"
