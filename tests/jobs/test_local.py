import os
import signal
from contextlib import closing
from pathlib import Path

from phonolid.jobs.array import JobArray
from phonolid.jobs.local import LocalLauncher
from support import start, wait_for

# It notes its process in each array's folder, and fails or leaves where it finds a file that says so.
JOB = r"""folder=$(dirname "$0")
while echo $$ > "$folder/$1.pid"; do
  [ -e "$folder/fail" ] && exit 3
  [ -e "$folder/leave" ] && exit 0
  printf . >&0
  read -r folder || exit
  folder=${folder//\"/}
done
"""


def launch(launcher, folder, count):
    folder.mkdir(exist_ok=True)
    (folder / "job.sh").write_text(JOB)
    endings = launcher.run(JobArray(folder, count, "data"), lambda: None)
    return endings, [int((folder / f"{n + 1}.pid").read_text()) for n in range(count)]


def state(pid):
    return Path(f"/proc/{pid}/stat").read_text().split()[2] if Path(f"/proc/{pid}").exists() else "gone"


def test_jobs_stay_for_the_next_array_and_one_that_died_is_replaced(tmp_path):
    with closing(LocalLauncher()) as launcher:
        endings, first = launch(launcher, tmp_path / "a", 2)
        assert endings == {} and launch(launcher, tmp_path / "b", 1) == ({}, first[:1])
        os.kill(first[1], signal.SIGKILL)
        wait_for(lambda: state(first[1]) == "Z")
        endings, later = launch(launcher, tmp_path / "c", 3)
        assert endings == {} and later[0] == first[0] and later[1] != first[1]
        (tmp_path / "d").mkdir()
        (tmp_path / "d/fail").touch()
        assert launch(launcher, tmp_path / "d", 1)[0] == {1: "it ended with status 3"}
    assert {state(pid) for pid in first + later} == {"gone"}


def test_a_job_may_leave_when_it_has_finished(tmp_path):
    (tmp_path / "leave").touch()
    with closing(LocalLauncher()) as launcher:
        (endings, first), (later_endings, later) = launch(launcher, tmp_path, 1), launch(launcher, tmp_path / "b", 1)
    assert endings == later_endings == {} and first != later


def test_jobs_end_with_a_driver_that_is_killed(project):
    with start(project) as driver:
        next(line for line in driver.stdout if line.startswith("Stage 2"))
        jobs = Path(f"/proc/{driver.pid}/task/{driver.pid}/children").read_text().split()
        driver.kill()
    assert jobs
    wait_for(lambda: {state(pid) for pid in jobs} <= {"gone", "Z"})
