"""Run jobs through one of Kaldi's launchers, such as `run.pl`, `queue.pl` or `pbs.pl`."""

import shlex
import shutil
import time
import zlib
from collections.abc import Callable
from pathlib import Path

from phonolid.base.errors import PhonolidError
from phonolid.jobs.array import JobArray
from phonolid.jobs.processes import TICK_SECONDS, ending, started


class KaldiLauncher:
    shares_cores = False

    def __init__(self, command: str) -> None:
        try:
            program, *options = shlex.split(command)
        except ValueError:
            raise PhonolidError(f"--cmd {command!r} is empty or has an unclosed quotation mark.") from None
        if not (found := shutil.which(program) or shutil.which(program, path="utils")):
            raise PhonolidError(
                f"--cmd: there is no program '{program}'. Give 'local', 'slurm', or a Kaldi launcher that is on PATH."
            )
        self._command = [found, *options]

    def run(self, array: JobArray, tick: Callable[[], None]) -> dict[int, str]:
        # Launchers hand their arguments to a shell and replace 'JOB' anywhere, so they only see this plain name.
        link = Path("exp", f".launch-{zlib.crc32(bytes(array.folder.absolute())):08x}")
        link.unlink(missing_ok=True)
        link.symlink_to(array.folder.absolute())
        threads = ["--num-threads", str(array.threads)] if array.threads > 1 else []
        job = [f"JOB=1:{array.count}", f"{link}/JOB.log", "bash", f"{link}/{array.script.name}", "JOB"]
        log = array.folder / "launcher.log"
        try:
            with started([*self._command, *threads, *job], log, {}) as process:
                while (status := process.poll()) is None:
                    tick()
                    time.sleep(TICK_SECONDS)
        finally:
            link.unlink()
        last_words = " ".join(log.read_text(errors="replace").splitlines()[-3:])
        cause = f"{self._command[0]}: {ending(status)}. {last_words}"
        return dict.fromkeys(range(1, array.count + 1), cause) if status else {}

    def cancel_leftovers(self) -> None:
        """Launchers have no way to cancel. Jobs stop by themselves once their folder is gone."""

    def close(self) -> None:
        """No launcher outlives `run`."""
