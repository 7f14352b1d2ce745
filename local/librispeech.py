"""LibriSpeech: `SUBSET/SPEAKER/CHAPTER/`, with FLAC files and one transcript table. English, for phone recognisers."""

from collections import defaultdict
from pathlib import Path

from phonolid.audio.source import Source
from phonolid.base.tables import read_records
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.folders import find_files
from phonolid.corpus.preparer import preparer


def prepare(corpus: Path) -> dict[str, list[Utterance]]:
    sets = defaultdict(list)
    for table in sorted(path for path in find_files(corpus) if path.name.endswith(".trans.txt")):
        subset = table.parent.parent.parent.name.replace("-", "_")
        for line, key, text in read_records(table):
            source, speaker = Source(str(table.parent / f"{key}.flac")), key.split("-")[0]
            # espeak-ng spells out some words that are in capitals.
            sets[subset].append(Utterance(key, source, "en", speaker, text.lower(), origin=f"{table}:{line}"))
    return sets


if __name__ == "__main__":
    preparer(prepare)
