"""Make data directories from a folder per language, or from a table."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from phonolid.base.errors import listed
from phonolid.base.files import replacing
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.datadir_writing import check_writable, require_new, write_data_dir
from phonolid.corpus.folders import find_files, is_audio, read_language_folders
from phonolid.corpus.listing import Listing, read_listing
from phonolid.corpus.reading import measure
from phonolid.corpus.splits import DEFAULT_SHARES, split_by_speaker, split_warnings


class Written(NamedTuple):
    directories: dict[Path, list[Utterance]]
    notes: list[str]


def import_corpus(
    source: Path, output: Path, shares: Mapping[str, float] | None = None, seed: int = 0, split: bool = True
) -> Written:
    """Write `output/SPLIT` for each split, or else `output` itself. `shares` overrule a table's own splits."""
    require_new(output)
    if source.is_dir():
        listing, notes = Listing(read_language_folders(source), [], []), list(_passed_over(source))
    else:
        listing = read_listing(source)
        notes = [f"Columns that were not used: {listed(listing.unused_columns)}."] if listing.unused_columns else []
    utterances = with_ends(listing.utterances)
    check_writable(output, sorted(utterances, key=lambda u: u.id))
    if listing.splits and (shares or not split):
        notes.append("The table's own splits were not used.")
    if not split:
        return Written({output: write_data_dir(output, utterances)}, notes)
    splits: dict[str, list[Utterance]] = defaultdict(list)
    if listing.splits and not shares:
        for u, name in zip(utterances, listing.splits, strict=True):
            splits[name].append(u)
    else:
        splits = split_by_speaker(utterances, shares or DEFAULT_SHARES, seed)
    with replacing(output.resolve()) as scratch:
        written = {output / name: write_data_dir(scratch / name, own) for name, own in splits.items() if own}
    return Written(written, [*notes, *split_warnings(splits)])


def with_ends(utterances: Sequence[Utterance]) -> list[Utterance]:
    """If there will be a `segments` table, give each utterance its end, since not every tool reads an end of -1."""
    if not any(u.recording for u in utterances):
        return list(utterances)
    seconds, _ = measure([u for u in utterances if u.end is None], [])
    return [u._replace(end=u.start + seconds[u.id]) if seconds.get(u.id, 0) >= 0.001 else u for u in utterances]


def _passed_over(folder: Path) -> Iterator[str]:
    if others := [str(path.relative_to(folder)) for path in find_files(folder) if not is_audio(path)]:
        yield f"Files that were passed over, since their names do not end like audio: {listed(others)}."
