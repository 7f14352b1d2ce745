"""Find test speakers or audio that are also in training."""

from collections.abc import Iterator, Mapping, Sequence

from phonolid.recipe.stages.s1_features import LabelledFeatures


def _identities(data: LabelledFeatures) -> tuple[set[str], dict[str, set[str]]]:
    """The speakers, and for each utterance what identifies its audio: where it is, and what its features are."""
    labels = data.labels.read()
    audio = {utterance: set(label.audio) for utterance, label in labels.items()}
    for chunk in data.features.all_chunks():
        if chunk.frames:
            audio[chunk.utterance].add(chunk.checksum)
    return {speaker for label in labels.values() for speaker in label.speakers}, audio


def overlaps(training: Sequence[LabelledFeatures], tests: Mapping[str, Sequence[LabelledFeatures]]) -> Iterator[str]:
    known_speakers, known_audio = set[str](), set[str]()
    for speakers, audio in map(_identities, training):
        known_speakers |= speakers
        known_audio.update(*audio.values())
    for name, sets in tests.items():
        tested = list(map(_identities, sets))
        if shared := sorted(known_speakers & set().union(*(speakers for speakers, _ in tested))):
            yield (
                f"{name}: {len(shared)} of its speakers are also in training (such as "
                f"{shared[0]}), so its figures flatter."
            )
        if repeated := [utterance for _, audio in tested for utterance, keys in audio.items() if keys & known_audio]:
            yield (
                f"{name}: the audio of {len(repeated)} of its utterances is also in training (such as "
                f"{repeated[0]}), so its figures flatter."
            )
