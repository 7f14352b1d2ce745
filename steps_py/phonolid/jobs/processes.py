"""Child processes that never outlive the block that started them."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

TICK_SECONDS = 0.2
_GRACE_SECONDS = 5


@contextlib.contextmanager
def started(
    command: Sequence[str], log: Path, environment: dict[str, str], stdin: int = subprocess.DEVNULL
) -> Iterator[subprocess.Popen[bytes]]:
    """The child leads its own process group, so that stopping it stops what it started."""
    with log.open("ab") as output:
        process = subprocess.Popen(
            command,
            stdin=stdin,
            stdout=output,
            stderr=output,
            env=os.environ | environment,
            start_new_session=True,
        )
    with process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGTERM)  # gives a cluster launcher the chance to cancel its jobs
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(_GRACE_SECONDS)
                os.killpg(process.pid, signal.SIGKILL)


def ending(status: int) -> str:
    if status == -signal.SIGKILL:
        return "it was killed, perhaps for lack of memory"
    return f"it got the signal {signal.Signals(-status).name}" if status < 0 else f"it ended with status {status}"
