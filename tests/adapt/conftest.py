import numpy as np
import pytest

from synthetic import write_speech


@pytest.fixture(scope="session")
def write_languages():
    def write(folder, languages, speakers=3, takes=3, words=12):
        """`languages` maps each folder's name to the synthetic language that is spoken in it."""
        for name, language in languages.items():
            for speaker, take in np.ndindex(speakers, takes):
                path = folder / name / f"{name}{speaker}" / f"{take}.wav"
                write_speech(path, language, f"{name}{speaker}", take, words)
        return folder

    return write
