"""The 16-bit likelihoods, against the plain formula in double precision."""

import itertools

import numpy as np
import pytest
from scipy.special import logsumexp

from phonolid.decoder.gmm import Gmm


def random_mixtures(dimension):
    random = np.random.default_rng(0)
    bounds = np.cumsum([0, 1, 300, *random.integers(1, 40, 30)])
    shape = bounds[-1], dimension
    return random.uniform(0.01, 1, bounds[-1]), random.normal(size=shape), random.uniform(0.2, 2, shape), bounds


def frames_near(means, variances, count):
    random = np.random.default_rng(1)
    chosen = random.integers(len(means), size=count)
    return random.normal(means[chosen], np.sqrt(variances[chosen])).astype(np.float32)


def errors(weights, means, variances, bounds, features):
    """Each state's error, and its log-likelihood."""
    densities = -0.5 * (np.log(2 * np.pi * variances) + (features[:, None] - means) ** 2 / variances).sum(axis=2)
    densities += np.log(weights)
    wanted = np.column_stack([logsumexp(densities[:, a:b], axis=1) for a, b in itertools.pairwise(bounds)])
    return np.abs(Gmm.from_parameters(weights, means, variances, bounds).loglikes(features) - wanted), wanted


@pytest.mark.parametrize(("dimension", "count"), [(1, 1), (5, 1001), (40, 70)])
def test_likelihoods_equal_the_plain_formula(dimension, count):
    weights, means, variances, bounds = random_mixtures(dimension)
    error, _ = errors(weights, means, variances, bounds, frames_near(means, variances, count))
    assert error.max() < 0.02
    assert error.mean() < 0.003


def test_features_may_have_any_offset_and_scale():
    weights, means, variances, bounds = random_mixtures(3)
    scales = np.array([1e-3, 1, 1e3])
    means, variances = (means + 20) * scales, variances * scales**2
    assert errors(weights, means, variances, bounds, frames_near(means, variances, 200))[0].max() < 0.01


def test_sharp_gaussians_are_as_exact_as_the_others():
    """Digital silence gives Gaussians at Kaldi's variance floor."""
    weights, means, variances, bounds = random_mixtures(20)
    sharp = [0, 5, 6, len(means) - 1]
    variances[sharp] = 0.001
    error, wanted = errors(weights, means, variances, bounds, frames_near(means[sharp], variances[sharp], 100))
    assert error[wanted > -200].max() < 0.02


def test_far_outliers_overflow_nothing_and_spare_their_neighbours():
    weights, means, variances, bounds = random_mixtures(5)
    features = frames_near(means, variances, 40)
    features[::2] *= 1000
    features[0, 1:] = 0
    error, wanted = errors(weights, means, variances, bounds, features)
    assert (error / -wanted)[::2].max() < 1e-3
    assert error[1::2].max() < 0.01
