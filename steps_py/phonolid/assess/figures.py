"""The figures of an evaluation, and how they are shown."""

import dataclasses
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from phonolid.base.extras import require_extra
from phonolid.evaluation.findings import Section, Table, percent
from phonolid.evaluation.intervals import bootstrap, rate_interval, wilson_interval
from phonolid.evaluation.metrics import Metrics
from phonolid.evaluation.trials import OUT_OF_SET, Trials
from phonolid.models.scores import Scores

METRICS = ("error", "eer", "cavg", "cavg_open", "cllr", "min_cllr", "cprimary")
_LENGTH_EDGES = (0, 3, 5, 10, 20, math.inf)
_CONFUSIONS_SHOWN = 10


class TrialSet(NamedTuple):
    trials: Trials
    languages: Sequence[str]
    """Of the columns."""
    speakers: np.ndarray | None = None
    seconds: np.ndarray | None = None
    """Of speech."""

    def rate(self, events: np.ndarray, mask: np.ndarray) -> Rate:
        if self.speakers is None:
            interval = wilson_interval(events[mask])
        else:
            interval = rate_interval(events[mask], self.speakers[mask].tolist())
        return Rate(float(events[mask].mean()), interval, int(mask.sum()))


@dataclass(frozen=True)
class Rate:
    rate: float
    interval: tuple[float, float]
    trials: int


@dataclass(frozen=True)
class Confusion:
    language: str
    answer: str
    trials: int


@dataclass(frozen=True)
class Evaluation:
    """`error` and its breakdowns are of a forced choice among the model's languages, on trials in those languages."""

    trial_set: TrialSet = field(repr=False)
    trials: int
    metrics: dict[str, float | None]
    """Each of `METRICS`, or None where these trials cannot give it."""
    intervals: dict[str, tuple[float, float]]
    by_language: dict[str, Rate]
    by_length: dict[str, Rate]
    confusions: list[Confusion]
    """The commonest first."""
    out_of_set: dict[str, int] = field(default_factory=dict)
    """The number of trials of each label that the model lacks."""
    not_in_key: int = 0
    answer_error: Rate | None = None
    """Of the answers as `identify` gave them, where `unknown` is wrong too."""
    rejection: Rate | None = None
    """Out-of-set trials that were called `unknown`."""
    no_speech: int = 0
    unreadable: list[str] = field(default_factory=list)
    trained_on: int | None = None
    """How many trials were in the model's training data. None if that cannot be told."""
    notes: list[str] = field(default_factory=list)

    @property
    def error(self) -> float | None:
        return self.metrics["error"]

    def as_dict(self) -> dict[str, Any]:
        """As `--format json`."""
        fields = dataclasses.asdict(dataclasses.replace(self, trial_set=None))  # type: ignore[arg-type]
        intervals = {f"{name}_interval": interval for name, interval in fields.pop("intervals").items()}
        del fields["trial_set"]
        return fields.pop("metrics") | intervals | fields

    def lines(self) -> Iterator[str]:
        yield f"{'trials':<10} {self.trials}"
        for name, value in self.metrics.items():
            if value is not None:
                low_high = " to ".join(f"{end:.4f}" for end in self.intervals.get(name, ()))
                yield f"{name:<10} {value:.4f}" + (f"  (95% interval {low_high})" if low_high else "")
            elif name == "cavg_open" and self.metrics["cavg"] is not None:
                yield f"{name:<10} needs out-of-set trials"
        yield from self.remarks()

    def remarks(self) -> Iterator[str]:
        if rate := self.answer_error:
            yield f"Error in %, if `unknown` counts as one too: {percent(rate.rate, rate.interval)}"
        if self.out_of_set:
            yield f"Out of set: {', '.join(f'{label} ({count})' for label, count in self.out_of_set.items())}"
        if rate := self.rejection:
            yield f"Of those, in %, called `unknown`: {percent(rate.rate, rate.interval)}"
        if self.no_speech or self.unreadable:
            yield f"Counted as errors: {self.no_speech} with no speech, and {len(self.unreadable)} unreadable"
        if self.not_in_key:
            yield f"Scored but not in the key, and so not counted: {self.not_in_key}"
        if self.trained_on:
            yield f"The model was trained on {self.trained_on} of these trials, so the figures flatter it."
        yield from self.notes

    def tables(self) -> Iterator[Table]:
        for name, rates in {"Language": self.by_language, "Length of speech": self.by_length}.items():
            if rows := [[key, f"{r.trials:,}", percent(r.rate, r.interval)] for key, r in rates.items()]:
                yield Table(f"Error by {name.lower()}", [name, "Trials", "Error %"], rows)
        if rows := [[c.language, c.answer, f"{c.trials:,}"] for c in self.confusions]:
            yield Table("The commonest confusions", ["Language", "Taken for", "Trials"], rows)

    def as_html(self, system: str, test: str) -> str:
        require_extra("recipe", "A report")
        from phonolid.evaluation.outcome import Outcome
        from phonolid.evaluation.overview import close_look
        from phonolid.evaluation.report import as_html

        rows = [
            [name, f"{value:.4f}", " to ".join(f"{end:.4f}" for end in self.intervals.get(name, ()))]
            for name, value in self.metrics.items()
            if value is not None
        ]
        table = Table(f"{self.trials:,} trials in the model's languages", ["Metric", "Value", "95% interval"], rows)
        sections = [Section("Results", "", [table, *self.tables()])]
        if self.metrics["eer"] is not None:  # the charts need every language's score
            trials, languages, speakers, seconds = self.trial_set
            names = tuple(map(str, range(len(trials.truth))))
            seconds = np.zeros(len(names)) if seconds is None else seconds
            truth = tuple(np.array([*languages, ""])[trials.truth].tolist())
            scores = Scores(names, tuple(languages), trials.scores, seconds)
            outcome = Outcome(scores, truth, names if speakers is None else tuple(speakers.tolist()), seconds)
            sections.append(close_look(test, {system: outcome}, system))
        return as_html(f"{system} on {test}", list(self.remarks()), sections)


def measure(trial_set: TrialSet, has_all_scores: bool = True) -> Evaluation:
    """Detection metrics need every language's score, and their intervals need speakers to resample."""
    trials, languages, speakers, seconds = trial_set
    in_set = trials.truth != OUT_OF_SET
    figures, intervals = dict.fromkeys(METRICS, math.nan), {}
    if in_set.any():
        metrics = Metrics(trials)
        figures["error"] = metrics.error()
        if has_all_scores:
            figures = _figures(metrics)
        if has_all_scores and speakers is not None:
            names = [name for name in METRICS if not math.isnan(figures[name])]
            ends = bootstrap(lambda rows: [*map(_figures(metrics, rows).__getitem__, names)], speakers.tolist())
            # Resampling trials without an error never finds one, and that is no interval.
            intervals = {
                name: (low, high) for name, (low, high) in zip(names, ends.tolist(), strict=True) if low < high
            }
        intervals["error"] = trial_set.rate(trials.wrong, in_set).interval
    by_language = {
        languages[n]: trial_set.rate(trials.wrong, trials.truth == n) for n in np.unique(trials.truth[in_set])
    }
    masks = _length_masks(seconds) if seconds is not None else {}
    return Evaluation(
        trial_set,
        trials=int(in_set.sum()),
        metrics={name: None if math.isnan(figures[name]) else figures[name] for name in METRICS},
        intervals=intervals,
        by_language=by_language,
        by_length={name: trial_set.rate(trials.wrong, m & in_set) for name, m in masks.items() if (m & in_set).any()},
        confusions=all_confusions(trial_set)[:_CONFUSIONS_SHOWN],
    )


def all_confusions(trial_set: TrialSet) -> list[Confusion]:
    """A tie, as in a trial without speech, is taken for no language."""
    errors = trial_set.trials[trial_set.trials.wrong & (trial_set.trials.truth != OUT_OF_SET)]
    decided = errors[(errors.scores == errors.scores.max(axis=1, keepdims=True)).sum(axis=1) == 1]
    pairs = Counter(zip(decided.truth.tolist(), decided.scores.argmax(axis=1).tolist(), strict=True))
    return [Confusion(trial_set.languages[a], trial_set.languages[b], count) for (a, b), count in pairs.most_common()]


def _figures(metrics: Metrics, rows: np.ndarray | None = None) -> dict[str, float]:
    """Of all trials, or of a resample."""
    truth = metrics.trials.truth if rows is None else metrics.trials.truth[rows]
    present = np.count_nonzero(np.bincount(truth[truth != OUT_OF_SET]))
    if not present:
        return dict.fromkeys(METRICS, math.nan)
    # The costs count false alarms among the languages that have trials.
    summary = metrics.summary(None if rows is None else metrics.times(rows))
    return summary | dict.fromkeys(("cavg", "cavg_open", "cprimary") if present < 2 else (), math.nan)


def _length_masks(seconds: np.ndarray) -> dict[str, np.ndarray]:
    return {"none": seconds == 0} | {
        f"{low} to {high} s" if high < math.inf else f"{low} s or more": (seconds > 0)
        & (seconds >= low)
        & (seconds < high)
        for low, high in itertools.pairwise(_LENGTH_EDGES)
    }
