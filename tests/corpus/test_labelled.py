import json
import os
import threading
from pathlib import Path

import pytest

from phonolid.base.errors import PhonolidError
from phonolid.corpus.labelled import read_labelled, read_list


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def manifest(*entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries)


def summary(rows):
    return [(row.file, row.utterance.language, row.utterance.start, row.utterance.end) for row in rows]


def test_folders_give_languages_speakers_and_unique_ids(tmp_path):
    write(tmp_path, dict.fromkeys(["de/a b.wav", "de/a_b.wav", "de/a_b-2.wav", "en/Ann Lee/day1/x.wav"], ""))
    assert [(u.id, u.language, u.speaker) for u in read_labelled(tmp_path).utterances] == [
        ("Ann_Lee-en-day1-x", "en", "Ann_Lee"),
        ("de-a_b", "de", None),
        ("de-a_b-2", "de", None),
        ("de-a_b-3", "de", None),
    ]


def test_a_folder_of_one_language(tmp_path):
    write(tmp_path, {"ann/x.wav": "", "x.wav": ""})
    utterances = read_labelled(tmp_path, language="cy").utterances
    assert [(u.id, u.language, u.speaker) for u in utterances] == [("ann-cy-x", "cy", "ann"), ("cy-x", "cy", None)]


def test_what_a_folder_cannot_give_is_named_and_the_rest_is_read(tmp_path):
    write(tmp_path, {"en/x.wav": "", "loose.wav": "", "en/notes.txt": ""})
    os.mkfifo(tmp_path / "en/pipe.wav")
    labelled = read_labelled(tmp_path)
    assert [u.id for u in labelled.utterances] == ["en-x"]
    assert "loose.wav: it has no language" in labelled.problems[0] and "pipe.wav: it is a pipe" in labelled.problems[1]
    assert "en/notes.txt" in labelled.notes[0]


def test_a_nemo_manifest(tmp_path):
    entries = [
        {"audio_filepath": "a.wav", "label": "de", "offset": 1.5, "duration": 2},
        {"audio_filepath": str(tmp_path / "a.wav"), "label": "nan", "duration": 3.0, "text": "-"},
        {"audio_filepath": "a.wav", "label": "en", "offset": 0, "duration": None},
        {"audio_filepath": "gone.wav", "label": "en"},
    ]
    write(tmp_path, {"a.wav": "", "m.json": manifest(*entries) + "\n[1]\n"})
    rows = read_labelled(tmp_path / "m.json").rows
    assert summary(rows[:3]) == [
        ("a.wav", "de", 1.5, 3.5),
        (f"{tmp_path}/a.wav", "nan", 0, 3),
        ("a.wav", "en", 0, None),
    ]
    assert [(row.file, row.utterance.language) for row in rows[3:]] == [
        ("gone.wav", "en"),
        (f"{tmp_path}/m.json:6", None),
    ]
    assert "no file 'gone.wav'" in rows[3].problem and "not a JSON object" in rows[4].problem


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('{"audio_filepath": "a.wav", "label": "de", "offset": NaN, "duration": 1}', "'NaN' is not a time"),
        ('{"audio_filepath": "a.wav", "label": NaN}', "no language"),
        ('[{"audio_filepath": "a.wav", "label": "de"}]', "one object on each line"),
    ],
)
def test_a_bad_line_of_a_manifest_is_not_guessed_at(tmp_path, text, problem):
    write(tmp_path, {"a.wav": "", "m.json": text})
    assert problem in read_labelled(tmp_path / "m.json").problems[0]


def test_an_empty_list_is_refused(tmp_path):
    write(tmp_path, {"list": "\n"})
    with pytest.raises(PhonolidError, match="is empty"):
        list(read_list(tmp_path / "list"))


def test_a_hugging_face_folder_gives_labels_and_splits(tmp_path):
    files = dict.fromkeys(["train/data/a.wav", "test/b.wav", "test/extra.wav"], "")
    files["train/metadata.csv"] = "file_name,label,duration\ndata/a.wav,de,4\n"
    files["test/metadata.jsonl"] = manifest({"file_name": "b.wav", "language": "en", "duration": 4})
    write(tmp_path, files)
    rows, notes = read_labelled(tmp_path)
    assert summary(rows) == [("b.wav", "en", 0, None), ("data/a.wav", "de", 0, None)]
    assert [row.split for row in rows] == ["test", "train"] and "extra.wav" in notes[-1]


def test_metadata_without_labels_leaves_them_to_the_folders(tmp_path):
    write(tmp_path, {"de/a.wav": "", "metadata.csv": "file_name,text\nde/a.wav,hallo\n"})
    assert [u.language for u in read_labelled(tmp_path).utterances] == ["de"]


@pytest.mark.parametrize("given", ["sv-SE/validated.tsv", "sv-SE", "."])
@pytest.mark.parametrize(("heading", "row"), [("\tlocale", 'a.mp3\t"Hej\t2\tsv-SE'), ("", "a\tHej\t2")])
def test_common_voice_where_it_lies(tmp_path, given, heading, row):
    table = f"client_id\tpath\tsentence\tup_votes{heading}\nf00\t{row}\n"
    write(tmp_path, {"sv-SE/validated.tsv": table, "sv-SE/clips/a.mp3": ""})
    (u,) = read_labelled(tmp_path / given).utterances
    assert (u.source.location, u.language, u.speaker) == (str(tmp_path / "sv-SE/clips/a.mp3"), "sv-SE", "f00")


def test_audio_dir_says_where_the_audio_is(tmp_path):
    write(tmp_path, {"t.csv": "path,language\na.wav,de\n", "a.wav": "", "audio/a.wav": ""})
    (u,) = read_labelled(tmp_path / "t.csv", audio_dir=tmp_path / "audio").utterances
    assert u.source.location == str(tmp_path / "audio/a.wav")


def test_a_data_directory_keeps_missing_files_as_rows_and_is_read_only_when_asked(tmp_path):
    write(tmp_path, {"wav.scp": "a cat x |\nb /gone.wav\n", "utt2lang": "a de\nb en\n"})
    rows = read_labelled(tmp_path, data_dir=True).rows
    assert [(row.file, bool(row.problem)) for row in rows] == [("a", False), ("b", True)]
    with pytest.raises(PhonolidError, match="Give it as --data-dir"):
        read_labelled(tmp_path)


def test_one_language_is_taken_from_a_table_of_several(tmp_path):
    write(tmp_path, {"t.csv": "path,language\na.wav,German\nb.wav,en\n", "a.wav": "", "b.wav": ""})
    assert summary(read_labelled(tmp_path / "t.csv", language="de").rows) == [("a.wav", "de", 0, None)]
    with pytest.raises(PhonolidError, match="none is 'fr'"):
        read_labelled(tmp_path / "t.csv", language="fr")


@pytest.mark.parametrize(
    "text",
    [
        "a, file, b.wav\r\n\r\ngone.wav",
        'path\n"a, file, b.wav"\ngone.wav\n',
        'note,file\nx,"a, file, b.wav"\ny,gone.wav\n',
        manifest({"file_name": "a, file, b.wav"}, {"audio": {"path": "gone.wav"}}),
    ],
)
def test_a_list_needs_no_language(tmp_path, text):
    write(tmp_path, {"list": text, "a, file, b.wav": ""})
    rows = read_list(tmp_path / "list")
    assert [(row.file, bool(row.problem)) for row in rows] == [("a, file, b.wav", False), ("gone.wav", True)]


def test_a_list_of_paths_is_read_once_and_starts_from_the_working_folder(tmp_path, monkeypatch):
    write(tmp_path, {"here/a.wav": ""})
    monkeypatch.chdir(tmp_path / "here")
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=["a.wav\n" * 50]).start()
    assert [Path(row.utterance.source.location) for row in read_list(pipe)] == [tmp_path / "here/a.wav"] * 50
