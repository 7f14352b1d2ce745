"""The Gaussian back end between the paper's form and the plain sum."""

import numpy as np
import pytest

from phonolid.models.backends.gaussian import GaussianBackend

CLASSES = 10


def scores(rows, seed, means=None):
    """Three tokenizers. By default a language raises only the score of its model."""
    labels = np.arange(rows) % CLASSES
    means = np.eye(CLASSES)[:, None] if means is None else means
    return means[labels] + np.random.default_rng(seed).normal(size=(rows, 3, CLASSES)), np.full(rows, 10.0), labels


def errors(development, test):
    folds = np.arange(len(development[2])) // CLASSES % 5
    backends = GaussianBackend().tuned(*development, folds), GaussianBackend(shrinkage=0)
    outputs = [*(backend.fit(*development, CLASSES).apply(*test[:2]) for backend in backends), test[0].sum(axis=1)]
    return [np.mean(values.argmax(axis=1) != test[2]) for values in outputs]


def test_with_nothing_to_learn_the_default_is_as_good_as_the_sum():
    default, paper, plain_sum = errors(scores(200, 0), scores(20000, 1))
    assert default < plain_sum + 0.01 and paper > plain_sum + 0.05


def test_with_very_little_data_it_is_the_sum_itself():
    assert GaussianBackend().tuned(*scores(40, 0), np.arange(40) // CLASSES).kind == "sum"


def test_with_a_mismatch_it_learns_what_the_sum_cannot():
    means = np.eye(CLASSES)[:, None] + np.random.default_rng(2).normal(0, 0.4, (CLASSES, 3, CLASSES))
    default, paper, plain_sum = errors(scores(200, 0, means), scores(20000, 1, means))
    assert default < paper + 0.01 and default < plain_sum - 0.1


@pytest.mark.parametrize("settings", [{}, {"covariance": "full", "shared": False}])
def test_full_shrinkage_of_one_tokenizer_is_its_score_plus_an_offset(settings):
    inputs, seconds, labels = scores(100, 0)
    inputs = inputs[:, :1]
    output = GaussianBackend(shrinkage=1, **settings).fit(inputs, seconds, labels, CLASSES).apply(inputs, seconds)
    centred = [values - values.mean(axis=0) for values in (output, inputs[:, 0])]
    found, wanted = (values - values.mean(axis=1, keepdims=True) for values in centred)
    np.testing.assert_allclose(found / found.std(), wanted / wanted.std(), atol=1e-6)


def test_a_language_without_a_model_keeps_the_papers_form():
    inputs, seconds, labels = scores(100, 0)
    assert GaussianBackend(shrinkage=1).fit(inputs[:, :, 1:], seconds, labels, CLASSES).shrinkage == 0
