"""Where compiled kernels are kept."""

import os
import shutil
import subprocess
import sys

import pytest

from phonolid.decoder import simd

PROGRAM = """
import numpy as np
from simd import LANES, kernel, load, maximum, splat, store

@kernel
def rectify(values):
    store(values, 0, maximum(load(values, 0), splat(0.0)))

values = np.full(LANES, -1, np.float32)
rectify(values)
print(values[0], sum(rectify.stats.cache_hits.values()))
"""


@pytest.fixture
def run(tmp_path):
    """Runs a kernel on a copy of the module, and gives its result and whether its code came from the cache."""
    shutil.copy(simd.__file__, tmp_path)
    (tmp_path / "program.py").write_text(PROGRAM)
    env = os.environ | {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull, "NUMBA_CACHE_DIR": ""}
    return lambda: subprocess.check_output([sys.executable, "program.py"], cwd=tmp_path, env=env, text=True).split()


def test_an_edit_to_the_vector_code_reaches_cached_kernels(run, tmp_path):
    assert (run(), run()) == (["0.0", "0"], ["0.0", "1"])
    source = tmp_path / "simd.py"
    source.write_text(source.read_text().replace('fcmp_ordered(">",', 'fcmp_ordered("<=",'))
    assert run() == ["-1.0", "0"]


def test_kernels_run_with_nowhere_to_cache_them(run, tmp_path):
    (tmp_path / "__pycache__").touch()  # unlike permissions, a file in the way also stops root
    assert run() == ["0.0", "0"]
