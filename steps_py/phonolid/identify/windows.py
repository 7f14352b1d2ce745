"""Short spans of a recording, each with its statistics: what a timeline is made of."""

import itertools
from dataclasses import dataclass

import numpy as np

from phonolid.decoder.features import FRAMES_PER_SECOND
from phonolid.decoder.speech import Speech
from phonolid.system.system import StatsByTokenizer, rows_of
from phonolid.system.tokenizer import TokenStats

WINDOW_SECONDS = 1.5


def window_spans(speech: Speech) -> list[slice]:
    """Equal parts of the audio, of about `WINDOW_SECONDS` each, as spans of its features."""
    count = max(1, round(len(speech.kept) / FRAMES_PER_SECOND / WINDOW_SECONDS))
    edges = np.searchsorted(np.flatnonzero(speech.kept), np.linspace(0, len(speech.kept), count + 1))
    return [slice(first, last) for first, last in itertools.pairwise(edges.tolist())]


@dataclass(frozen=True)
class Windows:
    stats: StatsByTokenizer
    times: list[tuple[float, float] | None]
    """When each window's speech begins and ends, if it has any."""

    def then(self, later: "Windows") -> "Windows":
        if not self.times:
            return later
        stats = {name: TokenStats.stack([rows, later.stats[name]]) for name, rows in self.stats.items()}
        return Windows(stats, self.times + later.times)

    def last(self, count: int) -> "Windows":
        rows = np.arange(len(self.times))[-count:]
        return Windows(rows_of(self.stats, rows), self.times[-count:])

    def around(self, centres: list[int], reach: int) -> StatsByTokenizer:
        """One row for each centre: its statistics, with those of `reach` windows on either side."""
        rows, members = np.nonzero(np.abs(np.subtract.outer(centres, np.arange(len(self.times)))) <= reach)
        return {name: windows[members].pooled(rows, len(centres)) for name, windows in self.stats.items()}
