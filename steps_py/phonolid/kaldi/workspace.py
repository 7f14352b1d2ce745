"""Run Kaldi's programs in a scratch folder.

Kaldi's specifiers break on spaces, commas and colons, so programs only ever see short names inside that folder.
"""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from phonolid.base.errors import PhonolidError
from phonolid.base.machine import ONE_THREAD
from phonolid.kaldi.install import find_program

PROGRAMS = """acc-lda acc-tree-stats add-self-loops ali-to-phones ali-to-post align-equal-compiled build-tree
cluster-phones compile-questions compile-train-graphs convert-ali est-lda est-mllt fstarcsort
fstcompile fstcomposecontext fstdeterminizestar fstminimizeencoded fsttablecompose gmm-acc-mllt
gmm-acc-stats-ali gmm-acc-stats-twofeats
gmm-align-compiled gmm-copy gmm-decode-faster gmm-est gmm-init-model gmm-init-mono
gmm-latgen-faster gmm-transform-means latgen-faster-mapped lattice-1best lattice-to-fst
make-h-transducer nbest-to-linear tree-info weight-silence-post""".split()


class Workspace:
    def __init__(self, folder: Path, log: bool = True) -> None:
        """With `log`, each command and its messages go to standard error."""
        self.folder, self._log = folder, log

    def __truediv__(self, name: str) -> Path:
        return self.folder / name

    def link(self, name: str, target: Path) -> None:
        (self / name).unlink(missing_ok=True)
        (self / name).symlink_to(target.absolute())

    def write(self, name: str, lines: Iterable[str]) -> None:
        (self / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")

    def keep(self, folder: Path, *names: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            shutil.copyfile(self / name, folder / name)

    def run(self, pipeline: str) -> str:
        """Run commands joined by ' | ', without a shell, and return the last one's output. Any failure raises."""
        commands = [command.split() for command in pipeline.split(" | ")]
        with ExitStack() as stack:
            messages = stack.enter_context(tempfile.TemporaryFile("a+", errors="replace"))
            processes: list[subprocess.Popen[bytes]] = []
            for program, *arguments in commands:
                previous = processes[-1].stdout if processes else None
                process = subprocess.Popen(
                    [find_program(program), *arguments],
                    cwd=self.folder,
                    env=os.environ | ONE_THREAD,
                    stdin=previous or subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=messages,
                )
                processes.append(stack.enter_context(process))
                if previous:
                    previous.close()
            output, _ = processes[-1].communicate()
            statuses = [process.wait() for process in processes]
            messages.seek(0)
            log = messages.read()
        if self._log:
            print(f"# (cd {shlex.quote(str(self.folder))} && {pipeline})\n{log}", end="", file=sys.stderr, flush=True)
        failed = [
            (status == -signal.SIGPIPE, c[0], status) for c, status in zip(commands, statuses, strict=True) if status
        ]
        if failed:
            _, program, status = min(failed, key=lambda failure: failure[0])
            cause = next((line for line in log.splitlines() if "ERROR" in line or "FATAL" in line), "")
            raise PhonolidError(f"Kaldi's {program} failed with status {status}. {cause}")
        return output.decode(errors="replace")


@contextmanager
def workspace(parent: Path | None = None) -> Iterator[Workspace]:
    """Under `parent`, the folder outlives a failure, so that the logged commands can be run again."""
    with ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix="work-", dir=parent)).absolute()
        if parent is None:
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
        yield Workspace(folder)
        shutil.rmtree(folder)
