"""Measure each data set, cut it if asked, and divide it into shards."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from phonolid.audio.source import Source
from phonolid.base.errors import PhonolidError, refuse
from phonolid.base.files import read_json, write_json
from phonolid.base.tables import write_tsv
from phonolid.corpus import cuts
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.reading import by_recording, measure
from phonolid.recipe.engine.failures import FailedUtterance
from phonolid.recipe.engine.step import Step
from phonolid.recipe.stages.s0_data.selection import Selection

_SHARD_SECONDS = 600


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
        truncated: dict[str, str] = {}
        seconds, unreadable = measure(utterances, problems, truncated)
        refuse(problems)
        if not seconds:
            raise PhonolidError(f"None of its audio can be read. For one: {next(iter(unreadable.values()))}")
        readable = [u for u in utterances if u.id in seconds]
        if self.cut and self.joined_by:
            made = list(cuts.join(readable, self.cut, self.folder / "audio"))
        else:
            made = list(cuts.split(readable, seconds, self.cut or float("inf")))
        shards = list(_shards(made))
        for number, members in enumerate(shards):
            write_json(self.folder / f"{number}.json", [u._replace(origin="", text=None) for u in members])
        write_json(self.folder / "cuts.json", [(c.utterance.id, c.seconds, c.clips, c.speakers) for c in made])
        used = {clip for cut in made for clip in cut.clips}
        write_tsv(self.folder / "unused.tsv", ["utterance"], ([u.id] for u in readable if u.id not in used))
        totals = {"utterances": len(made), "hours": sum(cut.seconds for cut in made) / 3600, "shards": len(shards)}
        write_json(self.folder / "index.json", {**totals, "unused": len(readable) - len(used)})
        failures = [FailedUtterance(self.name, key, cause) for key, cause in unreadable.items()]
        failures += [FailedUtterance(self.name, key, cause, "truncated") for key, cause in truncated.items()]
        self.note_failures(shard, failures)

    def changes_plan(self) -> bool:
        return super().changes_plan() or self.is_empty()

    def is_empty(self) -> bool:
        """Joined cuts can be longer than all the audio of any language."""
        return not self.index()["utterances"]

    def can_read_more(self, unreadable: set[str]) -> bool:
        recordings = by_recording(u for u in self.selection.read() if u.id in unreadable)
        return any(measure(utterances, [])[0] for utterances in recordings.values())

    @property
    def name(self) -> str:
        """Of the data set."""
        return self.folder.parent.name

    def index(self) -> dict:
        return read_json(self.folder / "index.json")

    def cuts(self) -> dict[str, tuple[float, list[str], int]]:
        """Seconds, source clips and number of speakers, by utterance."""
        return {key: (seconds, clips, n) for key, seconds, clips, n in read_json(self.folder / "cuts.json")}

    def utterances(self, shard: int) -> list[Utterance]:
        return [
            Utterance(key, Source(*source), *rest) for key, source, *rest in read_json(self.folder / f"{shard}.json")
        ]

    def summary(self) -> Iterator[str]:
        index = self.index()
        yield f"{index['utterances']:,} utterances, {index['hours']:.2f} hours"
        if self.is_empty():
            yield f"no language has {self.cut:g} s of audio, which is the length of its cuts"
        elif index["unused"]:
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
