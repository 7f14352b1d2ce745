"""A fitted system: counts → scorer → back end → calibration. Fusion is a back end over whole systems."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from phonolid.base.storage import storable
from phonolid.decoder.speech import SHORTEST_SPEECH_SECONDS
from phonolid.models.counts import Counts
from phonolid.models.logistic import WeightedSum
from phonolid.models.scores import Scores
from phonolid.system.tokenizer import Tokens

Evidence = Mapping[str, Tokens]
"""What each tokenizer made of the same utterances."""


class FittedScorer(Protocol):
    def score(self, streams: Sequence[Counts]) -> np.ndarray:
        """[rows, streams, outputs]."""


class FittedBackend(Protocol):
    def apply(self, inputs: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        """From [rows, streams, outputs] to [rows, languages]."""


def rows_of(evidence: Evidence, rows: np.ndarray) -> dict[str, Tokens]:
    return {name: tokens[rows] for name, tokens in evidence.items()}


def streams_of(evidence: Evidence, tokenizers: Sequence[str]) -> list[Counts]:
    return [counts for name in tokenizers for counts in evidence[name].streams]


def speech_seconds(evidence: Evidence, tokenizers: Sequence[str]) -> np.ndarray:
    """The strictest speech detector decides."""
    seconds = np.min([evidence[name].seconds for name in tokenizers], axis=0)
    return np.where(seconds >= SHORTEST_SPEECH_SECONDS, seconds, 0)


@storable("Scoring", "tokenizers classes scorer")
@dataclass(frozen=True)
class Scoring:
    tokenizers: tuple[str, ...]
    classes: tuple[str, ...]
    scorer: FittedScorer

    def outputs(self, utterances: Sequence[str], evidence: Evidence, languages: Sequence[str]) -> np.ndarray:
        return self.scorer.score(streams_of(evidence, self.tokenizers))


@storable("Members", "systems")
@dataclass(frozen=True)
class Members:
    systems: tuple["System", ...]

    @property
    def tokenizers(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for system in self.systems for name in system.front.tokenizers))

    def outputs(self, utterances: Sequence[str], evidence: Evidence, languages: Sequence[str]) -> np.ndarray:
        return side_by_side([system.score(utterances, evidence) for system in self.systems], languages)


def side_by_side(members: Sequence[Scores], languages: Sequence[str]) -> np.ndarray:
    """[rows, members, languages], with NaN where a member lacks a language."""
    heard = [replace(own, values=np.nan_to_num(own.values)) for own in members]
    return np.stack([own.columns(languages).values for own in heard], axis=1)


@storable("System", "languages front backend calibration")
@dataclass(frozen=True)
class System:
    languages: tuple[str, ...]
    front: Scoring | Members
    backend: FittedBackend
    calibration: WeightedSum

    def score(self, utterances: Sequence[str], evidence: Evidence) -> Scores:
        seconds = speech_seconds(evidence, self.front.tokenizers)
        raw = self.backend.apply(self.front.outputs(utterances, evidence, self.languages), seconds)
        values = self.calibration.apply(raw[:, None], seconds)
        return Scores(tuple(utterances), self.languages, np.where(seconds[:, None] > 0, values, np.nan), seconds)
