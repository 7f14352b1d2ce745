"""The language that each label of a data directory stands for in an experiment."""

from collections.abc import Iterable, Mapping

from phonolid.corpus.labels import fold_label
from phonolid.corpus.languages import language_name, match_language, selects, standard_code, standard_labels


class LanguageNames:
    """A language keeps the name that the training data gives it, however other data or the configuration spell it."""

    def __init__(self, label_map: Mapping[str, str], training_labels: Iterable[str]) -> None:
        self._label_map = label_map
        classes = standard_labels(map(self._mapped, training_labels))
        spellings: dict[str, str] = {}
        for name in sorted(classes, key=lambda name: (len(name), name)):
            spellings.setdefault(classes[name], name)
        self._trained = {name: spellings[standard] for name, standard in classes.items()}

    def __call__(self, label: str) -> str:
        if (name := self._mapped(label)) in self._trained:
            return self._trained[name]
        match = match_language(name, set(self._trained.values()))
        return match if match and selects(match, name) else name  # `en` includes `en-GB`, but `en-US` does not

    def _mapped(self, label: str) -> str:
        """By `labels`: as a key spells it, or else by a key that names its language or its locale."""
        if any(f"{label}.".startswith(f"{key}.") for key in self._label_map):
            return fold_label(label, self._label_map)
        key = match_language(label, self._label_map)
        is_meant = key and selects(key, label) and (_is_locale(label) or not _is_locale(key))
        return self._label_map[key] if key and is_meant else fold_label(label, {})


def _is_locale(label: str) -> bool:
    return language_name(label) not in (label, language_name(standard_code(label) or label))
