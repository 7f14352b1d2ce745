"""Measure what `identify` makes of recordings in two languages, and of live calls. Both are joined from short clips.

python utils/call_accuracy.py --model open14 --data data/open14/test --unseen data/open14/others_test
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

import phonolid
from phonolid.corpus.datadir import read_data_dir
from phonolid.corpus.reading import read_whole
from phonolid.evaluation.findings import percent
from phonolid.evaluation.intervals import rate_interval
from phonolid.identify.identifier import Identifier
from phonolid.identify.result import Result
from phonolid.system.bundle import DEFAULT_MODEL

RATE, POLL_SECONDS = 16000, 0.5
ONE_LANGUAGE = [(10,), (20,), (30,), (90,)]
TWO_LANGUAGES = [(60, 30), (20, 10), (12, 6), (8, 4), (10, 5) * 4, (51, 9)]
"""Seconds of each turn. The languages alternate, and half of the recordings have their turns in reverse order."""
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


class Recording(NamedTuple):
    samples: np.ndarray
    languages: tuple[str, ...]
    """From the most spoken down."""


class Clips:
    def __init__(self, folder: Path) -> None:
        self.by_language: dict[str, list[np.ndarray]] = defaultdict(list)
        for utterance, samples in read_whole(read_data_dir(folder, ["utt2lang"]), RATE):
            self.by_language[str(utterance.language)].append(samples)

    def single(self, seconds: float, languages: Sequence[str] = ()) -> list[Recording]:
        """The clips that are at least that long."""
        pairs = ((name, clip) for name in languages or self.by_language for clip in self.by_language[name])
        return [Recording(clip, (name,)) for name, clip in pairs if len(clip) >= seconds * RATE]

    def joined(self, turns: Sequence[int], count: int, languages: Sequence[str] = ()) -> Iterator[Recording]:
        """No clip is used twice in a recording, so languages with too little speech are left out."""
        random, needed = np.random.default_rng(list(turns)), max(sum(turns[::2]), sum(turns[1::2])) * RATE
        names = [name for name in languages or self.by_language if sum(map(len, self.by_language[name])) >= needed]
        for n, first in enumerate(itertools.islice(itertools.cycle(random.permutation(names).tolist()), count)):
            chosen = (first, *(str(random.choice([name for name in names if name != first])) for _ in turns[1:2]))
            speech = [self._shuffled(name, random) for name in chosen]
            parts = []
            for turn, seconds in enumerate(turns):
                part, speech[turn % 2] = np.split(speech[turn % 2], [seconds * RATE])
                parts.append(part)
            yield Recording(np.concatenate(parts[:: 1 if n % 2 else -1]), chosen)

    def _shuffled(self, language: str, random: np.random.Generator) -> np.ndarray:
        clips = self.by_language[language]
        return np.concatenate([clips[n] for n in random.permutation(len(clips))])


def show(name: str, events: Sequence[bool], groups: Sequence[str]) -> None:
    """Recordings of one language share clips, so intervals resample `groups`."""
    rate = percent(float(np.mean(events)), rate_interval(np.array(events), list(groups))) if events else "none"
    print(f"{name:<72} {rate} of {len(events)}", flush=True)


def shares(identifier: Identifier, clips: Clips, unseen: Clips | None, count: int) -> None:
    sets = {"clips of 8 s or more": iter(clips.single(8))}
    sets |= {" + ".join(map(str, turns)) + " s": clips.joined(turns, count) for turns in ONE_LANGUAGE + TWO_LANGUAGES}
    sets |= {"an unseen language, 30 s": unseen.joined((30,), count)} if unseen else {}
    for name, recordings in sets.items():
        events, groups = defaultdict(list), []
        for samples, languages in recordings:
            stream, truth = identifier.stream(RATE), languages[0] if languages[0] in identifier.languages else "unknown"
            stream.feed(samples)
            result, whole = stream.finish(), stream.busiest()
            scores = identifier.model.system.score([""], whole.stats).values[0] if result.language else None
            pooled = None if scores is None else next(iter(identifier.decision.posteriors(scores, whole.seconds)))
            events["error of the pooled scores"].append(pooled != truth)
            events["error"].append(result.language != truth)
            events["has shares"].append(bool(result.shares))
            if len(languages) > 1:
                events["shares name both, in order"].append(tuple(result.shares or ())[:2] == languages)
            groups.append(languages[0])
        for event, values in events.items():
            show(f"{name}: {event}", values, groups)


def early_answers(model: str, clips: Clips, count: int, confidence: float) -> None:
    """Each call is in one of three languages that are drawn for it. A call in a fourth should get no early answer."""
    random, loaded = np.random.default_rng(0), phonolid.load(model).model
    sets = {"clips": iter(clips.single(0))}
    sets |= {"calls of 20 s": clips.joined((20,), 4 * count), "calls in a fourth language": clips.joined((20,), count)}
    for name, recordings in sets.items():
        results: list[tuple[str, Result]] = []
        for samples, (language,) in recordings:
            three = random.choice([other for other in clips.by_language if other != language], 3, False).tolist()
            identifier = Identifier(loaded, three if "fourth" in name else [language, *three[:2]])
            results.append((language, identifier.identify(samples, RATE, until=confidence)))
        early = [(language, result) for language, result in results if result.stopped_at]
        title = f"--until {confidence} among three, {name}"
        show(f"{title}: answered early", [bool(r.stopped_at) for _, r in results], [truth for truth, _ in results])
        if "fourth" not in name:
            wrong = [result.language != truth for truth, result in early]
            show(f"{title}: early answers that are wrong", wrong, [truth for truth, _ in early])
            audio, speech = np.median([(r.stopped_at or 0, r.speech_seconds) for _, r in early], axis=0)
            print(f"{title}: median of early answers {audio:.1f} s of audio, {speech:.1f} s of speech")


def polled(identifier: Identifier, clips: Clips, count: int) -> None:
    for seconds in (10, 30, 60):
        same, groups = [], []
        for samples, (language,) in clips.joined((seconds,), count):
            stream = identifier.stream(RATE)
            for block in np.array_split(samples, round(seconds / POLL_SECONDS)):
                stream.feed(block)
                last = stream.result()
            same.append(last.language == stream.finish().language)
            groups.append(language)
        show(f"calls of {seconds} s: the last poll has the final language", same, groups)


@click.command(help=__doc__)
@click.option("--model", default=DEFAULT_MODEL, show_default=True)
@click.option("--data", type=FOLDER, required=True, help="A data directory of the model's languages.")
@click.option("--unseen", type=FOLDER, help="A data directory of languages that it was not trained on.")
@click.option("--count", default=56, show_default=True, help="Recordings of each kind.")
@click.option("--until", default=0.95, show_default=True)
@click.option("--only", type=click.Choice(["shares", "until", "polls"]), multiple=True)
def main(model: str, data: Path, unseen: Path | None, count: int, until: float, only: tuple[str, ...]) -> None:
    clips = Clips(data)
    if "shares" in only or not only:
        shares(phonolid.load(model), clips, Clips(unseen) if unseen else None, count)
    if "until" in only or not only:
        early_answers(model, clips, count, until)
    if "polls" in only or not only:
        polled(phonolid.load(model), clips, count)


if __name__ == "__main__":
    main()
