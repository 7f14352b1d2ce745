"""Divide a recording's speech by language, in constant memory.

The statistics of two languages, pooled, may score highest as either, whichever is spoken more. So windows are labelled
by a Viterbi search and pooled by label. Labels from such short windows are noisy: two pools stay apart only if two
languages explain them far better than any one does.
"""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from phonolid.decoder.features import FRAMES_PER_SECOND
from phonolid.decoder.speech import SHORTEST_SPEECH_SECONDS, Speech
from phonolid.identify.decision import Decision
from phonolid.identify.language_search import LanguageSearch
from phonolid.system.system import StatsByTokenizer, System, rows_of
from phonolid.system.tokenizer import TokenStats

_WINDOW_SECONDS = 3.0
_SHORTEST_DIVIDED_SECONDS = 8.0
"""Less audio than this cannot give two languages the evidence that they need."""
_CHANGE_COST = 1.0
_LEAST_GAIN = 3.0
"""In nats: the log-probability of two pools in two languages, less that of both in the best single language."""
_CHANCE_GAIN_SECONDS = 25.0
"""The search picks the windows that sound most unlike the rest, so a short pool gains by chance. The gain must be
higher by this over a pool's seconds: the longer pool's to change the answer, and the shorter one's to report shares."""
_LEAST_SHARE, _LEAST_SECOND_SHARE = 0.1, 0.2
_CHUNKS_AT_ONCE = 10


def share_spans(speech: Speech) -> list[slice]:
    """Equal parts of a chunk's speech. There are none if the chunk is best left as one window."""
    count = round(speech.seconds / _WINDOW_SECONDS)
    if count < 2 or len(speech.kept) < _SHORTEST_DIVIDED_SECONDS * FRAMES_PER_SECOND:
        return []
    edges = np.linspace(0, len(speech.features), count + 1, dtype=int)
    return [slice(first, last) for first, last in itertools.pairwise(edges.tolist())]


def add_stats(first: StatsByTokenizer | None, second: StatsByTokenizer) -> StatsByTokenizer:
    return {name: first[name] + stats for name, stats in second.items()} if first else second


def seconds_of(stats: StatsByTokenizer) -> float:
    """Of speech, in the first row."""
    return min(float(token_stats.seconds[0]) for token_stats in stats.values())


class Part(NamedTuple):
    """Some of a recording's speech, scored as a whole."""

    stats: StatsByTokenizer
    seconds: float
    posteriors: dict[str, float]

    @classmethod
    def of(cls, stats: StatsByTokenizer, system: System, decision: Decision) -> Part:
        seconds = seconds_of(stats)
        return cls(stats, seconds, decision.posteriors(system.score([""], stats).values[0], seconds))

    @property
    def language(self) -> str:
        return next(iter(self.posteriors))


@dataclass(frozen=True)
class LanguagePools:
    system: System
    decision: Decision
    pools: Mapping[int, StatsByTokenizer] = field(default_factory=dict)
    """By the index of the answer that their windows were labelled with."""
    waiting: tuple[StatsByTokenizer, ...] = ()
    """The windows of chunks that are not in a pool yet."""
    search: LanguageSearch | None = None

    def plus(self, windows: StatsByTokenizer) -> LanguagePools:
        added = replace(self, waiting=(*self.waiting, windows))
        return added._pooled() if len(added.waiting) >= _CHUNKS_AT_ONCE else added

    def most_spoken(self, whole: Part) -> tuple[Part, dict[str, float] | None]:
        """The speech that answers for the recording, and each language's share if a second one is large.

        That speech is the `whole`, as in the recipe, unless a second language is large or would win.
        """
        if not self.pools and sum(len(next(iter(windows.values())).seconds) for windows in self.waiting) < 2:
            return whole, None
        pools = [stats for stats in self._pooled().pools.values() if seconds_of(stats) >= SHORTEST_SPEECH_SECONDS]
        if len(pools) < 2:
            return whole, None
        likely = self._merged([Part.of(stats, self.system, self.decision) for stats in pools], np.maximum)
        sure, total = self._merged(likely, np.minimum), sum(part.seconds for part in likely)
        if sure and sure[1].seconds >= _LEAST_SECOND_SHARE * total:
            return sure[0], {part.language: round(part.seconds / total, 3) for part in sure}
        return likely[0] if likely and likely[0].language != whole.language else whole, None

    def _pooled(self) -> LanguagePools:
        if not self.waiting:
            return self
        windows = {name: TokenStats.stack([chunk[name] for chunk in self.waiting]) for name in self.waiting[0]}
        scores = self.system.score([""] * len(next(iter(windows.values())).seconds), windows).values
        search = (self.search or LanguageSearch(self.decision.log_priors, _CHANGE_COST)).copy(forget=True)
        for row in self.decision.log_likelihoods(np.nan_to_num(scores)):  # a window without speech favours no language
            search.advance(row)
        labels, groups = np.unique(search.best_path(), return_inverse=True)
        sums = {name: stats.pooled(groups, len(labels)) for name, stats in windows.items()}
        added = {
            label: add_stats(self.pools.get(label), rows_of(sums, np.array([n])) if len(labels) > 1 else sums)
            for n, label in enumerate(labels.tolist())
        }
        return replace(self, pools={**self.pools, **added}, waiting=(), search=search)

    def _merged(self, parts: list[Part], choose: np.ufunc) -> list[Part]:
        """One part for each language, from the most spoken down; or none, if they all merge.

        `choose` picks the length of a pair that its gain is judged by.
        """
        while len(parts) > 1 and (pair := self._pair_to_merge(parts, choose)):
            stats = add_stats(parts[pair[0]].stats, parts[pair[1]].stats)
            parts = [part for n, part in enumerate(parts) if n not in pair]
            parts += [Part.of(stats, self.system, self.decision)] if parts else []
        return sorted(parts, key=lambda part: -part.seconds)

    def _pair_to_merge(self, parts: list[Part], choose: np.ufunc) -> tuple[int, int] | None:
        seconds = np.array([part.seconds for part in parts])
        posteriors = np.array([[part.posteriors[answer] for answer in self.decision.answers] for part in parts])
        losses = -np.log(posteriors / posteriors.max(axis=1, keepdims=True) + 1e-300)  # [parts, answers]
        gains = (losses[:, None] + losses).min(axis=2) - _CHANCE_GAIN_SECONDS / choose.outer(seconds, seconds)
        np.fill_diagonal(gains, np.inf)
        first, second = divmod(int(gains.argmin()), len(parts))
        if gains[first, second] < _LEAST_GAIN:
            return first, second
        smallest = int(seconds.argmin())
        # A window across a change of language may be like neither side.
        least = max(_LEAST_SHARE * seconds.sum(), 1.5 * _WINDOW_SECONDS * (len(parts) > 2))
        return (smallest, int(gains[smallest].argmin())) if seconds[smallest] < least else None
