"""A file of results that grows as they come, and from which a run that was stopped goes on.

The file alone says what is finished. The model and the options are kept beside it, so that its lines are the same as
those on standard output.
"""

import dataclasses
import hashlib
import json
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from filelock import FileLock, Timeout

from phonolid.base import storage
from phonolid.base.errors import PhonolidError
from phonolid.base.files import check_output, write_json
from phonolid.corpus.listing import Row
from phonolid.identify.inputs import offset_of
from phonolid.identify.output.formats import FORMATS, Format, Record
from phonolid.identify.result import Request, Result

if TYPE_CHECKING:
    from phonolid.identify.identifier import Identifier

_LOCK_WAIT_SECONDS = 5
"""The workers of a killed run hold its lock until they have gone."""


@dataclass
class ResultCounts:
    kept: int = 0
    """Results that were in the file already."""
    written: int = 0
    errors: int = 0
    """Among both."""


class ResultFile:
    def __init__(self, file: IO[bytes], form: Format) -> None:
        self._file, self._format = file, form
        self._finished: Counter[str] = Counter()
        self.counts = ResultCounts()

    def missing(self, rows: Iterable[Row]) -> Iterator[Row]:
        """A name that comes twice among the inputs needs two results."""
        for row in rows:
            if self._finished[key := self._format.key(row.file, offset_of(row))]:
                self._finished[key] -= 1
            else:
                yield row

    def write(self, result: Result) -> None:
        self._file.write(self._format.encode(result, with_header=not self._file.tell()))
        self._file.flush()
        self.counts.written += 1
        self.counts.errors += result.status == "error"

    def read_finished(self) -> None:
        """Cut off a line that a kill left unfinished, and a last result whose later rows may be missing."""
        end, last_start, last = 0, 0, None
        self._file.seek(0)
        for number, line in enumerate(self._file, 1):
            if not line.endswith(b"\n"):
                break
            try:
                record = self._format.parse(line.decode().rstrip("\r\n")) if line.strip() else None
            except ValueError:
                raise PhonolidError(f"{self._file.name}:{number} is not a result. Remove that line.") from None
            if record:
                self._count(record, 1)
                last_start, last = end, record
            end += len(line)
        if last and last.may_continue:
            self._count(last, -1)
            end = last_start
        self._file.seek(end)
        self._file.truncate()

    def _count(self, record: Record, change: int) -> None:
        self._finished[record.key] += change
        self.counts.kept += change
        self.counts.errors += change * (record.status == "error")


@contextmanager
def open_results(
    path: Path, form: str | None, identifier: Identifier, request: Request, resume: bool, **reading: Any
) -> Iterator[ResultFile]:
    """Without a `form`, the name decides. `reading` is any further options that change the results."""
    form = form or ("tsv" if path.suffix.lower() == ".tsv" else "jsonl")
    target = check_output(path)
    record, lock = (target.with_name(f"{target.name}.{suffix}") for suffix in ("options", "lock"))
    options = _model_options(identifier) | dataclasses.asdict(request) | {"format": form}
    options = json.loads(json.dumps({name: value for name, value in (options | reading).items() if value is not None}))
    try:
        held = FileLock(lock).acquire(_LOCK_WAIT_SECONDS)
    except Timeout:
        raise PhonolidError(f"Another run is writing {path}. Wait for it, or name another file.") from None
    try:
        with held:
            if not (target.exists() and target.stat().st_size):
                write_json(record, options)
            elif not resume:
                raise PhonolidError(
                    f"{path} exists, and is left as it is. Add --resume to go on with it, or delete it."
                )
            else:
                _check_options(path, record, options)
            with target.open("a+b") as file:
                results = ResultFile(file, FORMATS[form](request))
                results.read_finished()
                yield results
    finally:
        lock.unlink(missing_ok=True)


def _model_options(identifier: Identifier) -> dict[str, Any]:
    """A model is known by its contents, so that it may move, and a new model under an old name is noticed."""
    with tempfile.TemporaryDirectory() as folder:
        storage.save(copy := Path(folder, "model"), identifier.model)
        digest = hashlib.sha256(copy.read_bytes()).hexdigest()
    priors = identifier.decision.posteriors(np.zeros(len(identifier.model.system.languages)), 1.0)
    return {
        "model": digest,
        "languages": identifier.decision.answers,
        "priors": {name: round(prior, 6) for name, prior in priors.items()},
    }


def _check_options(path: Path, record: Path, options: dict[str, Any]) -> None:
    try:
        earlier = dict(json.loads(record.read_bytes()))
    except OSError, ValueError, TypeError:
        raise PhonolidError(
            f"{path} cannot be resumed without {record.name}, which says what model and options made it. "
            "Put that file beside it, or name another output."
        ) from None
    differences = [name for name in options | earlier if options.get(name) != earlier.get(name)]
    if differences:
        names = ", ".join(f"--{name.replace('_', '-')}" for name in differences)
        what = "another model" if "model" in differences else f"other options ({names})"
        raise PhonolidError(f"{path} was made with {what}. Use the same as before (see {record}), or another output.")
