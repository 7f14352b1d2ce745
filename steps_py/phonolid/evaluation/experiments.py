"""The papers' comparisons, as sections of the report."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phonolid.evaluation.findings import Chart, Section, Series, Table, percent
from phonolid.evaluation.intervals import mean_interval
from phonolid.evaluation.metrics import Metrics
from phonolid.evaluation.outcome import METRIC_NAMES, Outcome
from phonolid.evaluation.score_files import targets_of
from phonolid.evaluation.trials import Trials
from phonolid.models.standardization import GaussianStandardizer, PerceptronStandardizer

_STANDARDIZERS = {"Gaussian": GaussianStandardizer, "Perceptron": PerceptronStandardizer}
_HISTOGRAM_BINS = 16


def _series(name: str, x: Sequence, measured: Sequence[tuple[float, tuple[float, float]]]) -> Series:
    return Series(
        name, x, [100 * value for value, _ in measured], [[100 * low, 100 * high] for _, (low, high) in measured]
    )


def _gaps(outcomes: Sequence[Outcome], n: int, metric: str) -> list[str]:
    """Paired differences of the nth outcome: from the first, and from the one before if that is another."""
    others = [0, n - 1][:n]
    gaps = [percent(*outcomes[n].difference(outcomes[m], metric), signed=True) for m in others]
    return gaps + [""] * (2 - len(gaps))


def _paired_table(header: Sequence[str], rows: Sequence[Sequence[str]], metric: str) -> Table:
    """Each row ends with its `_gaps`. A last column that is empty is left out."""
    width = max(n + 1 for row in rows for n, cell in enumerate(row) if cell)
    caption = f"In %, with 95% intervals. Differences are in {METRIC_NAMES[metric]}, and paired."
    return Table(
        caption, [*header, "Against the first", "Against the one above"][:width], [row[:width] for row in rows]
    )


def comparison(title: str, outcomes: Mapping[str, Mapping[str, Outcome]], metrics: Sequence[str]) -> Section:
    """`outcomes` is by test set and then by system. Each system is compared with the first and with the one before."""
    rows, labels, measured = [], [], []
    for test, by_system in outcomes.items():
        for n, (system, outcome) in enumerate(by_system.items()):
            labels.append(system if len(outcomes) == 1 else test if len(by_system) == 1 else f"{system}, {test}")
            measured.append([outcome.measure(metric) for metric in metrics])
            gaps = _gaps(list(by_system.values()), n, metrics[-1])
            rows.append([system, test, *(percent(*figure) for figure in measured[-1]), *gaps])
    names = [METRIC_NAMES[metric] for metric in metrics]
    series = [_series(name, labels, figures) for name, figures in zip(names, zip(*measured, strict=True), strict=True)]
    table = _paired_table(["System", "Test set", *names], rows, metrics[-1])
    return Section(title, "", [table, Chart(title, "bars", "", "%", series)])


class Variant(NamedTuple):
    """A system under one choice of settings."""

    settings: str
    development: Trials
    """Out of fold."""
    test: Outcome


def tuning(title: str, test: str, variants: Mapping[str, Sequence[Variant]]) -> Section:
    """Each system at the settings that suit it on development data, and then all of them at equal settings."""
    cllrs = {system: [Metrics(variant.development).cllr() for variant in tried] for system, tried in variants.items()}

    def table(choices: Sequence[Mapping[str, int]]) -> Table:
        rows = []
        for choice in choices:
            outcomes = [variants[system][index].test for system, index in choice.items()]
            for n, (system, index) in enumerate(choice.items()):
                figures = (percent(*outcomes[n].measure(metric)) for metric in ("error", "eer"))
                settings, development = variants[system][index].settings, f"{cllrs[system][index]:.3f}"
                rows.append([system, settings, development, *figures, *_gaps(outcomes, n, "eer")])
        return _paired_table(["System", "Settings", "Development Cllr", "Error", "EER"], rows, "eer")

    chosen = table([{system: int(np.argmin(values)) for system, values in cllrs.items()}])
    controls = table([dict.fromkeys(variants, index) for index in range(min(map(len, variants.values())))])
    text = f"Each system takes the settings with the lowest out-of-fold Cllr. Error and EER are on {test}."
    return Section(title, text, [chosen, replace(controls, caption="The controls: every system at equal settings")])


def sweep(title: str, top: Sequence[int], outcomes: Mapping[str, Sequence[Outcome]]) -> Section:
    measured = {system: [outcome.measure("eer") for outcome in swept] for system, swept in outcomes.items()}
    first, *rest = outcomes.values()
    rows = [
        [
            str(k),
            *(percent(*eers[n]) for eers in measured.values()),
            *(percent(*swept[n].difference(first[n], "eer"), signed=True) for swept in rest),
        ]
        for n, k in enumerate(top)
    ]
    table = Table("EER in %, with 95% intervals", ["Phones kept", *outcomes, *["Against the first"] * len(rest)], rows)
    series = [_series(system, list(top), eers) for system, eers in measured.items()]
    return Section(title, "", [table, Chart(title, "lines", "Phones kept", "EER (%)", series)])


def phone_sources(
    title: str, languages: Sequence[str], phones: Sequence[str], weights: np.ndarray, top: int
) -> Section:
    """A merged recogniser's phones are named `part:phone`."""
    sources = [phone.partition(":")[0] for phone in phones]
    parts = list(dict.fromkeys(sources))
    chosen = [Counter(sources[n] for n in np.argsort(-np.abs(row), kind="stable")[:top]) for row in weights]
    series = [
        Series(language, parts, [tally[part] for part in parts])
        for language, tally in zip(languages, chosen, strict=True)
    ]
    sizes = ", ".join(f"{part} {count}" for part, count in Counter(sources).items())
    chart = Chart(
        f"Where each language's top {top} phones come from", "heat", "Source recogniser", "Target language", series
    )
    return Section(title, f"Phones in each source recogniser: {sizes}.", [chart])


def standardization(development: Trials, test: Outcome) -> Section:
    """Fit both standardizers to each language's development scores, and judge their posteriors on the test set."""
    test, development = test.closed_set(), development.closed_set()
    languages, trials = targets_of(test.scores), test.trials
    fitted = {
        name: [kind.fit(development.llrs[:, n], development.is_target[:, n]) for n in range(len(languages))]  # type: ignore[attr-defined]
        for name, kind in _STANDARDIZERS.items()
    }
    losses, rows = {}, []
    grids = [np.linspace(column.min(), column.max(), 200) for column in trials.llrs.T]
    for name, models in fitted.items():
        posteriors = np.column_stack([model(column) for model, column in zip(models, trials.llrs.T, strict=True)])
        losses[name] = -np.log2(np.clip(np.where(trials.is_target, posteriors, 1 - posteriors), 1e-12, 1)).mean(axis=1)
        falling = sum(bool((np.diff(model(grid)) < -1e-6).any()) for model, grid in zip(models, grids, strict=True))
        rows.append([name, _bits(losses[name], test.speakers), f"{falling} of {len(languages)}"])
    rows.append(["Perceptron less Gaussian", _bits(losses["Perceptron"] - losses["Gaussian"], test.speakers), ""])
    table = Table(
        "On the test set, with 95% intervals",
        ["Standardizer", "Log loss (bits)", "Languages where it is not monotonic"],
        rows,
    )
    # As in the paper, the figures show one language: here the one whose two variances differ most.
    shown = int(np.argmax([abs(np.diff(np.log(model.densities.whiteners[:, 0]))[0]) for model in fitted["Gaussian"]]))
    llrs, is_target = development.llrs[:, shown], development.is_target[:, shown]
    charts = _standardization_charts(
        languages[shown], llrs, is_target, fitted["Gaussian"][shown], fitted["Perceptron"][shown]
    )
    return Section(
        "Score standardization", "Both map a log-likelihood ratio to the posterior of the target.", [table, *charts]
    )


def _bits(losses: np.ndarray, speakers: Sequence[str]) -> str:
    low, high = mean_interval(losses, speakers)
    return f"{losses.mean():.4f} ({low:.4f} to {high:.4f})"


def _standardization_charts(
    language: str,
    llrs: np.ndarray,
    is_target: np.ndarray,
    gaussian: GaussianStandardizer,
    perceptron: PerceptronStandardizer,
) -> list[Chart]:
    edges = np.histogram_bin_edges(llrs, _HISTOGRAM_BINS)
    centres, grid = (edges[:-1] + edges[1:]) / 2, np.linspace(edges[0], edges[-1], 200)
    counts = [np.histogram(llrs[mask], edges)[0] for mask in (~is_target, is_target)]
    densities = np.exp(gaussian.densities.log_likelihoods(grid[:, None])).T
    distributions = []
    for name, count, density in zip(("Background", "Target"), counts, densities, strict=True):
        distributions.append(Series(name, centres.tolist(), (count / count.sum() / np.diff(edges)).tolist()))
        distributions.append(Series(f"{name}, Gaussian", grid.tolist(), density.tolist(), dashed=True))
    filled = sum(counts) > 0
    mappings = [
        Series("Measured", centres[filled].tolist(), (counts[1][filled] / (counts[0] + counts[1])[filled]).tolist()),
        Series("Gaussian", grid.tolist(), gaussian(grid).tolist(), dashed=True),
        Series("Perceptron", grid.tolist(), perceptron(grid).tolist(), dashed=True),
    ]
    return [
        Chart(
            f"Figure 5: development scores for {language}", "curves", "Log-likelihood ratio", "Density", distributions
        ),
        Chart(f"Figure 6: the posterior of {language}", "curves", "Log-likelihood ratio", "Posterior", mappings),
    ]
