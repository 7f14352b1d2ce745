"""`identify`, from start to answer, against Whisper's detector and against real time."""

import functools
import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks.material import Material
from benchmarks.timing import PHONOLID, Row, command_usage, second_core
from phonolid.base.errors import PhonolidError

_IDENTIFY = [*PHONOLID, "identify"]
_CLIPS = 569
_FROM_PYTHON = (
    "import sys, pathlib, phonolid; own = phonolid.load(); [own.identify(f) for f in "
    "pathlib.Path(sys.argv[1]).rglob('*.wav')]"
)


def _warm(material: Material, model: str = "open14") -> Path:
    """Caches compiled code and downloads."""
    folder, _ = material.files(1)
    command_usage([*_IDENTIFY, "--model", model, "--timeline", folder])
    return folder


def _against_whisper(material: Material, model: str, peer: str) -> Row:
    if not importlib.util.find_spec("transformers"):
        raise PhonolidError("Whisper's detector needs `utils/setup.sh benchmark`.")
    detector = [sys.executable, str(Path(__file__).with_name("whisper_detector.py")), peer]
    command_usage([*detector, _warm(material, model)])
    folder, seconds = material.files(_CLIPS)
    ours, theirs = command_usage([*_IDENTIFY, "--model", model, folder]), command_usage([*detector, folder])
    speeds = f"{seconds / ours.seconds:.0f} against {seconds / theirs.seconds:.1f} × real time"
    return Row(theirs.seconds / ours.seconds, f"{peer}'s detector, {_CLIPS} WAV files: {speeds} ({ours}; {theirs})")


def _real_time(material: Material, command: list[str], count: int, suffix: str = "wav") -> Row:
    _warm(material)
    folder, seconds = material.files(count, suffix)
    usage = command_usage([*command, folder])
    return Row(seconds / usage.seconds, f"real time on one core, {count:,} {suffix.upper()}: {usage}")


def _long(material: Material, hours: float, options: list[str]) -> Row:
    _warm(material)
    usage = command_usage([*_IDENTIFY, *options, material.long_file(hours)])
    return Row(hours * 3600 / usage.seconds, f"real time on one core, one file of {hours:g} h: {usage}")


ROWS: dict[str, Callable[[Material], Row]] = {
    "identify": functools.partial(_against_whisper, model="open14", peer="openai/whisper-tiny"),
    "identify_neural": functools.partial(_against_whisper, model="open14-neural", peer="openai/whisper-base"),
    "identify_cold": functools.partial(_real_time, command=_IDENTIFY, count=1),
    "identify_wav": functools.partial(_real_time, command=_IDENTIFY, count=1000),
    "identify_mp3": functools.partial(_real_time, command=_IDENTIFY, count=1000, suffix="mp3"),
    "identify_python": functools.partial(_real_time, command=[sys.executable, "-c", _FROM_PYTHON], count=1000),
    "identify_long": functools.partial(_long, hours=10, options=[]),
    "identify_timeline": functools.partial(_long, hours=1, options=["--timeline"]),
    "identify_cores": lambda material: second_core([*_IDENTIFY, material.files(3000)[0]], "3,000 WAV files"),
    "identify_long_cores": lambda material: second_core([*_IDENTIFY, material.long_file(4)], "one file of 4 h"),
}
