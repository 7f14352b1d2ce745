"""One run with every kind of part."""

import json
import re

import numpy as np
import pytest
import soundfile

from phonolid.evaluation.score_files import read_score_table
from phonolid.identify.identifier import Identifier
from phonolid.kaldi.workspace import workspace
from phonolid.system.bundle import load_bundle
from support import ROOT, phonolid, read_tsv, run


@pytest.fixture(scope="module")
def results(tiny):
    return {(row["system"], row["test_set"]): row for row in read_tsv(tiny / "results.tsv")}


@pytest.mark.parametrize("system", ["prlm", "trigram", "vpf", "talm", "topt", "backend_only", "fused", "best"])
def test_every_system_tells_the_languages_apart(results, system):
    row = results[system, "test"]
    assert list(row)[:7] == ["system", "test_set", "trials", "error", "eer", "cavg", "cllr"]
    assert row["trials"] == "24"
    assert float(row["error"]) <= 0.125
    assert float(row["error_low"]) <= float(row["error"]) < float(row["error_high"])
    assert float(row["cllr"]) < 0.6


def test_corpora_with_different_languages_are_fused(tiny, results):
    # Each of the three systems lacks a language, and so must get a third of the trials wrong alone.
    assert read_score_table(tiny / "scores/corpora/test/scores.tsv").languages == ("aa", "cc", "no")
    assert float(results["corpora", "test"]["error"]) <= 0.125


def test_one_target_is_verified_against_the_background(results):
    assert float(results["one_target", "test"]["eer"]) < 0.15


def test_unseen_languages_count_only_in_the_open_set(results):
    closed, opened = results["best", "test"], results["best", "open_set"]
    assert (opened["trials"], opened["out_of_set"], opened["error"]) == ("24", "8", closed["error"])
    assert closed["cavg_open"] == "" and 0 <= float(opened["cavg_open"]) < 0.3


@pytest.mark.parametrize("name", ["mono", "deltas", "lda", "network"])
def test_recognisers_learn_the_phones(tiny, name):
    assert json.loads((tiny / f"recognisers/{name}/held_out/phone_error.json").read_text())["rate"] < 0.25


def test_kaldi_accepts_the_merged_model(tiny):
    def info(name):
        with workspace() as space:
            space.link("final.mdl", tiny / f"recognisers/{name}/model/final.mdl")
            return np.array(re.findall(r"(?:phones|pdfs|gaussians) (\d+)", space.run("gmm-info final.mdl")), int)

    assert (info("merged") == info("mono") + info("lexical")).all()


def test_grammars_are_compiled_for_their_own_languages(tiny):
    graphs = tiny / "tokenizers/topt/graphs"
    assert sorted(path.parent.name for path in graphs.glob("*/HCLG.fst")) == ["aa", "dd", "no"]
    with workspace() as space:
        space.link("G.fst", graphs / "aa/G.fst")
        arcs = [line.split() for line in space.run("fstprint G.fst").splitlines() if len(line.split()) == 5]
    assert len(arcs) == 8 + 2  # and each part's silence
    assert sum(np.exp(-float(arc[4])) for arc in arcs) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("tokenizer", ["kaldi", "tagged", "expected", "network"])
def test_ctm_gives_the_phones_with_their_times(tiny, tokenizer):
    folder = tiny / f"tokenizers/{tokenizer}/decode/test/flat"
    lines = [
        line.split() for line in (folder / "phones.0.ctm").read_text().splitlines() if line.startswith("test_aa0-0 ")
    ]
    text = (tiny.parents[1] / "data/test/text").read_text().splitlines()[0].split(None, 1)[1]
    decoded = "".join(line[4] for line in lines if line[4] != "sil")
    assert re.sub(r"(.)\1+", r"\1", decoded)[:8] == re.sub(r"(.)\1+", r"\1", text.replace(" ", ""))[:8]
    first = next(line for line in lines if line[4] != "sil")
    assert float(first[2]) == pytest.approx(0.15, abs=0.05)
    length = soundfile.info(tiny.parents[1] / "audio/test_aa0-0.wav").duration
    assert float(lines[-1][2]) + float(lines[-1][3]) == pytest.approx(length, abs=0.2)


def test_no_speaker_is_in_two_folds(tiny):
    rows = read_tsv(tiny / "systems/best/folds/folds.tsv")
    assert len({row["fold"] for row in rows}) == 3
    assert len({(row["speaker"], row["fold"]) for row in rows}) == len({row["speaker"] for row in rows})
    assert len({(row["language"], row["fold"]) for row in rows if row["language"].startswith("b")}) == 3


def test_identify_gives_the_recipes_scores(tiny, exported):
    scores, identifier = (
        read_score_table(tiny / "scores/best/test/scores.tsv"),
        Identifier(load_bundle(exported), closed_set=True),
    )
    for name, row in list(zip(scores.utterances, scores.columns(identifier.languages).values, strict=True))[::3]:
        posteriors = identifier.identify(tiny.parents[1] / f"audio/{name}.wav").posteriors
        logs = np.log([posteriors[language] for language in identifier.languages])
        np.testing.assert_allclose(logs - logs.mean(), row - row.mean(), atol=2e-3)


def test_evaluate_agrees_with_the_recipe(tiny, results):
    folder = tiny / "scores/best/open_set"
    figures = json.loads(
        phonolid("evaluate", folder / "scores.tsv", "--key", folder / "key.txt", "--format", "json").stdout
    )
    for name in ("error", "eer", "cavg", "cavg_open", "cllr"):
        assert figures[name] == pytest.approx(float(results["best", "open_set"][name]), abs=1e-4)
    lines = [line.split() for line in (folder / "lre07.txt").read_text().splitlines()]
    assert len(lines) == 32 * 3 and all(
        (line[4] == "t") == (float(line[5]) > 0) and line[2] == "open_set" for line in lines
    )


def test_the_report_stands_alone_and_keeps_text_as_text(tiny):
    page = (tiny / "report.html").read_text()
    for heading in (
        "Composite background",
        "Score standardization",
        "Mismatch",
        "Discriminative phones",
        "Reliability",
        "Sweep",
    ):
        assert heading in page
    assert "&lt;b&gt;Side by side" in page and "<b>" not in page
    assert set(re.findall(r'(?:src|href)="(data:|#|[^"]*)', page)) == {"data:", "#"}
    assert re.search(r"joined: \d+ of \d+ cuts join several clips, and [1-9]\d* several speakers", page)


def test_a_second_run_does_nothing(tiny):
    before = {path: path.stat().st_mtime_ns for path in tiny.rglob("stamp.json")}
    output = run(tiny.parents[1], config=ROOT / "tests/tiny.yaml").stdout
    assert output.startswith("Nothing to do") and "backend_only" in output
    assert before == {path: path.stat().st_mtime_ns for path in tiny.rglob("stamp.json")}


def test_a_later_experiment_reuses_its_base_and_brings_its_own_models(tiny):
    project = tiny.parents[1]
    (project / "mfcc.conf").write_text(
        "--sample-frequency=8000 # telephone\n--use-energy=false\n--low-freq=100\n--high-freq=-300\n"
    )
    model = project / "my model"
    model.mkdir()
    for name in ("final.mdl", "tree", "phones.txt", "final.mat"):
        (model / name).write_bytes((tiny / "recognisers/lda/model" / name).read_bytes())
    (model / "splice_opts").write_text("--left-context=3 --right-context=3\n")
    (model / "cmvn_opts").write_text("--norm-vars=true\n")
    (project / "later.yaml").write_text(f"""
base: {ROOT / "tests/tiny.yaml"}
test: test
recognisers:
  mine: {{kind: imported, dir: my model, mfcc_conf: mfcc.conf}}
  shipped: {{kind: bundled, model: exp/tiny}}
tokenizers:
  mine: {{recogniser: mine, decoder: kaldi}}
  shipped: {{recogniser: shipped, grammar: talm}}
systems:
  mine: {{tokenizers: [mine, tagged]}}
  only_mine: {{tokenizers: mine}}
  shipped: {{tokenizers: shipped}}
""")
    run(project, config="later.yaml")
    later = project / "exp/later"
    assert all(float(row["error"]) <= 0.125 for row in read_tsv(later / "results.tsv"))
    assert sorted(path.name for path in (later / "recognisers").iterdir()) == ["mine", "shipped"]
    assert sorted(path.name for path in (later / "features").iterdir()) == ["test+mine", "train+mine"]
