"""Tell a system's output from labelled audio. Its table has files and languages too, and would prove itself right."""

import json
from collections.abc import Iterable
from pathlib import Path

from phonolid.base.tables import column_name, find_header, read_lines

RESULT_KEYS = ("file", "status", "language", "confidence")


def is_identify_output(path: Path) -> bool:
    return _has_columns(path, RESULT_KEYS)


def is_score_table(path: Path) -> bool:
    return _has_columns(path, ["segmentid"]) and not _has_columns(path, ["language"])


def _has_columns(path: Path, names: Iterable[str]) -> bool:
    """A pipe is left unread, since it cannot be read again."""

    def is_header(cells: Iterable[str]) -> bool:
        return set(map(column_name, cells)) >= set(names)

    if not path.is_file():
        return False
    first = next((line.strip() for _, line in read_lines(path) if line.strip()), "")
    try:
        return (
            is_header(json.loads(first))
            if first.startswith("{")
            else bool(find_header(path, read_lines(path), is_header))
        )
    except ValueError:
        return False
