"""List every utterance that gave nothing to work with."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from phonolid.base.tables import write_tsv
from phonolid.decoder.speech import SHORTEST_SPEECH_SECONDS

NO_SPEECH = "no speech"
_MOST_SHOWN = 10


class FailedUtterance(NamedTuple):
    data: str
    utterance: str
    cause: str
    """`NO_SPEECH`, or why its audio cannot be read."""


def without_speech(data: str, chunks: Iterable[tuple[str, float]]) -> list[FailedUtterance]:
    """From each chunk's utterance and its seconds of speech."""
    total = defaultdict[str, float](float)
    for utterance, seconds in chunks:
        total[utterance] += seconds
    return [FailedUtterance(data, key, NO_SPEECH) for key in total if total[key] < SHORTEST_SPEECH_SECONDS]


def report_failures(failures: Iterable[FailedUtterance], path: Path, say: Callable[[str], None]) -> bool:
    """Returns whether all audio could be read."""
    if not (rows := sorted(set(failures))):
        path.unlink(missing_ok=True)
        return True
    write_tsv(path, FailedUtterance._fields, rows)
    unreadable = [failure for failure in rows if failure.cause != NO_SPEECH]
    for failure in unreadable[:_MOST_SHOWN]:
        say(f"Cannot read {failure.utterance}: {failure.cause}")
    counts = f"Utterances that cannot be read: {len(unreadable)}; without speech: {len(rows) - len(unreadable)}."
    say(f"{counts} In test sets they count as errors. See {path}")
    return not unreadable
