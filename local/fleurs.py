"""FLEURS: `LOCALE/SPLIT.tsv`, with `LOCALE/audio/SPLIT.tar.gz` unpacked where it lies.

Options: targets (languages; the rest go to others_*), per_language and per_other (most clips in a split), seed.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from pydantic import NonNegativeInt, PositiveInt

from phonolid.audio.source import Source
from phonolid.base.errors import PhonolidError
from phonolid.base.tables import read_lines
from phonolid.corpus.datadir import Utterance, safe_id
from phonolid.corpus.languages import standard_code
from phonolid.corpus.preparer import note, preparer
from phonolid.corpus.selection import others_apart, sample, words

# These are read by speakers from the Americas, and the region chooses espeak-ng's voice.
DIALECTS = {"es_419": "es.419", "pt_br": "pt.BR"}


def prepare(
    corpus: Path,
    targets: str = "",
    per_language: PositiveInt = 1000,
    per_other: PositiveInt = 100,
    seed: NonNegativeInt = 0,
) -> dict[str, list[Utterance]]:
    sets: dict[str, list[Utterance]] = defaultdict(list)
    for split in ("train", "dev", "test"):
        for table in sorted([*corpus.glob(f"*/{split}.tsv"), *corpus.glob(f"data/*/{split}.tsv")]):
            sets[split] += read(table)
    note("FLEURS names no speakers, so its splits are kept.")
    chosen = {}
    for name, clips in others_apart(sets, words(targets)).items():
        chosen[name] = sample(clips, per_other if name.startswith("others_") else per_language, seed)
        if len(chosen[name]) < len(clips):
            note(f"{name}: took {len(chosen[name]):,} of {len(clips):,} clips.")
    return chosen


def read(table: Path) -> Iterator[Utterance]:
    """There is no header. The fields start with the sentence's number, the file and the text."""
    locale, split = table.parent, table.stem
    audio = next(filter(Path.is_dir, [locale / "audio" / split, locale / split]), None)
    if not audio:
        raise PhonolidError(f"{table} has no audio. Unpack {split}.tar.gz in {locale / 'audio'}, or remove the table.")
    label = DIALECTS.get(locale.name) or standard_code(locale.name) or safe_id(locale.name.split("_")[0])
    for number, line in read_lines(table):
        if len(fields := line.split("\t")) >= 3:
            key, source = safe_id(f"{locale.name}-{split}-{Path(fields[1]).stem}"), Source(str(audio / fields[1]))
            yield Utterance(key, source, label, text=fields[2], origin=f"{table}:{number}")
        elif line.strip():
            raise PhonolidError(f"{table}:{number}: this is not a row of FLEURS. Download the table again.")


if __name__ == "__main__":
    preparer(prepare)
