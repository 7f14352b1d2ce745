import subprocess

import numpy as np
import pytest
import soundfile

from support import need


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """Runs commands beside `a.wav` (10 s at 400 Hz), `b.wav` (4 s at 1,000 Hz) and a rising `sweep.wav`."""
    need("ffmpeg")
    need("sox")
    monkeypatch.chdir(tmp_path)
    time = np.arange(10 * 16000) / 16000
    soundfile.write("a.wav", 0.3 * np.sin(2 * np.pi * 400 * time), 16000)
    soundfile.write("b.wav", 0.3 * np.sin(2 * np.pi * 1000 * time[: 4 * 16000]), 16000)
    soundfile.write("sweep.wav", 0.3 * np.sin(2 * np.pi * (200 + 100 * time) * time), 16000)

    def run(command):
        subprocess.run(["bash", "-ec", command.replace("ffmpeg", "ffmpeg -nostdin -v error -y")], check=True)

    return run
