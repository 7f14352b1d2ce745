"""Read what `identify` wrote, as JSON lines or TSV, and find each labelled file's result in it."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from phonolid.assess.outputs import RESULT_KEYS
from phonolid.base.errors import PhonolidError, refuse
from phonolid.base.tables import canonical, read_columns, read_lines, unguarded
from phonolid.corpus.listing import Row
from phonolid.identify.result import Result

_FAILURES = ("no_speech", "error")


def read_results(path: Path) -> list[Result]:
    results, problems = [], []
    for number, record in _records(path):
        try:
            fields = json.loads(record) if isinstance(record, str) else _with_posteriors(record)
            if fields["status"] not in ("channel", "segment") and not fields.get("partial"):
                results.append(_as_result(fields))
        except ValueError, LookupError, TypeError, AttributeError:
            problems.append(f"{path}:{number}: this is not a result as `identify` writes it. Mend or remove the line.")
    refuse(problems)
    return results


def _records(path: Path) -> Iterator[tuple[int, str | dict[str, str]]]:
    """Lines of JSON, or the cells of a table."""
    if next(line for _, line in read_lines(path) if line.strip()).lstrip().startswith("{"):
        return ((number, line) for number, line in read_lines(path) if line.strip())
    return read_columns(path, RESULT_KEYS)


def _with_posteriors(cells: dict[str, str]) -> dict[str, Any]:
    """A row holds the answer and, with `--top`, the best few."""
    cells = {name: unguarded(cell) for name, cell in cells.items()}
    ranked = [(name, name.replace("language", "posterior")) for name in cells if re.fullmatch(r"language\d+", name)]
    posteriors = {cells[name]: cells[value] for name, value in ranked or [("language", "confidence")] if cells[value]}
    return cells | {"posteriors": posteriors, "speech_seconds": cells.get("speechseconds")}


def _as_result(fields: dict[str, Any]) -> Result:
    posteriors = {name: float(value) for name, value in fields["posteriors"].items()}
    is_answered = fields["status"] == "ok" and fields["language"] and posteriors
    if not (is_answered or fields["status"] in _FAILURES) or not all(0 <= p <= 1 for p in posteriors.values()):
        raise ValueError(fields)
    return Result(
        file=canonical(fields["file"]),
        status=fields["status"],
        language=fields["language"] or None,
        posteriors=posteriors,
        speech_seconds=float(fields.get("speech_seconds") or 0),
        error=fields.get("error") or None,
    )


def match_results(rows: Sequence[Row], results: Sequence[Result]) -> list[Result]:
    """A result for each row: by name, by path, or by a base name that only one file has. No row is ever skipped."""
    by_name: dict[str, list[int]] = defaultdict(list)
    by_base_name: dict[str, list[int]] = defaultdict(list)
    for n, result in reversed(list(enumerate(results))):  # segments of one file share its name, and come in order
        file = result.file or ""
        for name in {file, os.path.abspath(file)}:
            by_name[name].append(n)
        for name in {base_name := os.path.basename(file), os.path.splitext(base_name)[0]}:
            by_base_name[name].append(n)
    matched: dict[int, Result] = {}
    problems = []
    for row in rows:
        queues = [by_name.get(name, []) for name in _names(row)]
        if len(only := by_base_name.get(canonical(row.file), [])) == 1:
            queues.append(only)
        if (found := next((n for queue in queues for n in _drain(queue) if n not in matched), None)) is None:
            problems.append(f"'{row.file}' is in the key but has no result. Identify it, or remove it from the key.")
        else:
            matched[found] = results[found]
    if problems and not matched:
        example = f", such as '{results[0].file}'" if results else ""
        raise PhonolidError(f"No name in the key, such as '{rows[0].file}', is among the results{example}. Match them.")
    refuse(problems)
    return list(matched.values())


def _names(row: Row) -> list[str]:
    return list(map(canonical, [row.file, os.path.abspath(row.utterance.source.location), row.utterance.id]))


def _drain(queue: list[int]) -> Iterator[int]:
    while queue:
        yield queue.pop()
