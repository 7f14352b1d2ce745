"""The test sets of NIST's language recognition evaluations, one set for each nominal duration."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from phonolid.audio.files import open_audio
from phonolid.audio.source import Source
from phonolid.base.errors import AudioError, PhonolidError, listed, refuse
from phonolid.base.tables import read_records
from phonolid.corpus.datadir import Utterance, safe_id
from phonolid.corpus.folders import find_audio, find_files
from phonolid.corpus.preparer import note

Sets = dict[str, list[Utterance]]
_DURATIONS = ("3", "10", "30")
# LRE 2007 made dialects of two earlier languages. With its names, one model serves every year.
_PARENTS = {"mandarin": "chinese.", "hindi": "hindustani."}


class _Trial(NamedTuple):
    segment: str
    language: str
    duration: str
    origin: str
    speaker: str | None = None
    side: int | None = None


def read_lre96(corpus: Path) -> Sets:
    """`lid96d1` and `lid96e1` hold `test/DURATION/`, with the segments and their key `seg_lang.ndx`."""
    sets: Sets = {}
    for key in _find(corpus, "seg_lang.ndx", "LDC2006S31"):
        folders = {part.lower() for part in key.parts[-4:]}
        for name in (
            name for folder, name in (("lid96d1", "lre96_dev"), ("lid96e1", "lre96_eval")) if folder in folders
        ):
            trials = (_Trial(row[0], row[1], key.parent.name, origin) for origin, row in _rows(key, 2))
            sets |= _match(name, trials, find_audio(key.parent))
    return sets


def read_lre03(corpus: Path) -> Sets:
    """The key's fields start with segment, language, conversation, side and duration."""
    trials = []
    for origin, (segment, language, call, side, duration, *_) in _rows(
        _find(corpus, "LID03_KEY.v3", "LDC2006S31")[0], 5
    ):
        letter = side[0].upper()
        trials.append(_Trial(segment, language, duration, origin, f"{call}-{letter}", {"A": 0, "B": 1}.get(letter)))
    return _match("lre03", trials, [path for path in find_audio(corpus) if "lid03e1" in map(str.lower, path.parts)])


def read_lre07(corpus: Path, key: Path | None = None) -> Sets:
    """The key's fields start with segment and language, and the sixth is the duration."""
    key = key or _find(corpus, "lre07_key.txt", "OpenSLR's resource 23")[0]
    return _match(
        "lre07", (_Trial(row[0], row[1], row[5], origin) for origin, row in _rows(key, 6)), find_audio(corpus)
    )


def _find(corpus: Path, name: str, publisher: str) -> list[Path]:
    if not (found := sorted(path for path in find_files(corpus) if path.name.lower() == name.lower())):
        raise PhonolidError(f"There is no key {name} under {corpus}. Copy it there from {publisher}.")
    return found


def _rows(key: Path, width: int) -> Iterator[tuple[str, list[str]]]:
    rows = [(f"{key}:{n}", [first, *rest.split()]) for n, first, rest in read_records(key) if not first.startswith("#")]
    refuse(
        [f"{origin}: it has fewer than {width} fields. Restore the key." for origin, row in rows if len(row) < width]
    )
    return iter(rows)


def _match(name: str, trials: Iterable[_Trial], audio: list[Path]) -> Sets:
    files = {path.stem.lower(): path for path in audio}
    unlisted, sets, problems = set(files), defaultdict(list), []
    for trial in trials:
        segment, language = trial.segment.lower().removesuffix(".sph"), trial.language.lower()
        unlisted.discard(segment)
        if segment not in files:
            problems.append(f"{trial.origin}: there is no audio for '{trial.segment}'. Restore it.")
        elif trial.duration not in _DURATIONS:
            problems.append(f"{trial.origin}: the duration '{trial.duration}' is not 3, 10 or 30. Restore the key.")
        else:
            label = _PARENTS.get(language.split(".")[0], "") + language
            for suffix, source in _sides(files[segment], trial.side):
                key = safe_id("-".join(filter(None, [trial.speaker, name, segment, suffix])))
                sets[f"{name}_{trial.duration}"].append(
                    Utterance(key, source, label, trial.speaker, origin=trial.origin)
                )
    refuse(problems)
    if unlisted:
        note(f"{name}: files that the key does not list were left out: {listed(list(unlisted))}.")
    return dict(sets)


def _sides(path: Path, side: int | None) -> list[tuple[str, Source]]:
    """A segment is published as one side of a call. Of a file with both, take the key's side, or else each."""
    source = Source(str(path))
    try:
        with open_audio(source) as audio:
            channels = audio.channels
    except AudioError:
        channels = 1  # it stays a trial, and whoever reads it reports the cause
    if channels != 2:
        return [("", source)]
    return [("AB"[n], source._replace(channel=n)) for n in range(2) if side in (None, n)]
