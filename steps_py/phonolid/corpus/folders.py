"""Find the audio in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from phonolid.audio.formats import AUDIO_SUFFIXES, suffix_of
from phonolid.base.errors import refuse

DEEPEST_NESTING = 32
_SYSTEM_FOLDERS = ("__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found", "@eaDir")


class Entry(NamedTuple):
    path: str
    is_audio: bool
    """By its suffix."""
    problem: str | None = None
    """Set for a folder that cannot be listed, and for a pipe or device that is named like audio."""


class FolderScan(NamedTuple):
    audio: list[Path]
    passed_over: list[Path]
    """Files whose names do not end like audio."""
    unreadable: dict[Path, str]


def walk_folder(top: str) -> Iterator[Entry]:
    """Every file at any depth that is not hidden, sorted, holding one folder's names at a time.

    A folder with several names is read once, by its real name if that is inside.
    """
    real_top = Path(os.path.realpath(top))
    seen = set()

    def walk(folder: str, depth: int) -> Iterator[Entry]:
        real = Path(os.path.realpath(folder))
        inside = real.relative_to(real_top).parts if real.is_relative_to(real_top) else None
        is_alias = inside is not None and all(map(_is_visible, inside)) and Path(top, *inside) != Path(folder)
        if is_alias or real in seen:
            return
        seen.add(real)
        if depth > DEEPEST_NESTING:
            yield Entry(folder, False, f"it is more than {DEEPEST_NESTING} folders deep; move its files higher up")
            return
        try:
            names, not_files = _list_names(folder)
        except OSError as error:
            yield Entry(folder, False, f"it cannot be listed ({error.strerror}); check its path and permissions")
            return
        for name in names:
            path = os.path.join(folder, name)
            if name in not_files and os.path.isdir(path):
                yield from walk(path, depth + 1)
            elif name in not_files and is_audio(name) and os.path.exists(path) and not os.path.isfile(path):
                yield Entry(path, True, "it is a pipe or a device, not a file; name it by itself to read it")
            else:  # a broken link is reported when it is opened
                yield Entry(path, is_audio(name))

    return walk(top, 0)


def scan_folder(folder: Path) -> FolderScan:
    scan = FolderScan([], [], {})
    for entry in walk_folder(str(folder)):
        if entry.problem:
            scan.unreadable[Path(entry.path)] = entry.problem
        else:
            (scan.audio if entry.is_audio else scan.passed_over).append(Path(entry.path))
    return scan


def find_audio(folder: Path) -> list[Path]:
    """Every audio file of a folder that must be readable throughout."""
    return _scan_whole(folder).audio


def find_files(folder: Path) -> list[Path]:
    scan = _scan_whole(folder)
    return scan.audio + scan.passed_over


def is_audio(path: str | Path) -> bool:
    return suffix_of(os.fspath(path)) in AUDIO_SUFFIXES


def _scan_whole(folder: Path) -> FolderScan:
    scan = scan_folder(folder)
    refuse([f"{path}: {cause}." for path, cause in scan.unreadable.items()])
    return scan


def _list_names(folder: str) -> tuple[list[str], set[str]]:
    """The visible names in order, and those of them that are not plain files."""
    names, not_files = [], set()
    with os.scandir(folder) as entries:
        for entry in (entry for entry in entries if _is_visible(entry.name)):
            names.append(entry.name)
            if not entry.is_file(follow_symlinks=False):
                not_files.add(entry.name)
    return sorted(names), not_files


def _is_visible(name: str) -> bool:
    return not name.startswith(".") and name not in _SYSTEM_FOLDERS
