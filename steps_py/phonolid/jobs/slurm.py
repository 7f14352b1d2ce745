"""Run jobs as Slurm job arrays."""

import getpass
import hashlib
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from phonolid.base.errors import PhonolidError
from phonolid.jobs.array import JobArray, JobSettings, Resources

_ENDED = set("BOOT_FAIL CANCELLED COMPLETED DEADLINE FAILED NODE_FAIL OUT_OF_MEMORY PREEMPTED TIMEOUT".split())
_REMEDIES = {"TIMEOUT": "; raise `time` under `jobs`", "OUT_OF_MEMORY": "; raise `memory` under `jobs`"}
_NEVER_STARTS = re.compile(r"PENDING (Partition(?:Config|TimeLimit|NodeLimit)|BadConstraints|\w*Max\w*PerJob\w*)")
_LONGEST_POLL_SECONDS = 15
_PATIENCE_SECONDS = 600
"""For how long the controller may be unreachable."""


class SlurmLauncher:
    def __init__(self, settings: JobSettings, experiment: Path) -> None:
        for program in ("sbatch", "squeue", "scancel", "scontrol", "sinfo"):
            if not shutil.which(program):
                raise PhonolidError(
                    f"--cmd slurm needs '{program}', which is not on PATH. Load Slurm, or use --cmd local."
                )
        self._settings = settings
        # Jobs are found by name, so even one submitted just before the driver was killed can be cancelled.
        self._name = f"phonolid-{hashlib.sha256(bytes(experiment.resolve())).hexdigest()[:12]}"
        self._mine = [f"--name={self._name}", f"--user={getpass.getuser()}"]

    def run(self, array: JobArray, tick: Callable[[], None]) -> dict[int, str]:
        failures = {}
        size = _largest_array()
        try:
            for offset in range(0, array.count, size):  # one part after another, so that the cap on running jobs holds
                job_id = self._submit(array, offset, min(size, array.count - offset))
                for name, state in self._wait(tick).items():
                    own, _, index = name.partition("_")
                    if own == job_id and index.isdigit() and state != "COMPLETED":
                        failures[offset + int(index) + 1] = (
                            f"Slurm reports job {name} as {state}{_REMEDIES.get(state, '')}"
                        )
        except BaseException:
            subprocess.run(["scancel", *self._mine], capture_output=True, start_new_session=True)
            raise
        return failures

    def cancel_leftovers(self) -> None:
        _call(["scancel", *self._mine])
        self._wait(lambda: None)

    def close(self) -> None:
        """No job outlives `run`."""

    def _submit(self, array: JobArray, offset: int, count: int) -> str:
        settings = self._settings
        own = settings.steps.get(array.kind, Resources())
        extra = [settings.sbatch] if isinstance(settings.sbatch, str) else settings.sbatch
        options = [
            f"--mem={own.memory or settings.memory}",
            f"--time={own.time or settings.time}",
            f"--cpus-per-task={min([array.threads, *_cores_of_nodes()])}",
            *(word for option in extra for word in shlex.split(option)),
            f"--job-name={self._name}",
            f"--array=0-{count - 1}" + (f"%{settings.max_running}" if settings.max_running else ""),
            f"--output={str(array.folder.absolute()).replace('%', '%%')}/slurm-%A_%a.log",
        ]
        script = (
            f"#!/bin/bash\njob=$((SLURM_ARRAY_TASK_ID + {offset + 1}))\ncd "
            f"{shlex.quote(str(array.folder.absolute()))}\n"
            f'exec bash {array.script.name} "$job" >> "$job.log" 2>&1\n'
        )
        try:
            return _call(["sbatch", "--parsable", *options], script).split()[-1].split(";")[0]
        except PhonolidError as error:
            raise PhonolidError(f"Slurm rejected the jobs. {error}\nCheck `jobs` in the configuration.") from None

    def _wait(self, tick: Callable[[], None]) -> dict[str, str]:
        """The final state of each job that Slurm still remembers."""
        began = answered = time.monotonic()
        while True:
            try:
                listing = _call(["squeue", "--noheader", "--array", "--states=all", "--format=%i %T %r", *self._mine])
            except PhonolidError:
                if time.monotonic() - answered > _PATIENCE_SECONDS:
                    raise
            else:
                answered, states = time.monotonic(), dict(line.split()[:2] for line in listing.splitlines())
                if _ENDED.issuperset(states.values()):
                    return states
                if never := _NEVER_STARTS.search(listing):
                    raise PhonolidError(
                        f"Slurm can never start the jobs ({never[1]}). Check `jobs` in the configuration."
                    )
            tick()
            time.sleep(min(0.3 + (time.monotonic() - began) / 20, _LONGEST_POLL_SECONDS))


def _largest_array() -> int:
    limits = re.findall(r"(?:MaxArraySize\s*=\s*|max_array_tasks=)(\d+)", _call(["scontrol", "show", "config"]))
    if (size := min(map(int, limits), default=1000)) == 0:
        raise PhonolidError('This cluster has job arrays turned off. Use a Kaldi launcher: --cmd "slurm.pl".')
    return size


def _cores_of_nodes() -> list[int]:
    return [int(count) for count in re.findall(r"\d+", _call(["sinfo", "--noheader", "--exact", "--format=%c"]))]


def _call(command: list[str], text: str = "") -> str:
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    if done.returncode:
        raise PhonolidError(done.stderr.strip() or f"{command[0]} ended with status {done.returncode}")
    return done.stdout
