"""Which languages a system gets wrong, and what it takes them for."""

import numpy as np

from phonolid.corpus.languages import language_name
from phonolid.evaluation.findings import Chart, Series, Table, percent
from phonolid.evaluation.intervals import rate_interval
from phonolid.evaluation.outcome import Outcome
from phonolid.evaluation.score_files import targets_of

_NO_ANSWER = "none"
_MOST_MATRIX_COLUMNS = 25
_PAIRS_SHOWN = 30
_ANSWERS_SHOWN = 3


def confusion_matrix(outcome: Outcome) -> tuple[list[str], list[str], np.ndarray]:
    """Of closed-set trials: the true languages, the answers, and [true languages, answers] counts."""
    languages, trials = targets_of(outcome.scores), outcome.trials
    decided = (trials.scores == trials.scores.max(axis=1, keepdims=True)).sum(axis=1) == 1
    answers = np.where(decided, np.nan_to_num(trials.scores).argmax(axis=1), len(languages))
    columns = languages if decided.all() else [*languages, _NO_ANSWER]
    present = np.unique(trials.truth)
    counts = np.array([np.bincount(answers[trials.truth == n], minlength=len(columns)) for n in present])
    return [languages[n] for n in present], columns, counts


def confusion_chart(system: str, outcome: Outcome) -> Chart:
    truths, answers, counts = confusion_matrix(outcome)
    caption = f"Confusions of {system}, in % of each language's trials"
    shares = np.round(100 * counts / counts.sum(axis=1, keepdims=True)).tolist()
    series = [Series(truth, answers, row) for truth, row in zip(truths, shares, strict=True)]
    return Chart(caption, "heat", "Answer", "True language", series)


def error_by_language(system: str, outcome: Outcome) -> Table:
    truths, answers, counts = confusion_matrix(outcome)
    trials, speakers = outcome.trials, np.array(outcome.speakers)
    rows = []
    for truth, row in zip(truths, counts, strict=True):
        mask = trials.truth == answers.index(truth)
        wrong = trials.wrong[mask]
        mistaken = [n for n in np.argsort(-row, kind="stable") if row[n] and answers[n] != truth][:_ANSWERS_SHOWN]
        cells = [
            _named(truth),
            f"{row.sum():,}",
            percent(wrong.mean(), rate_interval(wrong, speakers[mask].tolist())),
            ", ".join(f"{answers[n]} ({row[n]})" for n in mistaken),
        ]
        rows.append((-wrong.mean(), cells))
    return Table(
        f"Error of {system} by language, highest first, with 95% intervals",
        ["Language", "Trials", "Error %", "Most often taken for"],
        [cells for _, cells in sorted(rows)],
    )


def confusion_table(system: str, outcome: Outcome) -> Table:
    """The whole matrix while it fits on a page, and otherwise its largest cells."""
    truths, answers, counts = confusion_matrix(outcome)
    if len(answers) <= _MOST_MATRIX_COLUMNS:
        rows = [[truth, *(str(n or "·") for n in row)] for truth, row in zip(truths, counts.tolist(), strict=True)]
        caption = f"Confusions of {system}: a row for each true language, and a column for each answer"
        return Table(caption, ["", *answers], rows)
    pairs = [(t, a) for t, a in np.argwhere(counts) if truths[t] != answers[a]]
    rows = [
        [_named(truths[t]), _named(answers[a]), f"{counts[t, a]:,}", percent(counts[t, a] / counts[t].sum())]
        for t, a in sorted(pairs, key=lambda pair: -counts[pair])[:_PAIRS_SHOWN]
    ]
    header = ["True language", "Answer", "Trials", "% of the language's trials"]
    return Table(f"The commonest confusions of {system}", header, rows)


def _named(label: str) -> str:
    name = language_name(label)
    return label if name == label else f"{name} ({label})"
