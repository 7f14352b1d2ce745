"""Make data directories from labelled audio."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from phonolid.base.errors import listed, refuse
from phonolid.base.files import replacing
from phonolid.corpus.datadir import NAME_PATTERN, Utterance
from phonolid.corpus.datadir_writing import check_writable, require_new, write_data_dir
from phonolid.corpus.labelled import read_labelled
from phonolid.corpus.languages import standard_labels
from phonolid.corpus.listing import Row
from phonolid.corpus.reading import measure
from phonolid.corpus.splits import DEFAULT_SHARES, split_by_speaker, split_warnings


class Written(NamedTuple):
    directories: dict[Path, list[Utterance]]
    notes: list[str]


def import_corpus(
    source: Path,
    output: Path,
    shares: Mapping[str, float] | None = None,
    seed: int = 0,
    split: bool = True,
    *,
    data_dir: bool = False,
    audio_dir: Path | None = None,
) -> Written:
    """Write `output/SPLIT` for each split, or else `output` itself. `shares` overrule a table's splits."""
    require_new(output)
    rows, notes = labelled = read_labelled(source, data_dir=data_dir, audio_dir=audio_dir)
    has_splits = any(row.split for row in rows)
    keeps_splits = has_splits and split and not shares
    refuse(labelled._replace(rows=[_with_checked_split(row) for row in rows] if keeps_splits else rows).problems)
    utterances = with_ends(_with_codes([row.utterance for row in rows], notes))
    check_writable(output, sorted(utterances, key=lambda u: u.id))
    if has_splits and not keeps_splits:
        notes.append("The table's splits were not used.")
    if not split:
        return Written({output: write_data_dir(output, utterances)}, notes)
    splits: dict[str, list[Utterance]] = defaultdict(list)
    if keeps_splits:
        for u, row in zip(utterances, rows, strict=True):
            splits[(row.split or "").lower()].append(u)
    else:
        splits = split_by_speaker(utterances, shares or DEFAULT_SHARES, seed)
    with replacing(output.resolve()) as scratch:
        written = {output / name: write_data_dir(scratch / name, part) for name, part in splits.items() if part}
    return Written(written, [*notes, *split_warnings(splits)])


def _with_checked_split(row: Row) -> Row:
    if row.problem or re.fullmatch(NAME_PATTERN, row.split or ""):
        return row
    return row._replace(problem=f"the split '{row.split or ''}' cannot name a folder. Write a word such as train.")


def _with_codes(utterances: list[Utterance], notes: list[str]) -> list[Utterance]:
    """Names and locales become codes. Dotted labels stay, since a data directory can hold dialects."""
    codes = standard_labels({u.language for u in utterances if u.language and "." not in u.language})
    if changes := [f"{label} as {code}" for label, code in codes.items() if label != code]:
        notes.append(f"Labels were written as language codes: {listed(changes)}.")
    return [u._replace(language=codes.get(u.language or "", u.language)) for u in utterances]


def with_ends(utterances: Sequence[Utterance]) -> list[Utterance]:
    """If there will be a `segments` table, give each utterance its end, since not every tool reads an end of -1."""
    if not any(u.recording for u in utterances):
        return list(utterances)
    seconds, _ = measure([u for u in utterances if u.end is None], [])
    return [u._replace(end=u.start + seconds[u.id]) if seconds.get(u.id, 0) >= 0.001 else u for u in utterances]
