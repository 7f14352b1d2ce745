"""Stage 0: measure each data set, cut it if asked, and divide it into shards."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from phonolid.base.errors import PhonolidError, refuse, suggest
from phonolid.base.files import read_json, write_json
from phonolid.base.tables import write_tsv
from phonolid.corpus import cuts
from phonolid.corpus.datadir import Utterance, read_data_dir
from phonolid.corpus.labels import fold_label
from phonolid.corpus.reading import by_recording, measure
from phonolid.corpus.source import Source
from phonolid.recipe.step import Step, digest

_SHARD_SECONDS = 600
_JOINED_RATE = 16000


class Selection(NamedTuple):
    """A data directory, or some of its languages."""

    folder: Path
    languages: tuple[str, ...] | None = None

    def read(self, needs: Sequence[str] = ()) -> list[Utterance]:
        return self.choose(read_data_dir(self.folder, needs))

    def choose(self, utterances: list[Utterance]) -> list[Utterance]:
        if self.languages is None:
            return utterances
        folded = {label: fold_label(label, {}, self.languages) for label in {u.language or "" for u in utterances}}
        present = set(folded.values())
        refuse(
            [
                f"{self.folder} has no '{name}'. {suggest(name, present)}"
                for name in self.languages
                if name not in present
            ]
        )
        return [u for u in utterances if folded[u.language or ""] in self.languages]


class Digests(NamedTuple):
    """Kept apart, so that a corrected label rebuilds no features."""

    audio: str
    labels: str
    text: str

    @classmethod
    def of(cls, utterances: list[Utterance]) -> "Digests":
        files = [file_state(file) for source in by_recording(utterances) for file in source.files()]
        return cls(
            digest([[(u.id, u.source, u.recording, u.start, u.end) for u in utterances], files]),
            digest([(u.language, u.speaker) for u in utterances]),
            digest([(u.id, u.language, u.text) for u in utterances]),
        )


def file_state(path: str | Path) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class Segments(Step):
    selection: Selection = field(compare=False)
    audio: str
    cut: float | None
    joined_by: str | None
    """The digest of the labels, if clips are to be joined."""
    kind = "data"

    def run(self, shard: int) -> None:
        utterances = self.selection.read()
        problems: list[str] = []
        seconds, unreadable = measure(utterances, problems)
        refuse(problems)
        if not seconds:
            raise PhonolidError(f"None of its audio can be read. For one: {next(iter(unreadable.values()))}")
        readable = [u for u in utterances if u.id in seconds]
        if self.cut and self.joined_by:
            made = list(cuts.join(readable, self.cut, _JOINED_RATE, self.folder / "audio"))
            if not made:
                raise PhonolidError(f"No language has {self.cut:g} s of audio. Choose a shorter `cut`.")
        else:
            made = list(cuts.split(readable, seconds, self.cut or float("inf")))
        shards = list(_shards(made))
        for number, own in enumerate(shards):
            write_json(self.folder / f"{number}.json", [u._replace(origin="", text=None) for u in own])
        write_json(self.folder / "cuts.json", [(c.utterance.id, c.seconds, c.clips, c.voices) for c in made])
        used = {clip for cut in made for clip in cut.clips}
        write_tsv(self.folder / "unused.tsv", ["utterance"], ([u.id] for u in readable if u.id not in used))
        totals = {"utterances": len(made), "hours": sum(cut.seconds for cut in made) / 3600, "shards": len(shards)}
        write_json(
            self.folder / "index.json", {**totals, "unused": len(readable) - len(used), "unreadable": unreadable}
        )

    def index(self) -> dict:
        return read_json(self.folder / "index.json")

    def cuts(self) -> dict[str, tuple[float, list[str], int]]:
        """Seconds, source clips and number of voices, by utterance."""
        return {key: (seconds, clips, voices) for key, seconds, clips, voices in read_json(self.folder / "cuts.json")}

    def utterances(self, shard: int) -> list[Utterance]:
        return [
            Utterance(key, Source(*source), *rest) for key, source, *rest in read_json(self.folder / f"{shard}.json")
        ]

    def summary(self) -> Iterator[str]:
        index = self.index()
        yield f"{index['utterances']:,} utterances, {index['hours']:.2f} hours"
        if index["unused"]:
            yield f"{index['unused']} clips are left over after the last whole cuts: see {self.folder}/unused.tsv"


def _shards(made: list[cuts.Cut]) -> Iterator[list[Utterance]]:
    """A recording stays in one shard, so that it is opened once."""
    seconds = {cut.utterance.id: cut.seconds for cut in made}
    shard: list[Utterance] = []
    total = 0.0
    for group in by_recording(cut.utterance for cut in made).values():
        shard += group
        total += sum(seconds[u.id] for u in group)
        if total >= _SHARD_SECONDS:
            yield shard
            shard, total = [], 0.0
    if shard:
        yield shard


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
        clips |= {key: [key] for key in self.segments.index()["unreadable"]}
        table = {}
        for key in sorted(clips):
            own = [source[clip] for clip in clips[key]]
            language = fold_label(own[0].language or "", self.label_map)
            speakers = sorted({u.speaker for u in own if u.speaker})
            recording = key if self.segments.joined_by else own[0].recording or own[0].id
            table[key] = Label(language, own[0].voice, recording, speakers, sorted({digest(u.source) for u in own}))
        write_json(self.folder / "labels.json", list(table.items()))

    def read(self) -> dict[str, Label]:
        return {key: Label(*fields) for key, fields in read_json(self.folder / "labels.json")}

    def summary(self) -> Iterator[str]:
        labels = self.read().values()
        if speakers := {speaker for label in labels for speaker in label.speakers}:
            yield f"languages: {len({label.language for label in labels})}, speakers: {len(speakers):,}"
        else:
            yield "no speakers are named: each recording counts as its own, so splits cannot be speaker-disjoint"
