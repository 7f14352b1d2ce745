"""The sections that every report has."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from phonolid.evaluation import metrics
from phonolid.evaluation.confusions import confusion_chart, confusion_table, error_by_language
from phonolid.evaluation.findings import Chart, Section, Series, Table, percent
from phonolid.evaluation.intervals import rate_interval
from phonolid.evaluation.outcome import Outcome
from phonolid.evaluation.trials import OUT_OF_SET

_DURATION_EDGES = (0, 3, 5, 7, 10, 20, np.inf)
_PHONES_SHOWN = 6
_DET_POINTS = 150


def results_table(results: Mapping[tuple[str, str], Mapping[str, float]]) -> Table:
    any_open = any(row["out_of_set"] for row in results.values())
    rows = [
        [
            system,
            test,
            f"{row['trials']:,}",
            *(percent(row[metric], (row[f"{metric}_low"], row[f"{metric}_high"])) for metric in ("error", "eer")),
            *(
                f"{row[metric]:.3f}" if np.isfinite(row[metric]) else ""
                for metric in ["cavg", "cllr", *["cavg_open"] * any_open]
            ),
        ]
        for (system, test), row in results.items()
    ]
    header = ["System", "Test set", "Trials", "Error %", "EER %", "Cavg", "Cllr", *["Open Cavg"] * any_open]
    return Table(
        "Brackets hold 95% bootstrap intervals over speakers. Ties and trials without speech are errors.", header, rows
    )


def close_look(test: str, outcomes: Mapping[str, Outcome], headline: str) -> Section:
    """DET curves and error against duration for several systems; reliability and errors by language for one."""
    closed = {system: outcome.closed_set() for system, outcome in outcomes.items()}
    main = closed[headline]
    _, confidence, accuracy = metrics.reliability(main.trials.confidences(), ~main.trials.wrong).T
    reliability = [
        Series(headline, confidence.tolist(), accuracy.tolist()),
        Series("Perfect", [0, 1], [0, 1], dashed=True),
    ]
    charts = [
        Chart(
            "Detection error trade-off",
            "det",
            "False alarms (%)",
            "Misses (%)",
            [_det(*item) for item in closed.items()],
        ),
        Chart(
            "Error against duration",
            "lines",
            "Mean duration (s)",
            "Error (%)",
            [_by_duration(*item) for item in closed.items()],
        ),
        Chart(f"Reliability of {headline}", "lines", "Confidence", "Accuracy", reliability),
        confusion_chart(headline, main),
    ]
    tables = error_by_language(headline, main), confusion_table(headline, main)
    return Section(f"Test set: {test}", "", [*charts, *tables])


def _det(system: str, outcome: Outcome) -> Series:
    from scipy.special import ndtr
    from sklearn.metrics import det_curve  # slow to import

    targets, non_targets = outcome.trials.pooled_masks()
    false_alarms, misses, _ = det_curve(targets[targets | non_targets], outcome.trials.llrs[targets | non_targets])
    shown = np.unique(np.searchsorted(misses, ndtr(np.linspace(-4, 4, _DET_POINTS)).clip(max=misses[-1])))
    return Series(system, false_alarms[shown].tolist(), misses[shown].tolist())


def _by_duration(system: str, outcome: Outcome) -> Series:
    masks = [
        (outcome.durations >= low) & (outcome.durations < high) for low, high in itertools.pairwise(_DURATION_EDGES)
    ]
    parts = [outcome[mask] for mask in masks if mask.any()]
    errors = [100 * part.trials.wrong.mean() for part in parts]
    intervals = [[100 * end for end in rate_interval(part.trials.wrong, part.speakers)] for part in parts]
    return Series(system, [part.durations.mean() for part in parts], errors, intervals)


def mismatch(
    names: Sequence[str], correlations: np.ndarray, headline: str, tests: Mapping[str, tuple[Outcome, np.ndarray]]
) -> Section:
    """`names` begins with the training data. Each test set comes with its messages' confidence percentiles."""
    rows = []
    for test, (outcome, percentiles) in tests.items():
        closed, in_set = outcome.closed_set(), percentiles[outcome.trials.truth != OUT_OF_SET]
        thirds = np.array_split(np.argsort(in_set, kind="stable"), 3)
        by_third = [percent(*closed[part].measure("error")) if len(part) else "" for part in thirds]
        correlation = correlations[0, names.index(test)]
        rows.append(
            [test, f"{correlation:.3f}", f"{np.median(percentiles):.0f}", percent(*closed.measure("error")), *by_third]
        )
    header = [
        "Test set",
        "Correlation with training",
        "Median percentile",
        "Error",
        "Least confident third",
        "Middle",
        "Most confident",
    ]
    series = [
        Series(name, list(names), row)
        for name, row in zip(names, np.nan_to_num(correlations).round(2).tolist(), strict=True)
    ]
    text = (
        "Neither measure needs labels. Phone frequencies are pooled over languages. A message's confidence is its "
        "likelihood summed over languages, ranked among held-out training messages."
    )
    items: list[Table | Chart] = [
        Table(f"Error of {headline}, in %", header, rows),
        Chart("Correlation of phone frequencies", "heat", "", "", series),
    ]
    return Section("Mismatch", text, items)


def discriminative_phones(
    recogniser: str, languages: Sequence[str], phones: Sequence[str], weights: np.ndarray
) -> Section:
    def strongest(signed: np.ndarray) -> str:
        return "  ".join(phones[n] for n in np.argsort(-signed, kind="stable")[:_PHONES_SHOWN] if signed[n] > 0)

    rows = [[language, strongest(row), strongest(-row)] for language, row in zip(languages, weights, strict=True)]
    table = Table(
        f"Phones of the recogniser {recogniser}, strongest first",
        ["Language", "Positive weights", "Negative weights"],
        rows,
    )
    return Section("Discriminative phones", "By the weights of one-versus-rest SVMs on phone frequencies.", [table])
