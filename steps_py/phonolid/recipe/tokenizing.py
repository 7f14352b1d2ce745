"""What every step that turns a data set into counts shares."""

from abc import abstractmethod
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phonolid.base.files import read_json, write_json
from phonolid.decoder.speech import SHORTEST_SPEECH_SECONDS
from phonolid.recipe.features import Features
from phonolid.recipe.losses import NO_SPEECH, Loss
from phonolid.recipe.step import Step
from phonolid.system.tokenizer import Tokens, load_tokens, save_tokens


@dataclass(frozen=True)
class Tokenize(Step):
    """The counts of every piece of one data set."""

    features: Features
    kind = "decode"

    def shards(self) -> int:
        return self.features.shards()

    @abstractmethod
    def tokenizer(self) -> Any: ...

    def keep(self, shard: int, tokens: Tokens) -> None:
        save_tokens(self._counts_path(shard), tokens)
        write_json(self.folder / f"seconds.{shard}.json", tokens.seconds.tolist())
        heard = defaultdict[str, float](float)
        for piece, seconds in zip(self.features.pieces(shard), tokens.seconds, strict=True):
            heard[piece.utterance] += seconds
        silent = (utterance for utterance, seconds in heard.items() if seconds < SHORTEST_SPEECH_SECONDS)
        self.note_losses(shard, (Loss(self.features.folder.name, utterance, NO_SPEECH) for utterance in silent))

    def seconds(self, shard: int) -> list[float]:
        """Of speech in each piece, without reading the counts."""
        return read_json(self.folder / f"seconds.{shard}.json")

    def read(self, shard: int) -> Tokens:
        return load_tokens(self._counts_path(shard))

    def _counts_path(self, shard: int) -> Path:
        return self.folder / f"counts.{shard}.zip"
