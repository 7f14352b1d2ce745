"""NIST's score files: LRE17 tables, LRE07 results, and keys."""

import array
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phonolid.base.errors import refuse, suggest
from phonolid.base.files import write_lines
from phonolid.base.tables import canonical, column_name, read_headed, read_keyed, unguarded, write_tsv
from phonolid.corpus.labels import fold_label, respelt
from phonolid.evaluation.metrics import OUT_OF_SET, Trials
from phonolid.models.scores import UNKNOWN, Scores

_ID_COLUMN = "segmentid"


def write_score_table(path: Path, scores: Scores) -> None:
    """A trial without speech gets equal scores: a tie, which counts as an error."""
    rows = zip(scores.utterances, np.nan_to_num(scores.values).tolist(), strict=True)
    write_tsv(path, [_ID_COLUMN, *scores.languages], ([name, *values] for name, values in rows))


def write_lre07(path: Path, test: str, scores: Scores, trials: Trials) -> None:
    is_open = (trials.truth == OUT_OF_SET).any()
    llrs, mode = (trials.open_llrs, "open_set") if is_open else (trials.llrs, "closed_set")
    write_lines(
        path,
        (
            f"{test} {language} {mode} {utterance} {'t' if ratio > 0 else 'f'} {ratio:.5f}"
            for language, column in zip(targets_of(scores), llrs.T.tolist(), strict=True)
            for utterance, ratio in zip(scores.utterances, column, strict=True)
        ),
    )


def read_score_table(path: Path) -> Scores:
    header, rows = read_headed(
        path,
        lambda cells: len(cells) > 2 and _ID_COLUMN in map(column_name, cells),
        f"'{_ID_COLUMN}' and two or more language codes",
        delimiters="\t,;| ",
    )
    id_column = list(map(column_name, header)).index(_ID_COLUMN)
    languages = tuple(canonical(unguarded(cell)) for n, cell in enumerate(header) if n != id_column)
    problems = [f"{path}: two columns are named '{name}'. Keep one." for name, n in Counter(languages).items() if n > 1]
    lines: dict[str, int] = {}
    values = array.array("d")
    for number, cells in rows:
        name = cells.pop(id_column)
        if (first := lines.setdefault(canonical(unguarded(name)), number)) != number:
            problems.append(f"{path}:{number}: '{name}' is already on line {first}. Keep one of them.")
            continue
        try:
            values.fromlist(list(map(float, cells)))
        except ValueError:
            values.fromlist(list(_loose_numbers(cells, f"{path}:{number}", problems)))
    table = np.reshape(values, (len(lines), len(languages)))
    bad = np.array(list(lines.values()))[~(table < np.inf).all(axis=1)]
    refuse(
        [*problems, *(f"{path}:{number}: a score is NaN or infinitely high. Give a log-likelihood." for number in bad)]
    )
    return Scores(tuple(lines), languages, np.maximum(table, -1e30, out=table), np.zeros(len(lines)))


def _loose_numbers(cells: list[str], where: str, problems: list[str]) -> Iterator[float]:
    for cell in cells:
        try:
            yield float(cell.replace("\u2212", "-"))
        except ValueError:
            problems.append(f"{where}: the score '{cell}' is not a number. Write it like -12.5, with a decimal point.")
            yield 0.0


def read_pairs(path: Path) -> dict[str, str]:
    """A key or a label map: two words on each line, under a header or not."""
    problems: list[str] = []
    pairs = {}
    for key, (number, value) in read_keyed(path, problems).items():
        if key[-1] in "dD" and column_name(key) == _ID_COLUMN:  # the first test is the quick one
            continue
        if len(value.split()) != 1:
            problems.append(f"{path}:{number}: '{key}' needs one language after it, but has '{value}'.")
        pairs[key] = sys.intern(canonical(value))
    refuse(problems)
    return pairs


def targets_of(scores: Scores) -> list[str]:
    """With one language against a background, the background is the second class."""
    return [language for language in scores.languages if language != UNKNOWN or len(scores.languages) == 2]


def as_trials(scores: Scores, truth: Sequence[str]) -> Trials:
    """`truth` is each row's language. One that has no column is out of set."""
    targets = targets_of(scores)
    column = {language: n for n, language in enumerate(targets)}
    unknown = scores.columns([UNKNOWN]).values[:, 0] if len(targets) < len(scores.languages) else None
    other = column.get(UNKNOWN, OUT_OF_SET)
    return Trials(scores.columns(targets).values, np.array([column.get(name, other) for name in truth], int), unknown)


class Matched(NamedTuple):
    trials: Trials
    outside: Counter[str]
    """How many trials each out-of-set language has."""
    not_in_key: int


def match_key(key: Mapping[str, str], scores: Scores, label_map: Mapping[str, str]) -> Matched:
    """The key's trials. No trial is ever skipped."""
    scored, targets = set(scores.utterances), targets_of(scores)
    refuse(
        [
            f"'{name}' is in the key but has no scores. Score it, or remove it from the key."
            for name in key
            if name not in scored
        ]
    )
    folded = {label: respelt(fold_label(label, label_map, targets), targets) for label in set(key.values())}
    truth = [folded[label] for label in key.values()]
    present = Counter(truth)
    outside = Counter({language: n for language, n in present.items() if language not in targets})
    refuse(
        [
            f"The column '{name}' has no trials in the key. Remove it, or give a label map. "
            f"{suggest(name, outside) if outside else ''}"
            for name in targets
            if name not in present and not (name == UNKNOWN and outside)
        ]
    )
    return Matched(as_trials(scores.rows(tuple(key)), truth), outside, len(scored) - len(key))
