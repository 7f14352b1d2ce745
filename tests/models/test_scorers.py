"""One check for every scorer, and what is particular to the linear classifier."""

import numpy as np
import pytest

from phonolid.base import storage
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
    return Batch([counts[rows] for counts in batch.streams], *(column[rows] for column in batch[1:5]))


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


def test_a_variety_gets_a_mean_of_its_own():
    """Language 3 is labelled as an accent of language 0, though it is no more like it than any other."""
    train, test = sample(np.arange(400) % 4, 0), sample([3] * 100, 1)
    train = train._replace(labels=train.labels % 3, varieties=(train.labels == 3).astype(int))
    fitted = LdaScorer(directions=4).fit(lambda: [train], 3)
    assert fitted.class_of_mean.tolist() == [0, 0, 1, 2]
    assert (fitted.score(test.streams)[:, 0].argmax(axis=1) == 0).mean() > 0.95
