"""Decoded data sets with their labels: what everything after decoding reads."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from phonolid.base.errors import PhonolidError
from phonolid.models.counts import Counts
from phonolid.recipe.stages.s0_data.labels import Labels
from phonolid.recipe.stages.s1_features import ChunkInfo, Features
from phonolid.recipe.stages.s3_decode.tokenizing import Tokenize
from phonolid.system.extraction import busiest_channel
from phonolid.system.fitting import CountStore
from phonolid.system.system import StatsByTokenizer, rows_of, streams_of
from phonolid.system.train_set import Roles, TrainExample, TrainSet


class Labelled(NamedTuple):
    name: str
    labels: Labels
    decodes: dict[str, Tokenize]
    """By tokenizer."""

    @property
    def features(self) -> Features:
        return next(iter(self.decodes.values())).features

    @property
    def tokenizers(self) -> tuple[str, ...]:
        return tuple(self.decodes)

    def load_tokenizers(self) -> dict[str, Any]:
        return {name: decode.tokenizer() for name, decode in self.decodes.items()}

    def chunks(self, shard: int) -> StatsByTokenizer:
        """One row for each chunk."""
        stats = {name: decode.read(shard) for name, decode in self.decodes.items()}
        if len({len(token_stats.seconds) for token_stats in stats.values()}) > 1:
            raise PhonolidError(f"Recognisers at different sample rates cut {self.name} differently. Give it a `cut`.")
        return stats

    def streams(self, shard: int) -> list[Counts]:
        return streams_of(self.chunks(shard), self.tokenizers)

    def utterances(self) -> Iterator[tuple[list[str], StatsByTokenizer]]:
        """For each shard, one row for each utterance: the sum of its busiest channel's chunks, as in `identify`."""
        for shard in range(self.features.shards()):
            if chunks := self.features.chunks(shard):
                stats = self.chunks(shard)
                names, groups = np.unique([chunk.utterance for chunk in chunks], return_inverse=True)
                seconds = np.min([token_stats.seconds for token_stats in stats.values()], axis=0)
                if len(rows := _answering_rows(chunks, seconds)) < len(chunks):
                    stats, groups = rows_of(stats, rows), groups[rows]
                yield names.tolist(), {name: s.pooled(groups, len(names)) for name, s in stats.items()}


def _answering_rows(chunks: Sequence[ChunkInfo], seconds: np.ndarray) -> np.ndarray:
    totals: dict[str, list[float]] = {}
    for chunk, length in zip(chunks, seconds.tolist(), strict=True):
        by_channel = totals.setdefault(chunk.utterance, [])
        for channel in chunk.channels:
            by_channel += [0.0] * (channel + 1 - len(by_channel))
            by_channel[channel] += length
    busiest = {utterance: busiest_channel(by_channel) for utterance, by_channel in totals.items()}
    return np.flatnonzero((seconds > 0) & [busiest[chunk.utterance] in chunk.channels for chunk in chunks])


def count_store(data: Sequence[Labelled], rows: TrainSet) -> CountStore:
    """Every chunk of every set, in order."""
    shards = [(subset, shard) for subset in data for shard in range(subset.features.shards())]
    parts = [(len(subset.features.chunks(shard)), functools.partial(subset.streams, shard)) for subset, shard in shards]
    return CountStore(parts, rows)


def train_examples(data: Labelled, roles: Roles = Roles()) -> Iterator[TrainExample]:  # noqa: B008
    labels = data.labels.read()
    for shard in range(data.features.shards()):
        seconds = np.min([decode.seconds(shard) for decode in data.decodes.values()], axis=0).tolist()
        for chunk, length in zip(data.features.chunks(shard), seconds, strict=True):
            label = labels[chunk.utterance]
            yield TrainExample(f"{data.name}/{chunk.key}", label.language, label.group, label.recording, length, roles)
