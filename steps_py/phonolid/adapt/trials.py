"""Cross-validate on set amounts of speech, since the error on whole files says little about short clips."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from phonolid.adapt.extraction import TrainingSet
from phonolid.base.errors import listed
from phonolid.base.parallel import in_processes
from phonolid.models.counts import Counts, stack_streams
from phonolid.models.cross_validation import CrossValidation
from phonolid.models.parts import FittedScorer
from phonolid.system.card import TEST_TOLERANCE, Estimate
from phonolid.system.fitting import CountStore
from phonolid.system.train_set import TrainSet, thin_languages

_LEAST_TRIALS = 3
_LEAST_SHARE = 0.8
"""Of the nominal length. Clips are joined until they reach it."""


class _Trial(NamedTuple):
    length: int
    rows: list[int]


@dataclass(frozen=True)
class Trials:
    """Each is the opening of a chunk, or several short chunks joined, with the scores of a model that never saw it."""

    lengths: np.ndarray
    """Nominal: one of `TEST_SECONDS`."""
    seconds: np.ndarray
    languages: np.ndarray
    speakers: np.ndarray
    scores: np.ndarray
    """[trials, 1, classes], from the scorer."""
    method: str

    def rates(self, events: np.ndarray) -> tuple[Estimate, ...]:
        masks = {int(length): self.lengths == length for length in np.unique(self.lengths)}
        return tuple(Estimate.of(length, events[mask], self.speakers[mask].tolist()) for length, mask in masks.items())


def cross_validate(training_set: TrainingSet, fit: Callable[[np.ndarray], FittedScorer], jobs: int) -> Trials | None:
    """`fit` is given a mask of the rows to train on. None if some language has too little speech to hold any out."""
    rows = training_set.rows
    trials, mixed = _make_trials(rows, training_set.test_masks)
    if not trials or thin_languages(rows):
        return None
    firsts, count = np.array([trial.rows[0] for trial in trials]), len(rows.folds)
    is_trial = np.arange(count + len(trials)) >= count

    def predict(scorer: FittedScorer, mask: np.ndarray) -> np.ndarray:
        chosen = list(itertools.compress(trials, mask[count:]))
        scores = {number: scorer.score(streams) for number, streams in _joined_stats(training_set.store, chosen)}
        return np.concatenate([scores[number] for number in range(len(chosen))])

    folds = CrossValidation(np.append(rows.folds, rows.folds[firsts]), ~is_trial, is_trial)
    numbers = np.unique(folds.test_folds).tolist()

    def fold_scores(fold: int) -> np.ndarray:
        return folds.predict_fold(fold, lambda mask: fit(mask[:count]), predict)

    by_fold = dict(zip(numbers, in_processes(fold_scores, numbers, min(jobs, len(numbers))), strict=True))
    return Trials(
        lengths=np.array([trial.length for trial in trials]),
        seconds=np.array([rows.seconds[trial.rows].sum() for trial in trials]),
        languages=rows.languages[firsts],
        speakers=np.array([f"{rows.languages[row]} {rows.speakers[row]}" for row in firsts]),
        scores=folds.gather(by_fold.__getitem__),
        method=_describe(rows, any(len(trial.rows) > 1 for trial in trials), mixed),
    )


def _make_trials(rows: TrainSet, test_masks: Mapping[int, np.ndarray]) -> tuple[list[_Trial], set[str]]:
    """A length counts only if every language has trials of it. Also returns the languages that mix speakers."""
    trials, mixed = [], set[str]()
    for length, mask in test_masks.items():
        groups, short = {}, set[str]()
        for language in np.unique(rows.languages).tolist():
            candidates = np.flatnonzero(mask & (rows.languages == language))
            groups[language] = _join(rows, candidates, length, by_speaker=True)
            if len(groups[language]) < _LEAST_TRIALS:
                across_speakers = _join(rows, candidates, length, by_speaker=False)
                if len(across_speakers) > len(groups[language]):
                    groups[language] = across_speakers
                    short.add(language)
        if all(groups.values()):
            trials += [_Trial(length, members) for members in itertools.chain(*groups.values())]
            mixed |= short
    return trials, mixed


def _join(rows: TrainSet, candidates: np.ndarray, length: int, by_speaker: bool) -> list[list[int]]:
    """Runs of rows, each within one fold, that hold about `length` seconds of speech."""
    groups = []
    in_order = candidates[np.argsort(rows.folds[candidates], kind="stable")].tolist()
    for _, run in itertools.groupby(in_order, lambda row: (rows.folds[row], by_speaker and rows.speakers[row])):
        waiting: list[int] = []
        for row in run:
            waiting.append(row)
            while rows.seconds[waiting].sum() > length * (1 + TEST_TOLERANCE):
                waiting.pop(0)
            if rows.seconds[waiting].sum() >= length * _LEAST_SHARE:
                groups.append(waiting)
                waiting = []
    return groups


def _joined_stats(store: CountStore, trials: Sequence[_Trial]) -> Iterator[tuple[int, list[Counts]]]:
    """Each trial's number and summed statistics, as soon as all its rows have been read."""
    for _, same_length in itertools.groupby(enumerate(trials), lambda numbered: numbered[1].length):
        numbers = np.full(len(store.rows.folds), -1)
        for number, trial in same_length:
            numbers[trial.rows] = number
        waiting: dict[int, list[list[Counts]]] = defaultdict(list)
        for batch in store.batches(numbers)():
            for number in np.unique(batch.labels).tolist():
                waiting[number].append([counts[np.flatnonzero(batch.labels == number)] for counts in batch.streams])
                if (size := sum(len(streams[0]) for streams in waiting[number])) == len(trials[number].rows):
                    yield number, [c.pooled(np.zeros(size, int), 1) for c in stack_streams(waiting.pop(number))]


def _describe(rows: TrainSet, has_joined: bool, mixed: set[str]) -> str:
    single = rows.single_speaker_languages
    if len(single) == len(np.unique(rows.languages)):
        text = (
            "By cross-validation over files, as there are no speakers to hold out: it holds for the same speakers only."
        )
    else:
        text = "By cross-validation on held-out speakers."
        if single:
            text += f" For {listed(single)} only files could be held out, so there it holds for the same speakers only."
    text += " Long files were cut" + (", and short ones joined." if has_joined else ".")
    if mixed:
        text += f" Trials of {listed(list(mixed))} join several speakers, which makes them easier."
    return f"{text} Other microphones and styles of speech will do worse."
