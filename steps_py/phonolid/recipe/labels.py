"""Stage 0, last part: each utterance's language and speaker."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from phonolid.base.files import read_json, write_json
from phonolid.corpus.labels import fold_label
from phonolid.recipe.data import Segments
from phonolid.recipe.selection import Selection
from phonolid.recipe.step import Step, digest


class Label(NamedTuple):
    language: str
    voice: str
    recording: str
    speakers: list[str]
    """Empty when the directory names none."""
    audio: list[str]


@dataclass(frozen=True)
class Labels(Step):
    """Every utterance's language and speaker, the unreadable ones included."""

    selection: Selection = field(compare=False)
    segments: Segments
    labels: str
    label_map: dict[str, str]
    kind = "data"

    def run(self, shard: int) -> None:
        source = {u.id: u for u in self.selection.read()}
        clips = {key: own for key, (_, own, _) in self.segments.cuts().items()}
        clips |= {loss.utterance: [loss.utterance] for loss in self.segments.losses()}
        table = {}
        for key in sorted(clips):
            own = [source[clip] for clip in clips[key]]
            language = fold_label(own[0].language or "", self.label_map)
            speakers = sorted({u.speaker for u in own if u.speaker})
            recording = key if self.segments.joined_by else own[0].recording or own[0].id
            table[key] = Label(language, own[0].group, recording, speakers, sorted({digest(u.source) for u in own}))
        write_json(self.folder / "labels.json", list(table.items()))

    def read(self) -> dict[str, Label]:
        return {key: Label(*fields) for key, fields in read_json(self.folder / "labels.json")}

    def summary(self) -> Iterator[str]:
        labels = self.read().values()
        if speakers := {speaker for label in labels for speaker in label.speakers}:
            yield f"languages: {len({label.language for label in labels})}, speakers: {len(speakers):,}"
        else:
            yield "no speakers are named: each recording counts as its own, so splits cannot be speaker-disjoint"
