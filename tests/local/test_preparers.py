"""Each preparer on a tiny corpus in its publisher's layout."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from phonolid.corpus.datadir import read_data_dir
from phonolid.recipe.config.load import load_experiment

ROOT = Path(__file__).parents[2]


class Corpus:
    def __init__(self, folder, monkeypatch, capsys):
        self.folder, self.output, self._monkeypatch, self._capsys = (
            folder / "raw data",
            folder / "out",
            monkeypatch,
            capsys,
        )
        self.folder.mkdir()

    def write(self, name, text=""):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def sphere(self, name, channels=1):
        self.write(name)
        soundfile.write(self.folder / name, np.zeros((80, channels)), 8000, "ULAW", format="NIST")

    def prepare(self, script, *options, status=0):
        arguments = [
            f"--corpus={self.folder}",
            f"--output={self.output}",
            *(f"--option={option}" for option in options),
        ]
        self._monkeypatch.setattr(sys, "argv", [script, *arguments])
        with pytest.raises(SystemExit) as caught:
            runpy.run_path(str(ROOT / "local" / f"{script}.py"), run_name="__main__")
        self.stderr = self._capsys.readouterr().err
        assert caught.value.code == status, self.stderr
        return {path.name: read_data_dir(path) for path in self.output.glob("*")}


@pytest.fixture
def corpus(tmp_path, monkeypatch, capsys):
    return Corpus(tmp_path, monkeypatch, capsys)


def test_commonvoice(corpus):
    layouts = {"de": "accent\tlocale", "sv-SE": "accents\tvariant\tlocale", "zh-HK": "accent\tlocale"}
    for locale, tail in layouts.items():
        rows = [f"client_id\tpath\tsentence\t{tail}"]
        for speaker in "abc":
            corpus.write(f"cv-corpus/{locale}/clips/{locale}_{speaker}.mp3")
            rows.append(f'{speaker * 128}\t{locale}_{speaker}.mp3\t"Yes, she said')
        corpus.write(f"cv-corpus/{locale}/validated.tsv", "\n".join(rows))
    sets = corpus.prepare("commonvoice", "targets=de,sv")
    for split in ("train", "dev", "test"):
        utterances = sets[split] + sets[f"others_{split}"]
        assert [u.language for u in utterances] == ["de", "sv.SE", "yue.HK"]
        assert len({u.speaker for u in utterances}) == 1
    assert sets["train"][0].text == '"Yes, she said'


def test_commonvoice_says_what_it_samples_and_what_is_missing(corpus):
    corpus.write("en/validated.tsv", "client_id\tpath\tsentence\na\t1.mp3\tx\na\t2.mp3\ty\n")
    corpus.prepare("commonvoice", "per_language=1", status=1)
    assert "en: took 1 of 2 clips" in corpus.stderr and "there is no file" in corpus.stderr


def test_fleurs(corpus):
    for locale, split, audio in [
        ("cmn_hans_cn", "train", "audio/"),
        ("cmn_hans_cn", "dev", ""),
        ("cy_gb", "train", ""),
    ]:
        corpus.write(f"data/{locale}/{split}.tsv", '7\t123.wav\t"Raw, text\traw text\tr a w |\t16000\tMALE\n')
        corpus.write(f"data/{locale}/{audio}{split}/123.wav")
    sets = corpus.prepare("fleurs", "targets=zh")
    assert {name: (u.language, u.speaker, u.text) for name, (u,) in sets.items()} == {
        "train": ("zh", None, '"Raw, text'),
        "dev": ("zh", None, '"Raw, text'),
        "others_train": ("cy", None, '"Raw, text'),
    }


def test_fleurs_keeps_the_regions_that_choose_a_voice(corpus):
    for locale in ("es_419", "nb_no", "pt_br"):
        corpus.write(f"{locale}/train.tsv", "7\t1.wav\ttext\n")
        corpus.write(f"{locale}/train/1.wav")
    assert [u.language for u in corpus.prepare("fleurs", "targets=es,Portuguese,no")["train"]] == [
        "es.419",
        "no",
        "pt.BR",
    ]


def test_fleurs_asks_for_its_archive_to_be_unpacked(corpus):
    corpus.write("de_de/train.tsv", "7\t1.wav\ttext\n")
    corpus.prepare("fleurs", status=1)
    assert "Unpack train.tar.gz" in corpus.stderr


def test_voxlingua_keeps_development_videos_out_of_train(corpus):
    for name in (
        "fr/-a_b__U__S0---0001.0-0002.0",
        "fr/held__U__S1---0001.0-0002.0",
        "dev/fr/held__U__S2---0003.0-0004.0",
    ):
        corpus.write(f"{name}.wav")
    sets = corpus.prepare("voxlingua107")
    assert {name: (u.language, u.speaker) for name, (u,) in sets.items()} == {
        "train": ("fr", "video_-a_b"),
        "dev": ("fr", "video_held"),
    }
    assert "Left 1 clips out of train" in corpus.stderr


def test_librispeech(corpus):
    corpus.write("LibriSpeech/dev-clean/19/198/19-198.trans.txt", "19-198-0000 IT IS US\n")
    corpus.write("LibriSpeech/dev-clean/19/198/19-198-0000.flac")
    (u,) = corpus.prepare("librispeech")["dev_clean"]
    assert (u.id, u.language, u.speaker, u.text) == ("19-198-0000", "en", "19", "it is us")


@pytest.fixture
def ldc(corpus):
    for partition, call in {"train": "4001", "devtest": "4002", "EVLTEST": "4003"}.items():
        corpus.sphere(f"ldc96s55/cf_man_m/data/{partition}/ma_{call}.sph", channels=2)
    for seconds in (3, 10, 30):
        for part in ("lid96d1", "lid96e1"):
            corpus.write(f"LDC2006S31/data/{part}/test/{seconds}/seg_lang.ndx", f"0a{seconds} mandarin.taiwan\n")
            corpus.sphere(f"LDC2006S31/data/{part}/test/{seconds}/0a{seconds}.sph")
    key = "LID00001 Hindi hi_4 B2 30 x F x CFRND\nLID00002 Tamil ta_5 B1 30 x M x CFRND\n"
    corpus.write("LDC2006S31/docs/LID03_KEY.v3", key)
    corpus.sphere("LDC2006S31/data/lid03e1/test/30/lid00001.sph")
    corpus.sphere("LDC2006S31/data/lid03e1/test/30/lid00002.sph", channels=2)
    corpus.write("LDC2009S04/lre07_key.txt", "# segment language\nabcd chinese.wu x x x 30\n")
    corpus.sphere("LDC2009S04/data/abcd.sph", channels=2)
    return corpus


def test_callfriend_trains_on_no_call_of_lre96(ldc):
    sets = ldc.prepare("callfriend")
    assert [(u.speaker, u.source.channel, u.language) for u in sets["train"]] == [
        ("ma_4001-A", 0, "chinese.mandarin.mainland"),
        ("ma_4001-B", 1, "chinese.mandarin.mainland"),
    ]
    assert sets["evltest"][0].speaker == "ma_4003-A"
    assert "has no LDC96S46" in ldc.stderr
    used = {entry.dir.name for entry in load_experiment(ROOT / "conf/callfriend.yaml").config.data.values()}
    assert used <= sets.keys() - {"devtest", "evltest"}


def test_callfriend_does_not_guess_a_partition(corpus):
    corpus.sphere("LDC96S50/data/fa_4001.sph", channels=2)
    corpus.prepare("callfriend", status=1)
    assert "is in no folder train, devtest or evltest" in corpus.stderr


def test_lre96(ldc):
    sets = ldc.prepare("lre96")
    assert len(sets) == 6
    assert [(u.id, u.language) for u in sets["lre96_eval_10"]] == [("lre96_eval-0a10", "chinese.mandarin.taiwan")]


def test_lre03_takes_the_keys_side_only_of_a_file_with_both(ldc):
    assert [(u.language, u.speaker, u.source.channel) for u in ldc.prepare("lre03")["lre03_30"]] == [
        ("hindustani.hindi", "hi_4-B", None),
        ("tamil", "ta_5-B", 1),
    ]


def test_lre07_makes_one_recording_of_each_channel(ldc):
    assert [(u.id, u.source.channel) for u in ldc.prepare("lre07")["lre07_30"]] == [
        ("lre07-abcd-A", 0),
        ("lre07-abcd-B", 1),
    ]
    assert "files that the key does not list" in ldc.stderr


def test_a_trial_is_never_skipped(ldc):
    (ldc.folder / "LDC2009S04/data/abcd.sph").unlink()
    assert ldc.prepare("lre07", status=1) == {}
    assert "lre07_key.txt:2: there is no audio for 'abcd'" in ldc.stderr
