from phonolid.base import storage
from support import SMALL, phonolid, read_tsv, run


def test_monophones_with_lda_and_mllt_decode_as_in_kaldi(project):
    (project / "small.yaml").write_text(SMALL.replace("gaussians: 60", "gaussians: 60, transform: lda_mllt"))
    assert "path costs agree with Kaldi's" in run(project).stdout
    recogniser = storage.load(project / "exp/small/recognisers/mono/model/recogniser.zip")
    assert recogniser.transform.matrix.shape == (40, 7 * 13)
    assert float(read_tsv(project / "exp/small/results.tsv")[0]["error"]) <= 0.125


def test_recognisers_with_different_transforms_are_not_merged(tmp_path):
    others = "  en: {kind: bundled, name: en}\n  both: {kind: merged, parts: [en, mono]}\ntokenizers:\n"
    (tmp_path / "c.yaml").write_text(SMALL.replace("tokenizers:\n", others))
    assert "`transform_from: en`" in phonolid("run", "--config", "c.yaml", "--dry-run", cwd=tmp_path, status=1).stderr
