"""What a one-machine Slurm cannot show: several clusters, and nodes of several sizes."""

import os

import pytest

from phonolid.jobs.array import JobArray, JobSettings
from phonolid.jobs.slurm import SlurmLauncher

REPLIES = {
    "sbatch": "7;far",
    "squeue": "CLUSTER: far\n7_0 TIMEOUT None",
    "scancel": "",
    "scontrol": "MaxArraySize = 10",
    "sinfo": "CLUSTER: far\nlogin 1\nmain* 2\nmain* 4\nlarge 64",
}


@pytest.fixture
def calls(tmp_path, monkeypatch):
    for program, reply in REPLIES.items():
        (tmp_path / program).write_text(f'#!/bin/sh\necho {program} "$@" >> {tmp_path}/calls\necho "{reply}"\n')
        (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return lambda: (tmp_path / "calls").read_text().splitlines()


@pytest.mark.parametrize("option", ["--clusters=far", "-M far", "-Mfar"])
def test_every_call_goes_to_the_named_cluster(calls, tmp_path, option):
    launcher = SlurmLauncher(JobSettings(sbatch=option), tmp_path)
    launcher.cancel_leftovers()
    assert "7_0 as TIMEOUT" in launcher.run(JobArray(tmp_path, 1, "fit"), lambda: None)[1]
    assert {call.split()[0] for call in calls()} == set(REPLIES) and all("far" in call for call in calls())
    assert all(" --all " in call for call in calls() if call.startswith("squeue"))


@pytest.mark.parametrize(("option", "cores"), [("", 4), ("--partition=large", 8), ("-p large,login", 1)])
def test_cores_are_capped_by_the_jobs_partition(calls, tmp_path, option, cores):
    SlurmLauncher(JobSettings(sbatch=option), tmp_path).run(JobArray(tmp_path, 1, "fit", threads=8), lambda: None)
    assert f"--cpus-per-task={cores} " in next(call for call in calls() if call.startswith("sbatch"))
