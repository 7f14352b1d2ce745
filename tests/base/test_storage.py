import weakref
import zipfile

import numpy as np

from phonolid.base import storage


def test_only_arrays_that_shrink_well_are_deflated(tmp_path):
    arrays = np.random.default_rng(0).standard_normal((300, 300), np.float32), np.eye(300), np.empty(0)
    storage.save(tmp_path / "a.zip", arrays, compress=True)
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        assert [archive.getinfo(f"{n}.npy").compress_type for n in (0, 1)] == [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]
    assert all(map(np.array_equal, storage.load(tmp_path / "a.zip"), arrays, strict=True))


def test_loaded_arrays_are_freed_with_their_last_user(tmp_path):
    storage.save(tmp_path / "a.zip", [np.ones(3)])
    loaded = weakref.ref(storage.load(tmp_path / "a.zip")[0])
    assert loaded() is None
