"""Read utterances from a CSV or TSV table, a JSON-lines manifest, or a list of paths."""

import functools
import itertools
import json
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from phonolid.audio.source import Source
from phonolid.base.errors import PhonolidError, ProblemsError
from phonolid.base.tables import HEADER_SEARCH_LINES, column_name, find_header, read_lines
from phonolid.corpus.datadir import Utterance, safe_id
from phonolid.corpus.folders import is_audio

_SYNONYMS = {
    "path": "file filename filepath audio audiofile audiopath audiofilepath wav wavfile wavpath wavfilename",
    "language": "lang label locale languagecode languageid langid",
    "speaker": "spk speakerid spkid clientid",
    "text": "sentence transcript transcription",
    "split": "set subset partition",
    "id": "utt uttid utteranceid",
    "start": "starttime begin offset",
    "end": "endtime stop",
    "duration": "",
    "channel": "side",
}
_ROLES = {name: role for role, names in _SYNONYMS.items() for name in [role, *names.split()]}
_BLANKS = {"", "-", "?", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan", "\\N"}
_COMMON_VOICE_COLUMNS = {"client_id", "path", "sentence", "up_votes"}
Cells = dict[str, str]
"""The cells of a row that are not blank, by role."""
Lines = Iterator[tuple[int, str]]


class Row(NamedTuple):
    file: str
    """As the input gives it. For a data directory, the utterance's id."""
    utterance: Utterance
    problem: str | None = None
    """Why the row cannot be used. `utterance.origin` says where it is."""
    split: str | None = None


class Listing:
    """Yields a file's rows as it reads them, so the file may be a pipe or very long."""

    def __init__(self, path: Path, audio_dir: Path | None = None, needs_language: bool = True) -> None:
        self.path, self._audio_dir, self._needs_language = path, audio_dir, needs_language
        self._folders = [str(audio_dir)] if audio_dir else [str(path.parent), str(path.parent / "clips")]
        self._roles: set[str] = set()
        self.unused_columns: set[str] = set()

    @property
    def has_ids(self) -> bool:
        return "id" in self._roles

    def has_languages(self) -> bool:
        first = next(iter(Listing(self.path, needs_language=False)), None)
        return bool(first and first.utterance.language)

    def __iter__(self) -> Iterator[Row]:
        try:
            for number, cells in self._cells():
                origin = f"{self.path}:{number}"
                try:
                    if isinstance(cells, ValueError):
                        raise cells
                    yield self._row(cells, origin)
                except ValueError as error:
                    yield _failed({} if isinstance(cells, ValueError) else cells, origin, str(error))
        except ProblemsError as error:  # rows that could not be divided into cells
            for problem in error.problems:
                number_text, _, cause = problem.removeprefix(f"{self.path}:").partition(": ")
                yield _failed({}, f"{self.path}:{number_text}", cause)

    def _cells(self) -> Iterator[tuple[int, Cells | ValueError]]:
        lines = itertools.dropwhile(lambda pair: not pair[1].strip(), read_lines(self.path))
        first_lines = list(itertools.islice(lines, HEADER_SEARCH_LINES))
        if not first_lines:
            raise PhonolidError(f"{self.path} is empty. List the audio in it.")
        first = first_lines[0][1].strip()
        if re.match(r'\{\s*"', first) or self.path.suffix.lower() in (".json", ".jsonl"):
            return self._manifest_cells(itertools.chain(first_lines, lines))
        if self._needs_language or not is_audio(first):
            if table := find_header(self.path, itertools.chain(first_lines, lines), self._is_header):
                return self._table_cells(*table)
            if self._needs_language:
                raise PhonolidError(f"{self.path}: found no header line. It needs the columns path and language.")
        if not self._audio_dir:
            self._folders.insert(0, "")  # as `find` and `ls` write them
        return ((n, {"path": line.strip()}) for n, line in itertools.chain(first_lines, lines) if line.strip())

    def _is_header(self, cells: list[str]) -> bool:
        needed = {"path", "language"} if self._needs_language else {"path"}
        return needed <= set(map(_role, cells)) or set(cells) >= _COMMON_VOICE_COLUMNS

    def _table_cells(self, header: list[str], rows: Iterable[tuple[int, list[str]]]) -> Iterator[tuple[int, Cells]]:
        is_common_voice = set(header) >= _COMMON_VOICE_COLUMNS
        for number, values in rows:
            cells = self._by_role(tuple(header), values)
            if is_common_voice:  # early releases have no locale column, and paths without a suffix
                cells.setdefault("language", self.path.absolute().parent.name)
                if "." not in cells.get("path", "."):
                    cells["path"] += ".mp3"
            yield number, cells

    def _manifest_cells(self, lines: Lines) -> Iterator[tuple[int, Cells | ValueError]]:
        if not self._audio_dir:
            self._folders.append("")  # NeMo also looks in the working folder
        for number, line in (pair for pair in lines if pair[1].strip()):
            try:
                entry = json.loads(line, parse_constant=str)
                values = [value.get("path") if isinstance(value, dict) else value for value in entry.values()]
            except ValueError, AttributeError, RecursionError:
                yield number, ValueError("the line is not a JSON object. Write one object on each line.")
                continue
            cells = self._by_role(tuple(entry), ["" if value is None else str(value).strip() for value in values])
            if "audio_filepath" in entry:  # NeMo reads `duration` seconds even where there is no offset
                cells.setdefault("start", str(entry.get("offset") or 0))
            yield number, cells

    def _by_role(self, header: tuple[str, ...], values: list[str]) -> Cells:
        columns, unused = _columns(self.path, header)
        self._roles.update(columns)
        self.unused_columns.update(unused)
        return {
            role: values[at]
            for role, at in columns.items()
            if values[at] not in _BLANKS or (role, values[at]) == ("language", "nan")  # Min Nan
        }

    def _row(self, cells: Cells, origin: str) -> Row:
        if missing := [role for role in ["path", *["language"] * self._needs_language] if role not in cells]:
            raise ValueError(f"the row has no {' and no '.join(missing)}. Fill it in, or remove the row.")
        file = self._locate(cells["path"])
        language, speaker = (safe_id(cells.get(role, "")) or None for role in ("language", "speaker"))
        channel = _channel(cells["channel"]) if "channel" in cells else None
        start, end = _span(cells)
        name = safe_id(os.path.splitext(os.path.basename(file))[0] + ("" if channel is None else f"-{channel}"))
        recording = name if start or end else None
        made_up = "-".join(filter(None, [speaker, language, name, recording and f"{round(start * 1000):08d}"]))
        key, source = safe_id(cells.get("id", made_up)), Source(file, channel)
        utterance = Utterance(key, source, language, speaker, cells.get("text"), recording, start, end, origin)
        return Row(cells["path"], utterance, split=cells.get("split"))

    def _locate(self, cell: str) -> str:
        for spelling in _spellings(cell):
            for folder in self._folders:
                if os.path.isfile(file := os.path.join(folder, os.path.expanduser(spelling))):
                    return os.path.abspath(file)
        start = self._audio_dir or "the table's folder, or from --audio-dir"
        raise ValueError(f"there is no file '{cell}'. Correct the path. Relative paths start from {start}.")


def _spellings(path: str) -> Iterator[str]:
    """Some systems store accents as separate characters, so a table and a disk may disagree."""
    yield path
    yield from (unicodedata.normalize(form, path.replace("\\", "/")) for form in ("NFC", "NFD"))


def _failed(cells: Cells, origin: str, problem: str) -> Row:
    file = cells.get("path", origin)
    language = safe_id(cells.get("language", "")) or None
    return Row(file, Utterance(safe_id(file), Source(file), language, origin=origin), problem)


def _role(cell: str) -> str | None:
    return _ROLES.get(column_name(cell.lstrip("#")))


@functools.lru_cache(maxsize=64)
def _columns(path: Path, header: tuple[str, ...]) -> tuple[dict[str, int], list[str]]:
    """Each role's position, and the headings without a role. A role's name goes before its synonyms."""
    columns = {}
    for role in _SYNONYMS:
        matches = [at for at, cell in enumerate(header) if _role(cell) == role]
        matches = [at for at in matches if column_name(header[at]) == role] or matches
        if len(matches) > 1:
            names = " and ".join(f"'{header[at]}'" for at in matches)
            raise PhonolidError(f"{path}: the columns {names} could each be the {role}. Name just one '{role}'.")
        if matches:
            columns[role] = matches[0]
    return columns, [cell for at, cell in enumerate(header) if cell and at not in columns.values()]


def _span(cells: Cells) -> tuple[float, float | None]:
    """A duration marks a segment only beside a start. Alone, it describes the file."""
    start = _seconds(cells["start"]) if "start" in cells else 0.0
    if cells.get("end", "-1") == "-1":
        duration = _seconds(cells["duration"]) if {"start", "duration"} <= cells.keys() else 0
        return start, start + duration if duration else None
    if "start" not in cells:
        raise ValueError("the row has an end but no start. Give one; 0 is the beginning of the file.")
    if (end := _seconds(cells["end"])) <= start:
        raise ValueError(f"the end ({end:g} s) is not after the start ({start:g} s). Correct one.")
    return start, end


def _seconds(cell: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        raise ValueError(f"'{cell}' could be thousands or a decimal. Write seconds like 1.25 or 1250.")
    if not re.fullmatch(r"(\d{1,9}:){0,2}(\d{1,9}([.,]\d*)?|\.\d+)([eE][+-]?\d{1,2})?", cell):
        raise ValueError(f"'{cell}' is not a time. Write seconds like 1.25, or 0:01:30.")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(cell.replace(",", ".").split(":"))))


def _channel(cell: str) -> int:
    if cell.upper() in ("A", "B"):
        return "AB".index(cell.upper())
    if not re.fullmatch(r"\d{1,2}(\.0+)?", cell):
        raise ValueError(f"'{cell}' is not a channel. Write A, B, or a number counted from 0.")
    return int(float(cell))
