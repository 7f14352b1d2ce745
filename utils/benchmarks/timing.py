"""Clocks."""

import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from phonolid.base.errors import PhonolidError

PHONOLID = [sys.executable, "-m", "phonolid"]


class Row(NamedTuple):
    ratio: float
    detail: str


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of the largest process."""

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def processor_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The median processor time of single-threaded work, that of child programs included."""

    def now() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    times = []
    for _ in range(repeats):
        began = now()
        work()
        times.append(now() - began)
    return statistics.median(times)


# A child's peak memory starts at its parent's, so a fresh, small parent measures it.
_METER = """
import os, resource, subprocess, sys, time
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[1])])
began = time.perf_counter()
status = subprocess.call(sys.argv[2:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
sys.exit(status)
"""


def command_usage(command: Sequence[str | Path], cores: int = 1) -> Usage:
    """From start to end by the wall clock, held to that many cores."""
    done = subprocess.run([sys.executable, "-c", _METER, str(cores), *command], capture_output=True, text=True)
    if done.returncode:
        raise PhonolidError(done.stderr.strip()[-500:])
    return Usage(*map(float, done.stdout.split()))


def second_core(command: Sequence[str | Path], what: str) -> Row:
    one, two = (command_usage(command, cores) for cores in (1, 2))
    return Row(one.seconds / two.seconds, f"two cores against one, {what}: {two} against {one}")
