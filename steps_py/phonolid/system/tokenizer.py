"""A tokenizer: a recogniser and its grammars, which turn speech into counts (paper 1, section 2.1)."""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from phonolid.base import storage
from phonolid.base.errors import refuse, suggest
from phonolid.base.settings import Settings
from phonolid.base.storage import storable
from phonolid.decoder.forward_backward import ForwardBackward
from phonolid.decoder.frames import Frames
from phonolid.decoder.recogniser import Recogniser
from phonolid.decoder.speech import Speech, no_speech
from phonolid.decoder.state_means import state_statistics
from phonolid.decoder.viterbi import PhonePath, Viterbi
from phonolid.models.counts import Counts, StoredTable, stack_streams

_LOGLIKES_AT_ONCE, _CHUNKS_AT_ONCE = 2_000_000, 200


@storable("Counting", "counts order durations ignore acoustic_scale means")
class Counting(Settings):
    counts: Literal["best", "expected"] = "best"
    order: int = Field(2, ge=1, le=3)
    durations: bool = False
    """Split each phone in two: shorter than its mean length in training, or not."""
    ignore: tuple[str, ...] = ()
    """Phones to pass over as silence is, such as closures."""
    acoustic_scale: float | None = Field(None, gt=0, le=1)
    means: bool = False
    """For a GMM-HMM, also gather the mean of the features in each state of each phone. A network always does."""

    @property
    def scale(self) -> float:
        return self.acoustic_scale or (1.0 if self.counts == "best" else 0.1)


@dataclass(frozen=True)
class TokenStats:
    streams: list[Counts]
    """One for each grammar."""
    seconds: np.ndarray
    """Of speech, in each row."""
    is_speech: Sequence[np.ndarray] = ()
    """Fresh from a recogniser: which frames of each chunk it took for speech."""
    paths: Sequence[PhonePath] = ()
    """Fresh too, and only if asked for: each row's best path under the first grammar."""
    last_frames: Frames | None = None
    """Fresh too: the recogniser's output on the last chunk."""

    def __getitem__(self, rows: np.ndarray) -> TokenStats:
        return TokenStats([counts[rows] for counts in self.streams], self.seconds[rows])

    def __add__(self, other: TokenStats) -> TokenStats:
        return TokenStats(
            list(map(operator.add, self.streams, other.streams, strict=True)), self.seconds + other.seconds
        )

    def repeated(self, count: int) -> TokenStats:
        return TokenStats([counts.repeated(count) for counts in self.streams], self.seconds[:1].repeat(count))

    def pooled(self, groups: np.ndarray, count: int) -> TokenStats:
        return TokenStats(
            [counts.pooled(groups, count) for counts in self.streams], np.bincount(groups, self.seconds, count)
        )

    @classmethod
    def stack(cls, parts: Sequence[TokenStats]) -> TokenStats:
        streams = stack_streams(part.streams for part in parts)
        return cls(streams, np.concatenate([part.seconds for part in parts]))


def save_stats(path: Path, token_stats: TokenStats) -> None:
    streams = [
        (counts.symbols, [StoredTable.of(table) for table in counts.ngrams], counts.first_order_stats)
        for counts in token_stats.streams
    ]
    storage.save(path, (streams, token_stats.seconds))


def load_stats(path: Path) -> TokenStats:
    streams, seconds = storage.load(path)
    return TokenStats(
        [Counts(symbols, tuple(t.table() for t in tables), sums) for symbols, tables, sums in streams], seconds
    )


def counted_phones(recogniser: Recogniser, ignore: Sequence[str]) -> np.ndarray:
    known = recogniser.phones
    refuse(
        [
            f"`ignore` names '{phone}', which is not one of the recogniser's phones. {suggest(phone, known)}"
            for phone in ignore
            if phone not in known
        ]
    )
    return np.array([phone not in recogniser.silences and phone not in ignore for phone in known])


@storable("Tokenizer", "recogniser counting grammars grammar_names")
@dataclass(frozen=True)
class Tokenizer:
    recogniser: Recogniser
    counting: Counting
    grammars: np.ndarray
    """[grammars, phones] log-probabilities."""
    grammar_names: tuple[str, ...]

    @cached_property
    def counted(self) -> np.ndarray:
        return counted_phones(self.recogniser, self.counting.ignore)

    @cached_property
    def symbols(self) -> tuple[str, ...]:
        tags = ("_short", "_long") if self.counting.durations else ("",)
        return tuple(self.recogniser.phones[n] + tag for n in np.flatnonzero(self.counted) for tag in tags)

    @cached_property
    def viterbi(self) -> Viterbi:
        return Viterbi(self.recogniser.phone_loop(), self.grammars, self.counting.scale)

    @cached_property
    def forward_backward(self) -> list[ForwardBackward]:
        stay = self.recogniser.phone_loop()
        return [ForwardBackward(stay, grammar, self.counting.scale, self.counted) for grammar in self.grammars]

    def tokenize(self, chunks: Sequence[Speech], with_paths: bool = False) -> TokenStats:
        """With the fused decoder: likelihoods are computed once for all grammars."""
        parts, speech_masks = [], []
        batch: list[tuple[Speech, Frames]] = []
        for chunk in chunks or [no_speech(self.recogniser.features)]:
            # Large enough to spread the cost of making sparse tables, and small enough for memory.
            if sum(frames.loglikes.size for _, frames in batch) > _LOGLIKES_AT_ONCE or len(batch) > _CHUNKS_AT_ONCE:
                parts.append(self._count(batch, with_paths))
                batch = []
            batch.append((chunk, self.recogniser.forward(chunk.features)))
            speech_masks.append(batch[-1][1].is_speech)
        parts.append(self._count(batch, with_paths))
        paths = [path for part in parts for path in part.paths]
        token_stats = replace(TokenStats.stack(parts), is_speech=speech_masks, paths=paths, last_frames=batch[-1][1])
        return token_stats if chunks else token_stats[np.arange(0)]

    def count_paths(self, paths: Iterable[PhonePath]) -> Counts:
        symbol_of = np.cumsum(self.counted) - 1
        sequences = []
        for path in paths:
            symbols = symbol_of[path.phones]
            if self.counting.durations:
                symbols = 2 * symbols + (path.frames >= self.recogniser.mean_frames[path.phones])
            sequences.append(symbols[self.counted[path.phones]])
        return Counts.of_sequences(self.symbols, sequences, self.counting.order)

    def _first_order_stats(self, frames: Frames, features: np.ndarray) -> tuple[np.ndarray, ...]:
        if not self.counting.means:
            return frames.sums()
        return (state_statistics(frames.loglikes, self.recogniser.inputs(features)),)

    def _expected_counts(self, search: ForwardBackward, batch: Sequence[tuple[Speech, Frames]]) -> Counts:
        """One pass over a chunk serves all its spans."""
        rows = (
            row
            for chunk, frames in batch
            for row in search.counts_during(
                frames.loglikes, self.counting.order, list(map(frames.speech_during, chunk.spans)), frames.stride
            )
        )
        return Counts.of_expectations(self.symbols, rows, self.counting.order)

    def _count(self, batch: Sequence[tuple[Speech, Frames]], with_paths: bool) -> TokenStats:
        rows = [(frames.during(span), chunk.features[span]) for chunk, frames in batch for span in chunk.spans]
        is_best = self.counting.counts == "best"
        paths = [self.viterbi.best_paths(frames.loglikes) for frames, _ in rows] if is_best or with_paths else []
        if is_best:
            streams = [self.count_paths(by_chunk) for by_chunk in zip(*paths, strict=True)]
        else:
            streams = [self._expected_counts(search, batch) for search in self.forward_backward]
        first_order = zip(*(self._first_order_stats(*row) for row in rows), strict=True)
        streams[0] = replace(streams[0], first_order_stats=tuple(map(np.array, first_order)))
        seconds = np.array([frames.seconds for frames, _ in rows])
        return TokenStats(streams, seconds, paths=[by_grammar[0] for by_grammar in paths if with_paths])
