"""List every utterance that gave less to work with than it should."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from phonolid.base.tables import write_tsv
from phonolid.decoder.speech import SHORTEST_SPEECH_SECONDS

_MOST_SHOWN = 10


class FailedUtterance(NamedTuple):
    data: str
    utterance: str
    cause: str
    kind: Literal["unreadable", "truncated", "no_speech"] = "unreadable"


def without_speech(data: str, chunks: Iterable[tuple[str, float]]) -> list[FailedUtterance]:
    """From each chunk's utterance and its seconds of speech."""
    total = defaultdict[str, float](float)
    for utterance, seconds in chunks:
        total[utterance] += seconds
    return [
        FailedUtterance(data, key, "no speech", "no_speech") for key in total if total[key] < SHORTEST_SPEECH_SECONDS
    ]


def report_failures(failures: Iterable[FailedUtterance], path: Path, say: Callable[[str], None]) -> bool:
    """Returns whether all audio could be read."""
    if not (rows := sorted(set(failures))):
        path.unlink(missing_ok=True)
        return True
    write_tsv(path, FailedUtterance._fields, rows)
    for kind, opening in {"unreadable": "Cannot read", "truncated": "Read only part of"}.items():
        for row in [row for row in rows if row.kind == kind][:_MOST_SHOWN]:
            say(f"{opening} {row.utterance}: {row.cause}")
    counts = Counter(row.kind for row in rows)
    if counts["unreadable"] or counts["no_speech"]:
        say(
            f"Utterances that cannot be read: {counts['unreadable']}; without speech: {counts['no_speech']}. "
            f"In test sets they count as errors. See {path}"
        )
    if counts["truncated"]:
        say(f"Utterances whose audio is cut short: {counts['truncated']}. What is there was used. See {path}")
    return not counts["unreadable"]
