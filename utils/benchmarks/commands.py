"""Features, and the commands besides `identify` and `run`."""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.material import WAV_RATE, Material
from benchmarks.timing import PHONOLID, Row, command_usage, processor_seconds, second_core
from phonolid.base.files import write_lines
from phonolid.decoder.features import FeatureSettings
from phonolid.decoder.speech import find_speech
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


def _teach(material: Material, minutes: int, *arguments: str) -> Row:
    mean_seconds = np.mean([len(samples) for _, samples in material.clips]) / WAV_RATE
    folder, _ = material.files(round(minutes * 60 / mean_seconds))
    return second_core(
        [*PHONOLID, *arguments, folder, "--force", "-o", material.folder / "taught.zip"], f"{minutes} minutes"
    )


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


def _help(material: Material) -> Row:
    ours, least = command_usage([*PHONOLID, "--help"]), command_usage([sys.executable, "-c", "import click"])
    return Row(least.seconds / ours.seconds, f"the speed of starting Python with click: {ours}")


ROWS: dict[str, Callable[[Material], Row]] = {
    "features": _features,
    "train": lambda material: _teach(material, 120, "train"),
    "enroll": lambda material: _teach(material, 10, "enroll", "--language", "new"),
    "data_check": _data_check,
    "data_check_small": lambda material: _data_check(material, 1000),
    "data_import": _data_import,
    "evaluate": _evaluate,
    "evaluate_small": lambda material: _evaluate(material, 1000),
    "help": _help,
}
