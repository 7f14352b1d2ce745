"""CallFriend with NIST LRE: folders named by LDC catalogue number, LDC96S46 to LDC96S60, LDC2006S31 and LDC2009S04.

Each side of a call is one recording and one speaker. LRE 1996 was cut from the devtest and evltest calls, so the
three partitions stay apart. Option: lre07_key (the path of lre07_key.txt, if it is not in LDC2009S04).
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from phonolid.audio.source import Source
from phonolid.base.errors import PhonolidError
from phonolid.corpus.datadir import Utterance, safe_id
from phonolid.corpus.folders import find_audio
from phonolid.corpus.nist import read_lre03, read_lre07, read_lre96
from phonolid.corpus.preparer import note, preparer

LANGUAGES = {
    "LDC96S46": "english.american.nonsouthern",
    "LDC96S47": "english.american.southern",
    "LDC96S48": "french",
    "LDC96S49": "arabic.egyptian",
    "LDC96S50": "farsi",
    "LDC96S51": "german",
    "LDC96S52": "hindustani.hindi",
    "LDC96S53": "japanese",
    "LDC96S54": "korean",
    "LDC96S55": "chinese.mandarin.mainland",
    "LDC96S56": "chinese.mandarin.taiwan",
    "LDC96S57": "spanish.caribbean",
    "LDC96S58": "spanish.noncaribbean",
    "LDC96S59": "tamil",
    "LDC96S60": "vietnamese",
}
PARTITIONS = ("evltest", "devtest", "train")


def prepare(corpus: Path, lre07_key: Path | None = None) -> dict[str, list[Utterance]]:
    folders = {path.name.upper(): path for path in corpus.iterdir() if path.is_dir()}
    if missing := [name for name in [*LANGUAGES, "LDC2006S31", "LDC2009S04"] if name not in folders]:
        note(f"{corpus} has no {', '.join(missing)}.")
    sets: dict[str, list[Utterance]] = defaultdict(list)
    for name in sorted(LANGUAGES.keys() & folders.keys()):
        for partition, side in sides(folders[name], LANGUAGES[name]):
            sets[partition].append(side)
    if lre03 := folders.get("LDC2006S31"):
        sets |= read_lre96(lre03) | read_lre03(lre03)
    if lre07 := folders.get("LDC2009S04"):
        sets |= read_lre07(lre07, lre07_key)
    return sets


def sides(folder: Path, language: str) -> Iterator[tuple[str, Utterance]]:
    if not (calls := find_audio(folder)):
        raise PhonolidError(f"{folder} holds no audio. Copy its discs into it.")
    for path in calls:
        above = [part.lower() for part in path.relative_to(folder).parts]
        if not (partition := next((name for name in PARTITIONS if name in above), None)):
            raise PhonolidError(f"{path} is in no folder train, devtest or evltest. Keep the discs' folders.")
        for channel, side in enumerate("AB"):
            key = safe_id(f"{path.stem.lower()}-{side}")
            yield partition, Utterance(f"{key}-call", Source(str(path), channel), language, key, origin=str(path))


if __name__ == "__main__":
    preparer(prepare)
