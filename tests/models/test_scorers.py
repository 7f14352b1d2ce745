"""One check for every scorer, and what is particular to the linear classifier and the network."""

import numpy as np
import pytest

from phonolid.base import storage
from phonolid.decoder.nnet.network import speech_runs
from phonolid.decoder.nnet.training import UNLABELLED, NetworkShape, gradients, initial_weights
from phonolid.models.backends.gaussian import GaussianBackend
from phonolid.models.backends.gmm import GmmBackend
from phonolid.models.counts import Batch, Counts
from phonolid.models.scorers.lda import LdaScorer
from phonolid.models.scorers.ngram import NgramScorer
from phonolid.models.scorers.vpf import VpfScorer
from phonolid.models.scorers.vsm import VsmScorer

SYMBOLS = tuple("abcdefghijklmnop")
LANGUAGES = np.random.default_rng(0).dirichlet(np.full(len(SYMBOLS), 8), 4)


def sample(labels, seed, length=200):
    random = np.random.default_rng(seed)
    counts = Counts.of_sequences(SYMBOLS, [random.choice(len(SYMBOLS), length, p=LANGUAGES[n]) for n in labels], 2)
    return Batch(
        [counts], np.array(labels), np.full(len(labels), 5.0), np.arange(len(labels)) // 3, np.zeros(len(labels), bool)
    )


def part(batch, rows):
    return Batch([counts[rows] for counts in batch.streams], *(own[rows] for own in batch[1:]))


@pytest.mark.parametrize(
    "scorer", [NgramScorer(), VpfScorer(), VsmScorer(), LdaScorer(directions=4)], ids=lambda s: s.kind
)
def test_scorer(scorer, tmp_path):
    train, development, test = (sample(np.arange(90) % 3, seed) for seed in range(3))
    fitted = scorer.fit(lambda: [train], 3)
    scores = fitted.score(test.streams)
    backend = (GmmBackend() if scorer.kind == "vsm" else GaussianBackend()).fit(
        fitted.score(development.streams), None, development.labels, 3
    )
    assert (backend.apply(scores, None).argmax(axis=1) == test.labels).mean() > 0.9
    in_parts = scorer.fit(lambda: [part(train, rows) for rows in np.array_split(np.arange(90), 4)], 3)
    np.testing.assert_allclose(in_parts.score(test.streams), scores, atol=0.02 * scores.std())
    storage.save(tmp_path / "scorer.zip", fitted)
    np.testing.assert_array_equal(storage.load(tmp_path / "scorer.zip").score(test.streams), scores)
    assert np.isfinite(fitted.score(sample([0], 0, length=0).streams)).all()
    assert np.isfinite(scorer.fit(lambda: [train], 4).score(test.streams)).all()  # a fold may lack a class


def test_a_class_taught_from_little_data_competes_with_large_ones():
    known = LdaScorer(directions=4).fit(lambda: [sample(np.arange(600) % 3, 0)], 3)
    few = sample([3] * 12, 1)._replace(labels=np.zeros(12, int))
    joined, test = known.joined(known.fit_classes(lambda: [few], 1)), sample(np.arange(400) % 4, 2)
    answers = joined.score(test.streams)[:, 0].argmax(axis=1)
    assert min((answers[test.labels == n] == n).mean() for n in range(4)) > 0.85
    np.testing.assert_allclose(joined.score(test.streams)[..., :3], known.score(test.streams), atol=1e-6)


def test_network_gradients_equal_finite_differences():
    random, shape = np.random.default_rng(0), NetworkShape(width=8, inner=8, dilations=(1, 3))
    weights = {
        name: values + random.normal(0, 0.1, values.shape) for name, values in initial_weights(shape, 2, [2, 5]).items()
    }
    inputs, labels = random.normal(size=(12, 18)), random.integers(UNLABELLED, [2, 5], (12, 2))
    exact, _ = gradients(weights, shape.dilations, inputs, labels)
    for name, values in weights.items():
        step = random.normal(0, 1e-6, values.shape)
        up, down = (
            gradients(weights | {name: values + sign * step}, shape.dilations, inputs, labels)[1] for sign in (1, -1)
        )
        assert (up - down) / 2 == pytest.approx((exact[name] * step).sum(), rel=1e-4), name


def test_a_blip_neither_starts_nor_ends_speech():
    log_odds = np.repeat([-3.0, 3, -3, 3, -3, 3], [60, 5, 60, 60, 5, 60])
    assert speech_runs(log_odds).tolist() == [False] * 125 + [True] * 125
