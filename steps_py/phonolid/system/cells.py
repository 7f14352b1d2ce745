"""Short stretches of a recording, each with its own evidence: what a timeline is made of."""

import itertools
from dataclasses import dataclass

import numpy as np

from phonolid.decoder.features import FRAMES_PER_SECOND
from phonolid.decoder.speech import Speech
from phonolid.system.system import Evidence, rows_of
from phonolid.system.tokenizer import Tokens

CELL_SECONDS = 1.5


def cell_stretches(speech: Speech) -> list[slice]:
    """Equal parts of the audio, of about `CELL_SECONDS` each, as stretches of its features."""
    count = max(1, round(len(speech.kept) / FRAMES_PER_SECOND / CELL_SECONDS))
    edges = np.searchsorted(np.flatnonzero(speech.kept), np.linspace(0, len(speech.kept), count + 1))
    return [slice(first, last) for first, last in itertools.pairwise(edges.tolist())]


@dataclass(frozen=True)
class Cells:
    evidence: Evidence
    spans: list[tuple[float, float] | None]
    """When each cell's speech begins and ends, if it has any."""

    def then(self, later: "Cells") -> "Cells":
        if not self.spans:
            return later
        evidence = {name: Tokens.stack([own, later.evidence[name]]) for name, own in self.evidence.items()}
        return Cells(evidence, self.spans + later.spans)

    def last(self, count: int) -> "Cells":
        rows = np.arange(len(self.spans))[-count:]
        return Cells(rows_of(self.evidence, rows), self.spans[-count:])

    def around(self, centres: list[int], reach: int) -> Evidence:
        """One row for each centre: its evidence, with that of `reach` cells on either side."""
        rows, members = np.nonzero(np.abs(np.subtract.outer(centres, np.arange(len(self.spans)))) <= reach)
        return {name: own[members].pooled(rows, len(centres)) for name, own in self.evidence.items()}
