import json
import zipfile

from click.testing import CliRunner

import phonolid
from phonolid.cli.info import info
from phonolid.recipe.stages.s9_export import _prior_weight
from support import run


def test_format_1_has_no_card():
    text = CliRunner().invoke(info, ["open14"]).stdout
    assert "Persian" in text and "Format: 1" in text and "Credits: not recorded" in text
    found = json.loads(CliRunner().invoke(info, ["open14-neural", "--format", "json"]).stdout)
    assert found["languages"][1] | {"code": "de", "name": "German", "minutes": None} == found["languages"][1]
    assert "whisper-small" in found["recognisers"][-1]["kind"] and found["expected_error"] is None


def test_the_recipe_fills_the_card(finished):
    with (finished / "small.yaml").open("a") as config:
        config.write("export: {system: prlm, credits: Our corpus, priors: speakers}\n")
    run(finished)
    found = phonolid.info(finished / "exp/small")
    languages = [
        (language.code, language.speakers, language.corpora, language.prior_weight) for language in found.languages
    ]
    assert languages == [("aa", 6, ("train",), 1), ("cc", 6, ("train",), 1), ("no", 6, ("train",), 1)]
    assert 0.5 < found.languages[0].minutes < 1.2 and found.credits == ("Our corpus",)
    assert found.expected_error[0].seconds == 3 and found.expected_error[0].rate < 0.3
    with zipfile.ZipFile(finished / "exp/small/model.zip") as archive:
        assert b"train_aa" not in archive.read("index.json")
    (finished / "both.csv").write_text("path,language\naudio/train_aa0-0.wav,aa\naudio/test_aa0-0.wav,aa\n")
    assert phonolid.evaluate(finished / "both.csv", model=finished / "exp/small", jobs=1).trained_on == 1


def test_priors_lean_mildly_towards_widely_spoken_languages():
    assert 1 == _prior_weight("et") == _prior_weight("my-village") < _prior_weight("de") < _prior_weight("en") < 4
