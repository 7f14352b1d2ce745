"""What every step that turns a data set into counts shares."""

from abc import abstractmethod
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phonolid.base.files import read_json, write_json
from phonolid.decoder.speech import SHORTEST_SPEECH_SECONDS
from phonolid.recipe.features import Features
from phonolid.recipe.losses import NO_SPEECH, FailedUtterance
from phonolid.recipe.step import Step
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
        heard = defaultdict[str, float](float)
        for chunk, seconds in zip(self.features.chunks(shard), token_stats.seconds, strict=True):
            heard[chunk.utterance] += seconds
        silent = (utterance for utterance, seconds in heard.items() if seconds < SHORTEST_SPEECH_SECONDS)
        self.note_losses(
            shard, (FailedUtterance(self.features.folder.name, utterance, NO_SPEECH) for utterance in silent)
        )

    def seconds(self, shard: int) -> list[float]:
        """Of speech in each chunk, without reading the counts."""
        return read_json(self.folder / f"seconds.{shard}.json")

    def read(self, shard: int) -> TokenStats:
        return load_stats(self._counts_path(shard))

    def _counts_path(self, shard: int) -> Path:
        return self.folder / f"counts.{shard}.zip"
