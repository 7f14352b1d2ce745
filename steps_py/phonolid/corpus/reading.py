"""Read the audio of many utterances, opening each recording once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from phonolid.audio.files import open_audio
from phonolid.audio.recording import Audio
from phonolid.audio.source import Source
from phonolid.base.errors import AudioError
from phonolid.corpus.datadir import Utterance

ALLOWED_OVERSHOOT = 0.5


def by_recording(utterances: Iterable[Utterance]) -> dict[Source, list[Utterance]]:
    groups = defaultdict(list)
    for utterance in utterances:
        groups[utterance.source].append(utterance)
    return groups


def map_audio[Result](
    function: Callable[[Utterance, Audio], Result], utterances: Iterable[Utterance]
) -> Iterator[tuple[Utterance, Result | AudioError]]:
    """Each utterance with its result, or with the reason why its audio cannot be read."""
    for source, group in by_recording(utterances).items():
        try:
            with open_audio(source) as audio:
                for utterance in group:
                    result: Result | AudioError
                    try:
                        result = function(utterance, audio)
                    except AudioError as error:
                        result = error
                    yield utterance, result
        except AudioError as error:
            yield from ((utterance, error) for utterance in group)


def utterance_blocks(utterance: Utterance, audio: Audio, rate: int) -> Iterator[np.ndarray]:
    if utterance.recording and audio.count_samples and _overshoots(utterance, length := audio.seconds()):
        if not audio.warning:
            raise AudioError(f"the segment runs past the end of its audio ({length:.2f} s); shorten it")
        if utterance.start >= length:  # otherwise what is there is read, and the warning says the rest
            raise AudioError(f"the segment is past the end of its audio: {audio.warning}")
    return audio.blocks(rate, utterance.start, utterance.end, utterance.source.channel)


def read_whole(utterances: Iterable[Utterance], rate: int) -> Iterator[tuple[Utterance, np.ndarray]]:
    """Each utterance's samples, channel after channel. For short clips that must all be readable."""
    for utterance, blocks in map_audio(lambda u, audio: list(utterance_blocks(u, audio, rate)), utterances):
        if isinstance(blocks, AudioError):
            raise AudioError(f"{utterance.source.location}: {blocks}")
        yield utterance, np.concatenate(blocks).T.ravel()


def measure(
    utterances: Iterable[Utterance], problems: list[str], warnings: dict[str, str] | None = None
) -> tuple[dict[str, float], dict[str, str]]:
    """Seconds by utterance, and the cause for each that cannot be read.

    Impossible segments go to `problems`, and utterances of files that are cut short to `warnings`.
    """
    seconds, unreadable = {}, {}
    for source, group in by_recording(utterances).items():
        try:
            with open_audio(source) as audio:
                length, channels = audio.seconds(), audio.channels
        except AudioError as error:
            unreadable.update({u.id: f"{source.location}: {error}" for u in group})
            continue
        if audio.warning and warnings is not None:
            warnings.update({u.id: f"{source.location}: {audio.warning}" for u in group})
        for u in group:
            if u.recording and _overshoots(u, length):
                problems.append(f"{u.origin}: '{u.id}' runs past the end of its audio ({length:.2f} s). Shorten it.")
            if (source.channel or 0) >= channels:
                problems.append(f"{u.origin}: '{u.id}' asks for channel {source.channel} of {channels}. Count from 0.")
            seconds[u.id] = min(u.end or length, length) - u.start
    return seconds, unreadable


def _overshoots(utterance: Utterance, length: float) -> bool:
    return utterance.start >= length or (utterance.end or 0) > length + ALLOWED_OVERSHOOT
