import shutil
from pathlib import Path

import pytest

import phonolid
import synthetic
from phonolid.base import storage
from phonolid.kaldi.archives import read_matrices, read_vectors
from phonolid.kaldi.install import ensure_installed
from support import ROOT, SMALL, run


@pytest.fixture(scope="session", autouse=True)
def kaldi():
    ensure_installed()


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    root = tmp_path_factory.mktemp("corpus")
    synthetic.write_corpus(root)
    (root / "small.yaml").write_text(SMALL)
    return root


@pytest.fixture
def project(corpus, tmp_path):
    """A copy of the corpus, under a name that breaks careless scripts."""
    return shutil.copytree(corpus, tmp_path / 'JOB\'s "é" $x, 1:2')


@pytest.fixture(scope="session")
def small(corpus, tmp_path_factory):
    """An undisturbed run of the small configuration."""
    folder = shutil.copytree(corpus, tmp_path_factory.mktemp("small") / "project")
    run(folder, "--nj", "2")
    return folder


@pytest.fixture
def finished(small, tmp_path):
    """A copy of that run, to change."""
    return shutil.copytree(small, tmp_path / "moved")


@pytest.fixture(scope="session")
def tiny(corpus, tmp_path_factory):
    """The experiment folder of a run with every kind of part."""
    folder = shutil.copytree(corpus, tmp_path_factory.mktemp("tiny") / "my project")
    (folder / "lexicon.txt").write_text("".join(f"{word.upper()} {' '.join(word)}\n" for word in synthetic.WORDS["aa"]))
    run(folder, config=ROOT / "tests/tiny.yaml")
    return folder / "exp/tiny"


@pytest.fixture(scope="session")
def bundle():
    """That run's model as the release exported it, which saves the run."""
    return ROOT / "tests/system/released/linear.zip"


@pytest.fixture(scope="session")
def exported(tiny):
    return tiny / "model.zip"


@pytest.fixture(scope="session")
def recogniser(small):
    return storage.load(small / "exp/small/recognisers/mono/model/recogniser.zip")


@pytest.fixture(scope="session")
def utterances(small):
    """The features of a few test utterances, by key."""
    folder = small / "exp/small/features/test"
    is_speech = dict(read_vectors(folder / "vad.0.ark"))
    return {key: rows[is_speech[key] > 0] for key, rows in list(read_matrices(folder / "feats.0.ark"))[::4]}


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A copy of the package to edit, which the commands then run."""
    copy = shutil.copytree(Path(phonolid.__file__).parent, tmp_path / "source/phonolid")
    monkeypatch.setenv("PYTHONPATH", str(copy.parent))
    return copy
