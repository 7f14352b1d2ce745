"""Utterances, and how Kaldi data directories are read into them."""

import itertools
import math
import os
import re
import sys
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from phonolid.audio.source import Source, parse_entry
from phonolid.base.errors import PhonolidError, refuse
from phonolid.base.tables import canonical, read_keyed, read_records

Table = dict[str, tuple[int, str]]
_NO_ENTRY = 0, ""
_UNSAFE_IN_ID = re.compile(r"[\s\x00-\x1f\x7f\ud800-\udfff]+")
NAME_PATTERN = r"\w[\w.-]{0,99}"
"""What a data directory that we name may be called."""


class Utterance(NamedTuple):
    id: str
    source: Source
    language: str | None = None
    speaker: str | None = None
    text: str | None = None
    recording: str | None = None
    """Set when the utterance is a segment of a recording."""
    start: float = 0.0
    end: float | None = None
    origin: str = ""
    """The file and line that define it, for messages."""

    @property
    def group(self) -> str:
        """What must stay within one fold or split: the speaker or, failing that, the recording."""
        return self.speaker or self.recording or self.id


def read_data_dir(folder: Path, needs: Sequence[str] = ()) -> list[Utterance]:
    """The utterances in id order. `needs` names the tables besides `wav.scp` that must be there."""
    problems: list[str] = []
    utterances = inspect_data_dir(folder, needs, problems)
    refuse(problems)
    return utterances


def inspect_data_dir(
    folder: Path, needs: Sequence[str], problems: list[str], missing: dict[str, str] | None = None
) -> list[Utterance]:
    """Like `read_data_dir`, but adds to `problems` and returns the utterances that can be used.

    Given `missing`, files that do not exist are entered there, with the message, and their utterances are kept.
    """
    if not (folder / "wav.scp").is_file():
        raise PhonolidError(f"{folder} is not a data directory: it has no wav.scp. `phonolid data import` makes one.")
    problems += [f"{folder / name} is missing. Add it." for name in needs if not (folder / name).is_file()]
    recordings = read_keyed(folder / "wav.scp", problems)
    sources = _sources(folder / "wav.scp", recordings, problems, missing)
    segmented = (folder / "segments").is_file()
    index_path = folder / ("segments" if segmented else "wav.scp")
    index = read_keyed(index_path, problems) if segmented else recordings
    if not index:
        problems.append(f"{index_path} is empty. List the audio in it.")
    languages = _per_utterance(folder / "utt2lang", "language", index_path, index, problems)
    speakers = _per_utterance(folder / "utt2spk", "speaker", index_path, index, problems)
    texts = _per_utterance(folder / "text", None, index_path, index, problems)
    problems += case_clashes(folder / "utt2lang", languages)
    # Kaldi's way to say "no speaker" is to use the utterance id as the speaker.
    named = {speakers[number] for key, (number, _) in index.items() if speakers[number] != key}
    utterances = []
    prefix = f"{index_path}:"
    for key in sorted(index):
        number, value = index.pop(key)  # frees memory as the utterances take it up
        recording, start, end, channel = key, 0.0, None, None
        if segmented:
            try:
                recording, start, end, channel = _parse_segment(value)
                if recording not in recordings:
                    raise ValueError(f"the recording '{recording}' is not in wav.scp. Add it there.")
            except ValueError as error:
                problems.append(f"{prefix}{number}: {error}")
                continue
        if source := sources.get(recording):
            if channel is not None and source.channel is None:
                source = source._replace(channel=channel)
            speaker, origin = speakers[number] if speakers[number] in named else None, f"{prefix}{number}"
            whole = recording if segmented else None
            utterances.append(
                Utterance(key, source, languages[number], speaker, texts[number], whole, start, end, origin)
            )
    return utterances


def _sources(path: Path, recordings: Table, problems: list[str], missing: dict[str, str] | None) -> dict[str, Source]:
    sources = {}
    for key, (number, entry) in recordings.items():
        source = parse_entry(entry)
        if not entry:
            problems.append(f"{path}:{number}: '{key}' has no audio. Give a path, or a command that ends in '|'.")
        elif source.is_command or os.path.isfile(source.location):
            sources[key] = source
        else:
            relative = "" if os.path.isabs(source.location) else " Relative paths start from the working folder."
            message = f"there is no file '{source.location}'. Correct the path.{relative}"
            if missing is None:
                problems.append(f"{path}:{number}: {message}")
            else:
                sources[key], missing[source.location] = source, message
    return sources


def _parse_segment(value: str) -> tuple[str, float, float | None, int | None]:
    fields = value.split()
    try:
        start, end = float(fields[1]), float(fields[2])
        (channel,) = map(int, fields[3:]) if len(fields) > 3 else (None,)
    except ValueError, IndexError:
        raise ValueError(f"'{value}' is not 'recording start end [channel]'. Write seconds like 1.25.") from None
    if not (start >= 0 and (start < end < math.inf or end == -1) and (channel or 0) >= 0):
        raise ValueError(f"'{value}' is not a valid segment. It needs 0 <= start < end, or an end of -1.")
    return sys.intern(canonical(fields[0])), start, None if end == -1 else end, channel


def _per_utterance(
    path: Path, word: str | None, index_path: Path, index: Table, problems: list[str]
) -> list[str | None]:
    """An optional table's values, by line of the index. With `word`, every utterance needs a value of one word."""
    size = 1 + next(reversed(index.values()), _NO_ENTRY)[0]
    values: list[str | None] = [None] * size
    if not path.is_file():
        return values
    lines, words = array("q", [0]) * size, dict[str, str]()
    in_order = itertools.chain(index.items(), itertools.repeat(("", _NO_ENTRY)))
    for (number, key, value), (expected, (at, _)) in zip(read_records(path), in_order, strict=False):
        if key != expected:  # tables mostly share their order, and a look-up among millions is slow
            at, _ = index.get(key := canonical(key), _NO_ENTRY)
        if not at:
            problems.append(f"{path}:{number}: '{key}' has no audio. Add it to {index_path.name} or remove this line.")
        elif lines[at]:
            problems.append(f"{path}:{number}: '{key}' is already on line {lines[at]}. Keep one of them.")
        else:
            lines[at] = number
            if not word:
                values[at] = canonical(value) or None
            elif value in words or len(value.split()) == 1:
                values[at] = words.get(value) or words.setdefault(value, canonical(value))
            else:
                problems.append(f"{path}:{number}: '{key}' needs one {word}, without spaces, but has '{value}'.")
    if word and size - lines.count(0) < len(index):
        problems += [
            f"{index_path}:{number}: '{key}' has no {word}. Add it to {path.name}."
            for key, (number, _) in index.items()
            if not lines[number]
        ]
    return values


def case_clashes(path: Path, languages: Iterable[str | None]) -> list[str]:
    spellings = defaultdict(list)
    for label in sorted(filter(None, set(languages))):
        spellings[label.casefold()].append(label)
    return [
        f"{path}: the languages {' and '.join(same)} differ only in case. Spell them one way."
        for same in spellings.values()
        if len(same) > 1
    ]


def safe_id(name: str) -> str:
    """A key for Kaldi's tables: no white space or control characters."""
    return _UNSAFE_IN_ID.sub("_", canonical(name.strip()))


def with_unique_ids(utterances: Sequence[Utterance]) -> list[Utterance]:
    """The second utterance of an id gets `-2` after it, and so on."""
    taken = {u.id for u in utterances}
    last_number: dict[str, int] = {}
    unique = []
    for u in utterances:
        if u.id in last_number:
            last_number[u.id] = next(n for n in itertools.count(last_number[u.id] + 1) if f"{u.id}-{n}" not in taken)
            u = u._replace(id=f"{u.id}-{last_number[u.id]}")
            taken.add(u.id)
        else:
            last_number[u.id] = 1
        unique.append(u)
    return unique
