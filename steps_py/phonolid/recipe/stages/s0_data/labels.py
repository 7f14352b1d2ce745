"""Each utterance's language and speaker."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from phonolid.base.errors import listed
from phonolid.base.files import read_json, write_json
from phonolid.recipe.engine.step import Step, digest
from phonolid.recipe.stages.s0_data.segments import Segments


class Label(NamedTuple):
    language: str
    group: str
    """The speaker, or else the recording: what folds and bootstrap samples keep whole."""
    recording: str
    speakers: list[str]
    """Empty when the directory names none."""
    audio: list[str]


@dataclass(frozen=True)
class Labels(Step):
    """Every utterance's language and speaker, the unreadable ones included."""

    segments: Segments
    labels: str
    languages: dict[str, str]
    """By label."""
    kind = "data"

    def run(self, shard: int) -> None:
        source = {u.id: u for u in self.segments.selection.read()}
        clips = {key: ids for key, (_, ids, _) in self.segments.cuts().items()}
        clips |= {key: [key] for key in self.segments.unreadable()}
        table = {}
        for key in sorted(clips):
            parts = [source[clip] for clip in clips[key]]
            language = self.languages.get(parts[0].language or "", "")
            speakers = sorted({u.speaker for u in parts if u.speaker})
            recording = key if self.segments.joined_by else parts[0].recording or parts[0].id
            table[key] = Label(language, parts[0].group, recording, speakers, sorted({digest(u.source) for u in parts}))
        write_json(self.folder / "labels.json", list(table.items()))

    def read(self) -> dict[str, Label]:
        return {key: Label(*fields) for key, fields in read_json(self.folder / "labels.json")}

    def summary(self) -> Iterator[str]:
        labels = self.read().values()
        if renamed := [f"{label} as {name}" for label, name in self.languages.items() if label.split(".")[0] != name]:
            yield f"reading {listed(renamed)}"
        if speakers := {speaker for label in labels for speaker in label.speakers}:
            yield f"languages: {len({label.language for label in labels})}, speakers: {len(speakers):,}"
        else:
            yield "no speakers are named: each recording counts as one speaker, so splits cannot be speaker-disjoint"
