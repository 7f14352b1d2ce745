"""Measure a model as its users meet it: through `identify` and `enroll`, on held-out speech and other sound.

python utils/accuracy.py --corpus FOLDER --music FOLDER --model world [PART...]

The corpus holds world.tsv, accents.tsv and noise.tsv. Of world.tsv, only the model's own languages count as known.
"""

import itertools
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import soundfile
import soxr

import phonolid
from phonolid.audio.source import Source
from phonolid.base.machine import cores
from phonolid.base.parallel import in_processes
from phonolid.base.tables import read_columns, write_tsv
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.folders import scan_folder
from phonolid.corpus.reading import read_whole
from phonolid.evaluation.findings import percent
from phonolid.evaluation.intervals import mean_interval, rate_interval
from phonolid.evaluation.metrics import calibration_error

RATE, LONG_SECONDS, TURN_SECONDS, SNR_DB, SURE = 16000, 10, 20, 10, 0.9
OPEN14 = "ar de en es et fa fr it ja nl ru sv tr zh".split()
ENROLLED, ENROLLED_SECONDS = "kab rw cnh dv fy sah".split(), 180
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


class Clip(NamedTuple):
    path: Path
    language: str
    speaker: str
    samples: np.ndarray

    @property
    def is_long(self) -> bool:
        return len(self.samples) >= LONG_SECONDS * RATE


class Bench:
    def __init__(self, model: str, corpus: Path, music: Path, split: str) -> None:
        self.model, self.corpus, self.music_folder, self.split = model, corpus, music, split
        self.identifier = phonolid.load(model)

    def read(self, table: str, **wanted: str) -> list[Clip]:
        rows = [row for _, row in read_columns(self.corpus / table, ["path"]) if wanted.items() <= row.items()]
        paths = [(self.corpus / row["path"]).absolute() for row in rows]
        return [
            Clip(path, row.get("language", ""), row.get("speaker", path.name), samples)
            for path, row, samples in zip(paths, rows, read_samples(paths), strict=True)
        ]

    @cached_property
    def known(self) -> list[Clip]:
        return [clip for clip in self.read("world.tsv", split=self.split) if clip.language in self.identifier.languages]

    @cached_property
    def results(self) -> list[phonolid.Result]:
        return self.identify([clip.samples for clip in self.known])

    @cached_property
    def music(self) -> list[np.ndarray]:
        tracks, size = read_samples(scan_folder(self.music_folder).audio), LONG_SECONDS * RATE
        return [track[at : at + size] for track in tracks for at in range(0, len(track) - size, size)]

    @cached_property
    def noise(self) -> list[np.ndarray]:
        return [clip.samples for clip in self.read("noise.tsv", split=self.split)]

    def identify(
        self, arrays: Sequence[np.ndarray], model: str | None = None, timeline: bool = False
    ) -> list[phonolid.Result]:
        identifier = phonolid.load(model) if model else self.identifier
        numbers = range(len(arrays))
        return list(in_processes(lambda n: identifier.identify(arrays[n], RATE, timeline=timeline), numbers, cores()))

    def forced_errors(
        self, results: Sequence[phonolid.Result], clips: Sequence[Clip], among: Sequence[str] = ()
    ) -> np.ndarray:
        """What `--closed-set --priors equal` would answer, without decoding again."""
        weights, languages = self.identifier.model.priors or {}, among or self.identifier.languages
        answers = [
            max(languages, key=lambda n: r.posteriors[n] / weights.get(n, 1)) if r.posteriors else "" for r in results
        ]
        return np.array(answers) != [clip.language for clip in clips]


def read_samples(paths: Sequence[Path]) -> list[np.ndarray]:
    return [samples for _, samples in read_whole([Utterance(str(path), Source(str(path))) for path in paths], RATE)]


def errors(results: Sequence[phonolid.Result], clips: Sequence[Clip]) -> np.ndarray:
    return np.array([result.language != clip.language for result, clip in zip(results, clips, strict=True)])


def show(
    name: str, values: Sequence[bool] | np.ndarray, clips: Sequence[Clip] = (), mask: np.ndarray | slice = slice(None)
) -> None:
    """A rate or, for numbers, a mean. The interval is over the clips' speakers."""
    speakers = np.array([clip.speaker for clip in clips] or list(map(str, range(len(values)))))[mask].tolist()
    values = np.asarray(values)[mask]
    if len(values):
        interval = (rate_interval if values.dtype == bool else mean_interval)(values, speakers)
        print(f"{name:<62} {percent(values.mean(), interval)} of {len(values)}", flush=True)


def known(bench: Bench) -> None:
    clips, results = bench.known, bench.results
    forced, wrong = bench.forced_errors(results, clips), errors(results, clips)
    confidence, answers = np.array([r.confidence or 0 for r in results]), np.array([r.language or "" for r in results])
    closed = [next((name for name in result.posteriors if name != "unknown"), "") for result in results]
    is_long, truth = np.array([clip.is_long for clip in clips]), np.array([clip.language for clip in clips])
    for length, mask in {"all clips": is_long | True, "long clips": is_long}.items():
        show(f"{length}: error, forced choice and equal priors", forced, clips, mask)
        show(f"{length}: error, default settings", wrong, clips, mask)
        show(f"{length}: points that unknown costs", wrong.astype(float) - (truth != closed), clips, mask)
        show(f"{length}: wrong among answers above {SURE}", wrong, clips, mask & (confidence > SURE))
        print(f"{f'{length}: calibration error':<62} {calibration_error(confidence[mask], ~wrong[mask]):.3f}")
    show("no speech found", answers == "", clips)
    show(
        "open14's languages: error among them",
        bench.forced_errors(results, clips, OPEN14),
        clips,
        np.isin(truth, OPEN14),
    )
    recalls = (f"{name} {(~wrong[truth == name]).sum()}/{(truth == name).sum()}" for name in np.unique(truth))
    print("recall, default settings:", ", ".join(recalls))


def accents(bench: Bench) -> None:
    for group in ("adult", "child"):
        clips = bench.read("accents.tsv", split=bench.split, group=group)
        results = bench.identify([clip.samples for clip in clips])
        show(f"accented English, {group}: error, forced choice", bench.forced_errors(results, clips), clips)
        show(f"accented English, {group}: error, default settings", errors(results, clips), clips)


def channels(bench: Bench) -> None:
    """On every third clip."""
    clips, random = bench.known[::3], np.random.default_rng(0)

    def mixed(samples: np.ndarray, sounds: Sequence[np.ndarray]) -> np.ndarray:
        sound = np.resize(sounds[int(random.integers(len(sounds)))], len(samples))
        return samples + sound * (samples.std() / (sound.std() + 1e-9) / 10 ** (SNR_DB / 20))

    def through_gsm(samples: np.ndarray) -> np.ndarray:
        with tempfile.TemporaryFile() as file:
            narrow = soxr.resample(0.5 * samples / np.abs(samples).max(), RATE, 8000)
            soundfile.write(file, narrow, 8000, "GSM610", format="WAV")
            file.seek(0)
            return soxr.resample(soundfile.read(file, len(narrow))[0], 8000, RATE)

    changes: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        f"everyday noise at {SNR_DB} dB": lambda samples: mixed(samples, bench.noise),
        f"music at {SNR_DB} dB": lambda samples: mixed(samples, bench.music),
        f"white noise at {SNR_DB} dB": lambda samples: mixed(samples, [random.normal(size=len(samples))]),
        "GSM at 8 kHz": through_gsm,
    }
    before = bench.forced_errors(bench.results[::3], clips).astype(float)
    for name, change in changes.items():
        results = bench.identify([change(clip.samples) for clip in clips])
        show(f"{name}: points of error added", bench.forced_errors(results, clips) - before, clips)
        show(f"{name}: no speech found", [result.language is None for result in results], clips)


def non_speech(bench: Bench) -> None:
    time = np.arange(LONG_SECONDS * RATE) / RATE
    pairs, cadences = [(350, 440), (440, 480), (480, 620), (425, 425), (697, 1209), (1100, 1100)], [0.2, 0.5, 1, 4, 30]
    tones = [
        np.sin(2 * np.pi * np.outer(pair, time)).sum(axis=0) * (time % n < n / 2) for pair in pairs for n in cadences
    ]
    for name, sounds in {"music": bench.music, "telephone tones": tones, "everyday noise": bench.noise}.items():
        show(f"{name}: no_speech", [result.status == "no_speech" for result in bench.identify(sounds)])


def joined(clips: Sequence[Clip], seconds: float, key: Callable[[Clip], str]) -> Iterator[Clip]:
    """Whole clips of one key, end to end, until they come within half a clip of that length."""
    waiting = defaultdict(list)
    for clip in clips:
        waiting[key(clip)].append(clip.samples)
        if sum(map(len, waiting[key(clip)])) + len(clip.samples) / 2 >= seconds * RATE:
            yield clip._replace(samples=np.concatenate(waiting.pop(key(clip))))


def unseen(bench: Bench) -> None:
    clips = list(
        joined(bench.read("world.tsv", split="unseen"), LONG_SECONDS, lambda clip: clip.speaker + clip.language)
    )
    results = bench.identify([clip.samples for clip in clips])
    show("unseen languages, 10 s: unknown", [result.language == "unknown" for result in results], clips)
    is_sure = [result.language != "unknown" and (result.confidence or 0) > SURE for result in results]
    show(f"unseen languages, 10 s: a language above {SURE}", is_sure, clips)


def timeline(bench: Bench) -> None:
    """Six turns in open14's languages make a recording."""
    turns = list(joined([clip for clip in bench.known if clip.language in OPEN14], TURN_SECONDS, lambda c: c.language))
    recordings = np.array_split(np.random.default_rng(0).permutation(len(turns)), len(turns) // 6)
    results = bench.identify(
        [np.concatenate([turns[n].samples for n in numbers]) for numbers in recordings], timeline=True
    )
    right, labelled = [], []
    for numbers, result in zip(recordings, results, strict=True):
        edges = np.cumsum([0, *(len(turns[n].samples) / RATE for n in numbers)])
        for n, (start, end) in zip(numbers, itertools.pairwise(edges), strict=True):
            overlaps = [(s.language, max(0, min(end, s.end) - max(start, s.start))) for s in result.segments or ()]
            right.append(
                sum(seconds for language, seconds in overlaps if language == turns[n].language) / (end - start)
            )
            labelled.append(sum(seconds for _, seconds in overlaps) / (end - start))
    show("timeline: speech time that is right", np.array(right) / np.mean(labelled))


def enrolment(bench: Bench) -> None:
    """Six unseen languages go into one model, each from alternate speakers. The other speakers are tested."""
    clips, model, tested = bench.read("world.tsv", split="unseen"), bench.model, []
    with tempfile.TemporaryDirectory() as folder:
        for language in ENROLLED:
            speakers = sorted({clip.speaker for clip in clips if clip.language == language})[::2]
            by_speaker = [[c for c in clips if (c.language, c.speaker) == (language, name)] for name in speakers]
            spread = [clip for turn in itertools.zip_longest(*by_speaker) for clip in turn if clip]
            chosen = spread[: np.searchsorted(np.cumsum([len(c.samples) for c in spread]), ENROLLED_SECONDS * RATE) + 1]
            write_tsv(
                table := Path(folder, "table.tsv"), ["path", "speaker"], ((str(c.path), c.speaker) for c in chosen)
            )
            phonolid.enroll(table, language, f"{folder}/{language}.zip", model=model)
            model = f"{folder}/{language}.zip"
            tested += [clip for clip in clips if clip.language == language and clip.speaker not in speakers]
        show(
            "enrolled from 3 minutes: recall",
            ~errors(bench.identify([c.samples for c in tested], model), tested),
            tested,
        )
        clips = bench.known[::3]
        cost = errors(bench.identify([c.samples for c in clips], model), clips).astype(float) - errors(
            bench.results[::3], clips
        )
    show("enrolled from 3 minutes: points added to the other languages", cost, clips)


PARTS = {part.__name__: part for part in (known, accents, channels, non_speech, unseen, timeline, enrolment)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--model", default="world", show_default=True)
@click.option("--corpus", type=FOLDER, required=True)
@click.option("--music", type=FOLDER, required=True, help="Music that the model was not trained on.")
@click.option("--split", type=click.Choice(["test", "dev"]), default="test", show_default=True)
def main(parts: tuple[str, ...], model: str, corpus: Path, music: Path, split: str) -> None:
    bench = Bench(model, corpus, music, split)
    for name in parts or PARTS:
        PARTS[name](bench)


if __name__ == "__main__":
    main()
