"""A fitted system: counts → scorer → back end → calibration. Fusion is a back end over whole systems."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from phonolid.base.storage import storable
from phonolid.decoder.speech import SHORTEST_SPEECH_SECONDS
from phonolid.models.calibration import AffineCalibrator
from phonolid.models.counts import Counts
from phonolid.models.parts import FittedBackend, FittedScorer
from phonolid.models.scores import Scores
from phonolid.system.tokenizer import TokenStats

StatsByTokenizer = Mapping[str, TokenStats]
"""What each tokenizer made of the same utterances."""


def rows_of(stats: StatsByTokenizer, rows: np.ndarray) -> dict[str, TokenStats]:
    return {name: token_stats[rows] for name, token_stats in stats.items()}


def streams_of(stats: StatsByTokenizer, tokenizers: Sequence[str]) -> list[Counts]:
    return [counts for name in tokenizers for counts in stats[name].streams]


def speech_seconds(stats: StatsByTokenizer, tokenizers: Sequence[str]) -> np.ndarray:
    """The strictest speech detector decides."""
    seconds = np.min([stats[name].seconds for name in tokenizers], axis=0)
    return np.where(seconds >= SHORTEST_SPEECH_SECONDS, seconds, 0)


@storable("Scoring", "tokenizers classes scorer")
@dataclass(frozen=True)
class Scoring:
    tokenizers: tuple[str, ...]
    classes: tuple[str, ...]
    scorer: FittedScorer

    def outputs(self, utterances: Sequence[str], stats: StatsByTokenizer, languages: Sequence[str]) -> np.ndarray:
        return self.scorer.score(streams_of(stats, self.tokenizers))


@storable("Members", "systems")
@dataclass(frozen=True)
class Members:
    systems: tuple[System, ...]

    @property
    def tokenizers(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for system in self.systems for name in system.front.tokenizers))

    def outputs(self, utterances: Sequence[str], stats: StatsByTokenizer, languages: Sequence[str]) -> np.ndarray:
        return side_by_side([system.score(utterances, stats) for system in self.systems], languages)


def side_by_side(members: Sequence[Scores], languages: Sequence[str]) -> np.ndarray:
    """[rows, members, languages], with NaN where a member lacks a language."""
    filled = [replace(scores, values=np.nan_to_num(scores.values)) for scores in members]
    return np.stack([scores.columns(languages).values for scores in filled], axis=1)


@storable("System", "languages front backend calibration")
@dataclass(frozen=True)
class System:
    languages: tuple[str, ...]
    front: Scoring | Members
    backend: FittedBackend
    calibration: AffineCalibrator

    def score(self, utterances: Sequence[str], stats: StatsByTokenizer) -> Scores:
        seconds = speech_seconds(stats, self.front.tokenizers)
        raw = self.backend.apply(self.front.outputs(utterances, stats, self.languages), seconds)
        values = self.calibration.apply(raw[:, None], seconds)
        return Scores(tuple(utterances), self.languages, np.where(seconds[:, None] > 0, values, np.nan), seconds)
