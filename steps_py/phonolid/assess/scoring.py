"""Evaluate a model on labelled audio, or `identify`'s output against a key."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from phonolid.assess.figures import Evaluation, TrialSet, all_confusions, measure
from phonolid.assess.labels import model_language, sibling_languages
from phonolid.assess.results import match_results, read_results
from phonolid.audio.source import Source
from phonolid.base.errors import PhonolidError, refuse
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.labelled import Labelled, read_labelled
from phonolid.corpus.labels import fold_label
from phonolid.corpus.languages import match_language, standard_code
from phonolid.corpus.listing import Listing, Row
from phonolid.evaluation.score_files import as_trials, read_pairs, targets_of
from phonolid.evaluation.trials import OUT_OF_SET
from phonolid.identify.result import Request, Result
from phonolid.models.scores import UNKNOWN, Scores

if TYPE_CHECKING:
    from phonolid.identify.identifier import Identifier

_LEAST_POSTERIOR = 1e-300


def evaluate_model(
    identifier: Identifier, labelled: Labelled, label_map: Mapping[str, str], jobs: int | None
) -> Evaluation:
    if len(identifier.decision.answers) < 2:
        raise PhonolidError("With only one answer there is nothing to evaluate. Allow another language, or `unknown`.")
    _refuse_unlabelled(labelled.rows)
    rows = labelled.rows
    results = [result for _, result in identifier.identify_rows(rows, Request(), jobs)]
    scores = _as_scores(results, identifier.decision.answers, label_map)
    if UNKNOWN in scores.languages:  # its prior, unlike a language's, is far from equal and changes with the length
        for values, seconds in zip(scores.values, scores.seconds.tolist(), strict=True):
            log_priors = identifier.decision.log_priors_at(seconds or 1)
            values[-1] -= max(log_priors[-1], -1e3) - np.log(np.exp(log_priors[:-1]).mean())
    evaluation = _evaluate(rows, results, scores, label_map, has_all_scores=True)
    card = identifier.model.card
    trained_on = int(card.was_trained_on(labelled.utterances).sum()) if len(card.fingerprints) else None
    warnings = [f"{row.file}: {result.warning}" for row, result in zip(rows, results, strict=True) if result.warning]
    return replace(evaluation, trained_on=trained_on, notes=[*evaluation.notes, *labelled.notes, *warnings])


def evaluate_output(path: Path, key: Path, audio_dir: Path | None, label_map: Mapping[str, str]) -> Evaluation:
    rows, written = _read_key(key, audio_dir), read_results(path)
    results = match_results(rows, written)
    listed = {frozenset(result.posteriors) for result in written if result.status == "ok"}
    answers = sorted(frozenset[str]().union(*listed), key=lambda name: (name == UNKNOWN, name))
    is_whole = all(sum(result.posteriors.values()) > 1 - 1e-4 for result in written if result.status == "ok")
    has_all_scores = is_whole and len(listed) == 1 and len(answers) > 1
    notes = []
    if not has_all_scores:
        labels = {_mapped(row.utterance.language or "", label_map) for row in rows}
        unanswered = {standard_code(name) or name for name in labels if not model_language(name, answers)}
        answers = [*sorted({*answers, *unanswered} - {UNKNOWN}), UNKNOWN]
        notes.append(
            "These results do not hold every posterior. So only errors can be counted, every label is taken for one of "
            "the model's languages, and `unknown` alone is an error. `identify --format jsonl` without --top holds all."
        )
    evaluation = _evaluate(rows, results, _as_scores(results, answers, label_map), label_map, has_all_scores, False)
    return replace(evaluation, not_in_key=len(written) - len(results), notes=[*notes, *evaluation.notes])


def _read_key(key: Path, audio_dir: Path | None) -> list[Row]:
    """Only its names and labels are used, so its audio need not be here, and no command is run."""
    if key.is_dir() or Listing(key).has_languages():
        rows = read_labelled(key, data_dir=(key / "wav.scp").is_file(), audio_dir=audio_dir).rows
        _refuse_unlabelled(rows)
        return rows
    if not (pairs := read_pairs(key)):
        raise PhonolidError(f"{key} is empty. Give a file and its language on each line.")
    return [Row(name, Utterance(name, Source(name), label)) for name, label in pairs.items()]


def _refuse_unlabelled(rows: Sequence[Row]) -> None:
    """A labelled file that is missing is a trial, and an error. Any other faulty row would falsify the figures."""
    faulty = [
        r for r in rows if r.problem and (not r.utterance.language or os.path.isfile(r.utterance.source.location))
    ]
    refuse(Labelled(faulty, []).problems)


def _as_scores(results: Sequence[Result], answers: Sequence[str], label_map: Mapping[str, str]) -> Scores:
    """Log posteriors. Answers that the label map joins share a column."""
    joined = {name: match_language(label_map.get(name, name), answers) or label_map.get(name, name) for name in answers}
    columns = list(dict.fromkeys(joined.values()))
    column_of = {name: columns.index(joined[name]) for name in answers}
    posteriors = np.zeros((len(results), len(columns)))
    for row, result in zip(posteriors, results, strict=True):
        at = np.fromiter(map(column_of.__getitem__, result.posteriors), int)
        row[:] = np.bincount(at, np.fromiter(result.posteriors.values(), float), len(columns))
    values = np.log(np.maximum(posteriors, _LEAST_POSTERIOR))
    values[[result.status != "ok" for result in results]] = np.nan
    seconds = np.array([result.speech_seconds if result.status == "ok" else 0.0 for result in results])
    return Scores(tuple(map(str, range(len(results)))), tuple(columns), values, seconds)


def _evaluate(
    rows: Sequence[Row],
    results: Sequence[Result],
    scores: Scores,
    label_map: Mapping[str, str],
    has_all_scores: bool,
    unknown_is_likelihood: bool = True,
) -> Evaluation:
    languages = [name for name in scores.languages if name != UNKNOWN]
    mapped = {label: _mapped(label, label_map) for label in {row.utterance.language or "" for row in rows}}
    columns = {label: model_language(name, languages) for label, name in mapped.items()}
    labels = [row.utterance.language or "" for row in rows]
    trials = as_trials(scores, [columns[label] or "" for label in labels])
    speakers = np.array([row.utterance.group for row in rows])
    trials = trials if unknown_is_likelihood else replace(trials, unknown=None)
    trial_set = TrialSet(trials, targets_of(scores), speakers, scores.seconds)

    answers = {name: _mapped(name or "", label_map) for name in {result.language for result in results}}
    answers |= {name: match_language(answer, languages) or answer for name, answer in answers.items()}
    expected = np.array([columns[label] or UNKNOWN for label in labels])
    is_right, outside = np.array([answers[r.language] for r in results]) == expected, expected == UNKNOWN
    can_reject = UNKNOWN in scores.languages or UNKNOWN in answers
    out_of_set = Counter(mapped[label] for label in labels if not columns[label])
    notes = [
        f"The model has no '{mapped[label]}', so those trials count as {column}, which is the same spoken language."
        for label, column in sorted(columns.items())
        if column and not match_language(mapped[label], languages)
    ]
    evaluation = measure(trial_set, has_all_scores)
    return replace(
        evaluation,
        out_of_set=dict(sorted(out_of_set.items())),
        answer_error=trial_set.rate(~is_right, ~outside) if can_reject and not outside.all() else None,
        rejection=trial_set.rate(is_right, outside) if can_reject and outside.any() else None,
        no_speech=sum(result.status == "no_speech" for result in results),
        unreadable=[f"{row.file}: {r.error}" for row, r in zip(rows, results, strict=True) if r.status == "error"],
        notes=[*notes, *_sibling_notes(trial_set)],
    )


def _mapped(label: str, label_map: Mapping[str, str]) -> str:
    """A dialect keeps its full name, which the standards may know, unless the map names it or its language."""
    folded = fold_label(label, label_map)
    return label if folded == fold_label(label, {}) and label not in label_map else folded


def _sibling_notes(trial_set: TrialSet) -> list[str]:
    near = [c for c in all_confusions(trial_set) if sibling_languages(c.language, [c.answer])]
    if not near:
        return []
    in_set = trial_set.trials.truth != OUT_OF_SET
    count, pairs = sum(c.trials for c in near), sorted({"/".join(sorted([c.language, c.answer])) for c in near})
    error = (trial_set.trials.wrong[in_set].sum() - count) / in_set.sum()
    return [
        f"{count} of the errors are between standard forms of one spoken language ({', '.join(pairs)}). Without them "
        f"the error is {error:.4f}; --label-map joins such languages."
    ]
