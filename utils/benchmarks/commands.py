"""The commands besides `identify` and `run`."""

import io
import itertools
import json
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile
from scipy.special import softmax

from benchmarks.material import WAV_RATE, Material
from benchmarks.timing import PHONOLID, Row, command_usage, second_core
from phonolid.base.files import write_lines
from phonolid.identify.result import Result

_MILLION, _FILES = 1_000_000, 100_000


def _labelled_folder(material: Material, minutes: float) -> Path:
    mean_seconds = np.mean([len(samples) for _, samples in material.clips]) / WAV_RATE
    return material.files(round(minutes * 60 / mean_seconds))[0]


def _adapt(material: Material, minutes: float, *arguments: str) -> Row:
    output = ["--force", "-o", str(material.folder / "adapted.zip")]
    return second_core([*PHONOLID, *arguments, _labelled_folder(material, minutes), *output], f"{minutes} minutes")


def _beside_identify(material: Material, command: str, minutes: float = 60) -> Row:
    folder = _labelled_folder(material, minutes)
    ours, least = (command_usage([*PHONOLID, name, folder]) for name in (command, "identify"))
    return Row(least.seconds / ours.seconds, f"the speed of `identify` on the same {minutes} minutes: {ours}")


def _info(material: Material) -> Row:
    ours, other = command_usage([*PHONOLID, "info"]), command_usage([*PHONOLID, "identify", material.files(1)[0]])
    return Row(other.seconds / ours.seconds, f"the speed of `identify` on one clip: {ours}")


def _rate(arguments: list[str | Path], count: int, lines: str) -> Row:
    usage = command_usage([*PHONOLID, *arguments])
    return Row(count / 1000 / usage.seconds, f"a thousand a second, start-up included; {count:,} {lines}: {usage}")


def _silent_files(material: Material, count: int) -> list[Path]:
    """Distinct WAV files of 0.1 s. The `data` commands read only their headers."""
    wav = io.BytesIO()
    soundfile.write(wav, np.zeros(WAV_RATE // 10), WAV_RATE, format="WAV")
    paths = [material.folder / "silent" / str(n // 1000) / f"{n}.wav" for n in range(count)]
    for path in itertools.filterfalse(Path.exists, paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(wav.getvalue())
    return paths


def _data_check(material: Material, files: int = _FILES, segments: int = 1) -> Row:
    folder, count = material.folder / f"check-{files}-{segments}", files * segments
    write_lines(folder / "wav.scp", (f"u{n:07d} {path}" for n, path in enumerate(_silent_files(material, files))))
    write_lines(folder / "utt2spk", (f"u{n:07d} s{n // 300:04d}" for n in range(count)))
    write_lines(folder / "utt2lang", (f"u{n:07d} l{n % 50}" for n in range(count)))
    if segments > 1:
        lines = (f"u{n:07d} u{n // segments:07d} 0.0{n % segments} 0.0{n % segments}9" for n in range(count))
        write_lines(folder / "segments", lines)
    return _rate(["data", "check", folder], count, f"utterances in {files:,} files")


def _data_import(material: Material) -> Row:
    table, paths = material.folder / "table.csv", _silent_files(material, _FILES)
    rows = (f"{path.relative_to(material.folder)},l{n % 50},s{n // 30}" for n, path in enumerate(paths))
    write_lines(table, ["path,language,speaker", *rows])
    return _rate(["data", "import", table, material.folder / "imported"], _FILES, "rows, each with its file")


def _evaluate(material: Material, count: int = _MILLION) -> Row:
    scores, key = material.folder / "scores.tsv", material.folder / "key"
    truth = np.arange(count) % 14
    values = np.random.default_rng(0).normal(size=(count, 14)) + 2 * np.eye(14)[truth]
    header, cells = "\t".join(["segmentid", *(f"l{n}" for n in range(14))]), ["u%d", *["%.4f"] * 14]
    np.savetxt(scores, np.column_stack([np.arange(count), values]), cells, "\t", header=header, comments="")
    write_lines(key, (f"u{n} l{language}" for n, language in enumerate(truth)))
    return _rate(["evaluate", scores, "--key", key], count, "trials of 14 languages")


def _evaluate_output(material: Material, count: int = 20_000) -> Row:
    output, key, languages = material.folder / "output.jsonl", material.folder / "key", [f"l{n}" for n in range(14)]
    truth = np.arange(count) % 14
    posteriors = softmax(np.random.default_rng(0).normal(size=(count, 14)) + 2 * np.eye(14)[truth], axis=1)
    results = (
        Result(f"u{n}", "ok", languages[row.argmax()], row.max(), dict(zip(languages, row, strict=True)), 5.0)
        for n, row in enumerate(posteriors)
    )
    write_lines(output, (json.dumps(result.as_dict()) for result in results))
    write_lines(key, (f"u{n} l{language}" for n, language in enumerate(truth)))
    return _rate(["evaluate", output, "--key", key], count, "lines of `identify`, with bootstrap intervals")


def _help(material: Material) -> Row:
    ours, least = command_usage([*PHONOLID, "--help"]), command_usage([sys.executable, "-c", "import click"])
    return Row(least.seconds / ours.seconds, f"the speed of starting Python with click: {ours}")


ROWS: dict[str, Callable[[Material], Row]] = {
    "train": lambda material: _adapt(material, 120, "train"),
    "enroll": lambda material: _adapt(material, 10, "enroll", "--language", "my-village"),
    "enroll_accent": lambda material: _adapt(material, 5, "enroll", "--language", "en"),
    "audit": lambda material: _beside_identify(material, "audit"),
    "evaluate_audio": lambda material: _beside_identify(material, "evaluate"),
    "evaluate_output": _evaluate_output,
    "info": _info,
    "data_check": _data_check,
    "data_check_small": lambda material: _data_check(material, 1000),
    "data_check_segments": lambda material: _data_check(material, segments=_MILLION // _FILES),
    "data_import": _data_import,
    "evaluate": _evaluate,
    "evaluate_small": lambda material: _evaluate(material, 1000),
    "help": _help,
}
