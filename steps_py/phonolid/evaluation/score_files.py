"""NIST's score files: LRE17 tables, LRE07 results, and keys."""

import array
import itertools
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phonolid.base.errors import PhonolidError, listed, refuse
from phonolid.base.files import write_lines
from phonolid.base.tables import canonical, column_name, read_headed, read_lines, read_records, unguarded, write_tsv
from phonolid.corpus.labels import fold_label
from phonolid.corpus.languages import match_language
from phonolid.evaluation.trials import OUT_OF_SET, Trials
from phonolid.models.scores import UNKNOWN, Scores

_ID_COLUMN = "segmentid"
_ID_HEADING = re.compile(r'(^|[\s,;|"])segment[ _-]?id($|[\s,;|"])', re.IGNORECASE)
_LANGUAGE_COLUMNS = ("languagecode", "language", "lang")
_DELIMITERS = "\t,;| "
_HEADER_LINES = 20


def write_score_table(path: Path, scores: Scores) -> None:
    """A trial without speech gets equal scores: a tie, which counts as an error."""
    rows = zip(scores.utterances, np.nan_to_num(scores.values).tolist(), strict=True)
    write_tsv(path, [_ID_COLUMN, *scores.languages], ([name, *values] for name, values in rows))


def write_lre07(path: Path, scores: Scores, trials: Trials) -> None:
    """As results of the general language recognition test, since NIST's scorer accepts only the names of its tests."""
    is_open = (trials.truth == OUT_OF_SET).any()
    llrs, mode = (trials.open_llrs, "open_set") if is_open else (trials.llrs, "closed_set")
    write_lines(
        path,
        (
            f"general_lr {language} {mode} {utterance} {'t' if ratio > 0 else 'f'} {ratio:.5f}"
            for language, column in zip(targets_of(scores), llrs.T.tolist(), strict=True)
            for utterance, ratio in zip(scores.utterances, column, strict=True)
        ),
    )


def read_score_table(path: Path) -> Scores:
    header, rows = _read_segments(path, 3, "two or more language codes")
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
    """A key or a label map: two words on each line, or any columns under a header, as in an LRE17 key."""
    problems: list[str] = []
    pairs: dict[str, str] = {}
    for number, key, value in _key_records(path):
        if len(value.split()) != 1:
            problems.append(f"{path}:{number}: '{key}' needs one language after it, but has '{value}'.")
        if (key := canonical(key)) in pairs:
            problems.append(f"{path}:{number}: '{key}' is already on an earlier line. Keep one of them.")
        pairs[key] = sys.intern(canonical(value))
    refuse(problems)
    return pairs


def _key_records(path: Path) -> Iterator[tuple[int, str, str]]:
    opening = itertools.islice(read_lines(path), _HEADER_LINES)
    if not any(_ID_HEADING.search(line) for _, line in opening):
        return read_records(path)
    header, rows = _read_segments(path, 2, "a column of languages")
    names = list(map(column_name, header))
    id_column = names.index(_ID_COLUMN)
    named = [names.index(name) for name in _LANGUAGE_COLUMNS if name in names]
    if not named and len(names) > 2:
        raise PhonolidError(f"{path}: none of its columns is named 'language' or 'language_code'. Rename one.")
    language_column = named[0] if named else 1 - id_column
    return ((number, unguarded(cells[id_column]), cells[language_column]) for number, cells in rows)


def _read_segments(path: Path, least_columns: int, others: str) -> tuple[list[str], Iterator[tuple[int, list[str]]]]:
    def is_header(cells: list[str]) -> bool:
        return len(cells) >= least_columns and _ID_COLUMN in map(column_name, cells)

    return read_headed(path, is_header, f"'{_ID_COLUMN}' and {others}", _DELIMITERS)


def targets_of(scores: Scores) -> list[str]:
    """With one language against a background, the background is the second class."""
    return [language for language in scores.languages if language != UNKNOWN or len(scores.languages) == 2]


def as_trials(scores: Scores, truth: Sequence[str]) -> Trials:
    """`truth` is each row's language. One that has no column is out of set."""
    targets = targets_of(scores)
    column = {language: n for n, language in enumerate(targets)}
    unknown = scores.columns([UNKNOWN]).values[:, 0] if len(targets) < len(scores.languages) else None
    other = column.get(UNKNOWN, OUT_OF_SET)
    columns = np.array([column.get(name, other) for name in truth], int)
    has_background = UNKNOWN in column and len(np.unique(columns)) == 2  # detection needs trials of both kinds
    return Trials(scores.columns(targets).values, columns, unknown, other if has_background else None)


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
    folded = {label: _column_for(label, label_map, targets) for label in set(key.values())}
    truth = [folded[label] for label in key.values()]
    present = Counter(truth)
    outside = Counter({language: n for language, n in present.items() if language not in targets})
    refuse(
        [
            f"The column '{name}' has no trials in the key. Remove it, or give a label map."
            + (f" These labels of the key match no column: {listed(list(outside))}." if outside else "")
            for name in targets
            if name not in present and not (name == UNKNOWN and outside)
        ]
    )
    return Matched(as_trials(scores.rows(tuple(key)), truth), outside, len(scored) - len(key))


def _column_for(label: str, label_map: Mapping[str, str], targets: Sequence[str]) -> str:
    """The label map comes first, then the standards. A language with no column is named without its dialect."""
    folded = fold_label(label, label_map, targets)
    is_mapped = folded != fold_label(label, {}, targets)
    return match_language(folded if is_mapped else label, targets) or folded
