"""`identify`, from start to answer, against Whisper's detector and against real time."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from benchmarks.material import Material
from benchmarks.peers import forced_error, read_posteriors, shared_languages, whisper_command
from benchmarks.timing import PHONOLID, Row, command_usage, second_core
from phonolid.system.bundle import DEFAULT_MODEL

_IDENTIFY = [*PHONOLID, "identify"]
_CLIPS, _SHORT_SECONDS, _LONG_CLIPS = 569, 6.5, 300
_NEURAL_MODEL = f"{DEFAULT_MODEL}-neural"
_PEERS = {DEFAULT_MODEL: "tiny", _NEURAL_MODEL: "base"}
_FILES_FROM_PYTHON = """
import sys, pathlib, phonolid
identifier = phonolid.load()
for path in pathlib.Path(sys.argv[1]).rglob("*.wav"):
    identifier.identify(path)
"""
_STREAM_FROM_PYTHON = """
import sys, numpy, phonolid, soundfile
with soundfile.SoundFile(sys.argv[1]) as file:
    stream = phonolid.load().stream(file.samplerate)
    for second in file.blocks(file.samplerate, dtype="int16"):
        for packet in numpy.array_split(second, 50):
            stream.feed(packet)
stream.finish()
"""
_POLLED_CALLS = """
import io, sys, time, phonolid, soundfile, soxr
calls, seconds, identifier = int(sys.argv[2]), int(sys.argv[3]), phonolid.load()
speech, rate = soundfile.read(sys.argv[1], dtype="float32")
soundfile.write(raw := io.BytesIO(), soxr.resample(speech, rate, 8000), 8000, "ULAW", format="RAW")
data = raw.getvalue()
starts = [n * (len(data) - 8000 * seconds) // calls for n in range(calls)]
identifier.identify(data[:80000], 8000, coding="mulaw")
began = time.process_time()
streams = [identifier.stream(8000, coding="mulaw") for _ in starts]
for at in range(160, 8000 * seconds + 1, 160):
    for start, stream in zip(starts, streams):
        stream.feed(data[start + at - 160 : start + at])
        if at % 4000 == 0:
            stream.result()
print(time.process_time() - began)
"""


def _warm(material: Material, model: str = DEFAULT_MODEL) -> Path:
    """Caches compiled code and downloads."""
    folder, _ = material.files(1)
    command_usage([*_IDENTIFY, "--model", model, "--explain", folder])
    return folder


def _against_whisper(material: Material, model: str, runtime: str, is_long: bool = False) -> Row:
    """Each side reads the same 16 kHz files, and has its default settings. Whisper pads every clip to 30 s."""
    our_output, their_output = material.folder / "ours.jsonl", material.folder / "theirs.jsonl"
    detector = whisper_command(_PEERS[model], runtime, their_output)
    command_usage([*detector, *_warm(material, model).rglob("*.wav")])
    clips, count = (material.joined(30), _LONG_CLIPS) if is_long else (material.shortened(_SHORT_SECONDS), _CLIPS)
    folder, seconds = material.write(f"peer-{count}", clips, count)
    our_output.unlink(missing_ok=True)
    ours = command_usage([*_IDENTIFY, "--model", model, folder, "--output", our_output])
    theirs = command_usage([*detector, *folder.rglob("*.wav")])
    utterances = [utterance for utterance, _ in clips[:count]]  # a clip that is repeated counts once
    sides = [read_posteriors(output)[: len(utterances)] for output in (our_output, their_output)]
    languages = shared_languages(*sides)
    errors = " against ".join(forced_error(side, utterances, languages) for side in sides)
    return Row(
        theirs.seconds / ours.seconds,
        f"Whisper {_PEERS[model]} in {runtime}, {count} clips of {seconds / count:.1f} s: "
        f"{seconds / ours.seconds:.0f} against {seconds / theirs.seconds:.1f} × real time ({ours}; {theirs}); "
        f"error in % among {len(languages)} languages: {errors}",
    )


def _first_run(material: Material) -> Row:
    folder, cache = _warm(material), tempfile.mkdtemp(dir=material.folder)
    first, again = (command_usage(["env", f"NUMBA_CACHE_DIR={cache}", *_IDENTIFY, folder]) for _ in range(2))
    return Row(again.seconds / first.seconds, f"the speed of a later run, on one file: {first} against {again}")


def _files(material: Material, command: Sequence[str], count: int = 1000, suffix: str = "wav") -> Row:
    _warm(material)
    folder, seconds = material.files(count, suffix)
    usage = command_usage([*command, folder])
    return Row(seconds / usage.seconds, f"real time on one core, {count:,} {suffix.upper()}: {usage}")


def _long(material: Material, command: Sequence[str], hours: float = 1) -> Row:
    _warm(material)
    usage = command_usage([*command, material.long_file(hours)])
    return Row(hours * 3600 / usage.seconds, f"real time on one core, one file of {hours:g} h: {usage}")


def _resumed(material: Material, count: int = 1000) -> Row:
    _warm(material)
    folder, output = material.files(count)[0], material.folder / "resumed.jsonl"
    command: list[str | Path] = [*_IDENTIFY, folder, "--output", output, "--resume"]
    output.unlink(missing_ok=True)
    first, again = command_usage(command), command_usage(command)
    return Row(first.seconds / again.seconds, f"the speed of the first run, {count:,} WAV: {again} against {first}")


def _polled(material: Material, seconds: int, calls: int = 200) -> Row:
    """All calls at once, in packets of 20 ms of mu-law."""
    _warm(material)
    command = [sys.executable, "-c", _POLLED_CALLS, str(material.long_file(0.2)), str(calls), str(seconds)]
    used = float(subprocess.run(command, capture_output=True, check=True).stdout)
    return Row(calls * seconds / used, f"real time: {calls} calls of {seconds} s, polled twice a second: {used:.1f} s")


ROWS: dict[str, Callable[[Material], Row]] = {
    "identify": partial(_against_whisper, model=DEFAULT_MODEL, runtime="Transformers"),
    "identify_int8": partial(_against_whisper, model=DEFAULT_MODEL, runtime="faster-whisper"),
    "identify_int8_30s": partial(_against_whisper, model=DEFAULT_MODEL, runtime="faster-whisper", is_long=True),
    "identify_neural": partial(_against_whisper, model=_NEURAL_MODEL, runtime="Transformers"),
    "identify_neural_int8": partial(_against_whisper, model=_NEURAL_MODEL, runtime="faster-whisper"),
    "identify_cold": partial(_files, command=_IDENTIFY, count=1),
    "identify_first": _first_run,
    "identify_wav": partial(_files, command=_IDENTIFY),
    "identify_mp3": partial(_files, command=_IDENTIFY, suffix="mp3"),
    "identify_python": partial(_files, command=[sys.executable, "-c", _FILES_FROM_PYTHON]),
    "identify_explain": partial(_files, command=[*_IDENTIFY, "--explain"]),
    "identify_resume": _resumed,
    "identify_until": partial(_files, command=[*_IDENTIFY, "--until", "0.95"]),
    "identify_calls": partial(_polled, seconds=60),
    "identify_short_calls": partial(_polled, seconds=10),
    "phones": partial(_files, command=[*PHONOLID, "phones"]),
    "diagnose": partial(_files, command=[*PHONOLID, "diagnose"]),
    "identify_long": partial(_long, command=_IDENTIFY, hours=10),
    "identify_timeline": partial(_long, command=[*_IDENTIFY, "--timeline"]),
    "identify_pipe": partial(_long, command=["bash", "-c", 'cat "${@: -1}" | "${@:1:$#-1}"', "-", *_IDENTIFY]),
    "identify_stream": partial(_long, command=[sys.executable, "-c", _STREAM_FROM_PYTHON]),
    "identify_cores": lambda material: second_core([*_IDENTIFY, material.files(3000)[0]], "3,000 WAV files"),
    "identify_long_cores": lambda material: second_core([*_IDENTIFY, material.long_file(10)], "one file of 10 h"),
}
