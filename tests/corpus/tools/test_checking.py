import os

import numpy as np
import pytest
import soundfile

from phonolid.corpus.tools.checking import check_data_dir


@pytest.fixture
def directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("a.wav", np.zeros(9 * 8000), 8000)

    def make(scp, **tables):
        for name, text in {"wav.scp": scp, **tables}.items():
            (tmp_path / name).write_bytes(text.encode())
        return tmp_path

    return make


def test_totals(directory):
    folder = directory(
        "r a.wav\r\n",
        segments="x r 0 3.6\ny r 7.2 9.4\n\nz r 0 -1",
        utt2lang="\ufeffz en\r\nx en\r\ny\tde \r\n",
        utt2spk="x ann\ny ann\nz bob\n",
    )
    assert check_data_dir(folder) == (
        [],
        [
            ("de", pytest.approx(0.0005), 1, 1),
            ("en", pytest.approx(0.0035), 2, 2),
            ("(all)", pytest.approx(0.004), 2, 3),
        ],
        [],
    )


def test_an_utterance_that_is_named_as_its_speaker_has_none(directory):
    folder = directory("x a.wav\ny a.wav\n", utt2lang="x en\ny de\n", utt2spk="x x\ny ann\n")
    assert [totals.speakers for totals in check_data_dir(folder).languages] == [1, 0, 1]


def test_says_when_there_are_no_speakers(directory):
    (note,) = check_data_dir(directory("x a.wav\n", utt2lang="x en\n")).notes
    assert "cannot be speaker-disjoint" in note


def test_every_problem_at_once(directory, tmp_path):
    (tmp_path / "empty.wav").touch()
    folder = directory(
        "r a.wav\ngone gone.wav\nempty empty.wav\n",
        segments="a r 0 12\nb empty 0 1\nc empty 1 2\nd r 2 1\ne other 0 1\nf r 0 1 1\n",
        utt2lang="a en\na de\nb en\nc en\nd en\ne en\nstray en\n",
    )
    expected = [
        "wav.scp:2: there is no file 'gone.wav'",
        "utt2lang:2: 'a' is already on line 1",
        "utt2lang:7: 'stray' has no audio",
        "segments:6: 'f' has no language",
        "segments:4: 'r 2 1' is not a valid segment",
        "segments:5: the recording 'other' is not in wav.scp",
        "segments:1: 'a' runs past the end",
        "segments:6: 'f' asks for channel 1 of 1",
        "segments:2: empty.wav: it is empty",
    ]
    for problem, start in zip(check_data_dir(folder).problems, expected, strict=True):
        assert problem.startswith(f"{folder}/{start}")


def test_decoding_finds_damage_that_the_header_hides(directory):
    soundfile.write("nan.wav", np.full(8000, np.nan), 8000, "FLOAT")
    folder = directory("x nan.wav\n")
    assert check_data_dir(folder).problems == []
    (problem,) = check_data_dir(folder, decode=True).problems
    assert "wav.scp:1: nan.wav: some of its samples are NaN" in problem


@pytest.mark.parametrize("decode", [False, True])
def test_a_file_that_is_cut_short_is_listed(directory, decode):
    os.truncate("a.wav", 44 + 2 * 16000)
    (problem,) = check_data_dir(directory("x a.wav\n"), decode).problems
    assert "wav.scp:1: a.wav: it holds 2.0 s of audio, but its header declares 9.0 s" in problem
