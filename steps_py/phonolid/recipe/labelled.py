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
from phonolid.system.rows import Row, Rows, Uses
from phonolid.system.system import Evidence, streams_of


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

    def pieces(self, shard: int) -> Evidence:
        """One row for each piece."""
        evidence = {name: decode.read(shard) for name, decode in self.decodes}
        if len({len(tokens.seconds) for tokens in evidence.values()}) > 1:
            raise PhonolidError(f"Recognisers at different sample rates cut {self.name} differently. Give it a `cut`.")
        return evidence

    def streams(self, shard: int) -> list[Counts]:
        return streams_of(self.pieces(shard), self.tokenizers)

    def utterances(self) -> Iterator[tuple[list[str], Evidence]]:
        """For each shard, one row for each utterance: the sum of its pieces, from whichever channels."""
        for shard in range(self.features.shards()):
            names, groups = np.unique([piece.utterance for piece in self.features.pieces(shard)], return_inverse=True)
            if len(names):
                yield names.tolist(), {name: own.pooled(groups, len(names)) for name, own in self.pieces(shard).items()}


def count_store(data: Sequence[Labelled], rows: Rows) -> CountStore:
    """Every piece of every set, in order."""
    shards = [(own, shard) for own in data for shard in range(own.features.shards())]
    parts = [(len(own.features.pieces(shard)), functools.partial(own.streams, shard)) for own, shard in shards]
    return CountStore(parts, rows)


def list_rows(data: Labelled, uses: Uses = Uses()) -> Iterator[Row]:  # noqa: B008
    labels = data.labels.read()
    for shard in range(data.features.shards()):
        seconds = np.min([decode.seconds(shard) for _, decode in data.decodes], axis=0).tolist()
        for piece, length in zip(data.features.pieces(shard), seconds, strict=True):
            label = labels[piece.utterance]
            yield Row(f"{data.name}/{piece.key}", label.language, label.voice, label.recording, length, uses)
