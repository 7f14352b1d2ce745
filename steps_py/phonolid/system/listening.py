"""Gather a recording's evidence piece by piece, for each channel, in constant memory."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from phonolid.corpus.pieces import Piece
from phonolid.decoder.features import FRAMES_PER_SECOND
from phonolid.decoder.speech import Speech, find_speech
from phonolid.system.cells import Cells, cell_stretches
from phonolid.system.model import Model
from phonolid.system.system import Evidence, rows_of

_OPENING_SECONDS = 20


class Heard(NamedTuple):
    piece: Piece
    speech: Speech
    evidence: Evidence
    seconds: float
    cells: Cells | None


def hear(model: Model, piece: Piece, speech: Speech | None = None, with_cells: bool = False) -> Heard:
    speech = speech or find_speech(piece.samples, model.features)
    stretches = cell_stretches(speech) if with_cells else []
    evidence, cells = model.tokenize([replace(speech, stretches=(slice(None), *stretches))]), None
    if with_cells:
        moments = piece.start + np.flatnonzero(speech.kept) / FRAMES_PER_SECOND
        is_speech = np.all([tokens.is_speech[0] for tokens in evidence.values()], axis=0)
        spoken = (moments[stretch][is_speech[stretch]] for stretch in stretches)
        spans = [(float(own[0]), float(own[-1]) + 1 / FRAMES_PER_SECOND) if len(own) else None for own in spoken]
        cells = Cells(rows_of(evidence, 1 + np.arange(len(stretches))), spans)
        evidence = rows_of(evidence, np.arange(1))
    return Heard(piece, speech, evidence, min(float(tokens.seconds[0]) for tokens in evidence.values()), cells)


@dataclass(frozen=True)
class Tally:
    """All that one channel has said."""

    evidence: Evidence = field(default_factory=dict)
    seconds: float = 0.0
    opening: tuple[Speech, ...] = ()
    pieces: int = 0

    def plus(self, heard: Heard) -> "Tally":
        if not heard.seconds:
            return self
        evidence = heard.evidence
        if self.pieces:
            evidence = {name: self.evidence[name] + own for name, own in evidence.items()}
        opening = (*self.opening, heard.speech) if self.seconds < _OPENING_SECONDS else self.opening
        return Tally(evidence, self.seconds + heard.seconds, opening, self.pieces + 1)

    def plus_up_to(self, heard: Heard, most_seconds: float | None, model: Model) -> "Tally":
        if most_seconds is None or self.seconds + heard.seconds <= most_seconds:
            return self.plus(heard)
        # The recogniser may itself reject frames, so a stretch can hold less speech than its length.
        tally, rest = self, heard.speech
        while rest.seconds and not tally.is_full(most_seconds):
            first, rest = rest.split(most_seconds - tally.seconds)
            tally = tally.plus(hear(model, heard.piece, first))
        return replace(tally, seconds=min(tally.seconds, most_seconds))

    def is_full(self, most_seconds: float | None) -> bool:
        return most_seconds is not None and self.pieces > 0 and self.seconds > most_seconds - 0.25
