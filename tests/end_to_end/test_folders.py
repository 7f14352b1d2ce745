"""From a folder of recordings to all three papers, with the shipped configurations and recognisers."""

import re
import shutil

import numpy as np
import pytest

import synthetic
from phonolid.system.bundle import load_bundle
from support import ROOT, edit, read_tsv, run

NETWORK = ROOT / "tests/system/released/linear.zip"


def project_of(root, languages, speakers, takes):
    for name in ("conf", "local"):
        shutil.copytree(ROOT / name, root / name)
    # The shipped network knows that much of the synthetic speech is not speech. This one was trained on it.
    network = f"network: {{kind: bundled, model: {NETWORK}}}"
    edit(root / "conf/folders.yaml", "network: {kind: bundled}", network)
    for language in languages:
        for speaker in (f"{language}{n}" for n in range(speakers)):
            for take in range(takes):
                synthetic.write_speech(root / f"my speech/{language}/{speaker}/{take}.wav", language, speaker, take)
    run(root, "--corpus", "my speech", config="conf/folders.yaml")
    return root


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return project_of(tmp_path_factory.mktemp("folders"), synthetic.TARGETS, speakers=10, takes=1)


def errors(experiment):
    return {
        row["system"]: float(row["error"]) for row in read_tsv(experiment / "results.tsv") if row["test_set"] == "test"
    }


def test_one_command_runs_every_system(folders):
    found = errors(folders / "exp/folders")
    assert list(found) == ["prlm", "prlm_gaussian", "vpf", "paper1", "talm", "topt", "best"]
    assert max(found["paper1"], found["best"]) < 0.2
    assert "Composite background" in (folders / "exp/folders/report.html").read_text()
    ours, pretrained = (load_bundle(path).system.front.scorer for path in (folders / "exp/folders", NETWORK))
    np.testing.assert_array_equal(ours.covariance.centre, pretrained.covariance.centre)
    assert (folders / "exp/folders/tokenizers/multi_lattices/decode/test/flat/lat.0.ark").exists()


@pytest.mark.parametrize(
    ("paper", "expected"),
    [("paper1", "test_30s was not tested: no language has 30 s"), ("paper2", "standardization"), ("paper3", "Table 2")],
)
def test_each_paper_runs_on_it_after_one_line_is_changed(folders, paper, expected):
    config = folders / f"conf/{paper}.yaml"
    edit(config, re.search(r"^base: .*", config.read_text(), re.M)[0], "base: folders")
    run(folders, config=config)
    assert min(errors(folders / "exp" / paper).values()) < 0.4
    assert expected in (folders / "exp" / paper / "report.html").read_text()
    assert not (folders / "exp" / paper / "recognisers/en").exists()


def test_two_languages_with_two_speakers_each_are_enough(tmp_path):
    experiment = project_of(tmp_path, ["aa", "no"], speakers=2, takes=4) / "exp/folders"
    assert errors(experiment)["best"] < 0.3
    assert "Left out: the suites need three or more languages" in (experiment / "report.html").read_text()
