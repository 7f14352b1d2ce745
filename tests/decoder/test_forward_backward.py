import numpy as np

from phonolid.decoder.forward_backward import ForwardBackward


def test_spans_add_up_to_the_whole_and_a_stride_changes_nothing():
    random = np.random.default_rng(0)
    loglikes = random.normal(0, 3, (20, 12)).astype(np.float32).repeat(3, axis=0)
    search = ForwardBackward(random.uniform(0.3, 0.8, (4, 3)), np.log([0.25] * 4), 0.5, np.arange(4) > 0)
    early, late = search.counts_during(loglikes, 3, [slice(0, 21), slice(21, 60)], stride=3)
    for first, second, whole in zip(early, late, search.expected_counts(loglikes, 3), strict=True):
        assert 0.1 < first.sum() < second.sum()
        np.testing.assert_allclose(first + second, whole, rtol=1e-6)
