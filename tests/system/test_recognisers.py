"""The shipped GMM-HMMs."""

import numpy as np
import pytest

from phonolid.base.errors import PhonolidError
from phonolid.decoder.gmm import Gmm
from phonolid.recipe.config.recognisers import BundledSettings
from phonolid.recipe.stages.s2_recognisers.bundled import bundled_features
from phonolid.system import recognisers
from phonolid.system.bundle import find_bundle
from phonolid.system.recognisers import load_recogniser, pack_recogniser, shipped_recognisers
from support import read_tsv, run

NAMES = ["en", "fa", "multi", "zh"]


def test_they_share_their_features_and_are_no_models():
    assert list(shipped_recognisers()) == NAMES
    first, *rest = map(load_recogniser, NAMES)
    for other in rest:
        assert other.features == first.features and np.array_equal(other.transform.matrix, first.transform.matrix)
    with pytest.raises(PhonolidError, match="no model 'en'"):
        find_bundle("en")


def test_names_are_looked_up_in_the_bundle_if_one_is_given(bundle):
    assert not isinstance(load_recogniser("network", bundle).acoustics, Gmm)
    with pytest.raises(PhonolidError, match="has no tokenizer 'en'"):
        load_recogniser("en", bundle)
    with pytest.raises(PhonolidError, match="no shipped recogniser 'mutli'. Did you mean 'multi'"):
        load_recogniser("mutli")


def test_a_higher_sample_rate_keeps_the_mel_filters():
    features = bundled_features(BundledSettings(kind="bundled", name="en", sample_rate=16000))
    assert (features.sample_rate, features.low_hz, features.top_hz) == (16000, 100, 3700)
    with pytest.raises(PhonolidError, match="8000 Hz or more"):
        bundled_features(BundledSettings(kind="bundled", name="en", sample_rate=6000))


def test_packing_hardly_moves_the_likelihoods(recogniser, utterances, tmp_path, monkeypatch):
    monkeypatch.setattr(recognisers, "SHIPPED_RECOGNISERS", tmp_path)
    pack_recogniser(tmp_path / "mono.zip", recogniser)
    features = next(iter(utterances.values()))
    before, after = (one.forward(features).loglikes.max(axis=1) for one in (recogniser, load_recogniser("mono")))
    np.testing.assert_allclose(after, before, atol=0.1)


def test_they_work_wherever_trained_monophones_do(project):
    (project / "shipped.yaml").write_text("""
data: {train: data/train, test: data/test}
train: train
test: test
folds: 2
recognisers:
  en: {kind: bundled, name: en}
  mine: {train: train, gaussians: 60, transform_from: en}
  merged: {kind: merged, parts: [en, mine]}
tokenizers:
  fused: {recogniser: en, durations: true}
  kaldi: {recogniser: en, durations: true, decoder: kaldi, search: {beam: 30, lattice_beam: 1}}
  lattices: {recogniser: en, decoder: kaldi, counts: expected, acoustic_scale: 0.5, search: {beam: 6, lattice_beam: 2}}
  talm: {recogniser: en, grammar: talm, means: true}
  topt: {recogniser: merged, grammar: {kind: topt, top: 20}}
systems:
  fused: {tokenizers: fused}
  kaldi: {tokenizers: kaldi}
  lattices: {tokenizers: lattices}
  talm: {tokenizers: talm, scorer: {kind: lda, directions: 5}}
  topt: {tokenizers: topt}
experiments:
  - kind: tuning
    title: Tuned
    systems: [fused, topt]
    test: test
    settings: [{acoustic_scale: 1}, {acoustic_scale: 0.5, insertion_penalty: -1}]
""")
    run(project, config="shipped.yaml")
    results = {row["system"]: row for row in read_tsv(project / "exp/shipped/results.tsv")}
    assert all(float(row["error"]) < 0.3 for row in results.values())
    assert float(results["kaldi"]["cllr"]) == pytest.approx(float(results["fused"]["cllr"]), abs=0.02)
    report = (project / "exp/shipped/report.html").read_text()
    assert "scale 0.5, penalty -1" in report and "merged: 1-best phones, TOPT (top 20) grammars" in report
