"""Find audio in folders, and take languages and speakers from the folders' names."""

import heapq
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from phonolid.audio.formats import AUDIO_SUFFIXES
from phonolid.audio.source import Source
from phonolid.base.errors import PhonolidError, refuse
from phonolid.corpus.datadir import Utterance, case_clashes, safe_id, with_unique_ids

DEEPEST_NESTING = 32
_SYSTEM_FOLDERS = ("__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found", "@eaDir")


class FolderScan(NamedTuple):
    """What a folder holds at any depth, sorted. Hidden files and folders are left out."""

    audio: list[Path]
    passed_over: list[Path]
    """Files whose names do not end like audio."""
    unreadable: dict[Path, str]
    """The cause for each folder that cannot be listed, and for each pipe or device that is named like audio."""


def scan_folder(folder: Path) -> FolderScan:
    """A folder with several names is read once, by its real name if that is inside."""
    scan = FolderScan([], [], {})
    waiting = [(False, 0, folder)]
    seen = set()
    while waiting:
        is_linked, depth, current = heapq.heappop(waiting)
        if (real := os.path.realpath(current)) in seen:
            continue
        seen.add(real)
        if depth > DEEPEST_NESTING:
            scan.unreadable[current] = f"it is more than {DEEPEST_NESTING} folders deep; move its files higher up"
            continue
        try:
            entries = _visible_entries(current)
        except OSError as error:
            scan.unreadable[current] = f"it cannot be listed ({error.strerror}); check its path and permissions"
            continue
        for entry in entries:
            path = current / entry.name
            if os.path.isdir(entry):
                heapq.heappush(waiting, (is_linked or entry.is_symlink(), depth + 1, path))
            elif not is_audio(path):
                scan.passed_over.append(path)
            elif os.path.isfile(entry) or not os.path.exists(entry):  # a broken link is reported when it is opened
                scan.audio.append(path)
            else:
                scan.unreadable[path] = "it is a pipe or a device, not a file; name it by itself to read it"
    return FolderScan(sorted(scan.audio), sorted(scan.passed_over), dict(sorted(scan.unreadable.items())))


def find_audio(folder: Path) -> list[Path]:
    """Every audio file of a folder that must be readable throughout."""
    return _scan_whole(folder).audio


def find_files(folder: Path) -> list[Path]:
    scan = _scan_whole(folder)
    return scan.audio + scan.passed_over


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES


def _scan_whole(folder: Path) -> FolderScan:
    scan = scan_folder(folder)
    refuse([f"{path}: {cause}." for path, cause in scan.unreadable.items()])
    return scan


def _visible_entries(folder: Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return [entry for entry in entries if not entry.name.startswith(".") and entry.name not in _SYSTEM_FOLDERS]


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
