import numpy as np
import pytest

from phonolid.decoder.nnet.integer_product import IntegerMatrix


@pytest.mark.parametrize(("rows", "depth", "columns"), [(0, 4, 4), (1, 1, 1), (5, 7, 3), (13, 672, 70)])
def test_the_product_is_near_the_exact_one_at_any_size_and_scale(rows, depth, columns):
    random = np.random.default_rng(0)
    row_scales, column_scales = 10.0 ** random.integers(-6, 6, (rows, 1)), 10.0 ** random.integers(-3, 3, columns)
    inputs, matrix = random.normal(size=(rows, depth)), random.normal(size=(depth, columns))
    product = (inputs * row_scales) @ IntegerMatrix(matrix * column_scales)
    np.testing.assert_allclose(product / row_scales / column_scales, inputs @ matrix, atol=0.005 * depth**0.5)


def test_the_largest_sums_do_not_overflow_and_zeros_stay_zero():
    product = np.array([[-1.0], [0]]).repeat(3000, axis=1) @ IntegerMatrix(np.array([[1.0, 0]]).repeat(3000, axis=0))
    np.testing.assert_allclose(product, [[-3000, 0], [0, 0]], rtol=1e-5)
