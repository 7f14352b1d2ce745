import pytest

import phonolid
from phonolid.adapt.classes import Classifier, Resemblance
from phonolid.system.bundle import load_bundle
from synthetic import RATE, speak


def answers(model, *languages, **options):
    identifier = phonolid.load(model, **options)
    return [identifier.identify(speak(language, "new", 0, 15)[0], RATE).language for language in languages]


@pytest.fixture(scope="module")
def speech(write_languages, tmp_path_factory):
    return write_languages(tmp_path_factory.mktemp("speech"), {"b1": "b1", "cc": "cc", "dd": "dd"})


def test_a_new_language_joins_the_old(speech, bundle, tmp_path):
    report = phonolid.enroll(speech / "b1", "mine", tmp_path / "model", model=bundle, jobs=1)
    assert answers(tmp_path / "model", "b1", "aa", "cc") == ["mine", "aa", "cc"]
    assert report.no_longer_background == ["b1"] and not report.confusable
    assert [estimate.seconds for estimate in report.recalls] == [3, 10] and report.recalls[1].rate > 0.6
    speakers = {language.code: language.speakers for language in phonolid.info(tmp_path / "model").languages}
    assert speakers == {"aa": None, "cc": None, "mine": 3, "no": None}


def test_speech_of_an_old_language_is_added_to_it(speech, bundle, tmp_path):
    assert answers(bundle, "dd") != ["no"]
    report = phonolid.enroll(speech / "dd", "Norwegian", tmp_path / "model", model=bundle, jobs=1)
    assert report.extended == "no" and phonolid.load(tmp_path / "model").languages == ["aa", "cc", "no"]
    assert answers(tmp_path / "model", "dd", "no", "aa", "cc") == ["no", "no", "aa", "cc"]
    assert answers(tmp_path / "model", "dd", languages=["no", "aa"]) == ["no"]
    # A class with several means can be adapted again.
    phonolid.enroll(speech / "b1", "nor", tmp_path / "again", model=tmp_path / "model", jobs=1)
    assert answers(tmp_path / "again", "b1", "dd", "no", "cc") == ["no", "no", "no", "cc"]
    phonolid.train(speech, tmp_path / "trained", model=tmp_path / "again", jobs=1)
    assert answers(tmp_path / "trained", "cc", "dd") == ["cc", "dd"]


def test_an_old_language_under_a_new_name_is_pointed_out(speech, bundle, tmp_path):
    report = phonolid.enroll(speech / "cc", "mine", tmp_path / "model", model=bundle, jobs=1)
    assert report.confusable == [("mine", "cc")] and "cannot tell mine and cc apart" in "".join(report.lines())


@pytest.mark.parametrize(
    ("language", "nearest", "leaving"),
    [
        ("dv", Resemblance("hi", 1.0, 1.0), set()),  # the standards say that they differ
        ("Finnish", Resemblance("et", 0.5, 0.2), {"fi"}),
        ("my-village", Resemblance("hi", 0.8, 1.0), set()),
        ("my-village", Resemblance("hi", 0.95, 1.0), {"hi"}),
    ],
)
def test_what_leaves_the_background(language, nearest, leaving):
    assert Classifier(load_bundle("open14").system).same_classes({language: nearest}) == leaving


@pytest.mark.parametrize("name", ["unknown", "a,b", "my village"])
def test_impossible_names_are_refused(name, speech, bundle, tmp_path):
    with pytest.raises(phonolid.PhonolidError, match="cannot name a language"):
        phonolid.enroll(speech / "dd", name, tmp_path / "model", model=bundle)
