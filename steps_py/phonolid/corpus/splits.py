"""Seeded splits that share no speaker."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from phonolid.base.errors import listed
from phonolid.corpus.datadir import Utterance

DEFAULT_SHARES = {"train": 0.8, "dev": 0.1, "test": 0.1}
_ATTEMPTS = 50
Voices = Counter[str]
"""The utterances of one language, counted by voice."""


def split_by_speaker(
    utterances: Sequence[Utterance], shares: Mapping[str, float] = DEFAULT_SHARES, seed: int = 0
) -> dict[str, list[Utterance]]:
    """Each split gets about its share of each language's utterances. With too few speakers, a split can be empty."""
    by_language: dict[str, Voices] = defaultdict(Counter)
    for u in utterances:
        by_language[u.language or ""][u.group] += 1
    # Languages with few voices choose first.
    languages = [by_language[name] for name in sorted(by_language, key=lambda name: (len(by_language[name]), name))]
    order = sorted(shares, key=lambda name: (-shares[name], name != "train", name != "test"))
    ranked = {name: shares[name] / sum(shares.values()) for name in order}
    unavoidable = sum(share for voices in languages for share in [*ranked.values()][len(voices) :])
    generator = random.Random(seed)
    best, least = {}, float("inf")
    for _ in range(_ATTEMPTS):  # speakers of several languages can leave a gap that another draw avoids
        places: dict[str, str] = {}
        gaps = sum(_place(voices, ranked, places, generator) for voices in languages)
        if gaps < least:
            best, least = places, gaps
        if gaps <= unavoidable + 1e-9:
            break
    return {name: [u for u in utterances if best[u.group] == name] for name in shares}


def _place(voices: Voices, shares: Mapping[str, float], places: dict[str, str], generator: random.Random) -> float:
    """Give each new voice a split in `places`. Returns the shares of the splits that got none of this language."""
    total, held = voices.total(), Counter[str]()
    for voice in voices.keys() & places.keys():
        held[places[voice]] += voices[voice]
    waiting = sorted(voices.keys() - places.keys())
    generator.shuffle(waiting)
    smallest = min(shares.values()) * total
    waiting.sort(key=lambda voice: -max(voices[voice], smallest))  # those that would swamp a small split go first
    for done, voice in enumerate(waiting):
        empty = [name for name in shares if not held[name]]
        choices = empty if len(waiting) - done <= len(empty) else list(shares)
        places[voice] = max(choices, key=lambda name: shares[name] * total - held[name])
        held[places[voice]] += voices[voice]
    return sum(share for name, share in shares.items() if not held[name])


def split_warnings(splits: Mapping[str, Sequence[Utterance]]) -> Iterator[str]:
    """What someone who tests on these splits should know."""
    everything = [u for own in splits.values() for u in own]
    if unnamed := sum(not u.speaker for u in everything):
        which = "No speakers are named" if unnamed == len(everything) else f"{unnamed:,} utterances have no speaker"
        yield f"{which}, so the splits cannot be speaker-disjoint, and test results may be too good."
    heard = Counter(speaker for own in splits.values() for speaker in {u.speaker for u in own} if speaker)
    if shared := [speaker for speaker, count in heard.items() if count > 1]:
        yield f"Speakers in more than one split: {listed(shared)}. Test results may be too good."
    languages = {u.language or "" for u in everything}
    for name, own in splits.items():
        if not own:
            yield f"There are too few speakers for '{name}', so it is not written."
        elif missing := languages - {u.language or "" for u in own}:
            yield f"'{name}' has no speaker of {listed(list(missing))}. More speakers would mend that."
