"""Put a phone path on the recording's clock. Decoders see only the frames that were kept as speech."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from phonolid.decoder.features import FRAMES_PER_SECOND
from phonolid.decoder.viterbi import PhonePath


class TimedPhone(NamedTuple):
    start: float
    end: float
    phone: str


def time_phones(path: PhonePath, phones: Sequence[str], frames: np.ndarray, offset: float) -> Iterator[TimedPhone]:
    """`frames` gives each decoded frame's number in a chunk that begins `offset` seconds into the recording.

    A phone that bridges removed frames is given the longest unbroken run of its frames.
    """
    ends = np.cumsum(path.frames)
    for phone, first, last in zip(path.phones.tolist(), (ends - path.frames).tolist(), ends.tolist(), strict=True):
        if len(run := frames[first:last]):  # a network rounds the number of frames up to whole steps
            if run[-1] - run[0] >= len(run):
                run = max(np.split(run, np.flatnonzero(np.diff(run) > 1) + 1), key=len)
            start, end = (round(offset + int(frame) / FRAMES_PER_SECOND, 2) for frame in (run[0], run[-1] + 1))
            yield TimedPhone(start, end, phones[phone])


def ctm_lines(recording: str, channel: int | None, phones: Iterable[TimedPhone]) -> Iterator[str]:
    """`channel` counts from 0, and CTM's from 1."""
    return (f"{recording} {(channel or 0) + 1} {start:.2f} {end - start:.2f} {phone}" for start, end, phone in phones)
