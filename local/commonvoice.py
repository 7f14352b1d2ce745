"""Mozilla Common Voice: `LOCALE/validated.tsv` and `LOCALE/clips/`, from one release or several.

Options: targets (languages; the rest go to others_*), per_language and per_other (most clips of a locale), seed.
"""

from collections.abc import Iterator
from pathlib import Path

from pydantic import NonNegativeInt, PositiveInt

from phonolid.audio.source import Source
from phonolid.base.tables import read_columns
from phonolid.corpus.datadir import Utterance, safe_id
from phonolid.corpus.languages import selects
from phonolid.corpus.preparer import note, preparer
from phonolid.corpus.selection import others_apart, sample, words
from phonolid.corpus.splits import split_by_speaker, split_warnings

CANTONESE = {"zh-HK": "yue-HK"}


def prepare(
    corpus: Path,
    targets: str = "",
    per_language: PositiveInt = 2000,
    per_other: PositiveInt = 200,
    seed: NonNegativeInt = 0,
) -> dict[str, list[Utterance]]:
    tables = sorted(path for depth in range(3) for path in corpus.glob("*/" * depth + "validated.tsv"))
    chosen, wanted = [], words(targets)
    for locale in sorted({table.parent.name for table in tables}):
        label = safe_id(CANTONESE.get(locale, locale).replace("-", "."))  # sv-SE becomes a dialect of sv
        clips = {
            u.source.location.rpartition("/")[2]: u for t in tables if t.parent.name == locale for u in read(t, label)
        }
        is_target = not wanted or any(selects(name, label) for name in wanted)
        chosen += (sampled := sample(clips.values(), per_language if is_target else per_other, seed))
        if len(sampled) < len(clips):
            note(f"{locale}: took {len(sampled):,} of {len(clips):,} clips.")
    if not chosen:
        return {}
    # The release's splits are made one language at a time, and many contributors read in several.
    splits = split_by_speaker(chosen, seed=seed)
    for warning in split_warnings(splits):
        note(warning)
    return others_apart(splits, wanted)


def read(table: Path, language: str) -> Iterator[Utterance]:
    clips = table.parent / "clips"
    for line, row in read_columns(table, ["client_id", "path", "sentence"]):
        speaker, name = safe_id(row["clientid"][:20]), row["path"].removesuffix(".mp3")
        key, source = safe_id(f"{speaker}-{name}"), Source(f"{clips}/{name}.mp3")
        yield Utterance(key, source, language, speaker, row["sentence"], origin=f"{table}:{line}")


if __name__ == "__main__":
    preparer(prepare)
