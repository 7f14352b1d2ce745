"""What every launcher is given: one script, to be run once for each job number."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Protocol

from pydantic import Field

from phonolid.base.settings import Settings

StepKind = Literal["data", "features", "recogniser", "network", "decode", "fit", "evaluate"]
Memory = Annotated[str, Field(pattern=r"^\d+[KMGT]?B?$", description="an amount such as 4G or 500M")]
Time = Annotated[str, Field(pattern=r"^(\d+-)?\d+(:\d+){0,2}$", description="a time limit such as 4:00:00 or 2-00")]


class Resources(Settings):
    memory: Memory | None = None
    time: Time | None = None


class JobSettings(Settings):
    """How to submit to Slurm. None of it changes a result."""

    memory: Memory = "4G"
    time: Time = "4:00:00"
    steps: dict[StepKind, Resources] = {}
    max_running: int | None = Field(None, ge=1)
    sbatch: tuple[str, ...] | str = ()


@dataclass(frozen=True)
class JobArray:
    folder: Path
    """Holds `job.sh`, which takes a job number from 1 to `count`. Job N logs to `N.log` there."""
    count: int
    kind: StepKind
    threads: int = 1

    @property
    def script(self) -> Path:
        return self.folder / "job.sh"

    def log(self, job: int) -> Path:
        return job_log(self.folder, job)


def job_log(folder: Path, job: int) -> Path:
    return folder / f"{job}.log"


class Launcher(Protocol):
    shares_cores: bool
    """Whether its jobs share one machine, so that one may use the cores of another."""

    def run(self, array: JobArray, tick: Callable[[], None]) -> dict[int, str]:
        """Block until every job has finished, calling `tick` meanwhile. Returns how each failed job ended, if known."""

    def close(self) -> None:
        """After this no job is left, even if `run` raised an exception or was interrupted."""

    def cancel_leftovers(self) -> None:
        """Stop the jobs of a driver that was killed."""
