import os

from phonolid.corpus.listing import Row
from phonolid.identify.inputs import as_row, as_utterance, file_rows, recording_ids


def test_recordings_are_known_by_their_base_names_and_never_share_one():
    names = [
        "calls/sw.1001.wav",
        "sw.1002",
        "a/x/one.wav",
        "b/x/one.wav",
        "c/two.wav",
        "c/two.mp3",
        "c/two.wav",
        "k.au",
    ]
    in_data_dir = [Row("u", as_utterance("u")._replace(recording=name)) for name in ("sw.2001", "sw.2001", "k")]
    ids = recording_ids([as_row(f"/data/{name}") for name in names], in_data_dir)
    assert ids[:8] == ["sw.1001", "sw.1002", "a-x-one", "b-x-one", "two", "two-2", "two-3", "data-k"]
    assert ids[8:] == ["sw.2001", "sw.2001", "k"]


def test_the_segments_of_a_listed_file_share_its_id():
    rows = [Row("a.wav", as_utterance("a.wav")._replace(start=start, end=start + 5)) for start in (0, 5)]
    assert recording_ids(rows) == ["a", "a"]


def test_a_folder_accounts_for_every_entry(tmp_path):
    for name in ("a.wav", "notes.txt", "b.xyz"):
        (tmp_path / name).touch()
    os.mkfifo(tmp_path / "pipe.wav")
    notes = []
    rows = list(file_rows([tmp_path], notes.append))
    assert [(os.path.basename(row.file), bool(row.problem)) for row in rows] == [("a.wav", False), ("pipe.wav", True)]
    assert notes == [f"Passed over 2 files whose names do not end like audio: {tmp_path / 'b.xyz'} and others"]
