"""VoxLingua107: `LANGUAGE/` for each training archive, and `dev/LANGUAGE/`. A video counts as one speaker.

Options: per_language (most training clips; by default all), seed.
"""

from collections import defaultdict
from pathlib import Path

from pydantic import NonNegativeInt, PositiveInt

from phonolid.audio.source import Source
from phonolid.corpus.datadir import Utterance, safe_id
from phonolid.corpus.folders import find_audio
from phonolid.corpus.preparer import note, preparer
from phonolid.corpus.selection import sample


def prepare(
    corpus: Path, per_language: PositiveInt | None = None, seed: NonNegativeInt = 0
) -> dict[str, list[Utterance]]:
    sets = defaultdict(list)
    for path in find_audio(corpus):
        video, _, span = path.stem.partition("__U__")
        speaker, language = safe_id(f"video_{video}"), safe_id(path.parent.name)
        key = safe_id(f"{speaker}-{language}-{span}")
        split = "dev" if path.parent.parent.name == "dev" else "train"
        sets[split].append(Utterance(key, Source(str(path)), language, speaker, origin=str(path)))
    held_out = {u.speaker for u in sets["dev"]}
    train = [u for u in sets["train"] if u.speaker not in held_out]
    if shared := len(sets["train"]) - len(train):
        note(f"Left {shared:,} clips out of train, since their videos are in dev.")
    sets["train"] = sample(train, per_language, seed) if per_language else train
    return {name: utterances for name, utterances in sets.items() if utterances}


if __name__ == "__main__":
    preparer(prepare)
