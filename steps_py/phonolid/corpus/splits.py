"""Seeded splits that share no speaker."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from phonolid.base.errors import listed
from phonolid.corpus.datadir import Utterance

DEFAULT_SHARES = {"train": 0.8, "dev": 0.1, "test": 0.1}
_ATTEMPTS = 50
SpeakerCounts = Counter[str]
"""The utterances of one language, counted by speaker."""


def split_by_speaker(
    utterances: Sequence[Utterance], shares: Mapping[str, float] = DEFAULT_SHARES, seed: int = 0
) -> dict[str, list[Utterance]]:
    """Each split gets about its share of each language's utterances. With too few speakers, a split can be empty."""
    by_language: dict[str, SpeakerCounts] = defaultdict(Counter)
    for u in utterances:
        by_language[u.language or ""][u.group] += 1
    # Languages with few speakers choose first.
    languages = [by_language[name] for name in sorted(by_language, key=lambda name: (len(by_language[name]), name))]
    order = sorted(shares, key=lambda name: (-shares[name], name != "train", name != "test"))
    ranked = {name: shares[name] / sum(shares.values()) for name in order}
    unavoidable = sum(share for speakers in languages for share in [*ranked.values()][len(speakers) :])
    generator = random.Random(seed)
    best, least = {}, float("inf")
    for _ in range(_ATTEMPTS):  # speakers of several languages can leave a gap that another draw avoids
        assigned: dict[str, str] = {}
        gaps = sum(_assign(speakers, ranked, assigned, generator) for speakers in languages)
        if gaps < least:
            best, least = assigned, gaps
        if gaps <= unavoidable + 1e-9:
            break
    return {name: [u for u in utterances if best[u.group] == name] for name in shares}


def _assign(
    speakers: SpeakerCounts, shares: Mapping[str, float], assigned: dict[str, str], generator: random.Random
) -> float:
    """Give each new speaker a split in `assigned`. Returns the shares of the splits that got none of this language."""
    total, sizes = speakers.total(), Counter[str]()
    for speaker in speakers.keys() & assigned.keys():
        sizes[assigned[speaker]] += speakers[speaker]
    unassigned = sorted(speakers.keys() - assigned.keys())
    generator.shuffle(unassigned)
    smallest = min(shares.values()) * total
    # Speakers that would swamp a small split go first.
    unassigned.sort(key=lambda speaker: -max(speakers[speaker], smallest))
    for done, speaker in enumerate(unassigned):
        empty = [name for name in shares if not sizes[name]]
        choices = empty if len(unassigned) - done <= len(empty) else list(shares)
        assigned[speaker] = max(choices, key=lambda name: shares[name] * total - sizes[name])
        sizes[assigned[speaker]] += speakers[speaker]
    return sum(share for name, share in shares.items() if not sizes[name])


def split_warnings(splits: Mapping[str, Sequence[Utterance]]) -> Iterator[str]:
    """What someone who tests on these splits should know."""
    everything = [u for part in splits.values() for u in part]
    if unnamed := sum(not u.speaker for u in everything):
        which = "No speakers are named" if unnamed == len(everything) else f"{unnamed:,} utterances have no speaker"
        yield f"{which}, so the splits cannot be speaker-disjoint, and test results may be too good."
    split_counts = Counter(speaker for part in splits.values() for speaker in {u.speaker for u in part} if speaker)
    if shared := [speaker for speaker, count in split_counts.items() if count > 1]:
        yield f"Speakers in more than one split: {listed(shared)}. Test results may be too good."
    languages = {u.language or "" for u in everything}
    for name, part in splits.items():
        if not part:
            yield f"There are too few speakers for '{name}', so it is not written."
        elif missing := languages - {u.language or "" for u in part}:
            yield f"'{name}' has no speaker of {listed(list(missing))}. More speakers would fix that."
