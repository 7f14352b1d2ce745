"""Find test speakers or audio that training has also heard."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from phonolid.recipe.features import Features
from phonolid.recipe.labels import Labels


class Heard(NamedTuple):
    labels: Labels
    features: Features

    def marks(self) -> tuple[set[str], dict[str, set[str]]]:
        """The speakers, and for each utterance what identifies its audio: where it is, and what its features are."""
        labels = self.labels.read()
        audio = {utterance: set(label.audio) for utterance, label in labels.items()}
        for chunk in self.features.all_chunks():
            if chunk.frames:
                audio[chunk.utterance].add(chunk.checksum)
        return {speaker for label in labels.values() for speaker in label.speakers}, audio


def overlaps(training: Sequence[Heard], tests: Mapping[str, Sequence[Heard]]) -> Iterator[str]:
    known_speakers, known_audio = set[str](), set[str]()
    for speakers, audio in (own.marks() for own in training):
        known_speakers |= speakers
        known_audio.update(*audio.values())
    for name, sets in tests.items():
        marks = [own.marks() for own in sets]
        if shared := sorted(known_speakers & set().union(*(speakers for speakers, _ in marks))):
            yield (
                f"{name}: {len(shared)} of its speakers are also in training (such as "
                f"{shared[0]}), so its figures flatter."
            )
        if repeated := [utterance for _, audio in marks for utterance, own in audio.items() if own & known_audio]:
            yield (
                f"{name}: the audio of {len(repeated)} of its utterances is also in training (such as "
                f"{repeated[0]}), so its figures flatter."
            )
