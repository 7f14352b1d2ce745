"""Share the shards of some steps among jobs, show their progress, and explain a failure."""

import math
import os
import pickle
import shlex
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from phonolid.base.errors import PhonolidError
from phonolid.base.files import remove, write_lines
from phonolid.base.machine import ONE_THREAD
from phonolid.jobs.array import JobArray, Launcher
from phonolid.recipe.engine.step import Step
from phonolid.recipe.engine.worker import TASKS_FILE, WATCH_SECONDS, Task, claim_file, error_file

_LOG_LINES_SHOWN = 12
_SECONDS_BETWEEN_PLAIN_LINES = 30
_SHARED_DISK_DELAY_SECONDS = 60
_JOB_VARIABLES = """PATH PYTHONPATH KALDI_ROOT ESPEAK_DATA_PATH NUMBA_CACHE_DIR XDG_CACHE_HOME PHONOLID_ENCODER HF_HOME
HF_HUB_CACHE HF_HUB_OFFLINE""".split()
"""Kaldi's launchers pass on only PATH, so the job's script sets these. No token is among them, since it is a file."""


class Dispatcher:
    def __init__(self, launcher: Launcher, folder: Path, jobs: int) -> None:
        self._launcher, self._folder, self._jobs = launcher, folder, jobs

    def stop_leftovers(self) -> None:
        if waves := list(self._folder.glob(f"*/{TASKS_FILE}")):
            self._launcher.cancel_leftovers()
            for tasks_file in waves:
                tasks_file.unlink()
            time.sleep(4 * WATCH_SECONDS)
        remove(self._folder)

    def build(self, steps: Sequence[Step]) -> None:
        """Build steps of one kind whose inputs are finished."""
        ordered = sorted(steps, key=lambda step: -step.cost())
        if shards := [(step, shard) for step in ordered for shard in step.begin()]:
            threads = max(1, min(max(step.threads for step in steps), self._jobs // len(shards)))
            cost = sum(step.cost() for step, _ in shards)
            tasks = [Task(step, shard, max(threads, self._fair_threads(step, cost))) for step, shard in shards]
            self._folder.mkdir(parents=True, exist_ok=True)
            folder = Path(os.path.relpath(tempfile.mkdtemp(prefix=f"{steps[0].kind}-", dir=self._folder)))
            array = JobArray(folder, min(len(tasks), self._jobs // threads), steps[0].kind, threads)
            _write_job(array, tasks)
            with _Progress(array, tasks) as progress:
                endings = self._launcher.run(array, progress.refresh_from_disk)
                deadline = time.monotonic() + _SHARED_DISK_DELAY_SECONDS
                progress.refresh_from_disk()
                while progress.waiting and not endings and time.monotonic() < deadline:
                    time.sleep(1)
                    progress.refresh_from_disk()
            if progress.waiting:
                raise PhonolidError(_explain(array, tasks, progress.waiting, endings))
            remove(folder)
        for step in steps:
            step.finish()

    def _fair_threads(self, step: Step, total_cost: float) -> int:
        """On one machine, a task with most of the work borrows cores, or it would end long after the others."""
        if not (self._launcher.shares_cores and total_cost):
            return 1
        return min(step.threads, math.ceil(self._jobs * step.cost() / total_cost))


def _write_job(array: JobArray, tasks: list[Task]) -> None:
    # A job takes at most twice its share, so that the first to start on a busy cluster keeps to its time limit.
    quota = math.ceil(2 * len(tasks) / array.count)
    (array.folder / TASKS_FILE).write_bytes(pickle.dumps((tasks, quota)))
    variables = ONE_THREAD | {name: os.environ[name] for name in _JOB_VARIABLES if name in os.environ}
    worker = shlex.join([sys.executable, "-P", "-m", "phonolid.recipe.engine.worker", str(array.folder)])
    write_lines(
        array.script,
        [
            "#!/bin/bash",
            f"cd {shlex.quote(os.getcwd())} || exit",
            *(f"export {name}={shlex.quote(value)}" for name, value in variables.items()),
            f'printf "# bash %q %s\\n" {shlex.quote(str(array.script))} "$1"',
            f'exec {worker} "$1"',
        ],
    )


class _Progress(tqdm):
    """A bar on a terminal, and an occasional line in a log."""

    def __init__(self, array: JobArray, tasks: list[Task]) -> None:
        self._array, self._tasks = array, tasks
        self.waiting = list(range(len(tasks)))
        self._on_terminal = sys.stderr.isatty()
        self._last_line = time.monotonic()
        shape = "  {desc} {n}/{total} " + ("|{bar:20}| " if self._on_terminal else "") + "{elapsed}{postfix}"
        super().__init__(
            desc=array.kind, total=len(tasks), leave=False, bar_format=shape, delay=1 if self._on_terminal else math.inf
        )

    def refresh_from_disk(self) -> None:
        claimed = {int(path.stem) for path in self._array.folder.glob("*.claim")}
        self.waiting = [n for n in self.waiting if n not in claimed or not _is_done(self._tasks[n])]
        running = [(n, _claim(self._array, n)) for n in self.waiting if n in claimed][:3]
        notes = [f"{self._tasks[n].step.folder.parent.name}: {lines[-1]}" for n, lines in running if len(lines) > 1]
        self.n = len(self._tasks) - len(self.waiting)
        self.set_postfix_str(", ".join(notes), refresh=False)
        self.update(0)
        if not self._on_terminal and time.monotonic() - self._last_line > _SECONDS_BETWEEN_PLAIN_LINES:
            self._last_line = time.monotonic()
            print(self, file=sys.stderr, flush=True)


def _is_done(task: Task) -> bool:
    return task.step.done_marker(task.shard).exists()


def _claim(array: JobArray, task: int) -> list[str]:
    path = claim_file(array.folder, task)
    return path.read_text(errors="replace").splitlines() if path.exists() else []


def _explain(array: JobArray, tasks: list[Task], unfinished: list[int], endings: dict[int, str]) -> str:
    """Of the failures, one that left a message, or else one that was cut short, or else one never begun."""
    number = min(unfinished, key=lambda n: (not error_file(array.folder, n).exists(), not _claim(array, n)))
    step, shard, _ = tasks[number]
    claim, error = _claim(array, number), error_file(array.folder, number)
    job = int(claim[0]) if claim else min(endings, default=1)
    cause = (error.read_text() if error.exists() else "") or endings.get(job, "its job ended without finishing it")
    if not os.statvfs(array.folder).f_bavail:
        cause = "the disk is full. Free some space."
    log = step.log(shard) if claim and step.log(shard).exists() else array.log(job)
    lines = log.read_text(errors="replace").splitlines()[-_LOG_LINES_SHOWN:] if log.exists() else []
    tail = [f"The log is {log}. Its last lines:", *(f"  | {line[:300]}" for line in lines)] if lines else []
    return "\n".join([f"{step.folder} failed: {cause}", *tail, "Finished work is kept; run again to resume."])
