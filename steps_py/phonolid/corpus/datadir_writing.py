"""Write data directories that meet Kaldi's contract."""

import itertools
import re
from collections.abc import Iterable
from pathlib import Path

from phonolid.audio.source import Source, format_entry
from phonolid.base.errors import PhonolidError, refuse
from phonolid.base.files import replacing, write_lines
from phonolid.corpus.datadir import Utterance, case_clashes


def require_new(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise PhonolidError(f"{folder} already exists, and is left as it is. Name a new folder.")


def write_data_dir(folder: Path, utterances: Iterable[Utterance]) -> list[Utterance]:
    """Write a new directory that meets Kaldi's contract, and return its utterances.

    Kaldi wants id order and speaker order to agree, so ids gain their speaker as a prefix if they do not.
    """
    require_new(folder)
    ordered = _in_speaker_order(list(utterances))
    check_writable(folder, ordered)
    by_speaker = itertools.groupby(ordered, lambda u: u.speaker or u.id)
    tables = {
        "utt2spk": {u.id: u.speaker or u.id for u in ordered},
        "spk2utt": {speaker: " ".join(u.id for u in group) for speaker, group in by_speaker},
        "utt2lang": {u.id: u.language for u in ordered if u.language},
        # Kaldi wants a line for every utterance, even one with no words.
        "text": {u.id: " ".join((u.text or "").split()) for u in ordered} if any(u.text for u in ordered) else {},
        **_audio_tables(ordered),
    }
    with replacing(folder.resolve()) as scratch:
        for name, table in tables.items():
            if table:
                write_lines(scratch / name, (f"{key} {table[key]}".rstrip() for key in sorted(table)))
    return ordered


def check_writable(folder: Path, ordered: list[Utterance]) -> None:
    if not ordered:
        raise PhonolidError(f"No utterance is left for {folder}. Check the input and the selection.")
    pairs = itertools.pairwise(ordered)
    problems = [
        f"'{a.id}' names two utterances ({a.origin}, {b.origin}). Rename one." for a, b in pairs if a.id == b.id
    ]
    problems += [
        f"{u.source.location!r}: wav.scp cannot hold a name that has a line break or is not UTF-8. Rename the file."
        for u in ordered
        if re.search(r"[\r\n\ud800-\udfff]", u.source.location)
    ]
    if any(u.language for u in ordered):
        problems += [f"{u.origin}: '{u.id}' has no language, and others do. Add it." for u in ordered if not u.language]
    refuse(problems + case_clashes(folder, (u.language for u in ordered)))


def _in_speaker_order(utterances: list[Utterance]) -> list[Utterance]:
    ordered = []
    for separator in (None, "-", "!"):  # '!' sorts before any other character of a name
        ordered = sorted((_prefixed(u, separator) for u in utterances), key=lambda u: u.id)
        if all((a.speaker or a.id) <= (b.speaker or b.id) for a, b in itertools.pairwise(ordered)):
            break
    return ordered


def _prefixed(utterance: Utterance, separator: str | None) -> Utterance:
    if separator is None or not utterance.speaker or utterance.id.startswith(utterance.speaker + separator):
        return utterance
    return utterance._replace(id=f"{utterance.speaker}{separator}{utterance.id}")


def _audio_tables(ordered: list[Utterance]) -> dict[str, dict[str, str]]:
    if not any(u.recording for u in ordered):
        return {"wav.scp": {u.id: format_entry(u.source) for u in ordered}}
    names: dict[Source, str] = {}
    entries: dict[str, str] = {}
    for u in ordered:
        if u.source not in names:
            wanted = u.recording or u.id  # two channels, or two combined directories, may want the same name
            candidates = itertools.chain([wanted], (f"{wanted}-{n}" for n in itertools.count(2)))
            names[u.source] = next(name for name in candidates if name not in entries)
            entries[names[u.source]] = format_entry(u.source)
    segments = {u.id: f"{names[u.source]} {u.start:.3f} {-1 if u.end is None else f'{u.end:.3f}'}" for u in ordered}
    return {"wav.scp": entries, "segments": segments}
