"""A model card: what a model was trained on, and how well it can be expected to do."""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from phonolid.base.storage import storable
from phonolid.corpus.datadir import Utterance
from phonolid.evaluation.intervals import rate_interval

TEST_SECONDS = (3, 10)
"""The amounts of speech for which a card gives the error."""
TEST_TOLERANCE = 1 / 3
"""A trial's speech may differ from its nominal length by this share."""
_SAMPLED_BYTES = 8192


@storable("LanguageData", "minutes speakers corpora")
@dataclass(frozen=True)
class LanguageData:
    minutes: float
    """Of speech."""
    speakers: int | None
    """Those that were named. None if none was."""
    corpora: tuple[str, ...] = ()


@storable("Estimate", "seconds rate interval trials")
@dataclass(frozen=True)
class Estimate:
    """A rate, with its 95% interval, on trials with about `seconds` of speech."""

    seconds: int
    rate: float
    interval: tuple[float, float]
    trials: int

    @classmethod
    def of(cls, seconds: int, events: np.ndarray, speakers: Sequence[str]) -> Estimate:
        return cls(seconds, float(events.mean()), rate_interval(events, speakers), len(events))

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.rate:.1%} ({low:.1%} to {high:.1%}) with {self.seconds} s of speech, in {self.trials:,} trials"


@storable("ModelCard", "languages errors method credits fingerprints")
@dataclass(frozen=True)
class ModelCard:
    """It holds no path and no speaker's name, because bundles get shared."""

    languages: Mapping[str, LanguageData] = field(default_factory=dict)
    errors: tuple[Estimate, ...] = ()
    """Of a forced choice among the model's languages."""
    method: str = ""
    """How `errors` were measured."""
    credits: tuple[str, ...] = ()
    fingerprints: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    """Of the training audio."""

    def with_speech(self, language: str, data: LanguageData, fingerprints: np.ndarray, is_old: bool) -> ModelCard:
        """After enrolment. An old language whose amount of speech was not recorded stays so."""
        languages = dict(self.languages)
        if old := languages.get(language):
            speakers = (old.speakers or 0) + (data.speakers or 0)
            languages[language] = LanguageData(old.minutes + data.minutes, speakers or None, old.corpora)
        elif not is_old:
            languages[language] = data
        return ModelCard(
            languages,
            self.errors,
            self.method and f"{self.method} Speech of {language} was enrolled afterwards.",
            self.credits,
            np.union1d(self.fingerprints, fingerprints),
        )

    def was_trained_on(self, utterances: Sequence[Utterance]) -> np.ndarray:
        """For each utterance. A copy of a training file is recognised, but a converted one is not."""
        if not len(self.fingerprints):
            return np.zeros(len(utterances), bool)
        return np.isin(np.fromiter(map(_fingerprint, utterances), np.uint64), self.fingerprints)


def fingerprints_of(utterances: Iterable[Utterance]) -> np.ndarray:
    return np.setdiff1d(np.fromiter(map(_fingerprint, utterances), np.uint64), np.zeros(1, np.uint64))


def _fingerprint(utterance: Utterance) -> int:
    """A hash of the size and three samples of each file, and of which part is used. It is 0 if no file can be read."""
    source = utterance.source
    files = list(filter(os.path.isfile, source.files()))
    digest = hashlib.blake2b(f"{source.channel} {source.offset} {utterance.start:.2f}".encode(), digest_size=8)
    if source.is_command:
        digest.update(os.fsencode(source.location))
    try:
        for path in files:
            with open(path, "rb") as file:
                size = file.seek(0, os.SEEK_END)
                digest.update(size.to_bytes(8))
                for position in (0, size // 8, size // 2):
                    file.seek(position)
                    digest.update(file.read(_SAMPLED_BYTES))
    except OSError:
        return 0
    return int.from_bytes(digest.digest()) if files else 0
