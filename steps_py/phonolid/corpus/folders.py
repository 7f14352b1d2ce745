"""Find audio in folders, and take languages and speakers from the folders' names."""

import heapq
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from phonolid.audio.files import AUDIO_SUFFIXES
from phonolid.audio.source import Source
from phonolid.base.errors import PhonolidError, refuse
from phonolid.corpus.datadir import Utterance, case_clashes, safe_id, with_unique_ids

DEEPEST_NESTING = 32
_SYSTEM_FOLDERS = ("__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found", "@eaDir")


def find_audio(folder: Path) -> list[Path]:
    """Every audio file at any depth, sorted."""
    return sorted(filter(is_audio, find_files(folder)))


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES


def find_files(folder: Path) -> Iterator[Path]:
    """Every file that is not hidden. A folder with several names is read once, by its real name if that is inside."""
    waiting = [(False, 0, folder)]
    seen = set()
    while waiting:
        is_linked, depth, current = heapq.heappop(waiting)
        if (real := os.path.realpath(current)) in seen:
            continue
        seen.add(real)
        if depth > DEEPEST_NESTING:
            raise PhonolidError(f"{current} is more than {DEEPEST_NESTING} folders deep. Move its files higher up.")
        for entry in _visible_entries(current):
            if os.path.isdir(entry):
                heapq.heappush(waiting, (is_linked or entry.is_symlink(), depth + 1, current / entry.name))
            else:
                yield current / entry.name


def _visible_entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return [entry for entry in entries if not entry.name.startswith(".") and entry.name not in _SYSTEM_FOLDERS]
    except OSError as error:
        raise PhonolidError(f"Cannot list {folder}: {error.strerror}. Check its path and permissions.") from None


def read_language_folders(folder: Path) -> list[Utterance]:
    """From `LANGUAGE/SPEAKER/file` or `LANGUAGE/file`. Speaker folders of one name are one speaker in any language."""
    files = _audio_with_names(folder)
    refuse(
        [f"{path} has no language. Move it into a folder named after one." for path, names in files if not names[1:]]
    )
    utterances = [_utterance(path, names[0], names[1:]) for path, names in files]
    refuse(case_clashes(folder, (u.language for u in utterances)))
    return with_unique_ids(utterances)


def read_one_language(folder: Path, language: str) -> list[Utterance]:
    """From `SPEAKER/file` or `file`."""
    return with_unique_ids([_utterance(path, language, names) for path, names in _audio_with_names(folder)])


def _audio_with_names(folder: Path) -> list[tuple[Path, tuple[str, ...]]]:
    if not (paths := find_audio(folder)):
        raise PhonolidError(f"{folder} holds no audio. Files must end in one of {' '.join(sorted(AUDIO_SUFFIXES))}.")
    return [(path, path.parts[len(folder.parts) :]) for path in paths]


def _utterance(path: Path, language: str, names: Sequence[str]) -> Utterance:
    folders = names[:-1]
    key = safe_id("-".join([*folders[:1], language, *folders[1:], path.stem]))
    speaker = safe_id(folders[0]) if folders else None
    return Utterance(key, Source(str(path)), safe_id(language), speaker, origin=str(path))
