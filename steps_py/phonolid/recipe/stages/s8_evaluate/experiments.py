"""The experiments, each of which gives sections of the report."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from phonolid.base import storage
from phonolid.evaluation import experiments, overview
from phonolid.evaluation.findings import Section
from phonolid.evaluation.metrics import Trials
from phonolid.evaluation.score_files import as_trials
from phonolid.evaluation.suites import run_suites
from phonolid.evaluation.verification import Verifier
from phonolid.models.counts import Counts, stack_streams
from phonolid.recipe.config.experiments import (
    ComparisonSettings,
    PhoneSourcesSettings,
    SuitesSettings,
    SweepSettings,
    TuningSettings,
)
from phonolid.recipe.engine.step import Step
from phonolid.recipe.stages.s3_decode.labelled import Labelled
from phonolid.recipe.stages.s4_grammars import PhoneWeights
from phonolid.recipe.stages.s6_scorers.folds import Folds
from phonolid.recipe.stages.s7_backends import FitMismatchModel, FitSystem
from phonolid.recipe.stages.s8_evaluate.scoring import ScoreTest, trial_list
from phonolid.system.mismatch import TRAINING
from phonolid.system.system import StatsByTokenizer, streams_of


@dataclass(frozen=True)
class Finding(Step):
    kind = "evaluate"
    comes_first: ClassVar[bool] = False
    """Whether the report puts it straight after the results."""

    @abstractmethod
    def find(self) -> Section: ...

    def run(self, shard: int) -> None:
        storage.save(self.folder / "section.zip", self.find())

    def section(self) -> Section:
        return storage.load(self.folder / "section.zip")


@dataclass(frozen=True)
class Comparison(Finding):
    settings: ComparisonSettings
    tests: dict[str, dict[str, ScoreTest]]
    """By test set, then by system."""

    def find(self) -> Section:
        outcomes = {
            name: {system: test.outcome() for system, test in tests.items()} for name, tests in self.tests.items()
        }
        return experiments.comparison(self.settings.title, outcomes, self.settings.metrics)


@dataclass(frozen=True)
class Sweep(Finding):
    settings: SweepSettings
    tests: dict[str, tuple[ScoreTest, ...]]

    def find(self) -> Section:
        outcomes = {system: [test.outcome() for test in tests] for system, tests in self.tests.items()}
        return experiments.sweep(self.settings.title, self.settings.top, outcomes)


@dataclass(frozen=True)
class Tuning(Finding):
    settings: TuningSettings
    tests: dict[str, tuple[ScoreTest, ...]]

    def find(self) -> Section:
        labels = [weights.label for weights in self.settings.settings]
        variants = {
            system: [
                experiments.Variant(label, _development_trials(test.system), test.outcome())
                for label, test in zip(labels, tests, strict=True)
            ]
            for system, tests in self.tests.items()
        }
        return experiments.tuning(self.settings.title, self.settings.test, variants)


@dataclass(frozen=True)
class PhoneSources(Finding):
    settings: PhoneSourcesSettings
    weights: PhoneWeights

    def find(self) -> Section:
        languages, weights = self.weights.read()
        return experiments.phone_sources(
            self.settings.title, languages, self.weights.phones(), weights, self.settings.top
        )


@dataclass(frozen=True)
class DiscriminativePhones(Finding):
    recogniser: str
    weights: PhoneWeights

    def find(self) -> Section:
        languages, weights = self.weights.read()
        return overview.discriminative_phones(self.recogniser, languages, self.weights.phones(), weights)


@dataclass(frozen=True)
class Standardization(Finding):
    system: FitSystem
    test: ScoreTest

    def find(self) -> Section:
        return experiments.standardization(_development_trials(self.system), self.test.outcome())


@dataclass(frozen=True)
class Suites(Finding):
    settings: SuitesSettings
    folds: Folds
    test: tuple[Labelled, ...]

    def cost(self) -> float:
        return 1

    def find(self) -> Section:
        rows, trials = self.folds.read(), trial_list(self.test)
        truth = [label.language for _, _, label in trials]
        shared = set(truth).intersection(rows.languages[rows.scorer_mask], rows.languages[rows.backend_mask])
        languages, labels = rows.labels((rows.scorer_mask | rows.backend_mask) & np.isin(rows.languages, list(shared)))
        used = labels >= 0
        train = stack_streams([batch.streams for batch in self.folds.count_store(rows).batches(labels, used)()])
        test_labels = np.array([languages.index(name) if name in languages else -1 for name in truth])
        columns = (values[used] for values in (labels, rows.seconds, rows.folds, rows.scorer_mask, rows.backend_mask))
        labels, seconds, folds, scorer_mask, backend_mask = columns
        test = _trial_counts(self.test)
        verifier = Verifier(
            self.settings.scorer, train, labels, seconds, folds, scorer_mask, backend_mask, test, test_labels
        )
        return run_suites(self.settings, verifier, languages, [label.group for _, _, label in trials])


@dataclass(frozen=True)
class Mismatch(Finding):
    headline: str
    model: FitMismatchModel
    training: tuple[Labelled, ...]
    tests: tuple[ScoreTest, ...]
    data: tuple[tuple[Labelled, ...], ...]
    """Each test set, as the model's tokenizers decoded it."""

    def find(self) -> Section:
        model, training = self.model.read(), self.training
        sets = {data.name: _messages([data]) for data in training if len(training) > 1}
        sets |= {test.name: _messages(data) for test, data in zip(self.tests, self.data, strict=True)}
        confidences, correlations = model.diagnose(sets)
        tests = {}
        for test, data in zip(self.tests, self.data, strict=True):
            ordered = [confidences[test.name].get((n, utterance), -np.inf) for n, utterance, _ in trial_list(data)]
            tests[test.name] = test.outcome(), model.percentile(np.array(ordered))
        return overview.mismatch([TRAINING, *sets], correlations, self.headline, tests)


def _development_trials(system: FitSystem) -> Trials:
    return as_trials(system.oof_scores(), system.oof_languages())


def _messages(data: Sequence[Labelled]) -> Iterator[tuple[list[tuple[int, str]], StatsByTokenizer]]:
    for n, subset in enumerate(data):
        for names, stats in subset.utterances():
            yield [(n, name) for name in names], stats


def _trial_counts(data: Sequence[Labelled]) -> list[Counts]:
    """One row for each trial. It is empty where the audio could not be read."""
    position = {(n, utterance): at for at, (n, utterance, _) in enumerate(trial_list(data))}
    parts, rows = [], []
    for n, subset in enumerate(data):
        for names, stats in subset.utterances():
            parts.append(streams_of(stats, subset.tokenizers))
            rows += [position[n, name] for name in names]
    return [counts.pooled(np.array(rows), len(position)) for counts in stack_streams(parts)]
