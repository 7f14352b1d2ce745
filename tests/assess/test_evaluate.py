import json
import shutil

import pytest
from click.testing import CliRunner

import phonolid
from phonolid.cli.evaluate import evaluate
from phonolid.cli.identify import identify


def write_output(table, bundle, path, *options):
    arguments = ["--list", table, "--model", bundle, "--jobs", "1", *options]
    path.write_text(CliRunner().invoke(identify, list(map(str, arguments))).stdout)
    return path


def write_results(path, posteriors):
    lines = (
        {"file": name, "status": "ok", "language": max(p, key=p.get), "confidence": max(p.values()), "posteriors": p}
        for name, p in posteriors.items()
    )
    path.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return path


@pytest.fixture(scope="module")
def evaluation(table, bundle):
    return phonolid.evaluate(table, model=bundle, jobs=1)


def test_a_wrong_answer_no_speech_and_a_broken_file_are_errors(evaluation):
    assert (evaluation.trials, evaluation.error, evaluation.no_speech) == (8, 3 / 8, 1)
    assert evaluation.out_of_set == {"b1": 1} and evaluation.rejection.trials == 1 and evaluation.trained_on is None
    assert {name: r.rate for name, r in evaluation.by_language.items()} == {"aa": 1 / 3, "cc": 1 / 3, "no": 1 / 2}
    assert evaluation.by_length["none"].trials == 2 and sum(r.trials for r in evaluation.by_length.values()) == 8
    assert [(c.language, c.answer, c.trials) for c in evaluation.confusions] == [("aa", "no", 1)]
    assert all(low <= evaluation.metrics[name] <= high for name, (low, high) in evaluation.intervals.items())


def test_the_command_and_its_report(table, bundle, tmp_path):
    arguments = [str(table), "--model", str(bundle), "--jobs", "1"]
    done = CliRunner().invoke(evaluate, [*arguments, "--format", "json", "--report", str(tmp_path / "page.html")])
    assert done.exit_code == 1 and "broken.wav" in done.stderr
    assert json.loads(done.stdout)["error"] == 3 / 8 and len(json.loads(done.stdout)["eer_interval"]) == 2
    assert all(text in (tmp_path / "page.html").read_text() for text in ("Error by language", "Detection error"))
    assert "0.3750" in CliRunner().invoke(evaluate, arguments).stdout
    with pytest.raises(phonolid.PhonolidError, match="not a web page"):
        phonolid.evaluate(table, model=bundle, report=table.with_name("aa1.wav"))


def test_identifys_output_gives_the_same_figures(evaluation, table, bundle, tmp_path):
    output = write_output(table, bundle, tmp_path / "out", "--format", "jsonl")
    again = phonolid.evaluate(output, key=table)
    for name in ("error", "eer", "cavg", "cllr"):
        assert again.metrics[name] == pytest.approx(evaluation.metrics[name])
    assert again.by_length == evaluation.by_length and again.answer_error == evaluation.answer_error
    with pytest.raises(phonolid.PhonolidError, match="--key"):
        phonolid.evaluate(output, model=bundle)


@pytest.mark.parametrize("options", [("--format", "tsv", "--timeline"), ("--format", "jsonl", "--top", "2")])
def test_output_without_every_posterior_gives_only_errors(options, table, bundle, tmp_path):
    (tmp_path / "key").write_text("aa1 aa\nno2.wav aa\nsilent cc\ncc1 cc\n")
    found = phonolid.evaluate(write_output(table, bundle, tmp_path / "out", *options), key=tmp_path / "key")
    assert (found.error, found.metrics["cllr"], found.not_in_key) == (0.5, None, 5)


def test_a_trial_is_never_skipped(tmp_path):
    output = write_results(tmp_path / "out", {"a": {"de": 0.9, "en": 0.1}})
    (tmp_path / "key").write_text("a de\nb en\n")
    with pytest.raises(phonolid.PhonolidError, match="'b' is in the key but has no result"):
        phonolid.evaluate(output, key=tmp_path / "key")


def test_standard_forms_of_one_spoken_language(tmp_path):
    hindi = {"hi": 0.5, "ur": 0.3, "hr": 0.2}
    output = write_results(tmp_path / "out", {"a": hindi, "b": hindi, "c": {"hi": 0.1, "ur": 0.1, "hr": 0.8}})
    (tmp_path / "key").write_text("a Hindi\nb ur\nc sr\n")
    found = phonolid.evaluate(output, key=tmp_path / "key")
    assert found.error == 1 / 3 and "count as hr" in found.notes[0] and "the error is 0.0000" in found.notes[1]
    assert phonolid.evaluate(output, key=tmp_path / "key", label_map={"ur": "hi"}).error == 0


@pytest.mark.parametrize(("label", "error"), [("de", 0), ("fr", None)])
def test_a_key_of_one_language(label, error, tmp_path):
    output = write_results(tmp_path / "out", {"a": {"de": 0.7, "en": 0.1, "unknown": 0.2}})
    (tmp_path / "key").write_text(f"a {label}\n")
    found = phonolid.evaluate(output, key=tmp_path / "key")
    assert (found.error, found.metrics["cavg"]) == (error, None) and list(found.lines())


def test_training_audio_is_recognised_under_other_names(table, bundle, tmp_path):
    (tmp_path / "train.csv").write_text("path,language\naa1.wav,aa\ncc1.wav,cc\n")
    phonolid.train(tmp_path / "train.csv", tmp_path / "model", model=bundle, audio_dir=table.parent, jobs=1)
    (tmp_path / "test/aa").mkdir(parents=True)
    for n in (1, 2):
        shutil.copy(table.with_name(f"aa{n}.wav"), tmp_path / f"test/aa/renamed{n}.wav")
    found = phonolid.evaluate(tmp_path / "test", model=tmp_path / "model", jobs=1)
    assert found.trained_on == 1 and "trained on 1 of these" in "".join(found.lines())
