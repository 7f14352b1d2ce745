"""One job: `python -m phonolid.recipe.worker FOLDER JOB` does the tasks there that no other job has taken."""

import logging
import os
import pickle
import select
import signal
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import NamedTuple

from phonolid.base.errors import PhonolidError
from phonolid.base.machine import collect_garbage_seldom, reuse_freed_memory
from phonolid.jobs.local import DRIVER_PIPE
from phonolid.recipe.step import Step

WATCH_SECONDS = 0.25
TASKS_FILE = "tasks.pickle"


class Task(NamedTuple):
    step: Step
    shard: int


def claim_file(folder: Path, task: int) -> Path:
    """Holds the number of the job that took the task, then its progress notes."""
    return folder / f"{task}.claim"


def error_file(folder: Path, task: int) -> Path:
    return folder / f"{task}.error"


def work(folder: Path, job: int) -> bool:
    tasks, quota = pickle.loads((folder / TASKS_FILE).read_bytes())
    for number, task in enumerate(tasks):
        claim = claim_file(folder, number)
        try:
            with claim.open("x") as file:
                print(job, file=file)
        except FileExistsError:
            # A job that the scheduler restarted, or the user started by hand, takes up its own task again.
            if task.step.done_marker(task.shard).exists() or claim.read_text().split()[:1] != [str(job)]:
                continue
        print(f"{task.step.log(task.shard)}", flush=True)
        if not _run(task, claim, error_file(folder, number), f"bash {folder}/job.sh {job}"):
            return False
        quota -= 1
        if not quota or any(folder.glob("*.error")):
            break
    return True


def _run(task: Task, claim: Path, error_path: Path, command: str) -> bool:
    logger = logging.getLogger("phonolid")
    logger.setLevel(logging.INFO)
    logger.handlers = [logging.StreamHandler(), logging.FileHandler(claim, delay=True)]
    job_log = os.dup(2)
    try:
        with task.step.log(task.shard).open("w") as log:
            print(f"# {command}", file=log, flush=True)
            os.dup2(log.fileno(), 2)
        began = time.monotonic()
        task.step.run(task.shard)
        print(f"# Finished in {time.monotonic() - began:.1f} s", file=sys.stderr, flush=True)
        task.step.done_marker(task.shard).touch()
        return True
    except Exception as error:
        expected = isinstance(error, PhonolidError | OSError)
        error_path.write_text(str(error) if expected else f"{type(error).__name__}: {error}", errors="replace")
        if not isinstance(error, PhonolidError):
            traceback.print_exc()
        return False
    finally:
        os.dup2(job_log, 2)
        os.close(job_log)


def _stop_when_abandoned(folder: Path) -> None:
    """End with the driver, or when a later run has removed our tasks, so that two runs never write one file."""
    driver = [sys.stdin] if DRIVER_PIPE in os.environ else []
    while (folder / TASKS_FILE).exists() and not select.select(driver, [], [], WATCH_SECONDS)[0]:
        pass
    os.kill(0 if os.getpgrp() == os.getpid() else os.getpid(), signal.SIGKILL)


def main() -> None:
    folder, job = Path(sys.argv[1]), int(sys.argv[2])
    collect_garbage_seldom()
    reuse_freed_memory()
    threading.Thread(target=_stop_when_abandoned, args=[folder], daemon=True).start()
    sys.exit(0 if work(folder, job) else 1)


if __name__ == "__main__":
    main()
