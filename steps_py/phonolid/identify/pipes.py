"""Open standard input, or a file without a header, as audio that is read once, while it arrives."""

import io
import os
import queue
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from phonolid.audio.files import open_stream
from phonolid.audio.pcm import RawFormat
from phonolid.audio.recording import Audio
from phonolid.base.errors import AudioError
from phonolid.corpus.listing import Row

STANDARD_INPUT = "-"
_LIVE_AFTER_SECONDS = 0.25
_READ_BYTES, _READS_AHEAD = 1 << 16, 4


def is_standard_input(row: Row) -> bool:
    """Only on the command line: a table or a data directory may have a file or an utterance of that name."""
    return row.file == STANDARD_INPUT and not row.utterance.origin


@contextmanager
def open_pipe(name: str, raw: RawFormat | None, when_waiting: Callable[[], None] | None = None) -> Iterator[Audio]:
    """`when_waiting` is called now and then while the input keeps us waiting, as a file that is piped in does not."""
    try:
        file = io.FileIO(os.dup(sys.stdin.fileno()) if name == STANDARD_INPUT else name)
    except OSError as error:
        raise AudioError(f"{error.strerror}; check the path") from None
    reader = io.BufferedReader(_WatchedReader(file, when_waiting) if when_waiting else file)
    with file, open_stream(reader, raw) as audio:
        yield audio


class _WatchedReader(io.RawIOBase):
    """A thread does the reading, because Windows cannot wait on a pipe with a timeout."""

    def __init__(self, file: io.FileIO, when_waiting: Callable[[], None]) -> None:
        self._when_waiting, self._waited = when_waiting, 0.0
        self._reads: queue.Queue[bytes | OSError] = queue.Queue(_READS_AHEAD)
        self._unread, self._has_ended = b"", False
        threading.Thread(target=self._read_ahead, args=[os.dup(file.fileno())], daemon=True).start()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._unread and not self._has_ended:
            self._wait()
        data, self._unread = self._unread[: len(buffer)], self._unread[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)

    def _wait(self) -> None:
        began = time.monotonic()
        try:
            if isinstance(data := self._reads.get(timeout=_LIVE_AFTER_SECONDS), OSError):
                raise data
            self._unread, self._has_ended = data, not data
        except queue.Empty:
            pass
        self._waited += time.monotonic() - began
        if self._waited >= _LIVE_AFTER_SECONDS and not self._has_ended:
            self._waited = 0.0
            self._when_waiting()

    def _read_ahead(self, descriptor: int) -> None:
        try:
            while data := os.read(descriptor, _READ_BYTES):
                self._reads.put(data)
            self._reads.put(b"")
        except OSError as error:
            self._reads.put(error)
        finally:
            os.close(descriptor)
