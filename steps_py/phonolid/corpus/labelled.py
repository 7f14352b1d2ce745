"""The one reader of labelled audio: a folder, a table, a manifest or a data directory."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from phonolid.audio.formats import AUDIO_SUFFIXES
from phonolid.audio.source import Source
from phonolid.base.errors import PhonolidError, listed, refuse
from phonolid.corpus.datadir import Utterance, case_clashes, inspect_data_dir, safe_id, with_unique_ids
from phonolid.corpus.folders import FolderScan, scan_folder
from phonolid.corpus.languages import language_hint, match_language, standard_code
from phonolid.corpus.listing import Listing, Row

_TABLE_NAMES = ("metadata.csv", "metadata.jsonl", "validated.tsv")  # Hugging Face's and Common Voice's
_SPLIT_NAMES = ("train", "dev", "validation", "test")


class Labelled(NamedTuple):
    rows: list[Row]
    """In the input's order, with labels as the input spells them. Rows that have a problem are included."""
    notes: list[str]
    """What was passed over, for standard error."""

    @property
    def problems(self) -> list[str]:
        return [f"{row.utterance.origin}: {row.problem}" for row in self.rows if row.problem]

    @property
    def utterances(self) -> list[Utterance]:
        """Those without a problem, in id order, so that nothing depends on the order of a table."""
        return sorted((row.utterance for row in self.rows if not row.problem), key=lambda u: u.id)


def read_labelled(
    source: Path, *, data_dir: bool = False, audio_dir: Path | None = None, language: str | None = None
) -> Labelled:
    """Read `LANGUAGE/[SPEAKER/]file`, a table or a manifest. Only with `data_dir` can an input run a command.

    With `language`, the input needs no labels and a folder is `[SPEAKER/]file`. If it has several, that one is taken.
    """
    notes: list[str] = []
    if data_dir:
        rows = _data_dir_rows(source, language)
    elif source.is_dir():
        rows, notes = _read_folder(source, audio_dir, language)
    else:
        rows, notes = _read_tables([Listing(source, audio_dir, needs_language=not language)])
    if language:
        rows = _of_language(rows, language, source)
    labels = {row.utterance.language or "" for row in rows}
    refuse(case_clashes(source, (label for label in labels if not standard_code(label))))
    return Labelled(_with_unique_ids(rows), notes)


def read_list(path: Path, audio_dir: Path | None = None) -> Iterator[Row]:
    """The rows of a table, a manifest or a list of paths, one at a time. They need no language, and ids may repeat."""
    return iter(Listing(path, audio_dir, needs_language=False))


def _data_dir_rows(folder: Path, language: str | None) -> list[Row]:
    problems: list[str] = []
    missing: dict[str, str] = {}
    utterances = inspect_data_dir(folder, [] if language else ["utt2lang"], problems, missing)
    refuse(problems)
    return [Row(u.id, u, missing.get(u.source.location)) for u in utterances]


def _read_tables(listings: Sequence[Listing]) -> tuple[list[Row], list[str]]:
    rows: list[Row] = []
    for listing in listings:
        if not (table_rows := list(_without_repeats(listing))):
            raise PhonolidError(f"{listing.path} has no rows. List the audio in it.")
        if len(listings) > 1 and (split := listing.path.parent.name) in _SPLIT_NAMES:
            table_rows = [row._replace(split=row.split or split) for row in table_rows]
        rows += table_rows
    unused = {name for listing in listings for name in listing.unused_columns}
    return rows, [f"Columns that were not used: {listed(list(unused))}."] if unused else []


def _without_repeats(listing: Listing) -> Iterator[Row]:
    first_lines: dict[object, str] = {}
    for row in listing:
        u = row.utterance
        line = u.origin.rpartition(":")[2]
        if row.problem:
            yield row
        elif listing.has_ids and (first := first_lines.setdefault(u.id, line)) != line:
            yield row._replace(problem=f"the id '{u.id}' is already on line {first}. Rename one.")
        elif (first := first_lines.setdefault((u.source, u.start, u.end), line)) != line:
            yield row._replace(problem=f"the same audio is already on line {first}. Keep one of them.")
        else:
            yield row


def _read_folder(folder: Path, audio_dir: Path | None, language: str | None) -> tuple[list[Row], list[str]]:
    scan = scan_folder(folder)
    tables = {path.parent: path for path in scan.passed_over if path.name in _TABLE_NAMES}
    listings = [Listing(path, audio_dir, needs_language=not language) for path in tables.values()]
    is_covered = all(tables.keys() & path.parents for path in scan.audio)
    if listings and is_covered and all(listing.has_languages() for listing in listings):
        rows, notes = _read_tables(listings)
        named = {row.utterance.source.location for row in rows}
        if unlisted := [path.name for path in scan.audio if os.path.abspath(path) not in named]:
            notes.append(f"Audio files that no table lists were left out: {listed(unlisted)}.")
        return rows, [f"The labels are those of {listed(list(map(str, tables.values())))}.", *notes]
    if not scan.audio:
        _refuse_empty(folder, scan)
    rows = [_folder_row(path, folder, language, scan.unreadable.get(path)) for path in [*scan.audio, *scan.unreadable]]
    others = [str(path.relative_to(folder)) for path in scan.passed_over]
    note = f"Files that were passed over, since their names do not end like audio: {listed(others)}."
    return rows, [note] if others else []


def _refuse_empty(folder: Path, scan: FolderScan) -> None:
    refuse([f"{path}: {cause}." for path, cause in scan.unreadable.items()])
    if (folder / "wav.scp").exists():
        raise PhonolidError(f"{folder} holds no audio, but is a data directory. Give it as --data-dir.")
    raise PhonolidError(f"{folder} holds no audio. Files must end in one of {' '.join(sorted(AUDIO_SUFFIXES))}.")


def _folder_row(path: Path, top: Path, language: str | None, cause: str | None) -> Row:
    """Speaker folders of one name are one speaker in every language."""
    folders = list(path.parts[len(top.parts) : -1])
    if not language and folders:
        language = folders.pop(0)
    key = safe_id("-".join([*folders[:1], language or "", *folders[1:], path.stem]))
    speaker = safe_id(folders[0]) if folders else None
    utterance = Utterance(key, Source(str(path)), language and safe_id(language), speaker, origin=str(path))
    if not cause and not language:
        cause = "it has no language; move it into a folder named after one"
    return Row(str(path), utterance, cause and f"{cause}.")


def _of_language(rows: list[Row], language: str, source: Path) -> list[Row]:
    labels = {row.utterance.language for row in rows if row.utterance.language}
    if len(labels) > 1:
        exact = {label for label in labels if label.casefold() == language.casefold()}
        if not (wanted := exact or {label for label in labels if match_language(label, [language])}):
            hint = language_hint(language, labels)
            raise PhonolidError(f"{source} holds several languages, and none is '{language}'. {hint}")
        rows = [row for row in rows if row.utterance.language in wanted]
    return [row._replace(utterance=row.utterance._replace(language=safe_id(language))) for row in rows]


def _with_unique_ids(rows: list[Row]) -> list[Row]:
    """Ids are numbered in an order that does not depend on the table's."""
    keys = [(bool(row.problem), row.utterance.id, repr(row.utterance.source), row.utterance.start) for row in rows]
    order = sorted(range(len(rows)), key=keys.__getitem__)
    for at, utterance in zip(order, with_unique_ids([rows[at].utterance for at in order]), strict=True):
        rows[at] = rows[at]._replace(utterance=utterance)
    return rows
