"""open14: `targets.tsv`, `transcribed.tsv` and `others.tsv`, with the audio that they name."""

from collections import defaultdict
from pathlib import Path

from phonolid.audio.source import Source
from phonolid.base.tables import read_columns
from phonolid.corpus.datadir import Utterance, safe_id
from phonolid.corpus.preparer import preparer

COLUMNS = ["path", "language", "speaker", "corpus", "split", "text"]
DIRECTORIES = {"targets": "{split}_{corpus}", "transcribed": "{language}_{split}", "others": "others_{split}"}


def prepare(corpus: Path) -> dict[str, list[Utterance]]:
    sets = defaultdict(list)
    for table, pattern in DIRECTORIES.items():
        path = corpus / f"{table}.tsv"
        for line, row in read_columns(path, COLUMNS):
            # FLEURS names no speakers, so all of its clips in one language are kept together.
            speaker = safe_id(row["speaker"] or f"{row['corpus']}_{row['language']}")
            key = f"{speaker}-{safe_id(row['language'])}-{safe_id(Path(row['path']).stem)}"
            source = Source(str(corpus / row["path"]))
            utterance = Utterance(key, source, row["language"], speaker, row["text"], origin=f"{path}:{line}")
            sets[pattern.format_map(row)].append(utterance)
            if (table, row["split"]) == ("targets", "test"):
                sets["test"].append(utterance)
    return sets


if __name__ == "__main__":
    preparer(prepare)
