"""`--output` and `--resume`."""

import itertools
import json

import numpy as np
import pytest
import soundfile
from filelock import FileLock

import phonolid
from phonolid.identify.output import result_file
from synthetic import RATE, speak, write_speech


@pytest.fixture(scope="module")
def identifier(bundle):
    return phonolid.load(bundle)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """With names that TSV changes, a repeat, a missing file and a call of two channels."""
    folder = tmp_path_factory.mktemp("audio")
    for name, language in [("é\tone.wav", "aa"), ("two.wav", "cc")]:
        write_speech(folder / name, language, words=4)
    sides = [speak(language, language, 0)[0][: 2 * RATE] for language in ("aa", "no")]
    soundfile.write(folder / "call.wav", np.column_stack(sides), RATE)
    return [folder / name for name in ["é\tone.wav", "two.wav", "missing.wav", "call.wav", "two.wav"]]


@pytest.mark.parametrize(("name", "timeline"), [("out.jsonl", False), ("out.tsv", False), ("out.tsv", True)])
def test_a_file_cut_anywhere_is_resumed_to_the_same_bytes(identifier, files, tmp_path, name, timeline):
    output = tmp_path / name
    assert identifier.write_results(files, output, jobs=1, timeline=timeline).written == 5
    whole = output.read_bytes()
    line_ends = list(itertools.accumulate(map(len, whole.splitlines(keepends=True))))
    for cut in [0, *line_ends, *(end - 9 for end in line_ends)]:
        output.write_bytes(whole[:cut])
        counts = identifier.write_results(files, output, resume=True, jobs=1, timeline=timeline)
        assert output.read_bytes() == whole and (counts.kept + counts.written, counts.errors) == (5, 1)
    assert {path.name for path in tmp_path.iterdir()} == {name, f"{name}.options"}


def test_only_what_is_missing_is_done(identifier, files, tmp_path):
    identifier.write_results(files[1:3], output := tmp_path / "out", jobs=1)
    counts = identifier.write_results(files[:3], output, resume=True, jobs=1)
    assert (counts.kept, counts.written) == (2, 1)
    assert [json.loads(line)["language"] for line in output.read_text().splitlines()] == ["cc", None, "aa"]


@pytest.mark.parametrize("name", ["out.jsonl", "out.tsv"])
def test_a_segment_whose_line_was_deleted_is_done_again(identifier, files, tmp_path, name):
    (tmp_path / "list.csv").write_text("path,offset,duration\ntwo.wav,0,0.7\ntwo.wav,0.75,0.7\n")
    rows = list(phonolid.read_list(tmp_path / "list.csv", files[1].parent))
    identifier.write_results(rows, output := tmp_path / name, jobs=1)
    *header, first, second = output.read_text().splitlines(keepends=True)
    output.write_text("".join([*header, second]))
    identifier.write_results(rows, output, resume=True, jobs=1)
    assert output.read_text() == "".join([*header, second, first]) and "0.75" in second


def test_models_and_options_are_never_mixed(bundle, identifier, files, tmp_path):
    identifier.write_results(files[:1], output := tmp_path / "out", jobs=1)
    before = output.read_bytes()
    for other, options, cause in [
        (identifier, {"resume": False}, "Add --resume"),
        (identifier, {"top": 2}, r"other options \(--top\)"),
        (identifier, {"channel": 0}, "--channel"),
        (phonolid.load(bundle, languages=["aa", "cc"]), {}, "--languages"),
        (phonolid.load(bundle, priors={"aa": 0.6}), {}, "--priors"),
        (phonolid.load(bundle.with_name("fusion.zip")), {}, "another model"),
    ]:
        with pytest.raises(phonolid.PhonolidError, match=cause):
            other.write_results(files, output, **{"resume": True} | options)
    (tmp_path / "out.options").unlink()
    with pytest.raises(phonolid.PhonolidError, match="without out.options"):
        identifier.write_results(files, output, resume=True)
    assert output.read_bytes() == before


def test_two_runs_never_write_one_file(identifier, files, tmp_path, monkeypatch):
    monkeypatch.setattr(result_file, "_LOCK_WAIT_SECONDS", 0)
    with FileLock(tmp_path / "out.lock"), pytest.raises(phonolid.PhonolidError, match="Another run"):
        identifier.write_results(files, tmp_path / "out", resume=True)


def test_inputs_are_read_only_a_little_ahead(identifier, files):
    numbers = itertools.count()
    next(identifier.identify_files((f"{n}.wav" for n in numbers), jobs=2))
    assert next(numbers) < 500
