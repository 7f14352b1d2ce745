"""Paper 2's sections 4.2.1 to 4.2.6, here (a) to (f): a composite background model against one for each language."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from pydantic import Field

from phonolid.base.errors import PhonolidError
from phonolid.base.settings import Settings
from phonolid.evaluation.findings import Chart, Section, Series, Table, percent
from phonolid.evaluation.intervals import bootstrap
from phonolid.evaluation.metrics import eer
from phonolid.models.backends.gaussian import GaussianBackend
from phonolid.models.counts import Batch, Counts
from phonolid.models.cross_validation import CrossValidation
from phonolid.models.scorers.ngram import NgramModels, NgramScorer
from phonolid.models.scores import log_sum_exp

_SHARES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5)


class SuiteSettings(Settings):
    seed: int = Field(0, ge=0)
    targets: int = Field(4, ge=1)
    suites_per_target: int = Field(5, ge=1)


class Suite(NamedTuple):
    target: int
    backgrounds: tuple[int, ...]


class Detections(NamedTuple):
    """Over all test rows. Those outside the suite are neither kind."""

    llrs: np.ndarray
    is_target: np.ndarray
    is_background: np.ndarray

    def eer(self, rows: np.ndarray) -> float:
        targets, others = self.llrs[rows[self.is_target[rows]]], self.llrs[rows[self.is_background[rows]]]
        return eer(targets, others) if len(targets) and len(others) else np.nan


@dataclass(frozen=True)
class Verifier:
    scorer: NgramScorer
    train: Sequence[Counts]
    labels: np.ndarray
    seconds: np.ndarray
    folds: np.ndarray
    test: Sequence[Counts]
    test_labels: np.ndarray

    def rows(self, *languages: int) -> np.ndarray:
        return np.flatnonzero(np.isin(self.labels, languages))

    def some(self, language: int, seconds: float) -> np.ndarray:
        """Rows of that language with at most that much speech."""
        rows = self.rows(language)
        return rows[np.cumsum(self.seconds[rows]) <= seconds]

    def separate(self, suite: Suite, backend: bool = False) -> Detections:
        return self._detect(suite, [self.rows(language) for language in (suite.target, *suite.backgrounds)], backend)

    def composite(self, suite: Suite, background: np.ndarray | None = None, backend: bool = False) -> Detections:
        """One model for the `background` rows, whatever their labels; by default those of the suite."""
        return self._detect(
            suite,
            [self.rows(suite.target), self.rows(*suite.backgrounds) if background is None else background],
            backend,
        )

    def _detect(self, suite: Suite, classes: list[np.ndarray], backend: bool) -> Detections:
        rows, labels = (
            np.concatenate(classes),
            np.repeat(np.arange(len(classes)), [len(members) for members in classes]),
        )

        def fit(mask: np.ndarray) -> NgramModels:
            batch = Batch([counts[rows[mask]] for counts in self.train], labels[mask])
            return self.scorer.fit(lambda: [batch], len(classes))

        outputs = fit(np.ones(len(rows), bool)).score(self.test)
        if backend:
            oof_scores = CrossValidation(self.folds[rows]).predict(
                fit, lambda models, mask: models.score([counts[rows[mask]] for counts in self.train])
            )
            gaussians = GaussianBackend().fit(oof_scores, self.seconds[rows], labels, len(classes))
            values = gaussians.apply(outputs, np.empty(0))
        else:
            values = outputs.sum(axis=1)
        llrs = values[:, 0] - log_sum_exp(values[:, 1:]) + np.log(len(classes) - 1)
        return Detections(llrs, self.test_labels == suite.target, np.isin(self.test_labels, suite.backgrounds))


def draw_suites(settings: SuiteSettings, languages: int) -> tuple[list[Suite], list[Suite], list[Suite]]:
    """Suites with two background languages, with three to seven, and with eight; fewer if there are too few."""
    random = np.random.default_rng(settings.seed)
    targets = sorted(random.permutation(languages)[: settings.targets].tolist())

    def draw(sizes: Sequence[int]) -> list[Suite]:
        others = {target: np.delete(np.arange(languages), target) for target in targets}
        return [Suite(t, tuple(random.permutation(others[t])[:size].tolist())) for t in targets for size in sizes]

    return (
        draw([2] * settings.suites_per_target),
        draw([3 + n % 5 for n in range(settings.suites_per_target)]),
        draw([8]),
    )


def run_suites(settings: SuiteSettings, verifier: Verifier, names: Sequence[str], speakers: Sequence[str]) -> Section:
    if len(names) < 3:
        raise PhonolidError("The suites need three or more languages in both the training and the test data.")
    pairs, several, eights = draw_suites(settings, len(names))
    runs = {
        "(a) separate": [verifier.separate(suite) for suite in pairs],
        "(a) composite": [verifier.composite(suite) for suite in pairs],
        "(b) separate": [verifier.separate(suite) for suite in several],
        "(b) composite": [verifier.composite(suite) for suite in several],
        "(e) composite": [verifier.composite(suite, _with_target(verifier, suite)) for suite in pairs],
        "(f) separate": [verifier.separate(suite, backend=True) for suite in several],
        "(f) composite": [verifier.composite(suite, backend=True) for suite in several],
    }
    everything = np.arange(len(speakers))

    def each(detections: Sequence[Detections]) -> list[float]:
        return [100 * suite.eer(everything) for suite in detections]

    def by_suite(part: str, what: str, suites: list[Suite]) -> Chart:
        labels = [f"{names[s.target]}: {' '.join(names[b] for b in s.backgrounds)}" for s in suites]
        series = [Series(kind, labels, each(runs[f"{part} {kind}"])) for kind in ("separate", "composite")]
        return Chart(f"{part} {what}", "bars", "Target: backgrounds", "EER (%)", series)

    extraneous, unequal = [], []
    for suite in eights:
        sizes, trained = range(1, len(suite.backgrounds)), verifier.rows(*suite.backgrounds)
        tested = [verifier.composite(Suite(suite.target, suite.backgrounds[:n]), trained) for n in sizes]
        extraneous.append(Series(names[suite.target], list(sizes), each(tested)))
    for suite in pairs[:: settings.suites_per_target]:
        tested = [verifier.composite(suite, _with_share(verifier, suite, share)) for share in _SHARES]
        unequal.append(
            Series(
                "-".join(names[n] for n in (suite.target, *suite.backgrounds)), [100 * s for s in _SHARES], each(tested)
            )
        )
    items: list[Table | Chart] = [
        _summary(runs, speakers),
        by_suite("(a)", "Two background languages", pairs),
        by_suite("(b)", "Three to seven background languages", several),
        Chart(
            "(c) A composite of eight languages, tested on some",
            "lines",
            "Background languages tested",
            "EER (%)",
            extraneous,
        ),
        Chart("(d) Unequal training data", "lines", "Second background language's share (%)", "EER (%)", unequal),
    ]
    text = f"One target against background languages, in suites drawn with seed {settings.seed}."
    return Section("Composite background models", text, items)


def _with_target(verifier: Verifier, suite: Suite) -> np.ndarray:
    """The background, with the target's speech as a third of the whole."""
    rows = verifier.rows(*suite.backgrounds)
    return np.concatenate([rows, verifier.some(suite.target, verifier.seconds[rows].sum() / 2)])


def _with_share(verifier: Verifier, suite: Suite, share: float) -> np.ndarray:
    first, second = suite.backgrounds
    rows = verifier.rows(first)
    return np.concatenate([rows, verifier.some(second, verifier.seconds[rows].sum() * share / (1 - share))])


def _summary(runs: dict[str, list[Detections]], speakers: Sequence[str]) -> Table:
    contrasts = {
        "(a) Two background languages": ("(a) separate", "(a) composite"),
        "(b) Three to seven": ("(b) separate", "(b) composite"),
        "(e) Target speech in the composite": ("(a) composite", "(e) composite"),
        "(f) As (b), with the Gaussian back end": ("(f) separate", "(f) composite"),
        "Back end's effect on separate models": ("(b) separate", "(f) separate"),
        "Back end's effect on the composite": ("(b) composite", "(f) composite"),
    }

    def statistics(rows: np.ndarray) -> list[float]:
        means = {name: float(np.nanmean([suite.eer(rows) for suite in run])) for name, run in runs.items()}
        return list(itertools.chain(*((means[a], means[b], means[b] - means[a]) for a, b in contrasts.values())))

    cells = zip(statistics(np.arange(len(speakers))), bootstrap(statistics, speakers), strict=True)
    rows = [
        [name, first, percent(*next(cells)), second, percent(*next(cells)), percent(*next(cells), signed=True)]
        for name, (first, second) in contrasts.items()
    ]
    return Table("Mean EER over the suites, in %", ["Experiment", "First", "EER", "Second", "EER", "Difference"], rows)
