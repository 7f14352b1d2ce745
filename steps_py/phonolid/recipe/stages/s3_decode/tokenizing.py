"""What every step that turns a data set into counts shares."""

from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phonolid.base.files import read_json, write_json
from phonolid.recipe.engine.failures import without_speech
from phonolid.recipe.engine.step import Step
from phonolid.recipe.stages.s1_features import Features
from phonolid.system.tokenizer import TokenStats, load_stats, save_stats


@dataclass(frozen=True)
class Tokenize(Step):
    """The counts of every chunk of one data set."""

    features: Features
    kind = "decode"

    def shards(self) -> int:
        return self.features.shards()

    @abstractmethod
    def tokenizer(self) -> Any: ...

    def keep(self, shard: int, token_stats: TokenStats) -> None:
        save_stats(self._counts_path(shard), token_stats)
        write_json(self.folder / f"seconds.{shard}.json", token_stats.seconds.tolist())
        utterances = (chunk.utterance for chunk in self.features.chunks(shard))
        lengths = zip(utterances, token_stats.seconds, strict=True)
        self.note_failures(shard, without_speech(self.features.folder.name, lengths))

    def seconds(self, shard: int) -> list[float]:
        """Of speech in each chunk, without reading the counts."""
        return read_json(self.folder / f"seconds.{shard}.json")

    def read(self, shard: int) -> TokenStats:
        return load_stats(self._counts_path(shard))

    def _counts_path(self, shard: int) -> Path:
        return self.folder / f"counts.{shard}.zip"
