"""Run jobs on this machine."""

from collections.abc import Callable
from contextlib import ExitStack

from phonolid.jobs.array import JobArray
from phonolid.jobs.processes import ending, started, wait

DRIVER_PIPE = "PHONOLID_DRIVER_PIPE"
"""Set for a job whose standard input closes when the driver dies."""


class LocalLauncher:
    def run(self, array: JobArray, tick: Callable[[], None]) -> dict[int, str]:
        with ExitStack() as stack:
            processes = {
                job: stack.enter_context(
                    started(["bash", str(array.script), str(job)], array.log(job), {DRIVER_PIPE: "1"})
                )
                for job in range(1, array.count + 1)
            }
            return {job: ending(status) for job, process in processes.items() if (status := wait(process, tick))}

    def cancel_leftovers(self) -> None:
        """Local jobs end with their driver."""
