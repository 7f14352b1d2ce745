"""Find test speakers or audio that are also in training."""

from collections.abc import Iterator
from dataclasses import dataclass

from phonolid.base.errors import listed
from phonolid.base.files import read_json, write_json
from phonolid.recipe.engine.step import Step
from phonolid.recipe.stages.s1_features import LabelledFeatures


def _identities(data: LabelledFeatures) -> tuple[set[str], dict[str, set[str]]]:
    """The speakers, and for each utterance what identifies its audio: where it is, and what its features are."""
    labels = data.labels.read()
    audio = {utterance: set(label.audio) for utterance, label in labels.items()}
    for chunk in data.features.all_chunks():
        if chunk.frames:
            audio[chunk.utterance].add(chunk.checksum)
    return {speaker for label in labels.values() for speaker in label.speakers}, audio


@dataclass(frozen=True)
class Overlap(Step):
    training: tuple[LabelledFeatures, ...]
    tests: dict[str, tuple[LabelledFeatures, ...]]
    kind = "evaluate"

    def run(self, shard: int) -> None:
        known_speakers, known_audio = set[str](), set[str]()
        for speakers, audio in map(_identities, self.training):
            known_speakers |= speakers
            known_audio.update(*audio.values())
        found = {}
        for name, subsets in self.tests.items():
            tested = list(map(_identities, subsets))
            found[name] = (
                sorted(known_speakers & set().union(*(speakers for speakers, _ in tested))),
                [utterance for _, audio in tested for utterance, keys in audio.items() if keys & known_audio],
            )
        write_json(self.folder / "overlap.json", found)

    def notes(self) -> list[str]:
        """For the report, which people share. So they name nobody; an utterance's id often holds its speaker's."""
        return [f"{finding}, so its figures are too good. run.log names them." for finding, _ in self._findings()]

    def summary(self) -> Iterator[str]:
        return (f"{finding}: {listed(names)}" for finding, names in self._findings())

    def _findings(self) -> Iterator[tuple[str, list[str]]]:
        for name, (speakers, utterances) in read_json(self.folder / "overlap.json").items():
            if speakers:
                yield f"{name}: {len(speakers)} of its speakers are also in training", speakers
            if utterances:
                yield f"{name}: the audio of {len(utterances)} of its utterances is also in training", utterances
