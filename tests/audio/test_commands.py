"""What a `wav.scp` entry can be."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from phonolid.audio.files import open_audio
from phonolid.audio.source import Source, format_entry, parse_entry
from phonolid.base.errors import AudioError
from support import wait_for

TRIM = "sox -t wav - -t wav - trim 0 5"


def read(entry):
    source = parse_entry(entry)
    with open_audio(source) as audio:
        return np.concatenate(list(audio.blocks(16000, channel=source.channel))), audio.warning


@pytest.mark.parametrize(
    "entry",
    [
        f"sox a.wav -t wav - | {TRIM} |",
        f"ffmpeg -i a.wav -f wav - | {TRIM} |",
        f"ffmpeg -v quiet -i a.wav -f wav - 2>/dev/null | cat | {TRIM} 2>&- |",
        f"cd . && (ffmpeg -v quiet -i a.wav -f wav - | {TRIM}) |",
        f"true '|' \"a|b\" || false; cat a.wav | {TRIM} | cat |",
    ],
)
def test_a_reader_may_stop_early(shell, entry):
    samples, warning = read(entry)
    assert (len(samples), warning) == (5 * 16000, None)


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("cat gone.wav | cat |", "No such file"),
        (f"(head -c 50000 a.wav; echo lost the server >&2; exit 7) | {TRIM} 2>/dev/null |", "lost the server"),
        ("cat a.wav | (head -c 50000; exit 3) |", "exit status 3"),
        ("true |", "it wrote nothing"),
    ],
)
def test_a_stage_that_really_fails_is_an_error(shell, entry, cause):
    with pytest.raises(AudioError, match=f"its command failed .*{cause}"):
        read(entry)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL, signal.SIGINT])
def test_a_command_and_its_audio_do_not_outlive_the_reader(tmp_path, ending):
    (tmp_path / "tmp").mkdir()
    os.mkfifo(tmp_path / "alive")
    script = """
import signal
from phonolid.audio.files import Source, open_audio
signal.signal(signal.SIGINT, signal.default_int_handler)
open_audio(Source("exec 4> alive; echo audio; sleep 100 | sleep 100", is_command=True)).__enter__()
"""
    environment = os.environ | {"TMPDIR": str(tmp_path / "tmp")}
    reader = subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, env=environment, stderr=subprocess.DEVNULL)
    with open(tmp_path / "alive", "rb", buffering=0) as alive:  # it ends when every process that holds it has
        os.set_blocking(alive.fileno(), False)
        reader.send_signal(ending)
        reader.wait(30)
        wait_for(lambda: alive.read() == b"", seconds=30)
    assert not any((tmp_path / "tmp").iterdir())


def test_offsets_in_an_archive(shell):
    first, second = Path("a.wav").read_bytes(), Path("b.wav").read_bytes()
    Path("wav.ark").write_bytes(b"u1 " + first + b"u2 " + second)
    for name, offset in (("a.wav", 3), ("b.wav", len(first) + 6)):
        source = parse_entry(f"{os.path.abspath('wav.ark')}:{offset}")
        assert parse_entry(format_entry(source)) == source
        for entry in (format_entry(source), format_entry(source._replace(channel=0))):
            np.testing.assert_array_equal(read(entry)[0], soundfile.read(name, always_2d=True)[0])
    with pytest.raises(AudioError, match="ends before the offset"):
        read("wav.ark:9999999")
    os.rename("b.wav", "take:3")
    assert parse_entry("take:3") == Source("take:3")


def test_shorten_compressed_mu_law_goes_through_sph2pipe(shell, monkeypatch):
    header = "NIST_1A\n   1024\nsample_coding -s27 ulaw,embedded-shorten-v2.00\nend_head\n"
    Path("x.sph").write_text(header.ljust(1024) + "ajkg")
    Path("tools").mkdir()
    Path("tools/sph2pipe").write_text("#!/bin/sh\ncat b.wav\n")
    Path("tools/sph2pipe").chmod(0o755)
    assert len(read("tools/sph2pipe -f wav -p -c 1 x.sph |")[0]) == 4 * 16000
    entries = ["sph2pipe -f wav -p -c 1 x.sph |", "x.sph", format_entry(Source("x.sph", 0))]
    assert entries[-1].startswith("sph2pipe -f wav -p -c 1 /")
    monkeypatch.setenv("PATH", "")
    for entry in entries:
        with pytest.raises(AudioError, match="needs the LDC's sph2pipe"):
            read(entry)
    monkeypatch.setenv("PATH", os.pathsep.join([os.path.abspath("tools"), os.defpath]))
    assert [len(read(entry)[0]) for entry in entries] == [4 * 16000] * 3
