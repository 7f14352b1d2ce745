import pytest

from phonolid.base.errors import PhonolidError
from phonolid.recipe.config.load import load_experiment
from support import ROOT, SMALL, need, phonolid


def load(tmp_path, text):
    (tmp_path / "c.yaml").write_bytes(text.encode())
    return load_experiment(tmp_path / "c.yaml").config


# By name, since users keep their own configurations in the same folder.
SHIPPED = """callfriend commonvoice cross_corpus cross_corpus_reversed demo fleurs folders ladder open14 open14_neural
open14_papers open14_shipped paper1 paper2 paper3 world world_cross_corpus world_neural
world_neural_cross_corpus""".split()


@pytest.mark.parametrize("path", [ROOT / "conf" / f"{name}.yaml" for name in SHIPPED], ids=SHIPPED)
def test_every_shipped_configuration_plans(path, tmp_path):
    need("espeak-ng")
    (tmp_path / "local").symlink_to(ROOT / "local")
    output = phonolid("run", "--config", path, "--dry-run", "--workdir", tmp_path).stdout
    assert f"would build exp/{path.stem}/report" in output
    assert [entry.name for entry in tmp_path.iterdir()] == ["local"]


def test_values_mean_what_people_meant(tmp_path):
    text = (
        SMALL.replace("backend: gaussian", "languages: [no, 1], scorer: {kind: vsm, penalty: 1e-4}")
        + "jobs: {time: 4:00:00}\nlabels:\n"
    )
    config = load(tmp_path, "\ufeff" + text.replace("\n", " \r\n"))
    assert (config.systems["prlm"].languages, config.systems["prlm"].scorer.penalty, config.jobs.time) == (
        ("no", "1"),
        1e-4,
        "4:00:00",
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "gaussians: 60",
            "gausians: 60",
            r"c.yaml:7: recognisers.mono.gausians: unknown key. Did you mean 'gaussians'",
        ),
        ("folds: 2", "flods: 2", r"c.yaml:5: flods: unknown key. Did you mean 'folds'"),
        (
            "backend: gaussian",
            "backend: gausian",
            r"c.yaml:11: systems.prlm.backend: 'gausian' is not a choice. Did you mean 'gaussian'",
        ),
        ("backend: gaussian", "backend: {covarience: full}", r"Did you mean 'covariance'"),
        (
            "{recogniser: mono}",
            "{recogniser: mon}",
            r"c.yaml:9: .*'mon' is not under `recognisers`. Did you mean 'mono'",
        ),
        ("{recogniser: mono}", "{}", r"c.yaml:9: .*'recogniser' is missing"),
        ("folds: 2", "folds: many", r"c.yaml:5: folds: .*integer.*'many'"),
        ("folds: 2", "folds: 2\nfolds: 3", r"c.yaml:6: 'folds' is already set at .*c.yaml:5"),
        ("  mono:", "\tmono:", r"c.yaml:7: .*not tabs"),
        ("test: data/test", "test: [test]", r"depends on itself"),
        ("folds: 2", "base: c", r"'c' is not another configuration"),
        ("folds: 2", "note: " + "[" * 5000, r"nested over 30"),
        (
            "folds: 2",
            "a: &a [1, 1]\n" + "".join(f"k{n}: &a{'a' * n}a [{', '.join(['*a' + 'a' * n] * 9)}]\n" for n in range(9)),
            r"expands past",
        ),
        ("{recogniser: mono}", "{recogniser: mono, counts: expected, durations: true}", r"needs `counts: best`"),
        ("{recogniser: mono}", "{recogniser: mono, search: {beam: 9}}", r"has no beams"),
        ("backend: gaussian", "scorer: {order: 3}", r"Raise the `order` of the tokenizer 'plain'"),
        ("backend: gaussian", "scorer: lda, pretrained_covariance: true", r"needs one tokenizer of a bundled network"),
        ("backend: gaussian", "scorer: vsm, backend: sum", r"vsm combines with the back ends gmm and gaussian"),
        (
            "tokenizers:\n  plain: {recogniser: mono}",
            "  t: {kind: triphone, start: mono}\ntokenizers:\n  plain: {recogniser: t}",
            r"only Kaldi decodes",
        ),
        ("{recogniser: mono}", "{recogniser: mono, decoder: kaldi}\nexport: prlm", r"a bundle works without Kaldi"),
    ],
    ids=lambda text: text[:24],
)
def test_mistakes_are_named_with_their_line(tmp_path, old, new, message):
    assert old in SMALL
    with pytest.raises(PhonolidError, match=message):
        load(tmp_path, SMALL.replace(old, new))


def test_all_mistakes_come_at_once(tmp_path):
    with pytest.raises(PhonolidError, match="2 problems"):
        load(tmp_path, SMALL.replace("folds", "flods").replace("gaussians", "gausians"))
