"""Your recordings, as LANGUAGE/SPEAKER/file or LANGUAGE/file. They need no transcripts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from phonolid.base.errors import PhonolidError, listed, refuse
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.labelled import read_labelled
from phonolid.corpus.languages import standard_labels
from phonolid.corpus.preparer import note, preparer
from phonolid.corpus.splits import split_by_speaker

SHARES = {"train": 0.6, "dev": 0.2, "test": 0.2}


def prepare(corpus: Path) -> dict[str, list[Utterance]]:
    labelled = read_labelled(corpus)
    refuse(labelled.problems)
    for text in labelled.notes:
        note(text)
    classes = standard_labels(u.language or "" for u in labelled.utterances)
    languages = by_language(u._replace(language=classes[u.language or ""]) for u in labelled.utterances)
    if single := [name for name, clips in languages.items() if len({u.source for u in clips}) < 2]:
        note(f"These languages are left out, because each needs two or more files: {listed(single)}.")
    utterances = [u for name, clips in languages.items() if name not in single for u in clips]
    if len(languages) - len(single) < 2:
        raise PhonolidError(f"{corpus} must hold two or more languages, each with two or more files. Add some.")
    if not all(u.speaker for u in utterances):
        note("Some files are not in a speaker's folder. If two of them share a speaker, test results may be too good.")
    splits = {name: by_language(clips) for name, clips in split_by_speaker(utterances, SHARES).items()}
    sets = defaultdict[str, list[Utterance]](list)
    for language in sorted(languages.keys() - set(single)):
        for name, clips in zip(SHARES, mended(language, *(splits[name][language] for name in SHARES)), strict=True):
            sets[name] += clips
    return {name: clips for name, clips in sets.items() if clips}


def mended(
    language: str, train: list[Utterance], dev: list[Utterance], test: list[Utterance]
) -> tuple[list[Utterance], list[Utterance], list[Utterance]]:
    """Where a language has too few speakers for three sets, divide its files."""
    known = train + dev
    if len({u.source for u in known}) < 2:
        known, test = known + test, []
    if not test and len({u.source for u in known}) > 2:
        note(f"There are too few speakers of {language} to test on new ones, so its test results will be too good.")
        known, test = divided(known, every=5)
    elif not test:
        note(f"There are too few files of {language} to test on.")
    # A back end is cross-validated, so it needs two speakers. Its folds keep each apart from the scorer's data.
    if len({u.group for u in dev}) < 2 or not train or len(train) + len(dev) != len(known):
        train, dev = divided(known, every=3, least=2)
    return train, dev, test


def divided(clips: Sequence[Utterance], every: int, least: int = 1) -> tuple[list[Utterance], list[Utterance]]:
    """The rest, and one file in `every`, taken from each speaker in turn."""
    turns = defaultdict[str, int](int)
    order = {}
    for u in clips:
        if u.source not in order:
            order[u.source] = turns[u.group] = turns[u.group] + 1
    count = min(max(least, len(order) // every), len(order) - 1)
    taken = set(sorted(order, key=order.__getitem__)[:count])
    return [u for u in clips if u.source not in taken], [u for u in clips if u.source in taken]


def by_language(utterances: Iterable[Utterance]) -> dict[str, list[Utterance]]:
    groups = defaultdict(list)
    for u in utterances:
        groups[u.language or ""].append(u)
    return groups


if __name__ == "__main__":
    preparer(prepare)
