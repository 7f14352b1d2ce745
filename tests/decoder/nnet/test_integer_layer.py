import os
import platform
import subprocess
import sys

import numpy as np
import pytest
from numba.core.codegen import get_host_cpu_features

from phonolid.decoder.nnet.integer_layer import IntegerLayer


@pytest.mark.parametrize(("rows", "depth", "columns"), [(0, 4, 4), (1, 1, 1), (5, 7, 3), (13, 672, 70), (731, 20, 33)])
def test_the_product_is_near_the_exact_one_at_any_size_and_scale(rows, depth, columns):
    random = np.random.default_rng(0)
    row_scales, column_scales = 10.0 ** random.integers(-6, 6, (rows, 1)), 10.0 ** random.integers(-3, 3, columns)
    inputs, matrix = random.normal(size=(rows, depth)), random.normal(size=(depth, columns))
    product = (inputs * row_scales) @ IntegerLayer(matrix * column_scales)
    np.testing.assert_allclose(product / row_scales / column_scales, inputs @ matrix, atol=0.1 * depth**0.5)


def test_the_bias_is_added_before_the_floor():
    layer = IntegerLayer(np.array([[1.0, -1, 1]]), np.array([1, 1, -5]), floor=0)
    np.testing.assert_allclose(layer(np.array([[2.0], [-2]])), [[3, 0, 0], [0, 3, 0]], rtol=1e-5)


def test_zeros_beside_a_large_input_add_no_error():
    inputs = np.append([100, -0.17], np.zeros(3000))[None]
    assert (inputs @ IntegerLayer(np.append([0, 0], np.ones(3000))[:, None])).item() == pytest.approx(0, abs=1e-2)


_EXTREMES = """
import sys, numpy as np
from phonolid.decoder.nnet.integer_layer import IntegerLayer
random = np.random.default_rng(0)
inputs = np.vstack([np.ones(3000), -np.ones(3000), np.zeros(3000), random.normal(size=3000)])
matrix = np.column_stack([np.ones(3000), -np.ones(3000), np.zeros(3000), random.normal(size=3000)])
np.save(sys.argv[1], np.stack([inputs @ IntegerLayer(matrix), inputs @ matrix]))
"""


@pytest.mark.parametrize("features", ["", "+avx2", "+avx2,+avxvnni", "+avx512f,+avx512vnni"])
def test_no_sum_overflows_with_any_instruction_set(tmp_path, features):
    usable = ",".join(name for name in features.split(",") if name in get_host_cpu_features().split(","))
    processor = {"NUMBA_CPU_NAME": "x86-64" if platform.machine() == "x86_64" else "generic"}
    environment = os.environ | processor | {"NUMBA_CPU_FEATURES": usable, "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", _EXTREMES, tmp_path / "products.npy"], env=environment, check=True)
    ours, exact = np.load(tmp_path / "products.npy")
    np.testing.assert_allclose(ours[:3, :3], exact[:3, :3], rtol=0.04)
    np.testing.assert_allclose(ours[3], exact[3], atol=5)


@pytest.mark.parametrize("rows", [0, 1, 5, 400])
def test_offsets_equal_splicing_the_rows_first(rows):
    random = np.random.default_rng(0)
    inputs, matrix = random.normal(size=(rows, 10)), random.normal(size=(30, 7))
    spliced = inputs[np.clip(np.arange(rows)[:, None] + [-3, 0, 3], 0, rows - 1)].reshape(rows, 30)
    assert np.array_equal(IntegerLayer(matrix, offsets=(-3, 0, 3))(inputs), IntegerLayer(matrix)(spliced))
