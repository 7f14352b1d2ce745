import numpy as np
import pytest

from phonolid.base.errors import PhonolidError
from phonolid.decoder.frames import upper_triangle
from phonolid.models.counts import Counts
from phonolid.models.vectors import Vectoriser

RANDOM = np.random.default_rng(0)
FRAMES = RANDOM.normal(size=(30, 50, 40)).astype(np.float32)
SCATTERS = FRAMES.swapaxes(1, 2) @ FRAMES
STREAMS = [Counts((), (), (RANDOM.random((30, 6, 1), np.float32), SCATTERS.reshape(30, -1)[:, upper_triangle(40)]))]


def test_the_eigenvalues_of_a_scatter_matrix_are_flattened():
    variances, directions = np.linalg.eigh(SCATTERS)
    flattened = 1 - (1 - variances / variances.sum(axis=1, keepdims=True)) ** 64
    wanted = (directions * flattened[:, None] @ directions.swapaxes(1, 2)).mean(axis=0).take(upper_triangle(40))
    np.testing.assert_allclose(Vectoriser.fit(STREAMS, 2, 1).means[1], wanted, atol=1e-4)


def test_blocks_get_their_weights():
    vectors = Vectoriser.fit(STREAMS, 2, 1, (3, 4))(STREAMS)
    lengths = [np.median(np.linalg.norm(block, axis=1)) for block in np.hsplit(vectors, [6])]
    assert lengths == pytest.approx([0.6, 0.8])
    with pytest.raises(PhonolidError, match="2 blocks"):
        Vectoriser.fit(STREAMS, 2, 1, (1,))
