"""The first layers of a Whisper encoder, run by ONNX Runtime with 8-bit weights, on the real length of the audio."""

import functools
import hashlib
import importlib.util
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from phonolid.base.errors import PhonolidError
from phonolid.decoder.features import spliced
from phonolid.decoder.nnet.onnx_graph import OnnxGraph
from phonolid.decoder.nnet.whisper_input import log_mels

STRIDE = 2
_MOST_FRAMES = 3000
_LIBRARIES = ("onnxruntime", "onnx", "safetensors", "huggingface_hub")
_INSTALL = (
    "pip install 'phonolid[neural]'  (from the project's folder or git URL; in a checkout: utils/setup.sh neural)"
)


def find_encoder(name: str) -> Path:
    """A folder with `config.json` and `model.safetensors`. A name on Hugging Face is downloaded once."""
    if not all(map(importlib.util.find_spec, _LIBRARIES)):
        raise PhonolidError(f"This model needs the neural extra. Install it with: {_INSTALL}")
    files = ("config.json", "model.safetensors")
    if os.path.isdir(name):
        if missing := [file for file in files if not Path(name, file).is_file()]:
            raise PhonolidError(f"{name} has no {missing[0]}. Give a Whisper model's folder, as Hugging Face saves it.")
        return Path(name)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        paths = [
            own if isinstance(own := try_to_load_from_cache(name, file), str) else hf_hub_download(name, file)
            for file in files
        ]
    except Exception as error:  # the hub's errors share no base class
        raise PhonolidError(
            f"The encoder '{name}' is no folder, and could not be downloaded: {error}\nCheck the name and the network."
        ) from None
    return Path(paths[-1]).parent


class WhisperEncoder:
    def __init__(self, folder: Path, layers: Sequence[int]) -> None:
        """It gives the outputs of `layers`, counted from 1, and runs none after the last of them."""
        from safetensors import SafetensorError, safe_open

        self._layers = layers
        try:
            config = json.loads((folder / "config.json").read_bytes())
            if config.get("model_type") != "whisper" or max(layers) > config["encoder_layers"]:
                raise PhonolidError(
                    f"{folder} is not a Whisper model with {max(layers)} encoder layers. "
                    "Choose another, or a lower layer."
                )
            self._heads, self._mel_bins = config["encoder_attention_heads"], config["num_mel_bins"]
            self.width = config["d_model"]
            wanted = re.compile(rf"encoder\.((conv|embed|layers\.({'|'.join(map(str, range(max(layers))))})\.).*)")
            with safe_open(folder / "model.safetensors", "numpy") as file:
                names = {found[1]: key for key in file.keys() if (found := wanted.search(key))}  # noqa: SIM118
                self._tensors = {
                    name: file.get_tensor(key).astype(np.float32, copy=False) for name, key in sorted(names.items())
                }
        except (SafetensorError, ValueError, KeyError, TypeError) as error:
            raise PhonolidError(
                f"The encoder in {folder} cannot be read ({error}). Delete it and download it again."
            ) from None
        digest = hashlib.sha256()
        for tensor in self._tensors.values():
            digest.update(tensor.data)
        self.checksum = digest.hexdigest()

    def __call__(self, samples: np.ndarray, rate: int, frames: np.ndarray) -> list[np.ndarray]:
        """For each layer, [len(frames) / 2, width]. Only the 10 ms `frames` that are listed are heard."""
        mels = log_mels(samples, rate, frames[:_MOST_FRAMES], self._mel_bins)
        steps = np.arange(0, len(mels), STRIDE)
        inputs = {
            "mels": spliced(mels, 1, 1)[None],
            "neighbours": np.clip(steps[:, None] + np.arange(-1, 2), 0, len(mels) - 1),
            "positions": self._positions[: len(steps)],
        }
        return [output[0] for output in self.session.run(None, inputs)]

    @functools.cached_property
    def _positions(self) -> np.ndarray:
        return self._tensors["embed_positions.weight"]

    @functools.cached_property
    def session(self) -> Any:
        import onnxruntime

        graph = OnnxGraph(self._tensors)
        hidden = graph.gelu(graph.dense("mels", "conv1"))
        hidden = graph.node(
            "Reshape",
            graph.node("Gather", hidden, "neighbours", axis=1),
            graph.constant(np.array([1, -1, 3 * self.width])),
        )
        hidden = graph.node("Add", graph.gelu(graph.dense(hidden, "conv2")), "positions")
        outputs = []
        for n in range(max(self._layers)):
            normed = graph.norm(hidden, f"layers.{n}.self_attn_layer_norm")
            projected = [graph.dense(normed, f"layers.{n}.self_attn.{part}_proj") for part in "qkv"]
            attended = graph.node("MultiHeadAttention", *projected, domain="com.microsoft", num_heads=self._heads)
            hidden = graph.node("Add", hidden, graph.dense(attended, f"layers.{n}.self_attn.out_proj"))
            wide = graph.gelu(graph.dense(graph.norm(hidden, f"layers.{n}.final_layer_norm"), f"layers.{n}.fc1"))
            outputs.append(hidden := graph.node("Add", hidden, graph.dense(wide, f"layers.{n}.fc2")))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1  # files are shared among cores instead
        self._tensors = {"embed_positions.weight": self._positions}
        model = graph.serialised([outputs[layer - 1] for layer in self._layers])
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
