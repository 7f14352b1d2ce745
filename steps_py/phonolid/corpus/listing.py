"""Read utterances from a CSV or TSV table."""

import os
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

from phonolid.audio.source import Source
from phonolid.base.errors import PhonolidError, refuse
from phonolid.base.tables import column_name, read_headed
from phonolid.corpus.datadir import NAME_PATTERN, Utterance, case_clashes, safe_id, with_unique_ids

_SYNONYMS = {
    "path": "file filename filepath audio audiofile audiopath audiofilepath wav wavfile wavpath wavfilename",
    "language": "lang label locale languagecode languageid langid",
    "speaker": "spk speakerid spkid clientid",
    "text": "sentence transcript transcription",
    "split": "set subset partition",
    "id": "utt uttid utteranceid",
    "start": "starttime begin",
    "end": "endtime stop",
    "channel": "side",
}
_ROLES = {name: role for role, names in _SYNONYMS.items() for name in [role, *names.split()]}
_BLANKS = {"", "-", "?", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan", "\\N"}


class Listing(NamedTuple):
    utterances: list[Utterance]
    splits: list[str]
    """One for each utterance, if the table has that column."""
    unused_columns: list[str]


def read_listing(path: Path) -> Listing:
    header, rows = read_headed(path, _is_header, "the columns path and language")
    columns = _columns(path, header)
    problems: list[str] = []
    first_lines: dict[object, int] = {}
    found = []
    try:
        for number, cells in rows:
            row = {role: cells[at] for role, at in columns.items() if cells[at] not in _BLANKS}
            try:
                u = _utterance(row, path.parent, f"{path}:{number}")
                if "id" in row and (first := first_lines.setdefault(u.id, number)) != number:
                    raise ValueError(f"the id '{u.id}' is already on line {first}. Rename one.")
                if (first := first_lines.setdefault((u.source, u.start, u.end), number)) != number:
                    raise ValueError(f"the same audio is already on line {first}. Keep one of them.")
                found.append((u, _split(row) if "split" in columns else ""))
            except ValueError as error:
                problems.append(f"{path}:{number}: {error}")
    except PhonolidError as error:
        problems += getattr(error, "problems", [str(error)])
    refuse(problems + case_clashes(path, (u.language for u, _ in found)))
    if not found:
        raise PhonolidError(f"{path} has no rows under its header. List the audio in it.")
    found.sort(key=lambda pair: (pair[0].id, repr(pair[0].source), pair[0].start))  # ids must not depend on row order
    return Listing(
        with_unique_ids([u for u, _ in found]),
        [split for _, split in found if split],
        [cell for at, cell in enumerate(header) if cell and at not in columns.values()],
    )


def _role(cell: str) -> str | None:
    return _ROLES.get(column_name(cell.lstrip("#")))


def _is_header(cells: list[str]) -> bool:
    return {"path", "language"} <= set(map(_role, cells))


def _columns(path: Path, header: list[str]) -> dict[str, int]:
    """Each role's position. A column with the role's own name goes before its synonyms."""
    columns = {}
    for role in _SYNONYMS:
        matches = [at for at, cell in enumerate(header) if _role(cell) == role]
        matches = [at for at in matches if column_name(header[at]) == role] or matches
        if len(matches) > 1:
            names = " and ".join(f"'{header[at]}'" for at in matches)
            raise PhonolidError(f"{path}: the columns {names} could each be the {role}. Name just one '{role}'.")
        if matches:
            columns[role] = matches[0]
    return columns


def _utterance(row: dict[str, str], folder: Path, origin: str) -> Utterance:
    if missing := [role for role in ("path", "language") if role not in row]:
        raise ValueError(f"the row has no {' and no '.join(missing)}. Fill it in, or remove the row.")
    file = _locate(row["path"], folder)
    language, speaker = safe_id(row["language"]), safe_id(row.get("speaker", "")) or None
    channel = _channel(row["channel"]) if "channel" in row else None
    start, end = _seconds(row.get("start", "0")), None if row.get("end", "-1") == "-1" else _seconds(row["end"])
    if end is not None and "start" not in row:
        raise ValueError("the row has an end but no start. Give one; 0 is the beginning of the file.")
    if end is not None and end <= start:
        raise ValueError(f"the end ({end:g} s) is not after the start ({start:g} s). Correct one.")
    name = safe_id(Path(file).stem + ("" if channel is None else f"-{channel}"))
    recording = name if start or end else None
    made_up = "-".join(filter(None, [speaker, language, name, recording and f"{round(start * 1000):08d}"]))
    key = safe_id(row.get("id", made_up))
    return Utterance(key, Source(file, channel), language, speaker, row.get("text"), recording, start, end, origin)


def _locate(cell: str, folder: Path) -> str:
    slashed = cell.replace("\\", "/")
    # Some systems store accents as separate characters, so a table and a disk may disagree.
    for spelling in (cell, unicodedata.normalize("NFC", slashed), unicodedata.normalize("NFD", slashed)):
        if os.path.isfile(file := os.path.abspath(folder / os.path.expanduser(spelling))):
            return file
    raise ValueError(f"there is no file '{cell}'. Correct the path. Relative paths start from the table's folder.")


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


def _split(row: dict[str, str]) -> str:
    if not re.fullmatch(NAME_PATTERN, name := row.get("split", "").lower()):
        raise ValueError(f"the split '{name}' cannot name a folder. Write a word such as train or test.")
    return name
