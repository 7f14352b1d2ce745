"""The neural front end, with a tiny Whisper of random weights."""

import subprocess
import sys

from support import ROOT, phonolid, read_tsv, run
from synthetic import write_speech
from whisper_stand_in import write_whisper


def test_the_same_recipe_trains_exports_and_enrols_with_it(tiny, tmp_path):
    project, folder = tiny.parents[1], tmp_path / "encoder"
    write_whisper(folder, 0)
    (project / "neural.yaml").write_text(f"""
base: {ROOT / "tests/tiny.yaml"}
test: test
recognisers:
  distilled:
    kind: network
    teachers: mono
    data: extra
    distil: {{model: {folder}, layers: [1]}}
    <<: {{width: 24, inner: 48, dilations: [1, 2], updates: 100}}
tokenizers:
  encoder: {{recogniser: distilled, encoder: {{model: {folder}, layers: [1, 2], language_head: true}}}}
systems:
  best: {{tokenizers: encoder, scorer: lda, train: [train, perturbed], background: others}}
""")
    run(project, config="neural.yaml")
    assert float(read_tsv(project / "exp/neural/results.tsv")[0]["error"]) <= 0.2
    assert len(list(project.glob("exp/neural/distillation/*/targets/*/targets.0.zip"))) == 3
    for take in range(4):
        write_speech(tmp_path / "dd" / f"{take}.wav", "dd", f"voice{take}", words=15)
    write_speech(tmp_path / "new.wav", "dd", "new", words=20)
    phonolid("enroll", "dd", "--language", "dd", "--model", project / "exp/neural", "-o", "model", cwd=tmp_path)
    identify = ["identify", "--model", "model", "new.wav", "--timeline", "--explain", "--closed-set"]
    assert phonolid(*identify, cwd=tmp_path).stdout.splitlines()[1].startswith("dd ")
    write_whisper(folder, 1)
    assert "other weights" in phonolid(*identify, cwd=tmp_path, status=1).stderr


def test_other_models_import_no_neural_library(bundle):
    code = (
        "import sys, numpy, phonolid, phonolid.recipe.run;"
        "phonolid.load(sys.argv[1]).identify(numpy.zeros(8000), 8000);"
        "print({'torch', 'huggingface_hub', 'safetensors'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code, bundle], capture_output=True, text=True).stdout == "set()\n"
