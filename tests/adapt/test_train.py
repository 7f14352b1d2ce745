import json
import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import phonolid
import support
from phonolid.adapt.classes import Classifier, rescaled
from phonolid.adapt.extraction import extract_stats
from phonolid.adapt.fold_stats import FoldStats
from phonolid.adapt.trials import cross_validate
from phonolid.corpus.labelled import read_labelled
from phonolid.models.calibration import AffineCalibrator
from phonolid.system.bundle import load_bundle, save_bundle
from synthetic import RATE, speak, write_speech


def identify(model, language, **options):
    return phonolid.load(model, **options).identify(speak(language, "new", 0, 15)[0], RATE)


@pytest.fixture(scope="module")
def mine(write_languages, tmp_path_factory):
    return write_languages(tmp_path_factory.mktemp("mine"), {"b1": "b1", "dd": "dd"})


@pytest.fixture(scope="module")
def trained(mine, bundle, tmp_path_factory):
    path = tmp_path_factory.mktemp("trained") / "model.zip"
    return path, phonolid.train(mine, path, model=bundle, credits=["Our recordings"], jobs=1)


def test_the_new_languages_replace_the_old(trained):
    path, report = trained
    assert [identify(path, language).language for language in ("b1", "dd")] == ["b1", "dd"]
    assert identify(path, "aa").posteriors["unknown"] > 10 * identify(path, "dd").posteriors["unknown"]
    assert report.no_longer_background == ["b1"] and not report.confusable and not report.repeats


def test_the_report_and_the_card_say_what_was_measured(trained):
    path, report = trained
    assert [estimate.seconds for estimate in report.errors] == [3, 10] and report.errors[0].trials == 18
    assert "held-out speakers" in report.method and "same speakers" not in "".join(report.lines())
    info = phonolid.info(path)
    assert info.expected_error == report.errors and info.credits == ("Our recordings",) and info.format == 2
    assert [(language.code, language.speakers) for language in info.languages] == [("b1", 3), ("dd", 3)]


def test_minutes_are_those_of_the_speech_that_identify_finds(trained, mine, bundle):
    results = phonolid.load(bundle).identify_files(mine.glob("dd/*/*.wav"), jobs=1)
    assert 60 * trained[1].minutes["dd"] == pytest.approx(sum(result.speech_seconds for result in results), abs=0.1)


def test_trials_have_their_length_and_are_scored_without_their_speaker(mine, bundle):
    model, trained_on = load_bundle(bundle), []
    classes = Classifier(model.system).classes
    with extract_stats(model, classes, read_labelled(mine).utterances, 1) as training_set:
        rows = training_set.rows
        speakers = np.array([f"{language} {n}" for language, n in zip(rows.languages, rows.speakers, strict=True)])

        class Fold:
            def __init__(self, mask):
                self.number = len(trained_on)
                trained_on.append(set(speakers[mask]))

            def score(self, streams):
                return np.full((1, 1, 1), self.number)

        trials = cross_validate(training_set, Fold, 1)
    assert all(name not in trained_on[fold] for name, fold in zip(trials.speakers, trials.scores.ravel(), strict=True))
    assert (abs(trials.seconds / trials.lengths - 1) <= 1 / 3).all()


def test_copies_change_neither_the_minutes_nor_the_trials(trained, mine, bundle, tmp_path):
    folder = shutil.copytree(mine, tmp_path / "twice")
    for path in mine.glob("*/*/*.wav"):
        (copies := folder / path.parts[-3] / "a backup").mkdir(exist_ok=True)
        soundfile.write(copies / f"{path.parent.name}-{path.stem}.flac", soundfile.read(path)[0] / 2, RATE)
    report, once = phonolid.train(folder, tmp_path / "model", model=bundle, jobs=1), trained[1]
    assert len(report.repeats) == 18 and all("backup" in name for name in report.repeats)
    assert report.languages == once.languages and report.method == once.method
    assert [estimate.trials for estimate in report.errors] == [estimate.trials for estimate in once.errors]


def test_every_way_in_gives_the_same_languages(bundle, tmp_path):
    files = {"chinese.mandarin": "dd", "German": "b1", "deu": "b1"}
    for label, language in files.items():
        write_speech(tmp_path / "audio" / label / "a.wav", language, label)
    (tmp_path / "table.csv").write_text("path,language\n" + "".join(f"{label}/a.wav,{label}\n" for label in files))
    manifest = [json.dumps({"audio_filepath": f"audio/{label}/a.wav", "label": label}) for label in files]
    (tmp_path / "manifest.jsonl").write_text("\n".join(manifest))
    (tmp_path / "wav.scp").write_text("".join(f"{label} {tmp_path}/audio/{label}/a.wav\n" for label in files))
    (tmp_path / "utt2lang").write_text("".join(f"{label} {label}\n" for label in files))
    ways = {"audio": {}, "table.csv": {"audio_dir": tmp_path / "audio"}, "manifest.jsonl": {}, ".": {"data_dir": True}}
    for name, options in ways.items():
        phonolid.train(tmp_path / name, tmp_path / "model", model=bundle, overwrite=True, jobs=1, **options)
        assert phonolid.load(tmp_path / "model").languages == ["de", "zh"]


def test_one_language_under_two_names_is_pointed_out(write_languages, bundle, tmp_path):
    folder = write_languages(tmp_path / "mine", {"one": "dd", "two": "dd", "cc": "cc"}, speakers=5, takes=2)
    assert phonolid.train(folder, tmp_path / "model", model=bundle, jobs=1).confusable == [("one", "two")]


def test_one_file_for_each_language_still_makes_a_model(bundle, tmp_path):
    for name in ("dd", "cc"):
        write_speech(tmp_path / "mine" / name / "only.wav", name, words=60)
    report = phonolid.train(tmp_path / "mine", tmp_path / "model", model=bundle, jobs=1)
    assert (report.error, report.few_speakers) == (None, ["cc", "dd"])
    assert identify(tmp_path / "model", "cc", closed_set=True).language == "cc"


@pytest.mark.parametrize("scale", [0.01, 2])
def test_rescaling_the_languages_leaves_unknown_as_it_was(scale, trained):
    system = load_bundle(trained[0]).system
    inputs, seconds = np.zeros((1, 1, len(system.front.classes))), np.full(1, 10.0)
    inputs[:, :, 0] = 0.88 / system.backend.scale.weights[0]

    def log_odds(system):
        scores = system.calibration.apply(system.backend.apply(inputs, seconds)[:, None], seconds)[0]
        return scores[-1] - scores[0]

    system = replace(system, calibration=AffineCalibrator(np.ones(1), 0.0, np.zeros(3)))
    assert log_odds(rescaled(system, scale)) == pytest.approx(log_odds(system), abs=0.01)


def test_the_output_never_replaces_an_input_or_a_device(mine, bundle, tmp_path):
    base, table = shutil.copy(bundle, tmp_path / "base.zip"), tmp_path / "table.csv"
    audio = next(mine.glob("dd/*/0.wav"))
    table.write_text(f"path,language\n{audio},dd\n")
    os.mkfifo(tmp_path / "pipe")
    refusals = {base: "inputs", table: "inputs", audio: "inputs", tmp_path / "pipe": "device", table / "x": "Cannot"}
    for output, message in refusals.items():
        with pytest.raises(phonolid.PhonolidError, match=message):
            phonolid.train(table, output, model=base, overwrite=True)
    with pytest.raises(phonolid.PhonolidError, match="already exists"):
        phonolid.train(table, base, model=bundle)


def test_the_command_goes_on_past_a_bad_file(mine, bundle, tmp_path):
    for path in mine.glob("*/*/*.wav"):
        (tmp_path / "flat" / path.parts[-3]).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, tmp_path / "flat" / path.parts[-3] / f"{path.parent.name}-{path.name}")
    (tmp_path / "flat/dd/bad.wav").write_text("not audio")
    done = support.phonolid("train", "flat", "-o", "model", "--model", bundle, cwd=tmp_path, status=1)
    assert "with 3 s of speech" in done.stdout and "same speakers only" in done.stdout and "bad.wav" in done.stderr
    assert identify(tmp_path / "model", "dd").language == "dd"


def test_a_model_without_a_background_gains_one(mine, bundle, tmp_path):
    model = load_bundle(bundle)
    front, backend = model.system.front, model.system.backend
    front = replace(front, classes=front.classes[:3], scorer=front.scorer.regrouped([[0], [1], [2]]))
    backend = replace(backend, odds=replace(backend.odds, weights=backend.odds.weights * [1, 0, 1]))
    system = replace(model.system, front=front, backend=backend)
    save_bundle(tmp_path / "base", replace(model, system=system, priors={"aa": 3.0}))
    phonolid.train(mine, tmp_path / "trained", model=tmp_path / "base", jobs=1)
    assert [identify(tmp_path / "trained", name).language for name in ("dd", "aa")] == ["dd", "unknown"]
    assert phonolid.info(tmp_path / "trained").background == ["aa", "cc", "no"]
    phonolid.enroll(mine / "dd", "dd", tmp_path / "enrolled", model=tmp_path / "base", jobs=1)
    assert [identify(tmp_path / "enrolled", name).language for name in ("dd", "cc")] == ["dd", "cc"]
    assert [language.prior_weight for language in phonolid.info(tmp_path / "enrolled").languages] == [3, 1, 1, 1]


def test_the_sums_of_folds_give_the_classes_of_their_rows(mine, bundle):
    model = load_bundle(bundle)
    classes = Classifier(model.system).classes
    with extract_stats(model, classes, read_labelled(mine).utterances, 1) as training_set:
        rows, mask = training_set.rows, training_set.rows.folds != 0
        languages, labels = rows.labels(rows.scorer_mask)
        direct = classes.fit_classes(training_set.store.batches(labels, mask), len(languages))
        summed = FoldStats(classes, training_set, 2).fit(mask)
    assert summed.offsets == pytest.approx(direct.offsets, rel=1e-4)
    assert np.abs(summed.weights.values.astype(int) - direct.weights.values).max() <= 1
