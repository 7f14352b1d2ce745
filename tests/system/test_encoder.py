"""The neural front end, with a tiny Whisper of random weights."""

import json
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import save_file
from scipy.special import erf, softmax

from phonolid.decoder.nnet.whisper import WhisperEncoder
from phonolid.decoder.nnet.whisper_input import log_mels
from support import ROOT, phonolid, read_tsv, run
from synthetic import RATE, speak, write_speech

WIDTH, HEADS = 32, 2


def write_encoder(folder, seed):
    random = np.random.default_rng(seed)
    shapes = {"conv1": (WIDTH, 80, 3), "conv2": (WIDTH, WIDTH, 3), "embed_positions": (1500, WIDTH)}
    for n in range(3):
        own = {f"self_attn.{part}_proj": (WIDTH, WIDTH) for part in ("q", "k", "v", "out")}
        own |= {"fc1": (64, WIDTH), "fc2": (WIDTH, 64), "self_attn_layer_norm": (WIDTH,), "final_layer_norm": (WIDTH,)}
        shapes |= {f"layers.{n}.{name}": shape for name, shape in own.items()}
    tensors = {f"{name}.weight": random.normal(0, np.prod(shape[1:]) ** -0.5, shape) for name, shape in shapes.items()}
    tensors |= {
        f"{name}.bias": random.normal(0, 0.1, shape[0]) for name, shape in shapes.items() if "k_proj" not in name
    }
    folder.mkdir(exist_ok=True)
    save_file({f"model.encoder.{name}": own.astype("f") for name, own in tensors.items()}, folder / "model.safetensors")
    sizes = {"encoder_layers": 3, "encoder_attention_heads": HEADS, "num_mel_bins": 80, "d_model": WIDTH}
    (folder / "config.json").write_text(json.dumps({"model_type": "whisper", **sizes}))
    return tensors


def plain_first_layer(tensors, mels):
    def gelu(x):
        return x * (1 + erf(x / 2**0.5)) / 2

    def dense(x, name):
        return x @ tensors[f"layers.0.{name}.weight"].T + tensors.get(f"layers.0.{name}.bias", 0)

    def norm(x, name):
        x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
        return x * tensors[f"layers.0.{name}.weight"] + tensors[f"layers.0.{name}.bias"]

    def convolve(x, name):
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, [(1, 1), (0, 0)], "edge"), 3, axis=0)
        return gelu(np.einsum("tik,oik->to", windows, tensors[f"{name}.weight"]) + tensors[f"{name}.bias"])

    x = convolve(convolve(mels, "conv1"), "conv2")[::2]
    x += tensors["embed_positions.weight"][: len(x)]
    normed = norm(x, "self_attn_layer_norm")
    q, k, v = (dense(normed, f"self_attn.{part}_proj").reshape(len(x), HEADS, -1) for part in "qkv")
    attention = softmax(np.einsum("thd,shd->hts", q, k) / (WIDTH / HEADS) ** 0.5, axis=2)
    x += dense(np.einsum("hts,shd->thd", attention, v).reshape(x.shape), "self_attn.out_proj")
    return x + dense(gelu(dense(norm(x, "final_layer_norm"), "fc1")), "fc2")


def test_the_graph_computes_a_whisper_layer_on_the_real_length(tmp_path):
    tensors, samples, frames = write_encoder(tmp_path, 0), speak("aa", "someone", 0)[0], np.arange(20, 221)
    (ours,) = WhisperEncoder(tmp_path, [1])(samples, RATE, frames)
    wanted = plain_first_layer(tensors, log_mels(samples, RATE, frames, 80))
    assert ours.shape == (101, WIDTH) and np.linalg.norm(ours - wanted) < 0.04 * np.linalg.norm(wanted)


def test_a_tone_lands_in_its_mel_band_at_any_rate_and_gain():
    for rate, gain in [(8000, 1), (16000, 0.001)]:
        mels = log_mels(gain * np.sin(2 * np.pi * 1000 * np.arange(rate) / rate, dtype="f"), rate, np.arange(50), 80)
        assert (mels.argmax(axis=1) == 26).all() and mels.max() == pytest.approx(1.25)  # 15 of 45.2 mels


def test_the_same_recipe_trains_exports_and_enrols_with_it(tiny, tmp_path):
    project, folder = tiny.parents[1], tmp_path / "encoder"
    write_encoder(folder, 0)
    (project / "neural.yaml").write_text(f"""
base: {ROOT / "tests/tiny.yaml"}
test: test
tokenizers:
  encoder: {{recogniser: network, encoder: {{model: {folder}, layers: [1, 2]}}}}
systems:
  best: {{tokenizers: encoder, scorer: lda, train: [train, perturbed], background: others}}
""")
    run(project, config="neural.yaml")
    assert float(read_tsv(project / "exp/neural/results.tsv")[0]["error"]) <= 0.2
    for take in range(4):
        write_speech(tmp_path / "dd" / f"{take}.wav", "dd", f"voice{take}", words=15)
    write_speech(tmp_path / "new.wav", "dd", "new", words=20)
    phonolid("enroll", "dd", "--language", "dd", "--model", project / "exp/neural", "-o", "model", cwd=tmp_path)
    identify = ["identify", "--model", "model", "new.wav", "--timeline", "--explain", "--closed-set"]
    assert phonolid(*identify, cwd=tmp_path).stdout.splitlines()[1].startswith("dd ")
    write_encoder(folder, 1)
    assert "other weights" in phonolid(*identify, cwd=tmp_path, status=1).stderr


def test_other_models_import_no_neural_library(bundle):
    code = (
        "import sys, numpy, phonolid, phonolid.recipe.run;"
        "phonolid.load(sys.argv[1]).identify(numpy.zeros(8000), 8000);"
        "print({'onnx', 'onnxruntime', 'torch', 'huggingface_hub', 'safetensors'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code, bundle], capture_output=True, text=True).stdout == "set()\n"
