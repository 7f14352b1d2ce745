import subprocess
import sys

import langcodes
import pytest

from phonolid.corpus.language_names import COMMON_NAMES
from phonolid.corpus.languages import (
    language_hint,
    language_name,
    match_language,
    selects,
    standard_code,
    standard_labels,
)

SPELLINGS = {
    "de": "de DE German german deu ger de-AT de_DE de_DE.UTF-8 Deutsch German_(Austria)",
    "sv": "sv-SE sv.SE swe",
    "es": "spa es_419 Castilian spanish.mexican Español",
    "fa": "Persian farsi fas per pes",
    "no": "no nb nob Norwegian nb_no",
    "nn": "nn-NO",
    "nan": "nan Min_Nan nan-tw zho-nan chinese.min",
    "zh": "cmn Mandarin zh-CN zh-TW chinese.mandarin chinese.mandarin.taiwan cmn_hans_cn zho-cmn",
    "yue": "Cantonese yue zh-HK zh.HK yue.HK zh-yue yue_hant_hk chinese.cantonese",
    "fil": "tl fil Tagalog tgl",
    "he": "iw heb",
    "jv": "jw",
    "hi": "hindustani.hindi",
    "ur": "hindustani.urdu",
    "en": "english.indian en-IN",
    "rm": "rm-sursilv",
    None: "b1 Germn Germanic-ish music noise other unknown und mul my-language my_own no_speech north child xx \udcff",
}


@pytest.mark.parametrize("code", SPELLINGS)
def test_names_codes_and_locales_resolve_by_the_standards(code):
    labels = SPELLINGS[code].split()
    assert {label: standard_code(label) for label in labels} == dict.fromkeys(labels, code)


def test_common_languages_resolve_to_themselves_and_have_the_names_of_langcodes():
    for code, name in COMMON_NAMES.items():
        language = langcodes.get(code)
        assert language.language_name() == name == language_name(code)
        assert {standard_code(label) for label in (code.upper(), name, language.to_alpha3())} == {code}
    assert [language_name(label) for label in ("wbp", "en-IN", "b1")] == ["Warlpiri", "English (IN)", "b1"]


@pytest.mark.parametrize(
    ("label", "known", "expected"),
    [
        ("German", "de en", "de"),
        ("de", "German English", "German"),
        ("Persian", "es en", None),
        ("B1", "b1 en", "b1"),
        ("b1.north", "b1 en", "b1"),
        ("en_in", "en en-IN", "en-IN"),
        ("en-GB", "en en-IN", "en"),
        ("English", "en-US en-IN", None),
        ("zh.HK", "zh en", None),
        ("zh.HK", "zh yue", "yue"),
        ("chinese.cantonese", "chinese english", "chinese"),
    ],
)
def test_a_label_matches_the_known_one_that_it_means(label, known, expected):
    assert match_language(label, known.split()) == expected


def test_the_hint_never_guesses_by_spelling():
    assert language_hint("Persian", ["es", "en"]) == "That is Persian (fa). Valid: en, es."
    assert "en-IN or en-US" in language_hint("English", ["en-US", "en-IN", "de"])


def test_training_labels_join_spellings_and_dialects_but_keep_contrasted_locales():
    labels = "German deu de-AT chinese.mandarin en_us en-GB b1.north"
    assert list(map(standard_labels(labels.split()).get, labels.split())) == "de de de zh en-US en-GB b1".split()


def test_common_codes_and_their_names_load_no_language_data():
    script = "from phonolid.corpus.languages import *; import sys; language_name(match_language('de', ['de', 'en']))"
    subprocess.run([sys.executable, "-c", f"{script}; assert 'langcodes' not in sys.modules"], check=True)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("English", "en en-US en.GB english.indian english.american"),
        ("en-US", "en en-US"),
        ("english.indian", "english.indian"),
        ("zh", "chinese.mandarin zh.CN"),
        ("chinese", "chinese.mandarin chinese.cantonese zh.CN"),
        ("chinese.mandarin", "chinese.mandarin zh.CN"),
        ("b1", "b1.north"),
    ],
)
def test_a_language_selects_its_locales_and_dialects(name, expected):
    labels = "en en-US en.GB english.indian english.american chinese.mandarin chinese.cantonese zh.CN zh.HK b1.north"
    assert [label for label in labels.split() if selects(name, label)] == expected.split()
