import runpy

import pytest

from phonolid.base.errors import PhonolidError
from support import ROOT

prepare = runpy.run_path(str(ROOT / "local/folders.py"))["prepare"]


def corpus(root, **files_by_speaker):
    for language, counts in files_by_speaker.items():
        for speaker, count in enumerate(counts):
            (folder := root / language / f"{language}{speaker}").mkdir(parents=True)
            for n in range(count):
                (folder / f"{n}.wav").touch()
    return root


def speakers(sets, name, language):
    return {u.speaker for u in sets.get(name, ()) if u.language == language}


def test_speakers_stay_in_one_set(tmp_path):
    sets = prepare(corpus(tmp_path, German=[3] * 10, fra=[2] * 15))
    for language, count in {"de": 10, "fr": 15}.items():
        train, dev, test = (speakers(sets, name, language) for name in ("train", "dev", "test"))
        assert len(train | dev | test) == len(train) + len(dev) + len(test) == count and len(test) == count // 5


@pytest.mark.parametrize("counts", [[2], [3], [10], [1, 1], [6, 6], [9, 1], [4, 4, 4], [1, 1, 1], [5, 5, 5, 5]])
def test_a_language_with_few_speakers_is_still_trained_on(tmp_path, capsys, counts):
    sets = prepare(corpus(tmp_path, de=[3] * 10, fr=counts))
    assert sorted(u.id for clips in sets.values() for u in clips) == sorted({u.id for c in sets.values() for u in c})
    assert sum(map(len, sets.values())) == 30 + sum(counts)
    train, dev, test = (speakers(sets, name, "fr") for name in ("train", "dev", "test"))
    assert train and dev and bool(test) == (sum(counts) > 2)
    assert (
        bool(test & (train | dev))
        == (len(counts) == 1 and bool(test))
        == ("too few speakers of fr" in capsys.readouterr().err)
    )


def test_a_language_with_one_file_is_left_out_by_name(tmp_path, capsys):
    sets = prepare(corpus(tmp_path / "three", de=[3] * 5, fr=[3] * 5, it=[1]))
    assert {u.language for u in sets["train"]} == {"de", "fr"} and "two or more files: it" in capsys.readouterr().err
    with pytest.raises(PhonolidError, match="two or more languages"):
        prepare(corpus(tmp_path / "two", de=[3] * 5, it=[1]))
