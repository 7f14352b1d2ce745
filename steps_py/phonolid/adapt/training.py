"""Adapt a model with labelled audio alone: replace its languages (`train`), or add to them (`enroll`)."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from phonolid.adapt.classes import Classifier, rescaled
from phonolid.adapt.extraction import extract_stats
from phonolid.adapt.fold_stats import FoldStats
from phonolid.adapt.report import TrainReport
from phonolid.adapt.trials import Trials, cross_validate
from phonolid.base.errors import PhonolidError
from phonolid.base.machine import cores
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.languages import match_language, selects, standard_labels
from phonolid.identify.decision import Decision
from phonolid.models.calibration import Calibration
from phonolid.models.scorers.lda import LinearClasses
from phonolid.models.scores import UNKNOWN
from phonolid.system.card import ModelCard, fingerprints_of
from phonolid.system.mismatch import fit_mismatch_model
from phonolid.system.model import Model
from phonolid.system.system import System
from phonolid.system.train_set import thin_languages

_CAUTION = 0.7
"""Without enough speakers, scores are scaled by at most this: the training speakers flatter the model."""
_UNKNOWN_PRIORS = {4: 0.5, 14: 0.3}
"""By the number of languages. The fewer they are, the more of the world's speech is none of them."""
_CONFUSED_SHARE = 0.3
"""Of the choices between two languages. Guessing gets half of them wrong."""
_TAKEN_SHARE, _TAKEN_LIKENESS = 0.4, 0.5


def train(base: Model, utterances: Sequence[Utterance], jobs: int | None) -> tuple[Model, TrainReport]:
    """The old languages join the background."""
    old, classes = Classifier(base.system), standard_labels(u.language or "" for u in utterances)
    utterances = [u._replace(language=classes[u.language or ""]) for u in utterances]
    _check_names(set(classes.values()))
    if len(set(classes.values())) < 2 and not old.is_open:
        raise PhonolidError("This model has no background to tell one language from. Give two or more languages.")
    jobs = jobs or cores()
    with extract_stats(base, old.classes, utterances, jobs) as training_set:
        rows, store, report = training_set.rows, training_set.store, TrainReport.of(training_set, utterances)
        languages, labels = rows.labels(rows.scorer_mask)
        mean_scores, seconds = training_set.mean_scores, rows.seconds[rows.dev_mask]
        masks = {name: rows.languages[rows.dev_mask] == name for name in languages}
        same = old.same_classes({name: old.resemblance(mean_scores[m], seconds[m]) for name, m in masks.items()})
        background = [name for name in old.names if name not in same and old.is_open]
        fold_stats = FoldStats(old.classes, training_set, jobs)

        def fit(mask: np.ndarray) -> LinearClasses:
            return old.scorer_with(fold_stats.fit(mask), languages, (), background)

        system = old.system_with(fit(rows.scorer_mask), languages, background)
        system = replace(system, calibration=replace(system.calibration, offsets=np.zeros(len(system.languages))))
        trials, scale = cross_validate(training_set, fit, jobs), _CAUTION
        if trials and len(languages) > 1:
            scores, truth = (
                _calibrated(system, trials)[:, : len(languages)],
                np.searchsorted(languages, trials.languages),
            )
            fitted = Calibration(offsets=False, duration=False).fit(scores, trials.seconds, truth)
            scale = min(float(fitted.weights[0]), _CAUTION if report.few_speakers else np.inf)
            errors = trials.rates(scores.argmax(axis=1) != truth)
            report = replace(report, errors=errors, confusable=_confusable_pairs(scores, truth, languages))
        mismatch = None
        has_phones = base.mismatch and base.mismatch.tokenizers == system.front.tokenizers  # an encoder has none
        if has_phones and len(languages) > 1 and not thin_languages(rows):
            mismatch = fit_mismatch_model(system.front.tokenizers, store, np.where(rows.dev_mask, labels, -1))
    unknown_prior = float(np.interp(len(languages), list(_UNKNOWN_PRIORS), list(_UNKNOWN_PRIORS.values())))
    model = replace(base, system=rescaled(system, scale), mismatch=mismatch, unknown_prior=unknown_prior, priors=None)
    report = replace(report, no_longer_background=sorted(same - set(old.targets)))
    if trials:
        report = replace(
            report, recalls=trials.rates(_answers(model, trials) == trials.languages), method=trials.method
        )
    method = report.method if report.errors else ""
    card = ModelCard(report.languages, report.errors, method, base.card.credits, fingerprints_of(utterances))
    return replace(model, card=card), report


def enroll(base: Model, utterances: Sequence[Utterance], label: str, jobs: int | None) -> tuple[Model, TrainReport]:
    """A language that the model has gains a further mean, and any other becomes a new class."""
    old = Classifier(base.system)
    match = match_language(label, old.targets)
    extended = match if match and selects(match, label) else None
    language = extended or standard_labels([label, *old.targets])[label]
    _check_names({language})
    utterances = [u._replace(language=language) for u in utterances]
    jobs = jobs or cores()
    with extract_stats(base, old.classes, utterances, jobs) as training_set:
        rows, fold_stats = training_set.rows, FoldStats(old.classes, training_set, jobs)
        mean_scores, seconds = training_set.mean_scores, rows.seconds[rows.dev_mask]
        nearest = old.resemblance(mean_scores, seconds)
        same = set() if extended else old.same_classes({language: nearest}) - set(old.targets)
        background = [name for name in old.names if name not in same and name not in old.targets]

        def fit(mask: np.ndarray) -> LinearClasses:
            added = fold_stats.fit(mask)
            if extended:
                added = old.further_mean(
                    extended, added, mean_scores[mask[rows.dev_mask]], seconds[mask[rows.dev_mask]]
                )
            else:
                added = replace(added, offsets=added.offsets - base.enrolment_margin * added.typical_signal / 2)
            return old.scorer_with(added, [language], old.targets, background)

        system = old.system_with(fit(rows.scorer_mask), sorted({*old.targets, language}), background)
        trials = cross_validate(training_set, fit, jobs)
    report = replace(TrainReport.of(training_set, utterances), no_longer_background=sorted(same), extended=extended)
    card = base.card.with_speech(language, report.languages[language], fingerprints_of(utterances), bool(extended))
    model = replace(base, system=system, card=card)
    # The new class may win its own speech and still take the old language's, of which there is none here to test.
    rivals = {nearest.name} if nearest.share > _TAKEN_SHARE and nearest.likeness > _TAKEN_LIKENESS else set()
    if trials:
        answers = _answers(model, trials)
        report = replace(report, recalls=trials.rates(answers == language), method=trials.method)
        rivals |= {name for name, count in Counter(answers.tolist()).items() if count >= _CONFUSED_SHARE * len(answers)}
    confusable = [(language, name) for name in old.targets if name in rivals - {language}]
    return model, replace(report, confusable=confusable)


def _check_names(languages: Collection[str]) -> None:
    for name in languages:
        if not re.fullmatch(r"[^\s,=]+", name) or name.casefold() == UNKNOWN:
            raise PhonolidError(
                f"'{name}' cannot name a language. Use a code without spaces, commas or '=', and not '{UNKNOWN}'."
            )


def _calibrated(system: System, trials: Trials) -> np.ndarray:
    return system.calibration.apply(system.backend.apply(trials.scores, trials.seconds)[:, None], trials.seconds)


def _answers(model: Model, trials: Trials) -> np.ndarray:
    """What `identify` would answer with its default settings."""
    posteriors = map(Decision.of(model).posteriors, _calibrated(model.system, trials), trials.seconds, strict=True)
    return np.array([next(iter(ranked)) for ranked in posteriors])


def _confusable_pairs(scores: np.ndarray, truth: np.ndarray, languages: Sequence[str]) -> list[tuple[str, str]]:
    is_beaten = scores >= np.take_along_axis(scores, truth[:, None], axis=1)
    errors = np.array([is_beaten[truth == n].mean(axis=0) for n in range(len(languages))])
    return [(languages[a], languages[b]) for a, b in np.argwhere(np.triu(errors + errors.T, 1) / 2 >= _CONFUSED_SHARE)]
