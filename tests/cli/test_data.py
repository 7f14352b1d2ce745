from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from phonolid.cli.data import data
from phonolid.corpus.datadir import read_data_dir


def run(command):
    return CliRunner().invoke(data, command.split())


def read(name):
    """The utterances of a directory, once it is seen to meet Kaldi's contract."""
    tables = {path.name: [line.split() for line in path.read_bytes().splitlines()] for path in Path(name).iterdir()}
    keys = {table: [row[0] for row in rows] for table, rows in tables.items()}
    assert all(column == sorted(set(column)) for column in keys.values())
    assert keys["utt2spk"] == keys["utt2lang"] == keys.get("segments", keys["wav.scp"])
    assert tables["utt2spk"] == [[key, speaker] for speaker, *ids in tables["spk2utt"] for key in ids]
    assert all(float(start) < float(end) for *_, start, end in tables.get("segments", ()))
    return read_data_dir(Path(name))


@pytest.fixture(autouse=True)
def corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, seconds in {"en.us/1/a": 9, "en.gb/13/a": 3, "de/1-x/a": 3, "de/1-x/b": 3, "de/2/a": 3}.items():
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(f"in/{name}.wav", np.full(seconds * 8000, 0.1), 8000)
    assert run("import in all --no-split").stdout == "all: utterances 5, languages 3, speakers 4\n"


def test_import_with_shares():
    result = run("import in out --shares train=50,test=50,dev=0 --seed 3")
    assert len(read("out/train")) + len(read("out/test")) == 5
    assert "has no speaker of" in result.stderr and not Path("out/dev").exists()


def test_import_from_a_manifest_and_from_a_data_directory():
    Path("m.jsonl").write_text('{"audio_filepath": "2/a.wav", "label": "German", "offset": 1, "duration": 1.5}\n')
    assert run("import m.jsonl one --audio-dir in/de --no-split").exit_code == 0
    assert [(u.language, u.start, u.end) for u in read("one")] == [("de", 1, 2.5)]
    assert run("import --data-dir all halves --shares train=50,test=50").exit_code == 0
    assert sorted(u.id for u in read("halves/train") + read("halves/test")) == [u.id for u in read("all")]
    assert run("import in out --data-dir all").exit_code == run("import out").exit_code == 2


@pytest.mark.parametrize("shares", ["80,20", "train=0", "train=1,train=2", "../x=1", "train=nan"])
def test_bad_shares(shares):
    result = run(f"import in out --shares {shares}")
    assert result.exit_code == 2 and "train=80,dev=10,test=10" in result.stderr


def test_check_prints_totals():
    result = run("check all")
    assert result.exit_code == 0
    assert result.stdout.splitlines()[-1].split() == ["(all)", "0.006", "4", "5"]


def test_check_lists_every_problem():
    with open("all/utt2lang", "a") as file:
        file.writelines(f"stray{n} en\n" for n in range(150))
    result = run("check all")
    assert result.exit_code == 1
    assert result.stderr.count("has no audio") == 150 and "all has 150 problems" in result.stderr


def test_subset():
    run("subset all en --languages en")
    assert {u.language for u in read("en")} == {"en.us", "en.gb"}
    run("subset all few --languages de --per-language 2")
    assert [u.speaker for u in read("few")] == ["1-x", "2"]
    Path("speakers").write_text("13\r\n2\r\n")
    run("subset all chosen --speakers speakers --languages de")
    assert [u.speaker for u in read("chosen")] == ["2"]


def test_subset_refuses_unknown_names():
    assert "That is Persian (fa). Valid: de, en." in str(run("subset all out --languages Persian").exception)
    Path("ids").write_text("nobody\n")
    assert "ids:1: the directory has no 'nobody'" in str(run("subset all out --utterances ids").exception)


def test_combine_keeps_a_repeat_once():
    run("subset all en --languages en")
    assert "2 repeats" in run("combine all en both").stderr
    assert [u.source for u in read("both")] == [u.source for u in read("all")]


def test_combine_numbers_different_utterances_of_one_id():
    for name, audio in {"one": "en.us/1", "two": "de/2"}.items():
        Path(name).mkdir()
        Path(name, "wav.scp").write_text(f"x in/{audio}/a.wav\n")
        Path(name, "utt2lang").write_text(f"x {name}\n")
    assert "x-2" in run("combine one two both").stderr
    assert [(u.id, u.language) for u in read("both")] == [("x", "one"), ("x-2", "two")]
    Path("two/utt2lang").unlink()
    assert "has no language" in str(run("combine one two mixed").exception)


def test_cut_keeps_all_audio():
    run("cut all cuts --seconds 3")
    assert sorted((u.start, u.end) for u in read("cuts")) == [(0, 3)] * 5 + [(3, 6), (6, 9)]


def test_joined_cuts_have_the_exact_length():
    result = run("cut all joined --seconds 8 --join")
    assert sorted((u.language, soundfile.info(u.source.location).duration) for u in read("joined")) == [
        ("de", 8),
        ("en.us", 8),
    ]
    assert "Left over" in result.stderr and "1 cuts mix speakers" in result.stderr


def test_a_failed_join_leaves_nothing():
    assert "No language has 60 s" in str(run("cut all joined --seconds 60 --join").exception)
    assert sorted(path.name for path in Path().iterdir()) == ["all", "in"]


@pytest.mark.parametrize("command", ["import in all", "subset all all", "combine all all", "cut all all --seconds 1"])
def test_nothing_is_overwritten(command):
    assert "already exists" in str(run(command).exception)
    assert len(read("all")) == 5
