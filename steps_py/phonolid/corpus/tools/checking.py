"""Find every problem of a data directory, and sum up what it holds."""

from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from phonolid.audio.files import open_audio
from phonolid.audio.source import Source
from phonolid.base.errors import AudioError
from phonolid.corpus.datadir import Utterance, inspect_data_dir
from phonolid.corpus.reading import by_recording, measure


class Totals(NamedTuple):
    language: str
    hours: float
    speakers: int
    utterances: int


class Checked(NamedTuple):
    problems: list[str]
    languages: list[Totals]
    """By language label, and last of all for the whole directory."""
    notes: list[str]


def check_data_dir(folder: Path, decode: bool = False) -> Checked:
    """Audio is opened and measured. With `decode` it is also read to its end, which finds damage inside a file."""
    problems: list[str] = []
    utterances = inspect_data_dir(folder, (), problems)
    warnings: dict[str, str] = {}
    seconds = measure_all(utterances, problems, warnings)
    for source, (first, *_) in by_recording(utterances).items() if decode or warnings else ():
        if first.id in warnings:
            problems.append(f"{first.origin}: {warnings[first.id]}")
        elif decode and first.id in seconds and (cause := _damage(source)):
            problems.append(f"{first.origin}: {source.location}: {cause}")
    notes = []
    if not any(u.language for u in utterances):
        notes.append("There is no utt2lang, so this can be background or transcribed data, but no target or test data.")
    if not any(u.speaker for u in utterances):
        notes.append("No speakers are named, so splits and folds cannot be speaker-disjoint.")
    return Checked(problems, [] if problems else _totals(utterances, seconds), notes)


def _damage(source: Source) -> str | None:
    try:
        with open_audio(source) as audio:
            deque(audio.blocks(audio.rate), maxlen=0)
            return audio.warning
    except AudioError as error:
        return str(error)


def measure_all(
    utterances: Sequence[Utterance], problems: list[str], warnings: dict[str, str] | None = None
) -> dict[str, float]:
    """Seconds by utterance. An unreadable recording is one problem, however many segments it has."""
    seconds, unreadable = measure(utterances, problems, warnings)
    origins: dict[str, str] = {}
    for u in utterances if unreadable else ():
        if u.id in unreadable:
            origins.setdefault(unreadable[u.id], u.origin)
    problems += [f"{origin}: {cause}" for cause, origin in origins.items()]
    return seconds


def _totals(utterances: Sequence[Utterance], seconds: Mapping[str, float]) -> list[Totals]:
    hours, speakers, counts = defaultdict[str, float](float), defaultdict(set), Counter[str]()
    for u in utterances:
        name = u.language or "(none)"
        hours[name] += seconds[u.id] / 3600
        speakers[name].add(u.speaker)
        counts[name] += 1
    rows = [Totals(name, hours[name], len(speakers[name] - {None}), counts[name]) for name in sorted(counts)]
    return [*rows, Totals("(all)", sum(hours.values()), len(set().union(*speakers.values()) - {None}), len(utterances))]
