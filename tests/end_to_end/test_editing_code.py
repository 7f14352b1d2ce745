"""A researcher edits the package and runs again."""

import re

import numpy as np

from phonolid.evaluation.score_files import read_score_table
from support import ROOT, edit, phonolid, read_tsv, run, stale


def append(path, text):
    path.write_text(path.read_text() + text)


def test_comments_and_unrelated_code_rebuild_nothing(finished, package):
    for path in package.rglob("*.py"):
        path.write_text("# A comment.\n" + re.sub(r'\A"""', '"""Reworded. ', path.read_text()))
    append(package / "models/scorers/ngram.py", "\n\ndef unused():\n    return 1\n")
    append(package / "models/scorers/vsm.py", "\nVsmScorer.checked = True\n")
    append(package / "cli/run.py", "\nSTAGES = tuple(STAGES)\n")
    edit(package / "recipe/config/schema.py", '    note: str = ""\n', '    note: str = ""\n    author: str = ""\n')
    edit(package / "recipe/stages/s1_features.py", "import hashlib\n", "import hashlib\nimport os\n")
    edit(package / "recipe/stages/s0_data/segments.py", "None of its audio", "No audio")
    assert stale(finished) == set()


def test_an_edit_rebuilds_the_steps_that_it_computes_and_those_after(finished, package):
    append(package / "evaluation/report.html.jinja", "<p>More</p>")
    assert stale(finished) == {"report"}
    edit(package / "models/scorers/ngram.py", "np.log(", "np.log2(")
    output = run(finished, "--dry-run").stdout
    assert "systems/prlm/scorer: the code changed (models.scorers.ngram)" in output
    assert "would build exp/small/systems/prlm/backend" in output
    assert not re.search(r"exp/small/(data|features|recognisers|tokenizers)", output)
    edit(package / "decoder/viterbi.py", "np.float32", "np.single")
    names = stale(finished)
    assert "tokenizers/plain/decode/test" in names and "recognisers/mono/model" not in names


def test_a_later_stage_keeps_steps_whose_only_change_is_their_code(finished, package):
    edit(package / "recipe/stages/s2_recognisers/gmm_hmm.py", "360_000", "(3600 * 100)")
    edit(finished / "small.yaml", "backend: gaussian", "backend: sum")
    output = run(finished, "--stage", "3", "--stop-stage", "7").stdout
    assert "Keeping exp/small/recognisers/mono/model, although the code changed" in output
    assert re.findall(r"^Stage (\d)", output, re.M) == ["7"]
    # The back end rests on the recogniser that was kept, so it goes when that does.
    assert {"recognisers/mono/model", "systems/prlm/backend"} <= stale(finished)
    edit(package / "recipe/stages/s2_recognisers/gmm_hmm.py", "(3600 * 100)", "360_000")
    assert not {"recognisers/mono/model", "systems/prlm/backend"} & stale(finished)


def test_results_do_not_depend_on_the_number_of_shards(finished, small, package):
    edit(package / "recipe/stages/s0_data/segments.py", "_SHARD_SECONDS = 600", "_SHARD_SECONDS = 30")
    run(finished, "--nj", "2")
    for name, least in {"train": 5, "test": 2}.items():
        assert len(list(finished.glob(f"exp/small/tokenizers/plain/decode/{name}/counts.*.zip"))) >= least
    several, one = (read_score_table(folder / "exp/small/scores/prlm/test/scores.tsv") for folder in (finished, small))
    assert several.utterances == one.utterances
    np.testing.assert_allclose(several.values, one.values, atol=1e-3)
    assert len((finished / "exp/small/features/train/feats.scp").read_text().splitlines()) == 54


def test_the_scorer_of_the_architecture_page_needs_only_its_file(finished, package):
    page = (ROOT / "docs/architecture.md").read_text()
    name, source = re.search(r"`(models/scorers/\w+\.py)`:\n\n```python\n(.*?)```", page, re.S).groups()
    (package / name).write_text(source)
    edit(finished / "small.yaml", "backend: gaussian", "scorer: centroid")
    assert re.findall(r"^Stage (\d)", run(finished).stdout, re.M) == ["6", "7", "8", "9"]
    assert float(read_tsv(finished / "exp/small/results.tsv")[0]["error"]) <= 0.125
    assert (
        phonolid("identify", "--model", "exp/small", "--closed-set", "audio/test_no0-0.wav", cwd=finished)
        .stdout.splitlines()[1]
        .startswith("no ")
    )
