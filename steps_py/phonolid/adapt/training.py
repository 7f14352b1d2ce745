"""Adapt a model with labelled audio alone: replace its languages (`train`), or add one (`enroll`)."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from phonolid.adapt.extraction import TrainingSet, extract_stats
from phonolid.base.errors import PhonolidError
from phonolid.corpus.datadir import Utterance
from phonolid.evaluation.intervals import rate_interval
from phonolid.models.backends.open_set import OpenSet
from phonolid.models.backends.sum import SumBackend
from phonolid.models.calibration import AffineCalibrator, Calibration
from phonolid.models.scorers.lda import LinearClasses
from phonolid.models.scores import UNKNOWN
from phonolid.system.mismatch import fit_mismatch_model
from phonolid.system.model import Model
from phonolid.system.system import Scoring, System
from phonolid.system.train_set import thin_languages

ENOUGH_SPEAKERS = 3
_CAUTION = 0.7
"""Without enough speakers, scores are scaled by at most this: the training speakers flatter the model."""
_SAME_LANGUAGE = 0.4
"""A background language is the new one if the new speech gets this share of the score expected for it."""


@dataclass(frozen=True)
class TrainReport:
    """What was learnt, and from what."""

    minutes: dict[str, float]
    """Of speech, by language."""
    few_speakers: list[str]
    """Languages with unnamed or too few speakers. Any figure holds for the same speakers only."""
    error: float | None
    """By cross-validation, among the new languages. None where it cannot be measured."""
    error_interval: tuple[float, float] | None
    no_longer_background: list[str]
    unreadable: dict[str, str]
    silent: list[str]


def train(base: Model, utterances: Sequence[Utterance], jobs: int | None) -> tuple[Model, TrainReport]:
    parts = _Parts(base)
    _check_names({u.language or "" for u in utterances}, parts.background is not None)
    with extract_stats(base, utterances, jobs) as training_set:
        rows, few = training_set.rows, _few_speakers(training_set)
        languages, labels = rows.labels(rows.scorer_mask)
        system, dropped = parts.system_with(training_set, languages, labels, keep_targets=False)
        error = interval = None
        scale = _CAUTION
        measurable = len(languages) > 1 and not thin_languages(rows)
        if measurable:
            oof_scores, truth = parts.cross_validate(training_set, labels), labels[rows.dev_mask]
            wrong = oof_scores.argmax(axis=1) != truth
            speakers = truth * len(labels) + rows.speakers[rows.dev_mask]
            error, interval = float(wrong.mean()), rate_interval(wrong, speakers.tolist())
            fitted = Calibration(offsets=False, duration=False).fit(oof_scores, rows.seconds[rows.dev_mask], truth)
            scale = min(float(fitted.weights[0]), _CAUTION if few else np.inf)
        calibration = AffineCalibrator(
            scale * system.calibration.weights, system.calibration.duration_exponent, np.zeros(len(system.languages))
        )
        mismatch = None
        if base.mismatch and measurable and base.mismatch.tokenizers == system.front.tokenizers:  # no encoder
            mismatch = fit_mismatch_model(
                system.front.tokenizers, training_set.store, np.where(rows.dev_mask, labels, -1)
            )
        model = replace(base, system=replace(system, calibration=calibration), mismatch=mismatch)
        return model, TrainReport(
            _minutes(training_set), few, error, interval, dropped, training_set.unreadable, training_set.silent
        )


def enroll(base: Model, utterances: Sequence[Utterance], language: str, jobs: int | None) -> tuple[Model, TrainReport]:
    parts = _Parts(base)
    _check_names({language}, True)
    if language.casefold() in map(str.casefold, parts.targets):
        raise PhonolidError(f"The model already has '{language}'. Choose another code, or use `phonolid train`.")
    with extract_stats(base, [u._replace(language=language) for u in utterances], jobs) as training_set:
        system, dropped = parts.system_with(
            training_set, *training_set.rows.labels(training_set.rows.scorer_mask), keep_targets=True
        )
        report = TrainReport(
            _minutes(training_set),
            _few_speakers(training_set),
            None,
            None,
            dropped,
            training_set.unreadable,
            training_set.silent,
        )
        return replace(base, system=system), report


class _Parts:
    """What can be adapted: a linear classifier, alone or under the open-set back end."""

    def __init__(self, model: Model) -> None:
        self.system = system = model.system
        front, has_usual_backend = system.front, isinstance(system.backend, OpenSet | SumBackend)
        if not (isinstance(front, Scoring) and isinstance(front.scorer, LinearClasses) and has_usual_backend):
            raise PhonolidError(
                "Only a model with `scorer: lda` and its default back end can be adapted. Use the shipped one."
            )
        self.front, self.classes, self.margin = front, front.scorer, model.enrolment_margin
        self.targets = [name for name in system.languages if name != UNKNOWN]
        self.background = system.backend if isinstance(system.backend, OpenSet) else None

    def system_with(
        self, training_set: TrainingSet, languages: Sequence[str], labels: np.ndarray, keep_targets: bool
    ) -> tuple[System, list[str]]:
        """Old targets that are not kept join the background. Also returns the languages that leave it."""
        old = self.front.classes
        added = self.classes.fit_classes(training_set.store.batches(labels, labels >= 0), len(languages))
        if keep_targets:
            added = replace(added, offsets=added.offsets - self.margin * added.typical_signal / 2)
        kept = self.targets if keep_targets else []
        dropped = self._same_languages(training_set, languages, labels) - set(kept)
        position = {name: old.index(name) for name in kept} | {name: len(old) + n for n, name in enumerate(languages)}
        targets = sorted(position)
        background = [name for name in old if name not in dropped and name not in kept] if self.background else []
        scorer = self.classes.joined(added).regrouped(
            [[n] for n in (*map(position.__getitem__, targets), *map(old.index, background))]
        )
        columns = (*targets, *[UNKNOWN] * bool(background))
        backend = replace(self.background, targets=len(targets)) if self.background and background else SumBackend()
        offsets = dict(zip(self.system.languages, self.system.calibration.offsets, strict=True))
        calibration = replace(self.system.calibration, offsets=np.array([offsets.get(name, 0.0) for name in columns]))
        system = System(columns, Scoring(self.front.tokenizers, (*targets, *background), scorer), backend, calibration)
        return system, sorted(dropped - set(self.targets))

    def cross_validate(self, training_set: TrainingSet, labels: np.ndarray) -> np.ndarray:
        """Out-of-fold scores of the unperturbed rows, calibrated as the base model would."""
        rows, store = training_set.rows, training_set.store

        scores, seconds = store.oof_scores(self.classes.fit_classes, labels, rows.dev_mask), rows.seconds[rows.dev_mask]
        raw = self.background.scale.apply(scores, seconds) if self.background else scores[:, 0]
        return replace(self.system.calibration, offsets=np.zeros(1)).apply(raw[:, None], seconds)

    def _same_languages(self, training_set: TrainingSet, languages: Sequence[str], labels: np.ndarray) -> set[str]:
        """The old classes that are among the new languages, by their code or, under any name, by their sound."""
        clean = training_set.rows.dev_mask
        scores = training_set.store.scores(self.classes, clean)[:, 0]
        means = np.array([scores[labels[clean] == n].mean(axis=0) for n in range(len(languages))])
        likeness = means / (1e-12 - self.classes.offsets)
        codes = {re.split(r"[-_.]", name.casefold())[0] for name in languages}
        alike = {self.front.classes[row.argmax()] for row in likeness if row.max() > _SAME_LANGUAGE}
        named = {name for name in self.front.classes if name.casefold() in codes or name in languages}
        return (named | alike) - {UNKNOWN}


def _check_names(languages: set[str], has_background: bool) -> None:
    for name in languages:
        if not re.fullmatch(r"[^\s,=]+", name) or name.casefold() == UNKNOWN:
            raise PhonolidError(
                f"'{name}' cannot name a language. Use a code without spaces, commas or '=', and not '{UNKNOWN}'."
            )
    if len(languages) < 2 and not has_background:
        raise PhonolidError("This model has no background to tell one language from. Give two or more languages.")


def _minutes(training_set: TrainingSet) -> dict[str, float]:
    rows = training_set.rows
    return {
        name: float(rows.seconds[rows.dev_mask & (rows.languages == name)].sum() / 60)
        for name in np.unique(rows.languages).tolist()
    }


def _few_speakers(training_set: TrainingSet) -> list[str]:
    rows = training_set.rows
    return [
        name
        for name in _minutes(training_set)
        if len(set(rows.speakers[rows.dev_mask & (rows.languages == name)])) < ENOUGH_SPEAKERS
    ]
