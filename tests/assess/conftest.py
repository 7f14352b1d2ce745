import numpy as np
import pytest
import soundfile

from synthetic import RATE, write_speech

LABELS = {
    "aa1.wav": "aa",
    "aa2.wav": "Afar",
    "cc1.wav": "cc",
    "cc2.wav": "cc",
    "no1.wav": "nor",
    "no2.wav": "aa",  # wrong
    "b1 1.wav": "b1",  # not in the model
    "silent.wav": "cc",
    "broken.wav": "no",
}


@pytest.fixture(scope="session")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    for name in list(LABELS)[:-2]:
        write_speech(folder / name, name[:2], name, words=25)
    soundfile.write(folder / "silent.wav", np.zeros(RATE), RATE)
    (folder / "broken.wav").write_text("not audio")
    (folder / "table.csv").write_text(
        "path,language\n" + "".join(f"{name},{label}\n" for name, label in LABELS.items())
    )
    return folder / "table.csv"
