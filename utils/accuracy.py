"""Measure a model as its users meet it: through `identify` and `enroll`, with default settings.

python utils/accuracy.py --known data/open14/test --unseen data/open14/others_test --music FOLDER
"""

import itertools
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import numpy as np
import soundfile

import phonolid
from phonolid.base.machine import cores
from phonolid.base.parallel import in_processes
from phonolid.corpus.datadir import Utterance, read_data_dir
from phonolid.corpus.datadir_writing import write_data_dir
from phonolid.corpus.folders import find_audio
from phonolid.corpus.reading import measure, read_whole
from phonolid.evaluation.findings import percent
from phonolid.evaluation.intervals import mean_interval, rate_interval
from phonolid.evaluation.metrics import calibration_error
from phonolid.identify.identifier import Identifier, as_utterance
from phonolid.identify.result import Result
from phonolid.identify.stream import Request

RATE, LONG_SECONDS, TURN_SECONDS = 8000, 10, 20
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def say(name: str, value: str) -> None:
    print(f"{name:<58} {value}", flush=True)


def show_mean(name: str, values: np.ndarray, voices: Sequence[str], signed: bool = False) -> None:
    say(name, percent(values.mean(), mean_interval(values, voices), signed))


def show(name: str, events: Sequence[bool] | np.ndarray, voices: Sequence[str] | np.ndarray) -> None:
    say(name, f"{percent(float(np.mean(events)), rate_interval(np.array(events), list(voices)))} of {len(events)}")


def read_samples(utterances: Sequence[Utterance]) -> list[np.ndarray]:
    samples = dict(read_whole(utterances, RATE))
    return [samples[utterance] for utterance in utterances]


def on_arrays(identifier: Identifier, arrays: Sequence[np.ndarray], timeline: bool = False) -> list[Result]:
    return list(
        in_processes(lambda n: identifier.identify(arrays[n], RATE, timeline=timeline), range(len(arrays)), cores())
    )


def answers(identifier: Identifier, utterances: Sequence[Utterance]) -> np.ndarray:
    return np.array([result.language for result in identifier.identify_utterances(utterances, Request(), None)])


def long_clips(utterances: Sequence[Utterance]) -> np.ndarray:
    seconds, _ = measure(utterances, [])
    return np.array([seconds[u.id] >= LONG_SECONDS for u in utterances])


def known_languages(model: str, known: Sequence[Utterance]) -> None:
    truth, voices = np.array([u.language for u in known]), np.array([u.group for u in known])
    is_long = long_clips(known)
    for mode, identifier in {
        "closed set": phonolid.load(model, closed_set=True),
        "default": phonolid.load(model),
    }.items():
        results = list(identifier.identify_utterances(known, Request(), None))
        said, confidence = np.array([r.language for r in results]), np.array([r.confidence or 0 for r in results])
        for length, own in {"all": is_long | True, "short": ~is_long, "long": is_long}.items():
            show(f"{mode}, {length} clips: error", (said != truth)[own], voices[own])
            if mode == "default":
                show(f"{mode}, {length} clips: called unknown", (said == "unknown")[own], voices[own])
            error = calibration_error(confidence[own], (said == truth)[own])
            say(f"{mode}, {length} clips: calibration error", f"{error:.3f}")


def other_channels(model: str, known: Sequence[Utterance], samples: list[np.ndarray]) -> None:
    def through(clip: np.ndarray, kind: str, subtype: str) -> np.ndarray:
        with tempfile.TemporaryFile() as file:
            soundfile.write(file, 0.5 * clip / np.abs(clip).max(), RATE, subtype, format=kind)
            file.seek(0)
            return soundfile.read(file, len(clip))[0]

    random = np.random.default_rng(0)
    changes = {
        "GSM": lambda clip: through(clip, "WAV", "GSM610"),
        "MP3": lambda clip: through(clip, "MP3", "MPEG_LAYER_III"),
        "white noise at 10 dB": lambda clip: clip + random.normal(0, clip.std() / 10**0.5, len(clip)),
    }
    for name, change in changes.items():
        results = on_arrays(phonolid.load(model, closed_set=True), list(map(change, samples)))
        show(
            f"closed set, {name}: error",
            [r.language != u.language for r, u in zip(results, known, strict=True)],
            [u.group for u in known],
        )


def not_speech(model: str, music: Path) -> None:
    size = LONG_SECONDS * RATE
    time, random = np.arange(size) / RATE, np.random.default_rng(0)
    pairs, cadences = [(350, 440), (440, 480), (480, 620), (425, 425), (697, 1209), (1100, 1100)], [0.2, 0.5, 1, 4, 30]
    spectra = (
        np.fft.rfft(random.normal(size=(10, size))) / np.arange(1, size // 2 + 2) ** np.linspace(0, 1, 10)[:, None]
    )
    sounds = {
        "music": [
            own[at : at + size]
            for own in read_samples(list(map(as_utterance, find_audio(music))))
            for at in range(0, len(own) - size, size)
        ],
        "telephone tones": [
            np.sin(2 * np.pi * np.outer(pair, time)).sum(axis=0) * (time % cycle < cycle / 2)
            for pair in pairs
            for cycle in cadences
        ],
        "noise": [
            own * (1 + np.sin(2 * np.pi * hertz * time)) for own in np.fft.irfft(spectra) for hertz in (0, 0.5, 4)
        ],
    }
    for name, cuts in sounds.items():
        given = [result.language not in (None, "unknown") for result in on_arrays(phonolid.load(model), cuts)]
        show(f"{name}, 10 s cuts: given a language", given, list(map(str, range(len(cuts)))))


def timeline(model: str, known: Sequence[Utterance], samples: list[np.ndarray]) -> None:
    """Whole clips are joined into turns of at least 20 s less half a clip, and six turns make a recording."""
    turns, waiting = [], defaultdict(list)
    for utterance, clip in zip(known, samples, strict=True):
        waiting[utterance.language].append(clip)
        if sum(map(len, waiting[utterance.language])) + len(clip) / 2 >= TURN_SECONDS * RATE:
            turns.append((utterance.language, np.concatenate(waiting.pop(utterance.language))))
    recordings = np.array_split(np.random.default_rng(0).permutation(len(turns)), len(turns) // 6)
    results = on_arrays(phonolid.load(model), [np.concatenate([turns[n][1] for n in own]) for own in recordings], True)
    right, labelled = [], []
    for own, result in zip(recordings, results, strict=True):
        edges = np.cumsum([0, *(len(turns[n][1]) / RATE for n in own)])
        for n, (start, end) in zip(own, itertools.pairwise(edges), strict=True):
            overlaps = [(s.language, max(0, min(end, s.end) - max(start, s.start))) for s in result.segments or ()]
            right.append(sum(seconds for language, seconds in overlaps if language == turns[n][0]) / (end - start))
            labelled.append(sum(seconds for _, seconds in overlaps) / (end - start))
    for name, shares in {
        "all the time": np.array(right),
        "the time with speech": np.array(right) / np.mean(labelled),
    }.items():
        show_mean(f"timeline: right, of {name}", shares, list(map(str, range(len(shares)))))


def halves(own: list[Utterance], minutes: float) -> Iterator[list[Utterance]]:
    """Up to that much from alternate speakers, spread over them; then all clips of the other speakers."""
    voices, (seconds, _) = sorted({u.group for u in own})[::2], measure(own, [])
    by_voice = [[u for u in own if u.group == voice] for voice in voices]
    spread = [u for turn in itertools.zip_longest(*by_voice) for u in turn if u]
    yield spread[: np.searchsorted(np.cumsum([seconds[u.id] for u in spread]), 60 * minutes) + 1]
    yield [u for u in own if u.group not in voices]


def enrolment(
    model: str, known: Sequence[Utterance], unseen: Sequence[Utterance], languages: list[str], minutes: float
) -> None:
    """All of `languages` are enrolled into one model."""
    truth, tested = np.array([u.language for u in known]), []
    before = answers(phonolid.load(model, closed_set=True), known) != truth
    with tempfile.TemporaryDirectory() as folder:
        for language in languages:
            taught, others = halves([u for u in unseen if u.language == language], minutes)
            tested += others
            write_data_dir(Path(folder, language), taught)
            phonolid.enroll(Path(folder, language), language, f"{folder}/{language}.zip", model=model, data_dir=True)
            model = f"{folder}/{language}.zip"
        for mode, identifier in {
            "default": phonolid.load(model),
            "closed set": phonolid.load(model, closed_set=True),
        }.items():
            recalled = answers(identifier, tested) == [u.language for u in tested]
            show(f"enrolled from {minutes:g} min, {mode}: recall", recalled, [u.group for u in tested])
        cost = (answers(identifier, known) != truth).astype(float) - before
    show_mean("  added error on the known languages", cost, [u.group for u in known], signed=True)


@click.command(help=__doc__)
@click.option("--model", default="open14", show_default=True)
@click.option("--known", type=FOLDER, required=True, help="A data directory of the model's languages.")
@click.option("--unseen", type=FOLDER, help="A data directory of languages that it never heard.")
@click.option("--music", type=FOLDER, help="A folder of music.")
@click.option("--enroll", default="kab,rw,cnh,dv,fy,sah", show_default=True, help="The unseen languages to enrol.")
@click.option("--minutes", multiple=True, type=float, default=[0.5, 1, 3], show_default=True)
def main(
    model: str, known: Path, unseen: Path | None, music: Path | None, enroll: str, minutes: tuple[float, ...]
) -> None:
    utterances = read_data_dir(known, ["utt2lang"])
    samples = read_samples(utterances)
    known_languages(model, utterances)
    other_channels(model, utterances, samples)
    timeline(model, utterances, samples)
    if music:
        not_speech(model, music)
    if unseen:
        others = read_data_dir(unseen, ["utt2lang"])
        rejected = answers(phonolid.load(model), others) == "unknown"
        voices, is_long = np.array([u.group for u in others]), long_clips(others)
        for length, own in {"short": ~is_long, "long": is_long}.items():
            show(f"unseen languages, {length} clips: called unknown", rejected[own], voices[own])
        for amount in minutes:
            enrolment(model, utterances, others, enroll.split(","), amount)


if __name__ == "__main__":
    main()
