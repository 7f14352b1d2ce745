"""Turn transcripts into phones: by lexicon, by espeak-ng, by letters, or as they stand."""

import functools
import re
import subprocess
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from phonolid.base.errors import PhonolidError, refuse
from phonolid.base.tables import canonical, read_records
from phonolid.corpus.languages import standard_locale

Pronunciation = tuple[str, ...]
Word = tuple[Pronunciation, ...]
"""The pronunciations of one word."""
Transcript = list[Word] | str
"""The words of an utterance, or the reason why they cannot be pronounced."""

# Where espeak-ng's name for a voice is not the language's code. The plain `cmn` reads many characters as English.
_VOICES = {"zh": "cmn-latn-pinyin", "en": "en-us", "fr": "fr-fr", "no": "nb"}
_LATIN_AMERICA = "419 AR BO CL CO CR CU DO EC GT HN MX NI PA PE PR PY SV US UY VE".split()
_REGIONAL_VOICES = {"pt-BR": "pt-br", "en-GB": "en-gb"} | {f"es-{region}": "es-419" for region in _LATIN_AMERICA}
_BOUNDARY = "[[_::x]]"
_KEPT_MODIFIERS = "ʰʲ"
RARE = "<rare>"


def as_phones(text: str) -> Transcript:
    return [((phone,),) for phone in text.split()]


def as_letters(text: str) -> Transcript:
    if any(character.isdigit() for character in text):
        return "its text has digits, which letters cannot spell"
    words = [tuple(c for c in word if unicodedata.category(c)[0] in "LM") for word in canonical(text).lower().split()]
    return [(word,) for word in words if word]


class Lexicon:
    """A Kaldi `lexicon.txt`: a word and its phones on each line, one line for each variant."""

    def __init__(self, path: Path) -> None:
        variants = defaultdict(list)
        problems = []
        for number, word, phones in read_records(path):
            if not phones:
                problems.append(f"{path}:{number}: '{word}' has no phones. Add them or remove the line.")
            variants[canonical(word)].append(tuple(canonical(phones).split()))
        refuse(problems)
        self._words = {word: tuple(sorted(set(pron))) for word, pron in variants.items()}
        self._folded = {word.casefold(): pron for word, pron in sorted(self._words.items())}

    def __call__(self, text: str) -> Transcript:
        words = []
        for token in text.split():
            bare = re.sub(r"^\W+|\W+$", "", token).casefold()
            if word := self._words.get(token) or self._folded.get(token.casefold()) or self._folded.get(bare):
                words.append(word)
            elif bare:
                return f"'{token}' is not in the lexicon"
        return words


def with_espeak(texts: Sequence[str], language: str) -> list[Transcript]:
    """Pronounce many texts of one language with one call of espeak-ng."""
    voice = _voice_of(language)
    if not re.fullmatch(r"\w[\w-]*", voice) or _espeak(voice, "") is None:
        return [f"espeak-ng has no voice for '{language}'"] * len(texts)
    boundary = _espeak(voice, _BOUNDARY + "\n")
    # Brackets would switch espeak-ng to phoneme input.
    lines = (re.sub(r"[\[\]\s]+", " ", text) for text in texts)
    ipa = _espeak(voice, "".join(f"{line}\n{_BOUNDARY}\n" for line in lines))
    parts = re.split(rf"^{re.escape(boundary)}", ipa, flags=re.MULTILINE)[:-1] if ipa and boundary else []
    if len(parts) == len(texts):
        return [_ipa_words(part) for part in parts]
    if len(texts) == 1:
        return ["espeak-ng cannot read its text"]
    half = len(texts) // 2
    return with_espeak(texts[:half], language) + with_espeak(texts[half:], language)


def limit_inventory(transcripts: Sequence[list[Word]], most: int) -> list[list[Word]]:
    """Keep the commonest phones. Any other becomes its plain letter if that is kept, and otherwise `RARE`."""
    counts = Counter(phone for words in transcripts for word in words for pron in word for phone in pron)
    if len(counts) <= most:
        return list(transcripts)
    return restrict_inventory(transcripts, sorted(counts, key=lambda phone: (-counts[phone], phone))[: most - 1])


def restrict_inventory(transcripts: Sequence[list[Word]], phones: Sequence[str]) -> list[list[Word]]:
    kept = set(phones)

    @functools.cache
    def nearest(phone: str) -> str:
        plain = phone.rstrip(_KEPT_MODIFIERS), unicodedata.normalize("NFD", phone)[0]
        return next((candidate for candidate in (phone, *plain) if candidate in kept), RARE)

    return [[tuple(tuple(map(nearest, pron)) for pron in word) for word in words] for words in transcripts]


def _voice_of(label: str) -> str:
    """A label may also be the name of a voice, such as `en-gb-scotland`."""
    if "-" in label and label in _installed_voices():
        return label
    locale = standard_locale(label) or ""
    code = locale.split("-")[0] or label.split(".")[0]
    return _REGIONAL_VOICES.get(locale) or _VOICES.get(code, code)


@functools.cache
def _installed_voices() -> frozenset[str]:
    return frozenset(line.split()[1] for line in (_run_espeak(["--voices"]) or "").splitlines()[1:])


def _espeak(voice: str, text: str) -> str | None:
    return _run_espeak(["-q", "--ipa", "--sep=_", "-v", voice], text)


def _run_espeak(options: list[str], text: str = "") -> str | None:
    try:
        done = subprocess.run(["espeak-ng", *options], input=text.encode(), capture_output=True)
    except FileNotFoundError:
        raise PhonolidError("espeak-ng is not installed. Install it, or choose other pronunciations.") from None
    return None if done.returncode else done.stdout.decode(errors="replace")


def _ipa_words(ipa: str) -> Transcript:
    if re.search(r"\([\w-]+\)", ipa):
        return "espeak-ng reads part of its text as another language"
    words = [tuple(phone for token in word.split("_") for phone in _plain_phones(token)) for word in ipa.split()]
    return [(word,) for word in words if word]


def _plain_phones(token: str) -> list[str]:
    """One espeak-ng phoneme without stress, tone or length, so that languages can share it. Diphthongs are split."""
    token = token.replace("??", "ʊɐ")  # espeak-ng has no IPA for the German vowel of "durch"
    token = re.sub(r"(?<=[aeiouyɑəɛɔɤː.])ɜ$", "", token)  # the third tone is printed as this vowel
    token = re.sub(r"(?<=[ptksɕ.])h$", "ʰ", token).replace("s.", "ʂ").replace("i.", "ɨ")
    kept = "".join(
        c
        for c in unicodedata.normalize("NFD", token.replace("ç", "ɕ"))
        if unicodedata.category(c) in ("Ll", "Lo") or c in _KEPT_MODIFIERS or c == "\u0303"
    )
    phones = re.findall(r"(?:t[sʃɕʂ]|d[zʒʑʐ]|[^ʰʲ\u0303])[ʰʲ\u0303]*", kept)
    return [canonical(phone) for at, phone in enumerate(phones) if not at or phone != phones[at - 1]]
