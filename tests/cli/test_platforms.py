"""The commands that need no Kaldi run with only what Windows offers, and end cleanly."""

import os
import subprocess
import sys

import pytest

from support import COMMAND, wait_for
from synthetic import write_speech

WITHOUT_POSIX = """
import os, select, signal, sys
import filelock, multiprocessing.connection, subprocess  # these choose their calls by platform
for module, names in [
    (signal, "SIGHUP SIGKILL SIGPIPE SIGALRM pthread_kill"),
    (os, "fork killpg setsid getpgid mkfifo sched_getaffinity"),
    (select, "select poll"),
]:
    for name in names.split():
        delattr(module, name)
sys.modules.update(fcntl=None, resource=None)
from phonolid.cli.main import main
main()
"""


def test_train_enroll_and_identify_need_no_posix_calls(bundle, tmp_path):
    def run(*arguments, stdin=b""):
        command = [sys.executable, "-c", WITHOUT_POSIX, *map(str, arguments), "--jobs", "2"]
        done = subprocess.run(command, cwd=tmp_path, input=stdin, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()

    for language in ("aa", "cc", "dd"):
        for speaker in ("s1", "s2"):
            folder = tmp_path / ("new" if language == "dd" else "mine") / language
            write_speech(folder / f"{speaker}.wav", language, speaker, words=20)
    run("train", "mine", "-o", "two.zip", "--model", bundle)
    run("enroll", "new/dd", "--language", "dd", "-o", "three.zip", "--model", "two.zip")
    options = ["--model", "three.zip", "--closed-set", "--timeline", "--format", "tsv"]
    rows = run("identify", "mine", "-", *options, stdin=(tmp_path / "new/dd/s1.wav").read_bytes()).splitlines()
    assert [row.split("\t")[2] for row in rows if "\tok\t" in row] == ["aa", "aa", "cc", "cc", "dd"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_sigterm_leaves_no_process_and_no_temporary_audio(bundle, tmp_path, jobs):
    def is_running(pid):
        return subprocess.run(["ps", "-o", "state=", "-p", pid], capture_output=True).stdout.strip() not in (b"", b"Z")

    (temporary := tmp_path / "tmp").mkdir()
    (pids := tmp_path / "pids").touch()
    command = "sh -c 'echo $$ >> pids; exec sleep 60{}' | cat |"
    (tmp_path / "wav.scp").write_text("".join(f"u{n} {command.format(n)}\n" for n in range(4)))
    arguments = ["identify", "--model", bundle, "--data-dir", ".", "--jobs", str(jobs)]
    with subprocess.Popen([*COMMAND, *arguments], cwd=tmp_path, env=os.environ | {"TMPDIR": str(temporary)}) as process:
        wait_for(lambda: len(pids.read_text().split()) == jobs)
        process.terminate()
        assert process.wait(60)
    wait_for(lambda: not any(map(is_running, pids.read_text().split())))
    assert not os.listdir(temporary)
