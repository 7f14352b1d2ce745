import os

import pytest

from phonolid.base.errors import PhonolidError
from phonolid.corpus.folders import DEEPEST_NESTING, find_audio, scan_folder


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def found(folder):
    return [str(path.relative_to(folder)) for path in find_audio(folder)]


def test_finds_only_visible_audio_in_order(tmp_path):
    touch(tmp_path, "b/x.WAV", "a/deep/y.mp3", "a/._y.mp3", "__MACOSX/a/y.mp3", ".git/z.wav", "a/notes.txt")
    assert found(tmp_path) == ["a/deep/y.mp3", "b/x.WAV"]


def test_follows_links_without_looping(tmp_path):
    touch(tmp_path, "corpus/en/x.wav", "elsewhere/y.wav")
    (tmp_path / "corpus/de").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "corpus/alias").symlink_to("en")
    (tmp_path / "corpus/en/up").symlink_to("..")
    (tmp_path / "corpus/en/self").symlink_to("self")
    assert found(tmp_path / "corpus") == ["de/y.wav", "en/x.wav"]


def test_a_link_is_the_only_name_of_a_hidden_folder(tmp_path):
    touch(tmp_path, ".store/x.wav")
    (tmp_path / "en").symlink_to(".store")
    (tmp_path / "english").symlink_to(".store")
    assert found(tmp_path) == ["en/x.wav"]


def test_a_broken_link_is_kept_so_that_it_is_reported(tmp_path):
    (tmp_path / "x.wav").symlink_to("gone.wav")
    assert found(tmp_path) == ["x.wav"]


def test_nesting_has_a_limit(tmp_path):
    touch(tmp_path, "d/" * DEEPEST_NESTING + "x.wav")
    assert len(find_audio(tmp_path)) == 1
    touch(tmp_path, "d/" * (DEEPEST_NESTING + 1) + "x.wav")
    with pytest.raises(PhonolidError, match="more than 32 folders deep"):
        find_audio(tmp_path)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(PhonolidError, match="gone: it cannot be listed .No such file"):
        find_audio(tmp_path / "gone")


def test_an_unreadable_folder_and_a_pipe_are_named_and_the_rest_is_found(tmp_path, monkeypatch):
    def scan(folder, real=os.scandir):  # root could read a folder that is really locked
        if folder.endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return real(folder)

    (tmp_path / "locked").mkdir()
    monkeypatch.setattr(os, "scandir", scan)
    with pytest.raises(PhonolidError, match="locked: it cannot be listed .Permission denied"):
        find_audio(tmp_path)
    touch(tmp_path, "x.wav", "notes.txt")
    os.mkfifo(tmp_path / "pipe.wav")
    names = [[path.name for path in paths] for paths in scan_folder(tmp_path)]
    assert names == [["x.wav"], ["notes.txt"], ["locked", "pipe.wav"]]
