"""Run the commands of a `wav.scp`."""

import re
import subprocess
import tempfile
from typing import IO

from phonolid.base.errors import AudioError

_STOPPED_EARLY = 141  # the shell's status for SIGPIPE
# Standard input is a pipe from this process. However this process ends, the pipe closes and the command is killed.
_SUPERVISOR = """
exec 3<&0 </dev/null
{ read -u 3; trap '' TERM; kill -TERM 0; sleep 0.2; kill -KILL 0; } >/dev/null 2>&1 &
bash -o pipefail -c "$1" 3<&-
status=$?
{ kill -KILL $!; wait $!; } 2>/dev/null
exit $status
"""
_QUOTED = r"""'[^']*+'|"(?:\\.|[^"\\])*+"|\\.|\$\{[^}]*+\}"""
_STAGE = rf"""(?:{_QUOTED}|[<>]&|[^|;&()'"\\\#{{}}`])++"""
_FINAL_STAGES = re.compile(rf"{_QUOTED}|\|\||\|(?P<stage>{_STAGE})(?=(?:\|{_STAGE})*+[\s)]*$)")


def run_command(command: str, output: IO[bytes]) -> None:
    """Write a shell pipeline's output to a file. Any stage that fails is an error, unless its reader had enough."""
    arguments = ["bash", "-c", _SUPERVISOR, "bash", _FINAL_STAGES.sub(_reporting_unread_input, command)]
    with tempfile.TemporaryFile() as log:
        try:
            process = subprocess.Popen(
                arguments, stdin=subprocess.PIPE, stdout=output, stderr=log, start_new_session=True
            )
        except FileNotFoundError:
            raise AudioError("its command needs bash; install it, or name audio files in wav.scp") from None
        with process:
            status = process.wait()
        if status not in (0, _STOPPED_EARLY) or not output.seek(0, 2):
            log.seek(max(0, log.seek(0, 2) - 4096))
            lines = log.read().decode(errors="replace").strip().splitlines()
            cause = lines[-1] if lines else f"exit status {status}" if status else "it wrote nothing"
            raise AudioError(f"its command failed ({cause})")


def _reporting_unread_input(match: re.Match[str]) -> str:
    """A stage that leaves input unread says so. The status of the stage before cannot: ffmpeg's is 1 either way."""
    if not (stage := match["stage"]) or stage.isspace():
        return match[0]
    return f"| {{ {stage} && if read -r -n 1 -d ''; then exit {_STOPPED_EARLY}; fi; }}"
