"""Run jobs as Slurm job arrays."""

import contextlib
import getpass
import hashlib
import re
import shlex
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from phonolid.base.errors import PhonolidError
from phonolid.jobs.array import JobArray, JobSettings, Resources
from phonolid.jobs.slurm_site import SlurmSite, call

_ENDED = set("BOOT_FAIL CANCELLED COMPLETED DEADLINE FAILED NODE_FAIL OUT_OF_MEMORY PREEMPTED TIMEOUT".split())
_REMEDIES = {"TIMEOUT": "; raise `time` under `jobs`", "OUT_OF_MEMORY": "; raise `memory` under `jobs`"}
_NEVER_STARTS = re.compile(r"PENDING (Partition(?:Config|TimeLimit|NodeLimit)|BadConstraints|\w*Max\w*PerJob\w*)")
_EVERY_JOB = ("--all", "--states=all", "--array", "--noheader", "--format=%i %T %r")
"""`--all` shows hidden partitions."""
_LONGEST_POLL_SECONDS = 15
_PATIENCE_SECONDS = 600
"""For how long the controller may be unreachable."""


class SlurmLauncher:
    shares_cores = False

    def __init__(self, settings: JobSettings, experiment: Path) -> None:
        for program in ("sbatch", "squeue", "scancel", "scontrol", "sinfo"):
            if not shutil.which(program):
                raise PhonolidError(
                    f"--cmd slurm needs '{program}', which is not on PATH. Load Slurm, or use --cmd local."
                )
        self._settings = settings
        options = [settings.sbatch] if isinstance(settings.sbatch, str) else settings.sbatch
        self._extra = [word for option in options for word in shlex.split(option)]
        self._site = SlurmSite(self._extra)
        # Jobs are found by name, so even one submitted just before the driver was killed can be cancelled.
        self._name = f"phonolid-{hashlib.sha256(bytes(experiment.resolve())).hexdigest()[:12]}"
        self._filters = [f"--name={self._name}", f"--user={getpass.getuser()}"]

    def run(self, array: JobArray, tick: Callable[[], None]) -> dict[int, str]:
        failures = {}
        size = self._site.largest_array()
        try:
            for offset in range(0, array.count, size):  # one part after another, so that the cap on running jobs holds
                job_id = self._submit(array, offset, min(size, array.count - offset))
                for name, state in self._wait(tick).items():
                    array_id, _, index = name.partition("_")
                    if array_id == job_id and index.isdigit() and state != "COMPLETED":
                        failures[offset + int(index) + 1] = (
                            f"Slurm reports job {name} as {state}{_REMEDIES.get(state, '')}"
                        )
        except BaseException:
            with contextlib.suppress(PhonolidError):
                self._site.ask("scancel", *self._filters)
            raise
        return failures

    def cancel_leftovers(self) -> None:
        self._site.ask("scancel", *self._filters)
        self._wait(lambda: None)

    def close(self) -> None:
        """No job outlives `run`."""

    def _submit(self, array: JobArray, offset: int, count: int) -> str:
        settings = self._settings
        resources = settings.steps.get(array.kind, Resources())
        options = [
            *([] if self._site.sets_memory else [f"--mem={resources.memory or settings.memory}"]),
            f"--time={resources.time or settings.time}",
            f"--cpus-per-task={self._site.cores_for(array.threads)}",
            *self._extra,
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
            return call(["sbatch", "--parsable", *options], script).split()[-1].split(";")[0]
        except PhonolidError as error:
            raise PhonolidError(f"Slurm rejected the jobs. {error}\nCheck `jobs` in the configuration.") from None

    def _wait(self, tick: Callable[[], None]) -> dict[str, str]:
        """The final state of each job that Slurm still remembers."""
        began = answered = time.monotonic()
        while True:
            try:
                listing = self._site.ask("squeue", *_EVERY_JOB, *self._filters)
            except PhonolidError:
                if time.monotonic() - answered > _PATIENCE_SECONDS:
                    raise
            else:
                answered, states = time.monotonic(), dict(line.split()[:2] for line in listing)
                if _ENDED.issuperset(states.values()):
                    return states
                if never := _NEVER_STARTS.search("\n".join(listing)):
                    raise PhonolidError(
                        f"Slurm can never start the jobs ({never[1]}). Check `jobs` in the configuration."
                    )
            tick()
            time.sleep(min(0.3 + (time.monotonic() - began) / 20, _LONGEST_POLL_SECONDS))
