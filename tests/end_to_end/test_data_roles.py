"""Which audio each part learns from and is tested on, and by which names."""

import numpy as np
import pytest
import soundfile

import synthetic
from phonolid.evaluation.score_files import read_score_table
from phonolid.identify.identifier import Identifier
from phonolid.system.bundle import load_bundle
from support import edit, read_tsv, run


def test_development_data_trains_the_back_end_and_not_the_scorer(finished, small):
    synthetic.write_set(finished, "dev", synthetic.TARGETS, 4, 2)
    edit(finished / "small.yaml", "test: data/test}", "test: data/test, dev: data/dev}\ndevelopment: dev")
    run(finished)
    rows = read_tsv(finished / "exp/small/systems/prlm/folds/folds.tsv")
    assert {(row["chunk"].partition("/")[0], row["scorer"], row["backend"]) for row in rows} == {
        ("train", "1", "0"),
        ("dev", "0", "1"),
    }
    now, before = (folder / "exp/small/systems/prlm" for folder in (finished, small))
    assert (now / "scorer/scorer.zip").read_bytes() == (before / "scorer/scorer.zip").read_bytes()
    assert (now / "backend/backend.zip").read_bytes() != (before / "backend/backend.zip").read_bytes()
    assert float(read_tsv(finished / "exp/small/results.tsv")[0]["error"]) <= 0.125


def test_identify_gives_the_recipes_scores_on_stereo_and_long_audio(finished):
    def speech(language, speaker, words):
        return synthetic.speak(language, speaker, 0, words)[0]

    def stereo(left, right):
        return np.column_stack([np.pad(side, (0, max(len(left), len(right)) - len(side))) for side in (left, right)])

    recordings = {
        "left": ("aa", stereo(speech("aa", "one", 14), speech("no", "two", 9))),
        "right": ("no", stereo(speech("aa", "one", 70), speech("no", "two", 100))),
        "both": ("cc", stereo(speech("cc", "one", 9), speech("cc", "one", 9))),
        "long": ("cc", speech("cc", "two", 130)),
    }
    (folder := finished / "data/mine").mkdir()
    for name, (_, samples) in recordings.items():
        soundfile.write(finished / f"{name}.wav", samples, synthetic.RATE)
    (folder / "wav.scp").write_text("".join(f"{name} {name}.wav\n" for name in recordings))
    (folder / "utt2lang").write_text("".join(f"{name} {language}\n" for name, (language, _) in recordings.items()))
    edit(finished / "small.yaml", "data/test", "data/mine")
    edit(finished / "small.yaml", "backend: gaussian", "backend: sum")
    run(finished)
    identifier = Identifier(load_bundle(finished / "exp/small"), closed_set=True)
    scores = read_score_table(finished / "exp/small/scores/prlm/test/scores.tsv").columns(identifier.languages)
    for name, row in zip(scores.utterances, scores.values, strict=True):
        result = identifier.identify(finished / f"{name}.wav")
        logs = np.log([result.posteriors[language] for language in identifier.languages])
        assert result.language == recordings[name][0]
        np.testing.assert_allclose(logs - logs.mean(), row - row.mean(), rtol=1e-3, atol=2e-3)


def test_languages_are_matched_by_the_standards(finished):
    edit(finished / "data/test/utt2lang", " no\n", " nor\n")
    edit(finished / "data/test/utt2lang", " aa\n", " Afar\n")
    edit(finished / "small.yaml", "backend: gaussian", "languages: [Norwegian, aar]")
    assert "reading Afar as aa, nor as no" in run(finished).stdout
    (result,) = read_tsv(finished / "exp/small/results.tsv")
    assert (result["trials"], result["out_of_set"], float(result["error"])) == ("16", "8", pytest.approx(0))
    edit(finished / "small.yaml", "Norwegian", "German")
    assert "There is no training speech in 'German'. That is German (de)" in run(finished, status=1).stderr
