"""What there is to identify: files, folders, lists and data directories, as rows that are made one at a time."""

import itertools
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from phonolid.audio.source import Source
from phonolid.base.files import PathLike
from phonolid.corpus import labelled
from phonolid.corpus.datadir import Utterance, read_data_dir, safe_id
from phonolid.corpus.folders import is_audio, walk_folder
from phonolid.corpus.listing import Row


def as_utterance(path: PathLike, channel: int | None = None) -> Utterance:
    """A file name is only ever opened, whatever characters it has."""
    return Utterance(os.fspath(path), Source(os.fspath(Path(path)), channel))


def as_row(path: PathLike, problem: str | None = None) -> Row:
    return Row(os.fspath(path), as_utterance(path), problem)


def file_rows(names: Iterable[PathLike | Row], note: Callable[[str], None] = lambda _: None) -> Iterator[Row]:
    """Each file, and the audio in each folder under the name that was given. `note` is told what was passed over."""
    for name in names:
        if isinstance(name, Row):
            yield name
        elif os.path.isdir(name):
            yield from _folder_rows(os.fspath(name), note)
        else:
            yield as_row(name)


def read_list(path: PathLike, audio_dir: PathLike | None = None) -> Iterator[Row]:
    """The audio that a CSV or TSV table, a JSON-lines manifest or a list of paths names, for `identify_files`."""
    for row in labelled.read_list(Path(path), Path(audio_dir) if audio_dir else None):
        yield row._replace(problem=f"{row.utterance.origin}: {row.problem}") if row.problem else row


def data_dir_rows(folder: Path) -> Iterator[Row]:
    return (Row(utterance.id, utterance) for utterance in read_data_dir(folder))


def offset_of(row: Row) -> float | None:
    """What tells the segments of a listed file apart. Those of a data directory have ids."""
    return round(row.utterance.start, 3) if row.utterance.recording and row.file != row.utterance.id else None


def on_channel(rows: Iterable[Row], channel: int | None) -> Iterator[Row]:
    for row in rows:
        source = row.utterance.source._replace(channel=channel)
        yield row if channel is None else row._replace(utterance=row.utterance._replace(source=source))


def _folder_rows(name: str, note: Callable[[str], None]) -> Iterator[Row]:
    found, passed_over, example = False, 0, ""
    for entry in walk_folder(name):
        if entry.is_audio or entry.problem:
            found = True
            yield as_row(entry.path, entry.problem)
        else:
            passed_over, example = passed_over + 1, example or entry.path
    if passed_over == 1:
        note(f"Passed over 1 file whose name does not end like audio: {example}")
    elif passed_over:
        note(f"Passed over {passed_over:,} files whose names do not end like audio: {example} and others")
    if not found:
        hint = "give it as --data-dir" if Path(name, "wav.scp").exists() else "check the path"
        yield as_row(name, f"there are no audio files in this folder; {hint}")


def recording_ids(files: Sequence[Row], data_dir: Sequence[Row] = ()) -> list[str]:
    """For RTTM and CTM: each file's base name, and then each `wav.scp` id. Segments have that of their recording.

    Files with the same base name get as many of their folders before it as tell them apart, or else a number.
    """
    fixed = [row.utterance.recording or row.utterance.id for row in data_dir]
    repeats: Counter[object] = Counter()
    keys = []
    for u in (row.utterance for row in files):
        keys.append((os.path.abspath(u.source.location), repeats[u.source, u.start, u.end]))
        repeats[u.source, u.start, u.end] += 1
    taken, ids = set(fixed), {}
    waiting = {key: [*Path(key[0]).parts[1:-1], _base_name(Path(key[0]))] for key in keys}
    for depth in range(1, max(map(len, waiting.values()), default=0) + 1):
        names = {key: safe_id("-".join(parts[-depth:])) for key, parts in waiting.items()}
        uses = Counter(names.values())
        for key, name in names.items():
            if uses[name] == 1 and name not in taken:
                ids[key] = name
                taken.add(name)
                del waiting[key]
    for key, parts in waiting.items():
        numbered = (safe_id(parts[-1]) + (f"-{n}" if n > 1 else "") for n in itertools.count(1))
        ids[key] = next(name for name in numbered if name not in taken)
        taken.add(ids[key])
    return [*(ids[key] for key in keys), *fixed]


def _base_name(path: Path) -> str:
    """The end of `sw.1001` is no suffix."""
    return path.stem if is_audio(path) or re.fullmatch(r"\.[A-Za-z]\w{1,3}", path.suffix) else path.name
