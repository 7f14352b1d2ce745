"""Features, and the commands besides `identify` and `run`."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile
from scipy.special import softmax

from benchmarks.material import WAV_RATE, Material
from benchmarks.timing import PHONOLID, Row, command_usage, processor_seconds, second_core
from phonolid.base.files import write_lines
from phonolid.decoder.features import FeatureSettings
from phonolid.decoder.speech import find_speech
from phonolid.identify.result import Result
from phonolid.kaldi.workspace import Workspace

_MILLION = 1_000_000
_SPLIT_LINES = "import sys; [[line.split() for line in open(name)] for name in sys.argv[1:]]"


def _features(material: Material) -> Row:
    folder, seconds = material.files(300)
    space, paths = Workspace(folder, log=False), sorted(folder.rglob("*.wav"))
    space.write("wav.scp", (f"{n} {path.relative_to(folder)}" for n, path in enumerate(paths)))
    settings = FeatureSettings(sample_rate=WAV_RATE)
    ours = processor_seconds(
        lambda: [find_speech(soundfile.read(path, dtype="float32")[0], settings).seconds for path in paths]
    )
    theirs = processor_seconds(
        lambda: space.run("compute-mfcc-feats --dither=0 --num-ceps=20 scp:wav.scp ark:/dev/null")
    )
    return Row(
        theirs / ours,
        f"compute-mfcc-feats at 16 kHz: {seconds / ours:,.0f} against {seconds / theirs:,.0f} × real time",
    )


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


def _beside_splitting(arguments: list[str | Path], tables: list[Path], what: str) -> Row:
    ours, least = command_usage([*PHONOLID, *arguments]), command_usage([sys.executable, "-c", _SPLIT_LINES, *tables])
    return Row(least.seconds / ours.seconds, f"Python's speed at just splitting the lines, {what}: {ours}")


def _data_check(material: Material, count: int = _MILLION) -> Row:
    folder = material.folder / f"check-{count}"
    write_lines(folder / "wav.scp", [f"r {material.long_file(1)}"])
    tables = {"segments": "u{0:07d} r {1} {1}.9", "utt2spk": "u{0:07d} s{1}", "utt2lang": "u{0:07d} l{2}"}
    for name, line in tables.items():
        write_lines(folder / name, (line.format(n, n // 300, n % 50) for n in range(count)))
    return _beside_splitting(["data", "check", folder], [folder / name for name in tables], f"{count:,} utterances")


def _data_import(material: Material, count: int = 100_000) -> Row:
    table, audio = material.folder / "table.csv", material.long_file(1).name
    rows = (f"{audio},l{n % 50},s{n // 30},{n / 30:.2f},{n / 30 + 1:.2f}" for n in range(count))
    write_lines(table, ["path,language,speaker,start,end", *rows])
    return _beside_splitting(["data", "import", table, material.folder / "imported"], [table], f"{count:,} rows")


def _evaluate(material: Material, count: int = _MILLION) -> Row:
    scores, key = material.folder / "scores.tsv", material.folder / "key"
    truth = np.arange(count) % 14
    values = np.random.default_rng(0).normal(size=(count, 14)) + 2 * np.eye(14)[truth]
    header, cells = "\t".join(["segmentid", *(f"l{n}" for n in range(14))]), ["u%d", *["%.4f"] * 14]
    np.savetxt(scores, np.column_stack([np.arange(count), values]), cells, "\t", header=header, comments="")
    write_lines(key, (f"u{n} l{language}" for n, language in enumerate(truth)))
    return _beside_splitting(["evaluate", scores, "--key", key], [scores, key], f"{count:,} trials of 14 languages")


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
    return _beside_splitting(["evaluate", output, "--key", key], [output, key], f"{count:,} lines, with intervals")


def _help(material: Material) -> Row:
    ours, least = command_usage([*PHONOLID, "--help"]), command_usage([sys.executable, "-c", "import click"])
    return Row(least.seconds / ours.seconds, f"the speed of starting Python with click: {ours}")


ROWS: dict[str, Callable[[Material], Row]] = {
    "features": _features,
    "train": lambda material: _adapt(material, 120, "train"),
    "enroll": lambda material: _adapt(material, 10, "enroll", "--language", "my-village"),
    "enroll_accent": lambda material: _adapt(material, 5, "enroll", "--language", "en"),
    "audit": lambda material: _beside_identify(material, "audit"),
    "evaluate_audio": lambda material: _beside_identify(material, "evaluate"),
    "evaluate_output": _evaluate_output,
    "info": _info,
    "data_check": _data_check,
    "data_check_small": lambda material: _data_check(material, 1000),
    "data_import": _data_import,
    "evaluate": _evaluate,
    "evaluate_small": lambda material: _evaluate(material, 1000),
    "help": _help,
}
