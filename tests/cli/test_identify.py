import json
import shutil
import subprocess

import numpy as np
import pytest
import soundfile

from support import COMMAND, phonolid
from synthetic import RATE, speak, write_speech


def lines(bundle, *arguments, **options):
    return [
        json.loads(line)
        for line in phonolid(
            "identify", "--model", bundle, "--format", "jsonl", *arguments, **options
        ).stdout.splitlines()
    ]


def pcm(samples):
    return (samples * 32767).astype("<i2").tobytes()


def test_files_folders_and_bad_files_come_in_input_order(bundle, tmp_path):
    names = ["z $(touch x) |.wav", "calls/b/é.WAV", "calls/a.wav"]
    for name, language in zip(names, ["no", "cc", "aa"], strict=True):
        write_speech(tmp_path / name, language)
    (tmp_path / "calls/notes.txt").write_text("not audio")
    (tmp_path / "calls/wav.scp").write_text("u touch x |")
    (tmp_path / "calls/bad.wav").write_text("not audio")
    soundfile.write(tmp_path / "silent.wav", np.zeros(RATE), RATE)
    found = lines(
        bundle, names[0], "./calls", "missing.wav", "silent.wav", cwd=tmp_path, status=1, env={"KALDI_ROOT": "/none"}
    )
    assert [(line["file"], line["status"], line["language"]) for line in found] == [
        (names[0], "ok", "no"),
        ("./calls/a.wav", "ok", "aa"),
        ("./calls/b/é.WAV", "ok", "cc"),
        ("./calls/bad.wav", "error", None),
        ("missing.wav", "error", None),
        ("silent.wav", "no_speech", None),
    ]
    assert found[0]["confidence"] == found[0]["posteriors"]["no"] and set(found[0]["posteriors"]) == {
        "aa",
        "cc",
        "no",
        "unknown",
    }
    assert sum(found[0]["posteriors"].values()) == pytest.approx(1) and "No such file" in found[4]["error"]
    assert not (tmp_path / "x").exists()
    assert lines(bundle, "--jobs", "1", names[0], cwd=tmp_path) == found[:1]


def test_table_and_tsv(bundle, tmp_path):
    write_speech(tmp_path / "=cmd.wav", "aa")
    table = phonolid("identify", "--model", bundle, "--explain", "=cmd.wav", cwd=tmp_path).stdout.splitlines()
    assert (
        table[1].startswith("aa ")
        and table[1].endswith("=cmd.wav")
        and "phones:" in table[2]
        and "for aa against" in table[3]
    )
    tsv = phonolid("identify", "--model", bundle, "--format", "tsv", "=cmd.wav", cwd=tmp_path).stdout.splitlines()
    assert tsv[0].startswith("file\tstatus\tlanguage\tconfidence") and tsv[1].startswith("'=cmd.wav\tok\taa\t")


def test_standard_input(bundle, tmp_path):
    samples = speak("cc", "new", 0)[0]
    soundfile.write(tmp_path / "a.flac", samples, RATE)
    soundfile.write(tmp_path / "a.raw", samples, RATE, "ULAW")
    for data, options in [
        ((tmp_path / "a.flac").read_bytes(), []),
        ((tmp_path / "a.raw").read_bytes(), ["--raw", "mulaw"]),
    ]:
        (found,) = lines(bundle, "-", *options, stdin=data)
        assert (found["file"], found["language"]) == ("-", "cc")


def test_a_data_directory(bundle, corpus):
    found = lines(bundle, "--data-dir", "data/test", "--closed-set", cwd=corpus)
    assert len(found) == 24 and np.mean([line["file"][5:7] == line["language"] for line in found]) > 0.85


def test_timeline_and_rttm(bundle, tmp_path):
    first, second = speak("aa", "one", 0, words=30)[0], speak("cc", "two", 0, words=30)[0]
    soundfile.write(tmp_path / "a call.wav", np.concatenate([first, second]), RATE)
    (found,) = lines(bundle, "a call.wav", "--rttm", "out.rttm", "--closed-set", cwd=tmp_path)
    assert [segment["language"] for segment in found["segments"]] == ["aa", "cc"]
    assert found["segments"][1]["start"] == pytest.approx(len(first) / RATE, abs=2.5)
    assert [line.split()[1::6] for line in (tmp_path / "out.rttm").read_text().splitlines()] == [
        ["a_call", "aa"],
        ["a_call", "cc"],
    ]


def test_live_input_is_reported_before_it_ends(bundle):
    command = [
        *COMMAND,
        "identify",
        "--model",
        bundle,
        "--raw",
        "s16le",
        "--rate",
        "8000",
        "--timeline",
        "--format",
        "jsonl",
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(pcm(speak("no", "new", 0, words=20)[0]))
        process.stdin.flush()
        early = json.loads(process.stdout.readline())
        process.stdin.close()
        last = json.loads(process.stdout.readlines()[-1])
    assert early["partial"] and early["segments"][0]["language"] == "no" == last["language"] and "partial" not in last


def test_diagnose_finds_the_unlike_data(bundle, corpus):
    sets = ["--data-dir", "data/test", "--data-dir", "data/extra"]
    found = json.loads(phonolid("diagnose", "--model", bundle, *sets, "--format", "json", cwd=corpus).stdout)
    like, unlike = (np.median([m["percentile"] for m in found["messages"] if m["data"] == name]) for name in sets[1::2])
    training = found["correlations"]["(training)"]
    assert unlike < 5 and like > 20 and training["data/test"] > 0.8 > training["data/extra"]
    assert (
        "Correlation of phone frequencies"
        in phonolid("diagnose", "--model", bundle, "audio/test_aa0-0.wav", cwd=corpus).stdout
    )


def test_train_and_enroll(bundle, tmp_path):
    for language, speaker, take in np.ndindex(2, 3, 3):
        name = ["b1", "dd"][language]
        write_speech(tmp_path / "mine" / name / f"s{speaker}" / f"{take}.wav", name, f"{name}{speaker}", take)
    for name in ("b1", "dd", "aa"):
        write_speech(tmp_path / f"{name}.wav", name, "new", words=15)

    def answers(model):
        return [line["language"] for line in lines(model, "b1.wav", "dd.wav", "aa.wav", cwd=tmp_path)]

    said = phonolid("train", "mine", "-o", "trained", "--model", bundle, cwd=tmp_path).stdout
    assert "Error to expect" in said and "same voices" not in said and "No longer background: b1" in said
    assert answers("trained")[:2] == ["b1", "dd"]
    taught, replaced = (line["posteriors"]["unknown"] for line in lines("trained", "dd.wav", "aa.wav", cwd=tmp_path))
    assert replaced > 10 * taught  # a language that the model no longer has is background now
    enrol = ["enroll", "mine/b1", "--language", "bee", "--model", bundle, "-o"]
    assert "No longer background: b1" in phonolid(*enrol, "enrolled", cwd=tmp_path).stdout  # known by its sound
    assert answers("enrolled")[::2] == ["bee", "aa"]
    kept = (tmp_path / "trained").read_bytes()
    assert "already exists" in phonolid(*enrol, "trained", cwd=tmp_path, status=1).stderr
    assert (tmp_path / "trained").read_bytes() == kept
    for speaker in tmp_path.glob("mine/*/s*"):
        for file in speaker.iterdir():
            shutil.move(file, f"{speaker}-{file.name}")
    (tmp_path / "mine/dd/bad.wav").write_text("not audio")
    done = phonolid("train", "mine", "-o", "trained", "--force", "--model", bundle, cwd=tmp_path, status=1)
    assert "same voices only" in done.stdout and "bad.wav" in done.stderr and answers("trained")[:2] == ["b1", "dd"]
