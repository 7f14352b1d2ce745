"""Resolve language names, ISO 639 codes and locales: by the standards, and never by spelling distance."""

import functools
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from phonolid.base.tables import canonical
from phonolid.corpus.language_names import COMMON_NAMES

# Speech corpora use these otherwise than the standards do: their Norwegian is Bokmål, and Hong Kong's Chinese is
# Cantonese. The dotted names are those of NIST's evaluations.
_CORPUS_USAGE = {"nb": "no", "zh-HK": "yue", "chinese.min": "nan", "hindustani.hindi": "hi", "hindustani.urdu": "ur"}
_NOT_A_LANGUAGE = re.compile(r"und|mul|mis|zxx|q[a-t][a-z]|x-.*")


class _Locale(NamedTuple):
    code: str
    variety: tuple[str, ...] = ()
    """The region and variants, if the label has any."""


def standard_code(label: str) -> str | None:
    """The shortest ISO 639 code of the language that a label names. None if no standard knows the label."""
    locale = _resolve(label)
    return locale.code if locale else None


def standard_locale(label: str) -> str | None:
    """The code with the label's region and variants, such as `pt-BR`."""
    locale = _resolve(label)
    return "-".join([locale.code, *locale.variety]) if locale else None


def language_name(label: str) -> str:
    """The English name of a code or locale. Any other label is returned as it is."""
    if label in COMMON_NAMES:
        return COMMON_NAMES[label]
    if not (locale := _from_tag(label)):
        return label
    import langcodes

    name = COMMON_NAMES.get(locale.code) or langcodes.get(locale.code).language_name()
    return f"{name} ({', '.join(locale.variety)})" if locale.variety else name


def match_language(label: str, known: Collection[str]) -> str | None:
    """The one of `known` that a label means: as it is spelt, in another case, as its dialect, or by the standards."""
    label = canonical(label.strip())
    if label in known:
        return label
    by_folded = {name.casefold(): name for name in known}
    if label.casefold() in by_folded:
        return by_folded[label.casefold()]
    locale = _resolve(label)
    same = {name: other for name in known if locale and (other := _resolve(name)) and other.code == locale.code}
    if len(exact := [name for name in same if same[name] == locale and same[name].variety]) == 1:
        return exact[0]
    parent = label.casefold()
    while parent := parent.rpartition(".")[0]:
        # `zh.HK` is not a dialect of `zh`, but `chinese.cantonese` belongs to a class that is called `chinese`.
        if (name := by_folded.get(parent)) and (name in same or standard_code(name) != name):
            return name
    if locale and locale.code in same:
        return locale.code
    candidates = [name for name in same if not same[name].variety] or list(same)
    return candidates[0] if len(candidates) == 1 else None


def selects(name: str, label: str) -> bool:
    """Whether `name` includes `label`: a language includes its locales and dialects, but `en-US` not `en-GB`."""
    if f"{label}.".casefold().startswith(f"{name}.".casefold()):
        return standard_code(name) != name or standard_code(label) == name
    wanted, locale = _resolve(name), _resolve(label)
    if not wanted or not locale or wanted.code != locale.code:
        return False
    if "." in name and not wanted.variety:  # `chinese.mandarin` is a language; `english.indian` is only part of one
        return standard_code(name.partition(".")[2]) == wanted.code
    return wanted.variety in ((), locale.variety) or ("." not in label and not locale.variety)


def language_hint(label: str, known: Collection[str]) -> str:
    """The sentences that follow "There is no language LABEL" when `match_language` finds none."""
    names = sorted(known)
    code = standard_code(label)
    if code and (varieties := [name for name in names if standard_code(name) == code]):
        return f"It could be {' or '.join(varieties)}. Name one of them."
    meaning = f"That is {language_name(code)} ({code})." if code else "It is not a language's name or ISO 639 code."
    return f"{meaning} Valid: {', '.join(names) or 'none'}."


def standard_labels(labels: Iterable[str]) -> dict[str, str]:
    """The class that each label of a training set stands for: its language's code, or else the label itself.

    Dialects, written with dots, join their language. Locales stay apart if a language has several (`en-GB`, `en-US`).
    """
    locales = {label: _resolve(label) for label in sorted(set(labels))}
    varieties: dict[str, dict[tuple[str, ...], str]] = defaultdict(dict)
    for label, locale in locales.items():
        if locale and locale.variety and "." not in label:
            varieties[locale.code].setdefault(locale.variety, "-".join([locale.code, *locale.variety]))

    def class_of(label: str, locale: _Locale | None) -> str:
        if not locale:
            return label.split(".")[0] or label
        apart = varieties[locale.code]
        return apart.get(locale.variety, locale.code) if len(apart) > 1 else locale.code

    return {label: class_of(label, locale) for label, locale in locales.items()}


@functools.lru_cache(maxsize=4096)
def _resolve(label: str) -> _Locale | None:
    label = canonical(label.strip())
    if label in COMMON_NAMES:
        return _Locale(label)
    if locale := _from_tag(label.replace(".", "-")) or _from_name(label):
        return locale
    head, *dialects = label.split(".")
    if dialects and (code := _CORPUS_USAGE.get(f"{head}.{dialects[0]}".casefold())):
        return _Locale(code)
    if not dialects or not (locale := _resolve(head)):
        return None
    member = _from_name(dialects[0])
    return member if member and _is_member(member.code, locale.code) else locale


def _from_tag(text: str) -> _Locale | None:
    """From a BCP 47 tag, which may have any ISO 639 code, underscores and any case."""
    if not re.fullmatch(r"[A-Za-z]{2,3}([_-][A-Za-z0-9]{2,8}){0,4}", text):
        return None
    import langcodes

    if not langcodes.tag_is_valid(text):
        return None
    tag = langcodes.get(text)
    if not tag.language or _NOT_A_LANGUAGE.fullmatch(tag.language):
        return None
    code = tag.language
    if tag.extlangs:
        if not _is_member(tag.extlangs[0], code):
            return None
        code = tag.extlangs[0]
    if not text.lower().startswith("cmn"):
        code = _CORPUS_USAGE.get(f"{code}-{tag.territory}", code)
    code = _CORPUS_USAGE.get(code) or langcodes.get(code).prefer_macrolanguage().language or code
    return _Locale(code, tuple(filter(None, [tag.territory, *(tag.variants or ())])))


def _from_name(text: str) -> _Locale | None:
    """From a name in English, or else in any language. A region may follow in brackets."""
    from language_data.names import normalize_name

    for name in (text, re.sub(r"[ _]*\(.*\)$", "", text)):
        for names in (_names_in("en"), _names_in("und")):
            if tags := names.get(normalize_name(name.replace("_", " ")).encode(errors="replace").decode()):
                return _from_tag(tags[0].decode())
    return None


@functools.cache
def _names_in(language: str) -> Any:
    """The index of langcodes. Its `find` also accepts any word that starts with a name, so that `music` is Musi."""
    from language_data.names import load_trie
    from language_data.util import data_filename

    return load_trie(data_filename(f"trie/{language}/name_to_language.marisa"))


def _is_member(code: str, macrolanguage: str) -> bool:
    from langcodes.data_dicts import MACROLANGUAGES

    return MACROLANGUAGES.get(code) == macrolanguage
