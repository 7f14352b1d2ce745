"""What is out of date, and bad input."""

import os
import re
import shutil

import numpy as np
import pytest
import soundfile

import synthetic
from phonolid.base import storage
from phonolid.base.errors import PhonolidError
from phonolid.recipe.config.data import Preparation
from phonolid.recipe.config.load import load_experiment
from phonolid.recipe.plan import plan_recipe
from phonolid.recipe.stages.s0_data.prepare import Preparer
from phonolid.recipe.stages.s0_data.sources import Sources
from phonolid.recipe.stages.s3_decode.kaldi_check import KaldiCheck
from support import edit, read_tsv, run, scores_of, stale


def test_tidying_tables_rebuilds_nothing(finished):
    table = finished / "data/train/utt2lang"
    table.write_bytes(
        ("\ufeff" + "\r\n\r\n".join(reversed(table.read_text().replace(" ", " \t").splitlines()))).encode()
    )
    assert stale(finished) == set()


def test_a_changed_setting_rebuilds_only_what_depends_on_it(finished):
    edit(finished / "small.yaml", "backend: gaussian", "backend: {covariance: full}")
    later = {"scores/prlm/test", "experiments/mismatch", "experiments/systems", "report", "export"}
    assert stale(finished) == {"systems/prlm/backend", *later}
    assert (
        "Stage 7 (back ends and calibration) is missing or out of date"
        in run(finished, "--stage", "8", status=1).stderr
    )
    assert "rebuilding, backend.covariance changed" in run(finished, "--stage", "7", "--stop-stage", "7").stdout
    assert not (finished / "exp/small/results.tsv").exists()  # it would describe the old settings


def test_a_replaced_file_or_label_rebuilds_only_what_depends_on_it(finished):
    edit(finished / "data/test/utt2lang", "test_aa0-0 aa", "test_aa0-0 cc")
    labels = {"data/test/labels", "scores/prlm/test", "overlap", "experiments/mismatch", "report"}
    assert stale(finished) == labels
    os.utime(finished / "audio/test_aa0-0.wav")
    assert stale(finished) == labels | {"data/test/audio", "features/test", "tokenizers/plain/decode/test"}


def test_a_deleted_output_is_rebuilt(finished):
    (finished / "exp/small/features/train/feats.0.ark").unlink()
    assert stale(finished) == {"features/train"}


@pytest.mark.parametrize(
    ("failures", "step"), [("-e down", "data/test/audio"), ("-e down -a -e seen", "features/test")]
)
def test_audio_that_could_not_be_read_is_tried_again(finished, small, failures, step):
    """The server is down from the start, or from just after stage 0."""
    command = f"if [ {failures} ]; then exit 1; fi; mkdir -p seen; cat audio/test_aa0-0.wav |"
    edit(finished / "data/test/wav.scp", "audio/test_aa0-0.wav", command)
    (finished / "down").mkdir()
    assert "Cannot read test_aa0-0" in run(finished, status=1).stdout
    assert run(finished, status=1).stdout.startswith("Nothing to do")
    (finished / "down").rmdir()
    output = run(finished).stdout
    assert f"{step}: rebuilding, audio that failed before can now be read" in output and "Stage 2" not in output
    assert scores_of(finished) == scores_of(small) and not (finished / "exp/small/lost.tsv").exists()


def test_force_rebuilds_from_a_stage_even_over_two_runs(finished):
    output = run(finished, "--stage", "6", "--stop-stage", "6", "--force").stdout
    assert "systems/prlm/scorer: rebuilding, as --force asks" in output
    left = stale(finished)
    assert {"systems/prlm/backend", "report", "export"} <= left
    assert not any(name.startswith(("systems/prlm/scorer", "tokenizers", "recognisers")) for name in left)


def test_bad_tables_stop_the_run_before_any_work(project):
    edit(project / "data/train/utt2lang", "train_aa0-1 aa\n", "train_aa0-0 aa\n")
    (project / "audio/test_no1-0.wav").unlink()
    output = run(project, status=1).stderr
    assert (
        "train/utt2lang:2: 'train_aa0-0' is already on line 1" in output
        and "train/wav.scp:2: 'train_aa0-1' has no language" in output
    )
    assert "test/wav.scp:19: there is no file" in output
    assert not (project / "exp/small/data").exists()


def test_awkward_audio_is_used_or_listed(finished):
    """Pipes, segments, long audio, a second channel, no speakers, silence, damage, truncation and training audio."""
    folder = finished / "data/mine"
    folder.mkdir()
    long, speech = synthetic.speak("cc", "new", 0, words=110)[0], synthetic.speak("no", "new", 0)[0]
    soundfile.write(finished / "long one.flac", long, 8000)
    soundfile.write(finished / "right.wav", np.column_stack([0 * speech, speech]), 8000)
    soundfile.write(finished / "silent.wav", np.zeros(8000), 8000)
    shutil.copy(finished / "audio/train_aa0-0.wav", finished / "copy.wav")
    (finished / "bad.wav").write_text("not audio")
    (finished / "cut.wav").write_bytes((finished / "audio/test_no0-0.wav").read_bytes()[:30_000])
    (folder / "wav.scp").write_text(
        "1 cat 'long one.flac' |\n13 right.wav\nsilent silent.wav\nbad bad.wav\ncopy copy.wav\ncut cut.wav\n"
    )
    (folder / "segments").write_text(
        "1_2 1 0 -1\n1_4 1 2 7\n13_1 13 0 -1\nsilent silent 0 1\nbad bad 0 1\né copy 0 -1\ncut cut 0 -1\n"
    )
    (folder / "utt2lang").write_text("1_2 cc\n1_4 cc.north\n13_1 no\nsilent aa\nbad aa\né aa\ncut no\n")
    edit(finished / "small.yaml", "data/test", "data/mine")
    output = run(finished, status=1).stdout
    assert "Cannot read bad: bad.wav" in output and "splits cannot be speaker-disjoint" in output
    lost = {row["utterance"]: row["kind"] for row in read_tsv(finished / "exp/small/lost.tsv")}
    assert lost == {"bad": "unreadable", "cut": "truncated", "silent": "no_speech"}
    assert re.search(r"Read only part of cut: cut.wav: .*1\.9 s", output)
    (result,) = read_tsv(finished / "exp/small/results.tsv")
    assert (result["trials"], float(result["error"])) == ("7", pytest.approx(2 / 7))
    warning, page = (
        "the audio of 1 of its utterances is also in training",
        (finished / "exp/small/report.html").read_text(),
    )
    assert f"{warning}: é" in (finished / "exp/small/run.log").read_text()
    assert warning in page and "é" not in page
    os.utime(finished / "long one.flac")
    assert "features/test" in stale(finished)


def test_the_check_against_kaldi_can_fail(finished, monkeypatch):
    monkeypatch.chdir(finished)
    check = next(
        s for s in plan_recipe(load_experiment(finished / "small.yaml"), Sources()).steps if isinstance(s, KaldiCheck)
    )
    grammars, names = storage.load(check.graphs.folder / "grammars.zip")
    storage.save(check.graphs.folder / "grammars.zip", (grammars - 0.05, names))
    with pytest.raises(PhonolidError, match="but Kaldi's costs"):
        check.run(0)


def test_a_failure_shows_its_cause_and_log(finished):
    (finished / "model").mkdir()
    for name in ("final.mdl", "tree", "phones.txt", "mfcc.conf"):
        (finished / "model" / name).write_text("")
    edit(
        finished / "small.yaml",
        "tokenizers:\n",
        "  mine: {kind: imported, dir: model, mfcc_conf: model/mfcc.conf}\ntokenizers:\n",
    )
    output = run(finished, status=1).stderr
    assert (
        "Kaldi's gmm-copy failed" in output
        and "The log is exp/small/recognisers/mine/model/log/0.log" in output
        and "  | " in output
    )


def test_missing_programs_stop_the_run_at_once(project, tmp_path):
    assert "needs 'sbatch'" in run(project, "--cmd", "slurm", status=1, env={"PATH": ""}).stderr
    assert "has no program" in run(project, status=1, env={"KALDI_ROOT": str(tmp_path)}).stderr
    edit(project / "small.yaml", "gaussians: 60", "pronunciations: espeak")
    assert "needs the program espeak-ng" in run(project, status=1, env={"PATH": ""}).stderr
    assert not (project / "exp/small/data").exists()


def test_a_preparer_never_overwrites_the_users_files(tmp_path):
    (tmp_path / "raw").mkdir()
    script, output = tmp_path / "prepare.py", tmp_path / "out"
    script.write_text(
        "import sys, pathlib\npathlib.Path(sys.argv[1].partition('=')[2], 'wav.scp').write_text('made')\n"
    )

    def preparer():
        return Preparer(Preparation(script=script, output=output), tmp_path / "raw")

    preparer().run()
    assert preparer().why_stale() is None
    assert preparer().why_stale(force=True)
    script.write_text(f"# A comment.\n{script.read_text()}")
    assert preparer().why_stale() is None
    script.write_text(f"{script.read_text()}print()\n")
    assert preparer().why_stale() == "the code changed (prepare)" and preparer().why_stale(ignore_code=True) is None
    (tmp_path / "raw/new.wav").touch()
    assert preparer().why_stale() == "corpus files changed"
    script.write_text("raise SystemExit(1)")
    with pytest.raises(PhonolidError, match="failed"):
        preparer().run()
    assert (output / "wav.scp").read_text() == "made"
    (output / "wav.scp").write_text("mine")
    with pytest.raises(PhonolidError, match="did not make"):
        preparer().run()
    assert (output / "wav.scp").read_text() == "mine"
