"""One system's scores on one test set, with the truth."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phonolid.base.storage import storable
from phonolid.evaluation import metrics
from phonolid.evaluation.intervals import bootstrap, rate_interval
from phonolid.evaluation.metrics import Metrics
from phonolid.evaluation.score_files import as_trials
from phonolid.evaluation.trials import OUT_OF_SET, Trials
from phonolid.models.scores import Scores

METRICS = {"error": Metrics.error, "pairwise_error": Metrics.pairwise_error, "eer": Metrics.eer, "cavg": Metrics.cavg}
METRIC_NAMES = {"error": "N-way error", "pairwise_error": "Pairwise error", "eer": "EER", "cavg": "Cavg"}


@storable("Outcome", "scores truth speakers durations")
@dataclass(frozen=True)
class Outcome:
    scores: Scores
    truth: tuple[str, ...]
    speakers: tuple[str, ...]
    durations: np.ndarray
    """Of the audio, in seconds."""

    @cached_property
    def trials(self) -> Trials:
        return as_trials(self.scores, self.truth)

    def __getitem__(self, chosen: np.ndarray) -> Outcome:
        utterances, truth, speakers = (
            tuple(np.array(names, object)[chosen].tolist())
            for names in (self.scores.utterances, self.truth, self.speakers)
        )
        return Outcome(self.scores.rows(utterances), truth, speakers, self.durations[chosen])

    def closed_set(self) -> Outcome:
        return self[self.trials.truth != OUT_OF_SET]

    def measure(self, metric: str) -> tuple[float, tuple[float, float]]:
        """The value on the closed set, and its 95% interval."""
        closed = self.closed_set()
        measured = Metrics(closed.trials)
        if metric == "error":
            return measured.error(), rate_interval(closed.trials.wrong, closed.speakers)
        ((low, high),) = bootstrap(lambda rows: [METRICS[metric](measured, measured.times(rows))], closed.speakers)
        return METRICS[metric](measured), (low, high)

    def difference(self, other: Outcome, metric: str) -> tuple[float, tuple[float, float]]:
        """This system's value less the other's, with a paired interval, on the trials that both have in set."""
        shared = (self.trials.truth != OUT_OF_SET) & (other.trials.truth != OUT_OF_SET)
        ours, theirs = Metrics(self[shared].trials), Metrics(other[shared].trials)

        def gap(rows: np.ndarray) -> list[float]:
            return [METRICS[metric](ours, ours.times(rows)) - METRICS[metric](theirs, theirs.times(rows))]

        ((low, high),) = bootstrap(gap, self[shared].speakers)
        return gap(np.arange(shared.sum()))[0], (low, high)

    def figures(self) -> dict[str, float]:
        """One row of the results table."""
        closed, measured = self.closed_set(), Metrics(self.trials)
        row = {"trials": len(closed.truth), **measured.summary(), "pairwise_error": measured.pairwise_error()}
        row["ece"] = metrics.calibration_error(closed.trials.confidences(), ~closed.trials.wrong)
        for metric in ("error", "eer", "cavg"):
            row[f"{metric}_low"], row[f"{metric}_high"] = self.measure(metric)[1]
        row["out_of_set"] = len(self.truth) - len(closed.truth)
        row["no_speech"] = int(np.isnan(self.scores.values[:, 0]).sum())
        return row
