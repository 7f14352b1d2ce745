import pytest

from phonolid.base.errors import PhonolidError
from phonolid.corpus.pronunciation import RARE, Lexicon, as_letters, as_phones, limit_inventory, with_espeak
from support import need


def flat(words):
    return " ".join(phone for word in words for phone in word[0])


def test_letters_and_phones():
    assert flat(as_letters("Ça va, Мир?")) == "ç a v a м и р"
    assert "digits" in as_letters("Press 1")
    assert flat(as_phones("sil h  eh")) == "sil h eh"


def test_lexicon(tmp_path):
    (tmp_path / "lexicon.txt").write_bytes("\ufeffTHE\tdh ah\r\nTHE dh iy \r\n\r\ncat k ae t".encode())
    lexicon = Lexicon(tmp_path / "lexicon.txt")
    assert lexicon("The - cat.") == [(("dh", "ah"), ("dh", "iy")), (("k", "ae", "t"),)]
    assert lexicon("the dog") == "'dog' is not in the lexicon"
    (tmp_path / "lexicon.txt").write_text("a ah\nb\n")
    with pytest.raises(PhonolidError, match="lexicon.txt:2: 'b' has no phones"):
        Lexicon(tmp_path / "lexicon.txt")


def test_espeak():
    need("espeak-ng")
    first, loan, option = with_espeak(["Nein. Nein, nein!", "Das Baby", "--version [[x]]"], "de")
    assert (
        flat(first) == "n a ɪ n n a ɪ n n a ɪ n" and "another language" in loan and flat(option).startswith(("v", "f"))
    )
    assert flat(with_espeak(["他是"], "zh")[0]) == "tʰ ɑ ʂ ɨ"
    assert with_espeak(["x"], "qqq") == ["espeak-ng has no voice for 'qqq'"]


def test_the_german_vowel_that_espeak_has_no_symbol_for():
    need("espeak-ng")
    assert flat(with_espeak(["durch"], "German")[0]) == "d ʊ ɐ ɕ"


@pytest.mark.parametrize(
    ("text", "phone", "with_it", "without_it"),
    [
        ("cinco", "θ", "es es.ES spanish.castilian", "es.419 es_419 es-419 es-MX"),
        ("tia", "tʃ", "pt.BR pt_br pt-br", "pt pt-PT"),
        ("car", "ɹ", "en en.IN english.indian en-us", "en-GB en-gb-x-rp"),
    ],
)
def test_the_region_chooses_the_voice(text, phone, with_it, without_it):
    need("espeak-ng")
    labels = [*with_it.split(), *without_it.split()]
    assert [label for label in labels if phone in flat(with_espeak([text], label)[0]).split()] == with_it.split()


def test_rare_phones_fall_back():
    (words,) = limit_inventory([as_phones("t t t a a tʰ x")], 3)
    assert flat(words) == f"t t t a a t {RARE}"
