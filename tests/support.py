"""Run the commands as a user does."""

import csv
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "phonolid"]
SMALL = """
data: {train: data/train, test: data/test}
train: train
test: test
folds: 2
recognisers:
  mono: {train: train, gaussians: 60}
tokenizers:
  plain: {recogniser: mono}
systems:
  prlm: {tokenizers: plain, backend: gaussian}
"""


def phonolid(*arguments, cwd=None, status=0, stdin=b"", env=None):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], cwd=cwd, input=stdin, capture_output=True, env=env and os.environ | env
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def run(folder, *arguments, config="small.yaml", **options):
    return phonolid("run", "--config", config, *arguments, cwd=folder, **options)


def start(folder, *arguments):
    return subprocess.Popen(
        [*COMMAND, "run", "--config", "small.yaml", *arguments],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background jobs ignore Ctrl-C
    )


def read_tsv(path):
    with open(path, encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def scores_of(folder):
    return (folder / "exp/small/scores/prlm/test/scores.tsv").read_text()


def need(program):
    if not shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin"):
        assert not os.environ.get("CI"), f"CI must install {program}"
        pytest.skip(f"{program} is not installed")


def wait_for(condition, seconds=60, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return value


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def stale(folder):
    return set(re.findall(r"would build exp/small/(\S+):", run(folder, "--dry-run").stdout))
