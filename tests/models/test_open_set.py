import numpy as np
import pytest

from phonolid.models.backends.open_set import LeaveOneOutBackend


def test_unknown_is_learnt_without_a_background():
    random, labels, seconds = np.random.default_rng(0), np.arange(6000) % 10, np.full(6000, 10.0)

    def log_likelihood_ratios(signals):
        """With unit noise, against a language that has no signal in any column."""
        return (3 * (signals + random.normal(size=signals.shape)) - 4.5)[:, None]

    fitted = LeaveOneOutBackend().fit(log_likelihood_ratios(3 * np.eye(10)[labels]), seconds, labels, 10)
    known, unknown = (fitted.apply(log_likelihood_ratios(signal * np.eye(10)[labels]), seconds) for signal in (3, 0))
    assert fitted.scale.weights[0] == pytest.approx(1, abs=0.1)
    priors = np.log([0.05] * 10 + [0.5])
    assert ((known + priors).argmax(axis=1) == labels).mean() > 0.72
    assert ((unknown + priors).argmax(axis=1) == 10).mean() > 0.8
