"""Models from the user's Kaldi recipe."""

import re
import subprocess

import numpy as np
import pytest

from phonolid.base.errors import PhonolidError
from phonolid.kaldi import imported
from phonolid.kaldi.archives import read_matrices, write_matrices
from phonolid.kaldi.install import find_program
from phonolid.kaldi.model import describe, read_model
from phonolid.kaldi.model_writing import write_topology
from phonolid.kaldi.workspace import workspace


def settings_for(folder, mfcc_options):
    (folder / "mfcc.conf").write_text(mfcc_options)
    return imported.feature_settings(folder, folder / "mfcc.conf")


def test_every_default_that_kaldi_lists_may_be_spelt_out(tmp_path):
    usage = subprocess.run([find_program("compute-mfcc-feats")], capture_output=True, text=True).stderr
    defaults = re.findall(r"(--\S+) +:.* default = (\S+)\)", usage.partition("Standard options")[0])
    assert len(defaults) > 25
    assert settings_for(tmp_path, "\n".join(map("=".join, defaults))) == settings_for(tmp_path, "")


def test_values_are_read_as_kaldi_reads_them(tmp_path):
    (tmp_path / "cmvn_opts").write_text("--norm-vars=T")
    found = settings_for(tmp_path, "--frame-shift=10.0 --raw-energy --htk_compat=0 --use-energy=f --frame-length=20.0")
    assert (found.normalise, found.use_energy, found.frame_ms) == ("mean_variance", False, 20)


@pytest.mark.parametrize("option", ["--frame-shift=5", "--raw-energy=false", "--vtln-warp=0.9", "--num-cepts=13"])
def test_an_option_that_would_change_the_features_is_refused(tmp_path, option):
    with pytest.raises(PhonolidError, match=f"{option} is not supported"):
        settings_for(tmp_path, option)


@pytest.mark.parametrize("options", ["", "--delta-window=3", "--delta-window=1 --delta-order=3 --truncate=4"])
def test_deltas_equal_add_deltas(options):
    cepstra = np.random.default_rng(0).normal(size=(30, 6)).astype(np.float32)
    with workspace() as space:
        space.write("delta_opts", [options])
        write_matrices(space / "in.ark", [("u", cepstra)])
        space.run(f"add-deltas {options} ark:in.ark ark:out.ark")
        ((_, wanted),) = read_matrices(space / "out.ark")
        np.testing.assert_allclose(imported.feature_transform(space.folder, 6)(cepstra), wanted, atol=1e-5)


@pytest.mark.parametrize("option", ["--delta-windw=3", "--delta-order=two", "--delta-window=0"])
def test_a_bad_delta_option_names_its_file(tmp_path, option):
    (tmp_path / "delta_opts").write_text(option)
    with pytest.raises(PhonolidError, match="delta_opts: --delta"):
        imported.feature_transform(tmp_path, 13)


def test_a_speaker_adapted_directory_is_decoded_with_its_alignment_model(tmp_path):
    assert imported.model_file(tmp_path).name == "final.mdl"
    (tmp_path / "final.alimdl").touch()
    assert imported.model_file(tmp_path).name == "final.alimdl"


def test_position_dependent_phones_give_one_loop_phone_each(tmp_path):
    names = "SIL SIL_B SIL_I a_B a_E a_I a_S k_B k_S".split()
    lines = ["<eps> 0", *(f"{name} {n}" for n, name in enumerate(names, start=1)), "#0 10"]
    with workspace() as space:
        space.write("phones.txt", lines)
        write_topology(space, len(names))
        space.run("gmm-init-mono topo 2 final.mdl tree")
        model = read_model(space)
        ids, silences = imported.loop_phones(space / "phones.txt", model.targets)
    # Silence is the plain one, a phone its word-internal variant, or failing that its first.
    assert (ids, silences) == ({"SIL": 1, "a": 6, "k": 8}, ["SIL"])
    recogniser = describe(model, ids, silences, settings_for(tmp_path, ""), None)
    assert (recogniser.phones, recogniser.kaldi_ids) == (("SIL", "a", "k"), (1, 6, 8))
    assert recogniser.mean_frames == pytest.approx([10, 10, 10], rel=1e-4)  # three states with self-loops of 0.7
