"""Decoded data sets with their labels: what everything after decoding reads."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from phonolid.base.errors import PhonolidError
from phonolid.models.counts import Counts
from phonolid.recipe.features import Features
from phonolid.recipe.labels import Labels
from phonolid.recipe.tokenizing import Tokenize
from phonolid.system.fitting import CountStore
from phonolid.system.system import StatsByTokenizer, streams_of
from phonolid.system.train_set import Roles, TrainExample, TrainSet


class Labelled(NamedTuple):
    name: str
    labels: Labels
    decodes: tuple[tuple[str, Tokenize], ...]
    """By tokenizer."""

    @property
    def features(self) -> Features:
        return self.decodes[0][1].features

    @property
    def tokenizers(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.decodes)

    def chunks(self, shard: int) -> StatsByTokenizer:
        """One row for each chunk."""
        stats = {name: decode.read(shard) for name, decode in self.decodes}
        if len({len(token_stats.seconds) for token_stats in stats.values()}) > 1:
            raise PhonolidError(f"Recognisers at different sample rates cut {self.name} differently. Give it a `cut`.")
        return stats

    def streams(self, shard: int) -> list[Counts]:
        return streams_of(self.chunks(shard), self.tokenizers)

    def utterances(self) -> Iterator[tuple[list[str], StatsByTokenizer]]:
        """For each shard, one row for each utterance: the sum of its chunks, from whichever channels."""
        for shard in range(self.features.shards()):
            names, groups = np.unique([chunk.utterance for chunk in self.features.chunks(shard)], return_inverse=True)
            if len(names):
                yield names.tolist(), {name: own.pooled(groups, len(names)) for name, own in self.chunks(shard).items()}


def count_store(data: Sequence[Labelled], rows: TrainSet) -> CountStore:
    """Every chunk of every set, in order."""
    shards = [(own, shard) for own in data for shard in range(own.features.shards())]
    parts = [(len(own.features.chunks(shard)), functools.partial(own.streams, shard)) for own, shard in shards]
    return CountStore(parts, rows)


def list_rows(data: Labelled, uses: Roles = Roles()) -> Iterator[TrainExample]:  # noqa: B008
    labels = data.labels.read()
    for shard in range(data.features.shards()):
        seconds = np.min([decode.seconds(shard) for _, decode in data.decodes], axis=0).tolist()
        for chunk, length in zip(data.features.chunks(shard), seconds, strict=True):
            label = labels[chunk.utterance]
            yield TrainExample(f"{data.name}/{chunk.key}", label.language, label.voice, label.recording, length, uses)
