"""Stage 8, second part: the experiments, each of which gives sections of the report."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from phonolid.base import storage
from phonolid.evaluation import experiments, overview
from phonolid.evaluation.findings import Section
from phonolid.evaluation.score_files import as_trials
from phonolid.evaluation.verification import Verifier, run_suites
from phonolid.models.counts import Counts, stack_streams
from phonolid.recipe import schema
from phonolid.recipe.evaluation import ScoreTest, trial_list
from phonolid.recipe.grammars import PhoneWeights
from phonolid.recipe.labelled import Labelled, count_store
from phonolid.recipe.step import Step
from phonolid.recipe.systems import FitMismatchModel, Folds
from phonolid.system.mismatch import TRAINING
from phonolid.system.system import StatsByTokenizer, streams_of


@dataclass(frozen=True)
class Finding(Step):
    kind = "evaluate"

    @abstractmethod
    def find(self) -> Section: ...

    def run(self, shard: int) -> None:
        storage.save(self.folder / "section.zip", self.find())

    def section(self) -> Section:
        return storage.load(self.folder / "section.zip")


@dataclass(frozen=True)
class Comparison(Finding):
    settings: schema.Comparison
    tests: tuple[tuple[ScoreTest, ...], ...]
    """By test set, then by system."""

    def find(self) -> Section:
        outcomes = {
            own[0].name: dict(zip(self.settings.systems, (t.outcome() for t in own), strict=True)) for own in self.tests
        }
        return experiments.comparison(self.settings.title, outcomes, self.settings.metrics)


@dataclass(frozen=True)
class Sweep(Finding):
    settings: schema.Sweep
    tests: dict[str, tuple[ScoreTest, ...]]

    def find(self) -> Section:
        outcomes = {system: [test.outcome() for test in own] for system, own in self.tests.items()}
        return experiments.sweep(self.settings.title, self.settings.top, outcomes)


@dataclass(frozen=True)
class PhoneSources(Finding):
    settings: schema.PhoneSources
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
    test: ScoreTest

    def find(self) -> Section:
        rows = self.test.system.folds.read()
        development = as_trials(self.test.system.oof_scores(), rows.languages[rows.dev_mask].tolist())
        return experiments.standardization(development, self.test.outcome())


@dataclass(frozen=True)
class Suites(Finding):
    settings: schema.Suites
    folds: Folds
    test: tuple[Labelled, ...]

    def cost(self) -> float:
        return 1

    def find(self) -> Section:
        rows, trials = self.folds.read(), trial_list(self.test)
        truth = [label.language for _, _, label in trials]
        languages, labels = rows.labels(rows.scorer_mask & np.isin(rows.languages, truth))
        used = labels >= 0
        train = stack_streams([batch.streams for batch in count_store(self.folds.data, rows).batches(labels, used)()])
        test_labels = np.array([languages.index(name) if name in languages else -1 for name in truth])
        verifier = Verifier(
            self.settings.scorer,
            train,
            labels[used],
            rows.seconds[used],
            rows.folds[used],
            _trial_counts(self.test),
            test_labels,
        )
        return run_suites(self.settings, verifier, languages, [label.voice for _, _, label in trials])


@dataclass(frozen=True)
class Mismatch(Finding):
    headline: str
    reference: FitMismatchModel
    tests: tuple[ScoreTest, ...]
    data: tuple[tuple[Labelled, ...], ...]
    """Each test set, as the reference's tokenizers decoded it."""

    def find(self) -> Section:
        model, training = self.reference.read(), self.reference.folds.data
        sets = {data.name: _messages([data]) for data in training if len(training) > 1}
        sets |= {test.name: _messages(data) for test, data in zip(self.tests, self.data, strict=True)}
        confidences, correlations = model.diagnose(sets)
        tests = {}
        for test, data in zip(self.tests, self.data, strict=True):
            ordered = [confidences[test.name].get((n, utterance), -np.inf) for n, utterance, _ in trial_list(data)]
            tests[test.name] = test.outcome(), model.percentile(np.array(ordered))
        return overview.mismatch([TRAINING, *sets], correlations, self.headline, tests)


def _messages(data: Sequence[Labelled]) -> Iterator[tuple[list[tuple[int, str]], StatsByTokenizer]]:
    for n, subset in enumerate(data):
        for names, stats in subset.utterances():
            yield [(n, name) for name in names], stats


def _trial_counts(data: Sequence[Labelled]) -> list[Counts]:
    """One row for each trial. It is empty where the audio could not be read."""
    position = {(n, utterance): at for at, (n, utterance, _) in enumerate(trial_list(data))}
    parts, rows = [], []
    for n, own in enumerate(data):
        for names, stats in own.utterances():
            parts.append(streams_of(stats, own.tokenizers))
            rows += [position[n, name] for name in names]
    return [counts.pooled(np.array(rows), len(position)) for counts in stack_streams(parts)]
