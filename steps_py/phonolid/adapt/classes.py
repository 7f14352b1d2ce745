"""Add classes to a model's linear classifier, and move old ones between its languages and its background."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phonolid.base.errors import PhonolidError
from phonolid.corpus.languages import standard_code
from phonolid.models.backends.open_set import OpenSet
from phonolid.models.backends.sum import SumBackend
from phonolid.models.calibration import AffineCalibrator
from phonolid.models.scorers.lda import LinearClasses, QuantisedMatrix
from phonolid.models.scores import UNKNOWN
from phonolid.system.system import Scoring, System

_SURE_SHARE, _SURE_LIKENESS = 0.9, 0.5
"""Recordings from one corpus are alike whatever their language: a neighbour was seen to take 77% of the speech."""
_ODDS_FROM_BACKGROUND = AffineCalibrator(np.array([-0.6, 0.6, 0.0]), 0.0, np.array([0.0, 0.1]))
"""For a model that gains its first background: the log-likelihood ratio of background to targets, tempered."""
_BOUNDARY = 0.53
"""A further mean starts to score above zero this far along the way from the centre to the new speech."""


class Resemblance(NamedTuple):
    """The old class that takes most of a new language's speech."""

    name: str
    share: float
    likeness: float
    """The speech's mean score, against what that class expects of its own: 1 for the same, -1 for unrelated."""


class Classifier:
    """What can be adapted: a linear classifier, alone or under the open-set back end."""

    def __init__(self, system: System) -> None:
        front, has_usual_backend = system.front, isinstance(system.backend, OpenSet | SumBackend)
        if not (isinstance(front, Scoring) and isinstance(front.scorer, LinearClasses) and has_usual_backend):
            raise PhonolidError(
                "Only a model with `scorer: lda` and its default back end can be adapted. Use a shipped one."
            )
        self._system, self.classes, self.names = system, front.scorer, front.classes
        self._open_set = system.backend if isinstance(system.backend, OpenSet) else None
        self.targets = [name for name in system.languages if name != UNKNOWN]

    @property
    def is_open(self) -> bool:
        return self._open_set is not None

    def resemblance(self, mean_scores: np.ndarray, seconds: np.ndarray) -> Resemblance:
        classes = self.classes.mean_classes
        shares = np.bincount(classes[mean_scores.argmax(axis=1)], seconds) / seconds.sum()
        likeness = self._likeness(mean_scores, seconds)[classes == shares.argmax()].max()
        return Resemblance(self.names[shares.argmax()], float(shares.max()), float(likeness))

    def same_classes(self, languages: Mapping[str, Resemblance]) -> set[str]:
        """The old classes that are among the new languages. Sound decides only where the standards lack a name."""
        codes = {standard_code(name) or name.casefold() for name in languages}
        same = {name for name in self.names if (standard_code(name) or name.casefold()) in codes}
        for language, (name, share, likeness) in languages.items():
            if share >= _SURE_SHARE and likeness > _SURE_LIKENESS:
                same |= set() if standard_code(language) and standard_code(name) else {name}
        return same - {UNKNOWN}

    def further_mean(
        self, language: str, added: LinearClasses, mean_scores: np.ndarray, seconds: np.ndarray
    ) -> LinearClasses:
        """New speech of an old language shows only part of what marks that language, and the old mean lends the rest.

        Without that, a few speakers' mean would stand for their accent and channel, whatever the language.
        """
        likeness = self._likeness(mean_scores, seconds)
        nearest = np.where(self.classes.mean_classes == self.names.index(language), likeness, -np.inf).argmax()
        shown = float(np.clip((likeness[nearest] + 1) / 2, 0, 1))
        weights = added.weights.matrix + (1 - shown) * self.classes.weights.matrix[nearest]
        # A class's offset is minus half of what its weights give its own mean.
        expected = -2 * (added.offsets + (1 - shown) * shown * self.classes.offsets[nearest])
        return replace(added, weights=QuantisedMatrix.of(weights), offsets=-_BOUNDARY * expected)

    def scorer_with(
        self, added: LinearClasses, languages: Sequence[str], kept: Sequence[str], background: Sequence[str]
    ) -> LinearClasses:
        """The `kept` and the new languages in sorted order, then the background. One that is both has both's means."""
        groups: dict[str, list[int]] = {name: [self.names.index(name)] for name in kept}
        for n, name in enumerate(languages, len(self.names)):
            groups.setdefault(name, []).append(n)
        in_order = [*(groups[name] for name in sorted(groups)), *([self.names.index(name)] for name in background)]
        return self.classes.joined(added).regrouped(in_order)

    def system_with(self, scorer: LinearClasses, targets: Sequence[str], background: Sequence[str]) -> System:
        backend, calibration = self._system.backend, self._system.calibration
        if old := self._open_set:
            had_background = len(self.names) > old.targets
            if background or not had_background:
                odds = _ODDS_FROM_BACKGROUND if background and not had_background else old.odds
                backend = replace(old, targets=len(targets), odds=odds)
            else:  # nothing is left to judge `unknown` by
                exponent = calibration.duration_exponent + old.scale.duration_exponent
                backend = SumBackend()
                calibration = AffineCalibrator(calibration.weights * old.scale.weights, exponent, calibration.offsets)
        columns = (*targets, *[UNKNOWN] * isinstance(backend, OpenSet))
        offsets = dict(zip(self._system.languages, calibration.offsets, strict=True))
        calibration = replace(calibration, offsets=np.array([offsets.get(name, 0.0) for name in columns]))
        front = Scoring(self._system.front.tokenizers, (*targets, *background), scorer)
        return System(columns, front, backend, calibration)

    def _likeness(self, mean_scores: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        return np.average(mean_scores, axis=0, weights=seconds) / (1e-12 - self.classes.offsets)


def rescaled(system: System, scale: float) -> System:
    """More or less sure among the languages. The threshold of `unknown` stays, as nothing was measured about it."""
    backend, offsets = system.backend, system.calibration.offsets.copy()
    if isinstance(backend, OpenSet):
        odds = replace(backend.odds, weights=backend.odds.weights / scale, offsets=backend.odds.offsets / scale)
        backend = replace(backend, odds=odds)
        # `unknown` starts from the languages' mean likelihood, which is up to log(targets) below the best one's, and
        # about half that where the decision is close. Scaling that gap would move the threshold.
        offsets[-1] += (scale - 1) * np.log(backend.targets) / 2
    calibration = replace(system.calibration, weights=scale * system.calibration.weights, offsets=offsets)
    return replace(system, backend=backend, calibration=calibration)
