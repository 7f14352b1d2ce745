import os
import signal
import subprocess
import sys

import pytest

from phonolid import PhonolidError
from phonolid.base.parallel import in_processes
from support import wait_for

SLEEPERS = """
import signal, sys, tempfile, time
from phonolid.base.parallel import in_processes
def sleep(_):
    with tempfile.NamedTemporaryFile(dir=sys.argv[1]):
        time.sleep(600)
signal.signal(signal.SIGTERM, signal.default_int_handler)
list(in_processes(sleep, range(20), 2))
"""


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_workers_clean_up_when_their_parent_ends(tmp_path, ending):
    with subprocess.Popen([sys.executable, "-c", SLEEPERS, tmp_path], stderr=subprocess.PIPE) as process:
        wait_for(lambda: len(os.listdir(tmp_path)) == 2)
        process.send_signal(ending)
        process.communicate(timeout=60)  # the pipe closes when the last worker has gone
    assert not os.listdir(tmp_path)


def test_a_killed_worker_is_a_clear_error():
    with pytest.raises(PhonolidError, match="was killed"):
        list(in_processes(lambda _: os.kill(os.getpid(), signal.SIGKILL), range(4), 2))
