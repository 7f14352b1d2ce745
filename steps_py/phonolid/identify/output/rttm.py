"""Timelines as RTTM."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from phonolid.base.errors import PhonolidError
from phonolid.base.files import check_output, is_device, replacing
from phonolid.corpus.datadir import Utterance
from phonolid.identify.result import Result


def rttm_lines(recording: str, utterance: Utterance, result: Result) -> Iterator[str]:
    """Languages stand where speakers usually do, so that diarisation scorers can read the file."""
    for answer in result.channels or (result,):
        channel = (utterance.source.channel or answer.channel or 0) + 1
        for s in answer.segments or ():
            times = f"{utterance.start + s.start:.2f} {s.end - s.start:.2f}"
            yield f"SPEAKER {recording} {channel} {times} <NA> <NA> {s.language} <NA> <NA>\n"


class RttmFile:
    """Nothing reaches `path` until `save`, so a run that stops leaves the old file."""

    def __init__(self, path: Path, inputs: Iterable[str | Path]) -> None:
        self._path = path if is_device(path) else check_output(path, inputs)
        self._has_old_lines = not is_device(path) and path.exists() and path.stat().st_size > 0
        if self._has_old_lines:
            with path.open("rb") as old:
                if not old.readline(100).startswith((b"SPEAKER ", b"SPKR-INFO ")):
                    raise PhonolidError(f"--rttm {path} would overwrite a file that is not RTTM. Name another.")
        self._lines = tempfile.SpooledTemporaryFile(1 << 24)  # noqa: SIM115

    def add(self, recording: str, utterance: Utterance, result: Result) -> None:
        self._lines.write("".join(rttm_lines(recording, utterance, result)).encode())

    def save(self, is_complete: bool) -> str | None:
        """An incomplete timeline never replaces an old one. Returns a note if the old one was kept."""
        keeps_old = self._has_old_lines and not is_complete
        path = self._path.with_name(f"{self._path.name}.incomplete") if keeps_old else self._path
        with self._lines:
            if not is_complete and not self._lines.tell():
                return None
            self._lines.seek(0)
            if is_device(path):
                with path.open("ab") as device:
                    shutil.copyfileobj(self._lines, device)
            else:
                with replacing(path) as scratch, scratch.open("wb") as file:
                    shutil.copyfileobj(self._lines, file)
        return (
            f"{self._path} is left as it was. The timelines of the other inputs are in {path}." if keeps_old else None
        )
