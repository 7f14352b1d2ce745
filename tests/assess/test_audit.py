import json

import pytest
from click.testing import CliRunner

import phonolid
from phonolid.assess.labels import model_language
from phonolid.cli.audit import audit


def run(*arguments):
    return CliRunner().invoke(audit, [*map(str, arguments), "--jobs", "1"])


def test_the_wrong_label_comes_first_and_what_cannot_be_judged_last(table, bundle):
    files = phonolid.audit(table, model=bundle, jobs=1)
    assert [file.verdict for file in files] == ["wrong", *["ok"] * 5, "no_speech", "error", "unknown_label"]
    assert (files[0].file, files[0].claimed, files[0].likelier) == ("no2.wav", "aa", "no")
    assert [file.probability for file in files[:6]] == sorted(file.probability for file in files[:6])
    assert (files[-1].file, files[-1].claimed, files[-1].probability) == ("b1 1.wav", "b1", None)


def test_formats(table, bundle):
    done = run(table, "--model", bundle, "--format", "jsonl")
    assert done.exit_code == 1 and "no (1)" in done.stderr and "1 of the inputs could not be read" in done.stderr
    files = [json.loads(line)["file"] for line in done.stdout.splitlines()]
    rows = run(table, "--model", bundle, "--format", "tsv").stdout.splitlines()
    assert len(files) == 9 and [row.split("\t")[0] for row in rows] == ["file", *files]
    assert run(table, "--model", bundle).stdout.splitlines()[1].split()[:2] == ["wrong", "aa"]


def test_a_sibling_language_bears_a_label_out(table, bundle, tmp_path):
    (tmp_path / "table.csv").write_text("path,language\nno1.wav,nn\nmissing.wav,nn\n")
    files = phonolid.audit(tmp_path / "table.csv", audio_dir=table.parent, model=bundle, jobs=1)
    assert [file.verdict for file in files] == ["ok", "error"]


@pytest.mark.parametrize(("label", "language"), [("Urdu", "hi"), ("hin", "hi"), ("sr", "sr"), ("bn", None)])
def test_labels_that_the_model_lacks(label, language):
    assert model_language(label, ["hi", "hr", "sr"]) == language
