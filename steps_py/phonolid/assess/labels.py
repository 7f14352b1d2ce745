"""Labelled audio beside a model: which of its languages a label means, and which files are the input."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from phonolid.corpus.languages import match_language, standard_code
from phonolid.corpus.listing import Row

_ONE_SPOKEN_LANGUAGE = ({"hi", "ur"}, {"bs", "cnr", "hr", "sh", "sr"}, {"id", "ms"}, {"nn", "no"})
"""Standard forms that differ mostly in writing and vocabulary, and that a few seconds of speech seldom tell apart."""
_DATA_DIR_TABLES = ("wav.scp", "segments", "utt2lang", "utt2spk", "spk2utt", "text")


def sibling_languages(label: str, languages: Iterable[str]) -> list[str]:
    """Those of `languages` that are other standard forms of the label's spoken language."""
    code = standard_code(label)
    group = next((group - {code} for group in _ONE_SPOKEN_LANGUAGE if code in group), None)
    return [name for name in languages if standard_code(name) in group] if group else []


def model_language(label: str, languages: Collection[str]) -> str | None:
    """The language that a label names or, if the model lacks that one, a sibling of it."""
    return match_language(label, languages) or next(iter(sibling_languages(label, languages)), None)


def input_files(source: Path, rows: Iterable[Row]) -> Iterator[str | Path]:
    """What no output may replace: the audio, and the tables that list it."""
    yield from (source, *(source / name for name in _DATA_DIR_TABLES))
    for row in rows:
        yield from (row.utterance.origin.rpartition(":")[0], *row.utterance.source.files())
