"""Runs that are killed, run out of disk, or go through another launcher end with the same results."""

import json
import resource
import subprocess

from phonolid.base.files import write_json
from support import COMMAND, edit, run, scores_of, start, wait_for

LAUNCHER = r"""#!/bin/bash
# As Kaldi's launchers do: options, JOB=1:N, a log, and words that are joined, edited and run with only PATH.
while [[ $1 == --* ]]; do shift 2; done
last=${1#*:} log=$2; shift 2
for job in $(seq "$last"); do env -i PATH="$PATH" bash -c "( ${*//JOB/$job} ) > ${log//JOB/$job} 2>&1" || exit 1; done
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_run_that_is_killed_again_and_again_resumes(project, small):
    data, experiment = contents(project / "data"), project / "exp/small"
    for step in (
        "data/train/audio",
        "features/train",
        "recognisers/mono/model",
        "tokenizers/plain/decode/train",
        "report",
    ):
        kept = {path: path.stat().st_mtime_ns for path in project.rglob("stamp.json")}
        with start(project) as driver:
            wait_for((experiment / step / "log/0.log").exists, seconds=300, pause=0.001)
            driver.kill()
        assert (experiment / step / "started.json").exists() and not (experiment / step / "stamp.json").exists()
        assert kept == {path: path.stat().st_mtime_ns for path in kept}
    assert "report: rebuilding, interrupted" in run(project, "--nj", "1").stdout
    assert scores_of(project) == scores_of(small)
    assert (project / "exp/small/model.zip").read_bytes() == (small / "exp/small/model.zip").read_bytes()
    assert contents(project / "data") == data
    assert not list(project.rglob("*.partial")) and not list(project.rglob("work-*"))


def test_a_run_that_cannot_write_resumes(project, small):
    for limit in (2_000, 300_000, 1_500_000):  # in turn: an index, the features, and Kaldi's files
        done = subprocess.run(
            [*COMMAND, "run", "--config", "small.yaml"],
            cwd=project,
            capture_output=True,
            text=True,
            preexec_fn=lambda limit=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        )
        assert done.returncode == 1 and done.stderr.startswith("Error:"), done.stderr
    run(project, "--nj", "5")
    assert scores_of(project) == scores_of(small)


def test_finished_shards_are_kept(finished, small):
    scorer = finished / "exp/small/systems/prlm/scorer"
    stamp = (scorer / "stamp.json").read_text()
    (scorer / "stamp.json").unlink()
    (scorer / "held_out.1.npy").unlink()
    (scorer / "done").mkdir()
    (scorer / "done/1").touch()
    write_json(scorer / "started.json", json.loads(stamp)["result"])
    kept = (scorer / "held_out.0.npy").stat().st_mtime_ns
    assert "rebuilding, interrupted" in run(finished).stdout
    assert (scorer / "held_out.0.npy").stat().st_mtime_ns == kept and (scorer / "stamp.json").read_text() == stamp


def test_a_second_run_is_refused_while_the_first_is_alive(project):
    with start(project) as first:
        wait_for(lambda: list(project.glob("exp/small/jobs/*")))
        assert "Another run is already working in exp/small" in run(project, status=1).stderr
        first.terminate()
        assert "Interrupted" in first.stdout.read()


def test_a_kaldi_launcher_gives_the_same_results(project, small, tmp_path):
    launcher = tmp_path / "queue.pl"
    launcher.write_text(LAUNCHER)
    launcher.chmod(0o755)
    command = 'echo "$HF_HOME $HF_HUB_OFFLINE $PHONOLID_ENCODER" > seen; cat audio/test_aa0-0.wav |'
    edit(project / "data/test/wav.scp", "audio/test_aa0-0.wav", command)
    variables = {"HF_HOME": "my models", "HF_HUB_OFFLINE": "1", "PHONOLID_ENCODER": "encoder"}
    run(project, "--cmd", f"{launcher} --mem 4G", "--nj", "2", env=variables)
    assert (project / "seen").read_text() == "my models 1 encoder\n"
    assert scores_of(project) == scores_of(small)
