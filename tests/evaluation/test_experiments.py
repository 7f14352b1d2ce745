"""The figures that the papers' claims are judged by, on cases whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom

from phonolid.evaluation.experiments import Variant, comparison, tuning
from phonolid.evaluation.outcome import Outcome
from phonolid.evaluation.suites import SuiteSettings, _with_share, _with_target, run_suites
from phonolid.evaluation.verification import Suite, Verifier
from phonolid.models.backends.gaussian import GaussianBackend
from phonolid.models.counts import Counts
from phonolid.models.scorers.ngram import NgramScorer
from phonolid.models.scores import Scores


def outcome(wrong, trials=200, lead=2.0):
    """Two languages, one speaker for each trial, and errors on the trials in `wrong`."""
    truth, names = np.arange(trials) % 2, tuple(map(str, range(trials)))
    answers = truth ^ np.isin(np.arange(trials), wrong)
    scores = Scores(names, ("a", "b"), lead * np.eye(2)[answers], np.ones(trials))
    return Outcome(scores, tuple("ab"[n] for n in truth), names, np.ones(trials))


def test_a_paired_difference_is_sharper_than_its_systems_intervals():
    worse, better = outcome(range(80)), outcome(range(70))
    gap, interval = better.difference(worse, "error")
    low, high = binom.interval(0.95, 200, 0.05)  # only the ten trials that differ count
    assert (gap, *interval) == pytest.approx((-0.05, -high / 200, -low / 200), abs=0.01)
    assert better.measure("error")[1][1] > worse.measure("error")[0]
    assert outcome(range(130, 200)).difference(worse, "error")[1][1] > 0  # the same gap, on other trials


def test_a_comparison_pairs_each_system_with_the_first_and_the_one_above():
    systems = {"x": outcome(range(80)), "y": outcome(range(60)), "z": outcome(range(70))}
    rows = comparison("", {"test": systems}, ["error"]).items[0].rows
    assert [[cell.split(" (")[0] for cell in row[2:]] for row in rows] == [
        ["40.0", "", ""],
        ["30.0", "-10.0", ""],
        ["35.0", "-5.0", "+5.0"],
    ]


def test_tuning_chooses_on_development_data_whatever_the_test_says():
    good, bad = outcome(range(10)), outcome(range(60))
    variants = {
        "x": [Variant("one", good.trials, bad), Variant("two", bad.trials, good)],
        "y": [Variant("one", bad.trials, bad), Variant("two", good.trials, good)],
    }
    chosen, controls = tuning("", "test", variants).items
    assert [(*row[:2], row[4][:4], row[5][:5]) for row in chosen.rows] == [
        ("x", "one", "30.0", ""),
        ("y", "two", "5.0 ", "-25.0"),
    ]
    assert [(row[1], row[5][:4]) for row in controls.rows] == [
        ("one", ""),
        ("one", "+0.0"),
        ("two", ""),
        ("two", "+0.0"),
    ]


def unigrams(*rows):
    return [Counts.of_expectations(tuple("abc"), [[np.array(row, float)] for row in rows], 1)]


def verifier(train, labels, test, test_labels):
    everything = np.ones(len(labels), bool)
    scorer, folds = NgramScorer(order=1, weights=(1e-9, 1 - 1e-9)), np.arange(len(labels)) // 3 % 2
    columns = np.array(labels), np.ones(len(labels)), folds, everything, everything
    return Verifier(scorer, unigrams(*train), *columns, unigrams(*test), np.array(test_labels))


def test_separate_and_composite_backgrounds_by_hand():
    found = verifier([[2, 1, 1], [1, 2, 1], [1, 1, 2]], [0, 1, 2], [[1, 0, 0], [0, 1, 1]], [0, 1])
    suite = Suite(0, (1, 2))
    # Per symbol, "bc" has 1/4 under the target, √(1/8) under each background, and 3/8 under their composite.
    np.testing.assert_allclose(np.exp(found.separate(suite).llrs), [2, 0.25 / 8**-0.5], rtol=1e-5)
    np.testing.assert_allclose(np.exp(found.composite(suite).llrs), [2, 0.25 / 0.375], rtol=1e-5)
    assert found.composite(Suite(0, (2,))).is_background.tolist() == [False, False]


def test_training_mixes_have_the_papers_shares():
    found, suite = verifier([[1, 1, 1]] * 180, np.arange(180) % 3, [[1, 1, 1]], [0]), Suite(0, (1, 2))
    assert np.bincount(found.labels[_with_target(found, suite)]).tolist() == [60, 60, 60]
    assert np.bincount(found.labels[_with_share(found, suite, 0.25)]).tolist() == [0, 60, 20]


def test_the_back_end_learns_from_development_rows_alone():
    # In the development and test speech, the target sounds as language 1 did in training, and the reverse.
    random, labels = np.random.default_rng(0), np.arange(60) % 3
    sounds = np.eye(3) * 0.4 + 0.2
    train, dev, test = (random.multinomial(300, sounds[order][labels]) for order in ([0, 1, 2], [1, 0, 2], [1, 0, 2]))
    is_train = np.arange(120) < 60
    found = verifier([*train, *dev], [*labels, *labels], test, labels)
    found, suite = replace(found, scorer_mask=is_train, backend_mask=~is_train), Suite(0, (1, 2))
    (rescored,) = found.with_backends(suite, False, [GaussianBackend(shrinkage=0)])
    assert rescored.eer(np.arange(60)) == 0 and found.separate(suite).eer(np.arange(60)) > 0.3


def test_the_summary_holds_the_mean_eer_of_the_suites():
    # Languages 1 and 2 are the same, so neither can be told from the other.
    labels = np.arange(36) % 3
    rows = np.array([[8, 1, 1], [1, 8, 1], [1, 8, 1]])[labels]
    settings = SuiteSettings(targets=3, suites_per_target=1)
    section = run_suites(settings, verifier(rows, labels, rows, labels), "xyz", list(map(str, range(36))))
    # Target 0 has an EER of 0. For 1 and 2, all targets tie with half of the backgrounds: the hull gives 1/3.
    assert [cell[:4] for cell in section.items[0].rows[0][2::2]] == ["22.2", "22.2"]
    assert "three or more" in run_suites(settings, None, "xy", []).text
