import contextlib
import json
import os
import subprocess

import numpy as np
import pytest
import soundfile

from support import COMMAND, phonolid, wait_for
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


def tsv_rows(bundle, *arguments, **options):
    header, *rows = phonolid(
        "identify", "--model", bundle, "--format", "tsv", *arguments, **options
    ).stdout.splitlines()
    return [dict(zip(header.split("\t"), row.split("\t"), strict=True)) for row in rows]


def test_names_shares_and_warnings_are_shown(bundle, tmp_path):
    soundfile.write(path := tmp_path / "a.wav", [*speak("no", "a", 0, 40)[0], *speak("cc", "b", 0, 40)[0]], RATE)
    os.truncate(path, path.stat().st_size * 3 // 4)
    table = phonolid("identify", "--model", bundle, path).stdout.splitlines()
    assert table[1].split()[:2] == ["no", "Norwegian"] and "warning: it holds" in table[2]
    assert table[3].startswith("    shares of the speech: no 6") and ", cc 3" in table[3]
    (row,) = tsv_rows(bundle, path)
    assert row["shares"].startswith("no:0.6") and "header declares" in row["warning"]


def test_top_least_confidence_and_explanations_in_tsv(bundle, tmp_path):
    write_speech(path := tmp_path / "a.wav", "aa")
    (row,) = tsv_rows(bundle, path, "--top", "2", "--explain", "--min-confidence", "1", "--priors", "equal")
    assert (row["language"], row["language_1"], row["language_2"]) == ("unknown", "aa", row["runner_up"])
    assert row["confidence"] == row["posterior_1"] and "language_3" not in row
    assert row["phones"].count("a") > 3 and row["sequences"].startswith("[")


def test_a_list_with_segments_and_a_missing_file(bundle, tmp_path):
    (tmp_path / "audio").mkdir()
    soundfile.write(tmp_path / "audio/a.wav", [*np.zeros(20 * RATE), *speak("cc", "b", 0, 20)[0]], RATE)
    (tmp_path / "list.csv").write_text("path,start,end\ntouch x |,0,1\na.wav,20,25\n")
    options = ["--list", "list.csv", "--audio-dir", "audio", "--rttm", "out.rttm"]
    missing, found = lines(bundle, *options, cwd=tmp_path, status=1)
    assert missing["error"].startswith("list.csv:2: there is no file") and not (tmp_path / "x").exists()
    assert (found["file"], found["offset"], found["language"]) == ("a.wav", 20, "cc")
    _, recording, channel, start, length, *_ = (tmp_path / "out.rttm").read_text().split()
    assert (recording, channel, float(start), float(length)) == pytest.approx(("a", "1", 20, 5), abs=0.4)


def test_rttm_never_replaces_an_input_and_a_failed_run_leaves_the_old_file(bundle, tmp_path):
    write_speech(tmp_path / "calls/a.wav", "aa")
    (old := tmp_path / "old.rttm").write_text("SPEAKER old\n")
    command = ["identify", "--model", bundle, "calls"]
    assert "one of the inputs" in phonolid(*command, "--rttm", "calls/a.wav", cwd=tmp_path, status=1).stderr
    assert "left as it was" in phonolid(*command, "missing.wav", "--rttm", old, cwd=tmp_path, status=1).stderr
    assert old.read_text() == "SPEAKER old\n" and "SPEAKER a 1" in (tmp_path / "old.rttm.incomplete").read_text()
    assert "SPEAKER a 1" in phonolid(*command, "--rttm", "/dev/stdout", cwd=tmp_path).stdout


@pytest.mark.parametrize("option", ["--max-seconds=3", "--until=0.9"])
def test_a_live_pipe_is_answered_before_the_hang_up(bundle, option):
    command = [*COMMAND, "identify", "--model", bundle, "--raw=s16le", "--rate=8000", "--format=jsonl", option]
    command += ["--closed-set"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        with contextlib.suppress(BrokenPipeError):  # it may answer before it has read everything
            process.stdin.write(pcm(speak("no", "new", 0, words=40)[0]))
        assert process.wait(60) == 0
        assert json.loads(process.stdout.read())["language"] == "no"


def test_a_killed_run_is_resumed(bundle, tmp_path):
    write_speech(tmp_path / "a.wav", "aa")
    os.mkfifo(slow := tmp_path / "b.wav")
    arguments = ["identify", "--model", bundle, "a.wav", "b.wav", "--output", "out.jsonl", "--resume", "--jobs", "1"]
    with subprocess.Popen([*COMMAND, *arguments], cwd=tmp_path) as process:
        wait_for(lambda: (tmp_path / "out.jsonl").exists() and (tmp_path / "out.jsonl").stat().st_size)
        process.kill()
    slow.unlink()
    write_speech(slow, "cc")
    assert "1 new, 1 from before" in phonolid(*arguments, cwd=tmp_path).stderr
    found = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert [(line["file"], line["language"]) for line in found] == [("a.wav", "aa"), ("b.wav", "cc")]
