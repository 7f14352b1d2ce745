"""One job: `python -m phonolid.recipe.engine.worker FOLDER JOB` does the tasks there that no other job has taken."""

import contextlib
import io
import json
import logging
import os
import pickle
import queue
import resource
import signal
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import NamedTuple

from phonolid.base.errors import PhonolidError
from phonolid.base.machine import THREADS_VARIABLE, collect_garbage_seldom, reuse_freed_memory
from phonolid.jobs.array import job_log
from phonolid.jobs.local import DRIVER_SOCKET
from phonolid.recipe.engine.step import Step

WATCH_SECONDS = 0.25
TASKS_FILE = "tasks.pickle"
_MOST_KILOBYTES_TO_STAY = 350_000
"""A job that has grown larger makes way for a fresh one, since not all of its memory would be given back."""


class Task(NamedTuple):
    step: Step
    shard: int
    threads: int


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
            # A job that the scheduler restarted, or the user started by hand, takes up its task again.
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
    saved = os.dup(2)
    try:
        with task.step.log(task.shard).open("w") as log:
            print(f"# {command}", file=log, flush=True)
            os.dup2(log.fileno(), 2)
        began = time.monotonic()
        os.environ[THREADS_VARIABLE] = str(task.threads)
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
        logger.handlers.pop().close()
        os.dup2(saved, 2)
        os.close(saved)


def _die() -> None:
    os.kill(0 if os.getpgrp() == os.getpid() else os.getpid(), signal.SIGKILL)


def _work_once(folder: Path, job: int) -> bool:
    """It ends early if a later run removes its tasks, so that two runs never write one file."""

    def watch() -> None:
        while (folder / TASKS_FILE).exists():
            time.sleep(WATCH_SECONDS)
        _die()

    threading.Thread(target=watch, daemon=True).start()
    return work(folder, job)


def _work_for_driver(folder: Path, job: int) -> bool:
    """One array after another, as `jobs.local` describes, until a task fails or the driver is gone."""
    driver, folders = io.FileIO(sys.stdin.fileno(), "r+", closefd=False), queue.SimpleQueue[Path]()

    def receive() -> None:
        with contextlib.suppress(ConnectionError):
            for line in driver:
                folders.put(Path(json.loads(line)))
        _die()

    threading.Thread(target=receive, daemon=True).start()
    while work(folder, job):
        if resource.getrusage(resource.RUSAGE_SELF).ru_maxrss > _MOST_KILOBYTES_TO_STAY:
            return True
        _print_to(Path(os.devnull))  # NFS cannot remove a folder in which a file is open
        driver.write(b".")
        _print_to(job_log(folder := folders.get(), job))
    return False


def _print_to(path: Path) -> None:
    with path.open("a") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)


def main() -> None:
    collect_garbage_seldom()
    reuse_freed_memory()
    run = _work_for_driver if DRIVER_SOCKET in os.environ else _work_once
    sys.exit(0 if run(Path(sys.argv[1]), int(sys.argv[2])) else 1)


if __name__ == "__main__":
    main()
