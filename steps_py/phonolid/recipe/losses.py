"""List every utterance that gave nothing to work with."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from phonolid.base.tables import write_tsv

NO_SPEECH = "no speech"
_MOST_SHOWN = 10


class FailedUtterance(NamedTuple):
    data: str
    utterance: str
    cause: str
    """`NO_SPEECH`, or why its audio cannot be read."""


def report_losses(losses: Iterable[FailedUtterance], path: Path, say: Callable[[str], None]) -> bool:
    """Returns whether all audio could be read."""
    if not (rows := sorted(set(losses))):
        path.unlink(missing_ok=True)
        return True
    write_tsv(path, FailedUtterance._fields, rows)
    unreadable = [loss for loss in rows if loss.cause != NO_SPEECH]
    for loss in unreadable[:_MOST_SHOWN]:
        say(f"Cannot read {loss.utterance}: {loss.cause}")
    counts = f"Utterances that cannot be read: {len(unreadable)}; without speech: {len(rows) - len(unreadable)}."
    say(f"{counts} In test sets they count as errors. See {path}")
    return not unreadable
