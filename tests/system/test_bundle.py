import json
import zipfile

import pytest

import phonolid
from phonolid.system.bundle import FORMAT


def test_a_bundle_holds_only_json_and_arrays(bundle):
    with zipfile.ZipFile(bundle) as archive:
        assert all(name.endswith((".json", ".npy")) for name in archive.namelist())
        assert b'"/' not in archive.read("index.json")


def test_damaged_and_later_bundles_are_refused(bundle, tmp_path):
    data, path = bundle.read_bytes(), tmp_path / "model"
    middle = len(data) // 2
    for damaged in (b"", data[:middle], data[:middle] + bytes(20) + data[middle + 20 :]):
        path.write_bytes(damaged)
        with pytest.raises(phonolid.PhonolidError, match="damaged"):
            phonolid.load(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("index.json", json.dumps({"fields": {"format": FORMAT + 1}}))
    with pytest.raises(phonolid.PhonolidError, match="Upgrade phonolid"):
        phonolid.load(path)
