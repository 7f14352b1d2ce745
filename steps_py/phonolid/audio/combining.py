"""Make one recording of several: files that were joined one after another, and tracks side by side."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from phonolid.audio.recording import Audio, Resampler, check_format

_CANCELLED_POWER = 0.1


def in_sequence(parts: Sequence[Audio]) -> Audio:
    if len(parts) == 1:
        return parts[0]
    rate, channels = max(part.rate for part in parts), max(part.channels for part in parts)

    def rated_blocks(start: float) -> Iterator[tuple[int, np.ndarray]]:
        for part in parts:
            if not start or start < part.seconds():
                yield from ((part.rate, block) for block in part.read_from(round(start * part.rate)))
            start = start and max(0.0, start - part.seconds())

    return Audio(
        rate,
        channels,
        lambda first: conform(rated_blocks(first / rate), rate, channels),
        lambda: round(rate * sum(part.seconds() for part in parts)),
        [extent for part in parts for extent in part.extents],
    )


def side_by_side(tracks: Sequence[Audio]) -> Audio:
    """The channels of the first track, then those of the second, and so on. The tracks share one extent."""
    if len(tracks) == 1:
        return tracks[0]
    rate = max(track.rate for track in tracks)

    def read_from(first: int) -> Iterator[np.ndarray]:
        readers = [filter(len, track.blocks(rate, first / rate)) for track in tracks]
        waiting = [np.empty((0, track.channels), np.float32) for track in tracks]
        while True:
            waiting = [rest if len(rest) else next(reader, rest) for rest, reader in zip(waiting, readers, strict=True)]
            if not (size := min(filter(None, map(len, waiting)), default=0)):
                return
            yield np.hstack([b[:size] if len(b) else np.zeros((size, b.shape[1]), np.float32) for b in waiting])
            waiting = [block[size:] for block in waiting]

    def count_samples() -> int:
        return round(rate * max(track.seconds() for track in tracks))

    return Audio(rate, sum(track.channels for track in tracks), read_from, count_samples, tracks[0].extents)


def conform(rated_blocks: Iterable[tuple[int, np.ndarray]], rate: int, channels: int) -> Iterator[np.ndarray]:
    """Blocks of one rate and channel count, from blocks that each come with their rate."""
    for source_rate, run in itertools.groupby(rated_blocks, lambda pair: pair[0]):
        blocks = (_with_channels(block, channels) for _, block in run)
        if source_rate == rate:
            yield from blocks
        else:
            check_format(source_rate, channels)
            resampler = Resampler(source_rate, rate, channels)
            yield from map(resampler.convert, blocks)
            yield resampler.flush()


def _with_channels(block: np.ndarray, channels: int) -> np.ndarray:
    """Mono goes to every channel. Channels that a stream gains after its start are mixed into its last one."""
    present = block.shape[1]
    if present == channels:
        return block
    if present < channels:
        return np.repeat(block, channels, axis=1) if present == 1 else np.pad(block, [(0, 0), (0, channels - present)])
    extra = block[:, channels - 1 :]
    mixed, powers = extra.sum(axis=1), (extra**2).sum(axis=0)
    if mixed @ mixed < _CANCELLED_POWER * powers.max():  # opposite phases
        mixed = extra[:, powers.argmax()]
    return np.column_stack([block[:, : channels - 1], mixed])
