import numpy as np
import pytest

from phonolid.models.quantised import QuantisedMatrix


@pytest.mark.parametrize("count", [0, 1, 50])
def test_few_or_many_vectors_meet_the_same_columns(count):
    random = np.random.default_rng(0)
    matrix, vectors = QuantisedMatrix.of(random.normal(size=(5, 100))), random.normal(size=(count, 70))
    np.testing.assert_allclose(matrix.products(vectors, 20), vectors @ matrix.matrix[:, 20:90].T, atol=1e-4)
