"""world: `world.tsv`, `accents.tsv`, `transcribed.tsv` and `noise.tsv`, with the audio that they name.

Option: music (a folder of music to train on; by default 200 MB of Debian's game music is downloaded).
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from phonolid.audio.source import Source
from phonolid.base.debian import unpack_packages
from phonolid.base.errors import PhonolidError
from phonolid.base.tables import read_columns
from phonolid.corpus.datadir import Utterance, safe_id
from phonolid.corpus.folders import scan_folder
from phonolid.corpus.preparer import preparer
from phonolid.corpus.reading import measure

COLUMNS = ["path", "language", "speaker", "corpus", "split", "text"]
DIRECTORIES = {"world": "{split}_{corpus}", "accents": "{group}_{split}", "transcribed": "transcribed_{split}"}
MUSIC_PACKAGES = ["fretsonfire-songs-muldjord", "hyperrogue-music", "planetblupi-music-ogg", "singularity-music"]
SHORTEST_TRACK_SECONDS, EXCERPT_SECONDS, EXCERPT_POSITIONS = 60, 12, (0.2, 0.5, 0.8)


def prepare(corpus: Path, music: Path | None = None) -> dict[str, list[Utterance]]:
    sets = defaultdict(list)
    for table, pattern in DIRECTORIES.items():
        path = corpus / f"{table}.tsv"
        for line, row in read_columns(path, COLUMNS + ["group"] * (table == "accents")):
            # FLEURS names no speakers, so all of its clips in one language are kept together.
            speaker = safe_id(row["speaker"] or f"{row['corpus']}_{row['language']}")
            key = f"{speaker}-{safe_id(row['language'])}-{safe_id(Path(row['path']).stem)}"
            source = Source(str(corpus / row["path"]))
            utterance = Utterance(key, source, row["language"], speaker, row["text"], origin=f"{path}:{line}")
            sets[pattern.format_map(row)].append(utterance)
    for line, row in read_columns(path := corpus / "noise.tsv", ["path", "split"]):
        source = Source(str(corpus / row["path"]))
        sets[f"noise_{row['split']}"].append(Utterance(safe_id(row["path"]), source, origin=f"{path}:{line}"))
    sets["music"] = list(excerpts(music or download_music(Path("downloads", "music").absolute())))
    return sets


def download_music(folder: Path) -> Path:
    try:
        unpack_packages(MUSIC_PACKAGES, folder)
    except PhonolidError as error:
        raise PhonolidError(f"{error} Name a folder of music as the preparer's option `music`.") from None
    return folder


def excerpts(folder: Path) -> Iterator[Utterance]:
    paths = [path for path in scan_folder(folder).audio if not path.is_symlink()]
    tracks = [Utterance(safe_id(str(path.relative_to(folder))), Source(str(path))) for path in paths]
    seconds, _ = measure(tracks, [])
    for track in tracks:
        for n, position in enumerate(EXCERPT_POSITIONS if seconds.get(track.id, 0) > SHORTEST_TRACK_SECONDS else ()):
            start = position * seconds[track.id]
            yield track._replace(id=f"{track.id}-{n}", recording=track.id, start=start, end=start + EXCERPT_SECONDS)


if __name__ == "__main__":
    preparer(prepare)
