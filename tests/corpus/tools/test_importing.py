import subprocess

import numpy as np
import pytest
import soundfile

from phonolid.audio.source import Source
from phonolid.base.errors import PhonolidError, ProblemsError
from phonolid.corpus.datadir import read_data_dir
from phonolid.corpus.tools.importing import import_corpus


def record(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / name, np.zeros((16000, 2)), 8000)


def imported(folder, table, **options):
    record(folder, "a.wav", "sub/b.wav")
    (folder / "table.csv").write_bytes(table.encode())
    return import_corpus(folder / "table.csv", folder / "out", **options)


def test_folders_become_speaker_disjoint_splits(tmp_path):
    record(tmp_path / "in", *(f"{language}/{s}/{n}.wav" for language in ("de", "en") for s in "abc" for n in "12"))
    (tmp_path / "in/en/clip.xyz").touch()
    notes = import_corpus(tmp_path / "in", tmp_path / "out").notes
    splits = [read_data_dir(tmp_path / "out" / name) for name in ("train", "dev", "test")]
    assert sorted("".join(u.speaker for u in part) for part in splits) == ["aaaa", "bbbb", "cccc"]
    assert notes == ["Files that were passed over, since their names do not end like audio: en/clip.xyz."]


@pytest.mark.parametrize(
    "table",
    [
        "path,language,speaker\na.wav,no,1\nsub/b.wav,en,13\n",
        "\ufeffMy corpus\r\n\r\nFile Name;Lang;client_id\r\nsub\\b.wav; en ;13\r\n;;\r\na.wav;no;1",
        "label\tspk\twav\nno\t1\t./a.wav\nen\t13\tsub/b.wav\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, table):
    imported(tmp_path, table, split=False)
    assert [(u.id, u.language, u.speaker, u.source.location) for u in read_data_dir(tmp_path / "out")] == [
        ("1-no-a", "no", "1", str(tmp_path / "a.wav")),
        ("13-en-b", "en", "13", str(tmp_path / "sub/b.wav")),
    ]


def test_segments_channels_and_text(tmp_path):
    rows = "id;path;language;start;end;channel;text\nx;a.wav;en;0,5;0:01.5;B;hello  there\ny;a.wav;en;;;0;\n"
    imported(tmp_path, rows, split=False)
    assert [(u.id, u.start, u.end, u.source.channel, u.text) for u in read_data_dir(tmp_path / "out")] == [
        ("x", 0.5, 1.5, 1, "hello there"),
        ("y", 0.0, 2.0, 0, None),
    ]
    assert (tmp_path / "out/text").read_text() == "x hello there\ny\n"


def test_accents_and_exponents_in_another_spelling(tmp_path):
    record(tmp_path, "\u00e9.wav")
    imported(tmp_path, "path,language,start,end\ne\u0301.wav,fr,5E-01,1.5E+00\n", split=False)
    assert [(u.recording, u.start, u.end) for u in read_data_dir(tmp_path / "out")] == [("\u00e9", 0.5, 1.5)]


def test_a_table_keeps_its_splits_and_a_shared_speaker_is_named(tmp_path):
    written = imported(tmp_path, "path,language,speaker,split,age\na.wav,en,ann,Train,3\nsub/b.wav,en,ann,eval,4\n")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["eval", "train"]
    assert written.notes == [
        "Columns that were not used: age.",
        "Speakers in more than one split: ann. Test results may be too good.",
    ]


def test_every_bad_row_is_reported_and_nothing_is_written(tmp_path):
    rows = ["a.wav,en,t,", "gone.wav,en,t,", "a.wav,,t,", "a.wav,de,t,", "sub/b.wav,en,../up,", 'a.wav,en,t,"1,234"']
    with pytest.raises(ProblemsError) as caught:
        imported(tmp_path, "\n".join(["path,language,split,start", *rows, "a,b,c,d,e"]))
    causes = ["no file 'gone.wav'", "no language", "already on line 2", "cannot name a folder", "thousands", "5 cells"]
    for line, (problem, cause) in enumerate(zip(caught.value.problems, causes, strict=True), start=3):
        assert f"table.csv:{line}: " in problem and cause in problem
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("path,speaker\na.wav,x\n", "needs the columns path and language"),
        ("file,audio,language\na.wav,a.wav,en\n", "'file' and 'audio' could each be the path"),
        ("path,language\n", "no rows"),
        ("path,language,start,end\na.wav,en,n/a,1\n", "an end but no start"),
        ("path,language\na.wav,b1\nsub/b.wav,B1\n", "B1 and b1 differ only in case"),
        ("id,path,language\nx,a.wav,en\nx,sub/b.wav,en\n", "'x' is already on line 2"),
        ("path,language\ncat a.wav |,en\n", "there is no file 'cat a.wav"),
    ],
)
def test_refusals(tmp_path, table, message):
    with pytest.raises(PhonolidError, match=message):
        imported(tmp_path, table)


def test_never_overwrites(tmp_path):
    record(tmp_path, "out/mine.wav")
    with pytest.raises(PhonolidError, match="already exists"):
        imported(tmp_path, "path,language\na.wav,en\n")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["mine.wav"]


def test_a_file_name_stays_one_word_of_its_command(tmp_path):
    name = "it's $(echo a); é |.wav"
    record(tmp_path / "in/en", name)
    import_corpus(tmp_path / "in", tmp_path / "out", split=False)
    (utterance,) = read_data_dir(tmp_path / "out")
    assert utterance.source == Source(str(tmp_path / "in/en" / name))
    arguments = (tmp_path / "out/wav.scp").read_text().split(" ffmpeg ")[1].removesuffix("|\n")
    words = subprocess.run(["bash", "-c", f"printf '%s\\n' {arguments}"], capture_output=True, text=True).stdout
    assert f"file:{utterance.source.location}" in words.splitlines()


def test_labels_are_written_as_codes_and_dialects_are_kept(tmp_path):
    record(tmp_path, "c.wav", "d.wav")
    rows = "path,language\na.wav,German\nsub/b.wav,deu\nc.wav,nan\nd.wav,chinese.wu\n"
    assert "German as de, deu as de" in imported(tmp_path, rows, split=False).notes[0]
    assert sorted(u.language for u in read_data_dir(tmp_path / "out")) == ["chinese.wu", "de", "de", "nan"]
