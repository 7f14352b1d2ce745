"""Against a real one-machine Slurm."""

import os
import signal
import subprocess
import tempfile

import pytest

from phonolid.jobs.array import JobArray, JobSettings
from phonolid.jobs.slurm import SlurmLauncher
from support import ROOT, SMALL, need, run, scores_of, start, wait_for


@pytest.fixture(scope="module", autouse=True)
def cluster():
    need("slurmctld")
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        settings = os.environ | {"SLURM_PORT": "16917", "SLURM_MAX_ARRAY_SIZE": "3"}
        subprocess.run([ROOT / "utils/slurm.sh", "start", folder], env=settings, check=True)
        patch.setenv("SLURM_CONF", f"{folder}/slurm.conf")
        yield
        subprocess.run([ROOT / "utils/slurm.sh", "stop", folder], check=True)


def queue(fields="%i", *options):
    return subprocess.run(
        ["squeue", "--noheader", f"--format={fields}", *options], capture_output=True, text=True
    ).stdout.split()


@pytest.fixture
def stuck(project):
    """A project whose first job hangs for as long as the folder `hold` exists."""
    table = project / "data/test/wav.scp"
    table.write_text(
        table.read_text().replace(
            "audio/test_aa0-0.wav", "mkdir -p began; while [ -e hold ]; do sleep 0.1; done; cat audio/test_aa0-0.wav |"
        )
    )
    (project / "hold").mkdir()
    with start(project, "--cmd", "slurm", "--nj", "1", "--stop-stage", "0") as driver:
        wait_for((project / "began").exists)
        yield driver
        driver.kill()


def test_the_recipe_gives_the_same_results(project, small):
    run(project, "--cmd", "slurm", "--nj", "2")
    assert scores_of(project) == scores_of(small)


def test_arrays_are_split_and_get_their_resources(tmp_path):
    array = JobArray(tmp_path, 5, "decode")
    array.script.write_text('squeue -h -j "$SLURM_JOB_ID" -o "%m %l %k" | head -1; [ "$1" != 4 ]')
    settings = JobSettings(time="9", steps={"decode": {"memory": "123M"}}, max_running=2, sbatch=["--comment 'a b'"])
    failures = SlurmLauncher(settings, tmp_path).run(array, lambda: None)
    assert [array.log(job).read_text() for job in range(1, 6)] == ["123M 9:00 a b\n"] * 5
    assert list(failures) == [4] and "FAILED" in failures[4]


def test_jobs_are_waited_for_in_a_hidden_partition_whatever_the_users_filters(tmp_path, monkeypatch):
    monkeypatch.setenv("SQUEUE_PARTITION", "main")
    array = JobArray(tmp_path, 1, "decode")
    array.script.write_text('sleep 1; echo "$SLURM_JOB_PARTITION $SLURM_MEM_PER_CPU"')
    settings = JobSettings(sbatch="-p hidden --mem-per-cpu 77M")
    assert SlurmLauncher(settings, tmp_path).run(array, lambda: None) == {}
    assert array.log(1).read_text() == "hidden 77\n"


def test_a_rejected_submission(project):
    (project / "small.yaml").write_text(SMALL + "jobs: {sbatch: --partition=nowhere}\n")
    output = run(project, "--cmd", "slurm", status=1).stderr
    assert "Slurm rejected the jobs" in output and "invalid partition" in output.lower()


def test_jobs_that_could_never_start_are_not_waited_for(project):
    (project / "small.yaml").write_text(SMALL + "jobs: {time: 9-00}\n")
    assert "can never start the jobs (Partition" in run(project, "--cmd", "slurm", status=1).stderr
    wait_for(lambda: not queue(), 15)


def test_a_failed_task(project):
    for path in project.glob("audio/test_*"):
        path.write_bytes(b"")
    output = run(project, "--cmd", "slurm", "--nj", "1", status=1).stderr
    assert "None of its audio can be read" in output and "log/0.log" in output


def test_a_killed_task(stuck):
    subprocess.run(["scancel", *queue()], check=True)
    assert stuck.wait(60) == 1 and "as CANCELLED" in stuck.stdout.read()


def test_ctrl_c_cancels_the_jobs(stuck):
    assert queue()
    stuck.send_signal(signal.SIGINT)
    assert stuck.wait(60) == 130
    wait_for(lambda: not queue(), 15)
    assert queue("%T", "--states=all", "--sort=-i")[0] == "CANCELLED"


def test_the_next_run_cancels_what_a_killed_driver_left(stuck, project):
    stuck.kill()
    stuck.wait(60)
    (left,) = queue()
    with start(project, "--cmd", "slurm", "--stop-stage", "0") as second:
        wait_for(lambda: queue("%T", "--states=all", f"--jobs={left}") == ["CANCELLED"])
        (project / "hold").rmdir()
        assert second.wait(60) == 0
