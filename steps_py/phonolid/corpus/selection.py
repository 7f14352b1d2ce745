"""Choose some of the utterances: by language, from a list, or a seeded sample."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path

from phonolid.base.errors import refuse
from phonolid.base.tables import canonical, read_records
from phonolid.corpus.datadir import Utterance
from phonolid.corpus.languages import language_hint, selects


def of_languages(utterances: Sequence[Utterance], languages: Collection[str], where: str) -> list[Utterance]:
    """A language takes its dialects with it."""
    labels = _labels_of(languages, {u.language or "" for u in utterances}, where)
    return [u for u in utterances if u.language in labels]


def _labels_of(languages: Collection[str], labels: set[str], where: str) -> set[str]:
    selected = {name: {label for label in labels if label and selects(name, label)} for name in languages}
    present = {label.split(".")[0] for label in labels if label}
    absent = (name for name in languages if not selected[name])
    refuse([f"{where} has no language '{name}'. {language_hint(name, present)}" for name in absent])
    return set().union(*selected.values())


def in_list(utterances: Sequence[Utterance], path: Path, name_of: Callable[[Utterance], str]) -> list[Utterance]:
    """Those that the first word of a line in `path` names."""
    wanted = {canonical(key): number for number, key, _ in read_records(path)}
    present = set(map(name_of, utterances))
    refuse(
        [
            f"{path}:{n}: the directory has no '{key}'. Remove the line."
            for key, n in wanted.items()
            if key not in present
        ]
    )
    return [u for u in utterances if name_of(u) in wanted]


def sample(utterances: Iterable[Utterance], most: int, seed: int = 0) -> list[Utterance]:
    """At most `most` of each language label, spread as evenly as can be over its speakers."""
    shuffled = sorted(utterances, key=lambda u: u.id)
    random.Random(seed).shuffle(shuffled)
    turns = Counter[tuple[str | None, str]]()
    by_language = defaultdict(list)
    for u in shuffled:
        turns[u.language, u.group] += 1
        by_language[u.language].append((turns[u.language, u.group], u))
    return [u for ranked in by_language.values() for _, u in sorted(ranked, key=lambda pair: pair[0])[:most]]


def others_apart(sets: Mapping[str, Sequence[Utterance]], targets: Collection[str]) -> dict[str, list[Utterance]]:
    """Move the languages that are not targets from each set NAME to others_NAME. No targets means all."""
    labels = {u.language or "" for utterances in sets.values() for u in utterances}
    kept = _labels_of(targets, labels, "The corpus") if targets else labels
    parts = defaultdict(list)
    for name, utterances in sets.items():
        for u in utterances:
            parts[name if u.language in kept else f"others_{name}"].append(u)
    return dict(parts)


def words(text: str) -> list[str]:
    """The names in an option such as `en,de` or `en de`."""
    return canonical(text).replace(",", " ").split()
