"""The other commands, and the recipe itself."""

import re
import shutil
import sys
from collections import defaultdict
from collections.abc import Callable

import numpy as np
import soundfile

from benchmarks.material import ROOT, WAV_RATE, Material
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


def _data_check(material: Material) -> Row:
    folder = material.folder / "million"
    write_lines(folder / "wav.scp", [f"r {material.long_file(1)}"])
    tables = {"segments": "u{0:07d} r {1} {1}.9", "utt2spk": "u{0:07d} s{1}", "utt2lang": "u{0:07d} l{2}"}
    for name, line in tables.items():
        write_lines(folder / name, (line.format(n, n // 300, n % 50) for n in range(_MILLION)))
    ours = command_usage([*PHONOLID, "data", "check", folder])
    least = command_usage([sys.executable, "-c", _SPLIT_LINES, *(folder / name for name in tables)])
    return Row(
        least.seconds / ours.seconds, f"Python's speed at just splitting the lines, a million utterances: {ours}"
    )


def _evaluate(material: Material) -> Row:
    scores, key = material.folder / "scores.tsv", material.folder / "key"
    truth = np.arange(_MILLION) % 14
    values = np.column_stack(
        [np.arange(_MILLION), np.random.default_rng(0).normal(size=(_MILLION, 14)) + 2 * np.eye(14)[truth]]
    )
    np.savetxt(
        scores,
        values,
        ["u%d", *["%.4f"] * 14],
        "\t",
        header="\t".join(["segmentid", *(f"l{n}" for n in range(14))]),
        comments="",
    )
    write_lines(key, (f"u{n} l{language}" for n, language in enumerate(truth)))
    ours = command_usage([*PHONOLID, "evaluate", scores, "--key", key])
    least = command_usage([sys.executable, "-c", _SPLIT_LINES, scores, key])
    return Row(
        least.seconds / ours.seconds,
        f"Python's speed at just splitting the lines, a million trials of 14 languages: {ours}",
    )


def _help(material: Material) -> Row:
    ours, least = command_usage([*PHONOLID, "--help"]), command_usage([sys.executable, "-c", "import click"])
    return Row(least.seconds / ours.seconds, f"the speed of starting Python with click: {ours}")


def _recipe(material: Material) -> Row:
    """The demo from nothing, stage by stage. The report is part of stage 8."""
    command_usage([*PHONOLID, "run", "--stop-stage", "0"], 2)
    config = material.folder / "benchmark.yaml"
    shutil.copy(ROOT / "conf/demo.yaml", config)
    stages, totals = defaultdict(list), []
    for cores in (1, 2):
        shutil.rmtree("exp/benchmark", ignore_errors=True)
        totals.append(command_usage([ROOT / "run.sh", "--config", config], cores))
        for stage, seconds in re.findall(
            r"Stage (\d).*?built \d+ steps? in (\d+) s", (ROOT / "exp/benchmark/run.log").read_text(), re.DOTALL
        ):
            stages[stage].append(seconds)
    shutil.rmtree("exp/benchmark")
    by_stage = ", ".join(f"{stage}: {'/'.join(own)}" for stage, own in stages.items())
    return Row(
        totals[0].seconds / totals[1].seconds,
        f"two cores against one, the demo: {totals[1]} against {totals[0]}; seconds by stage {by_stage}",
    )


ROWS: dict[str, Callable[[Material], Row]] = {
    "features": _features,
    "train": lambda material: _teach(material, 120, "train"),
    "enroll": lambda material: _teach(material, 10, "enroll", "--language", "new"),
    "data_check": _data_check,
    "evaluate": _evaluate,
    "help": _help,
    "recipe": _recipe,
}
