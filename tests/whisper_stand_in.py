"""A tiny Whisper of random weights, and its plain formulas."""

import json

import numpy as np
from safetensors.numpy import save_file
from scipy.special import erf, softmax

WIDTH, HEADS, LAYERS, START_TOKEN, LANGUAGE_TOKENS = 32, 2, 2, 3, range(4, 9)


def write_whisper(folder, seed, dtype=np.float32):
    random = np.random.default_rng(seed)
    shapes = {"encoder.conv1": (WIDTH, 80, 3), "encoder.conv2": (WIDTH, WIDTH, 3), "decoder.embed_tokens": (10, WIDTH)}
    for part, kinds in {"encoder": ["self_attn"], "decoder": ["self_attn", "encoder_attn"]}.items():
        layer = {"fc1": (64, WIDTH), "fc2": (WIDTH, 64), "final_layer_norm": (WIDTH,)}
        for kind in kinds:
            layer |= {f"{kind}.{matrix}_proj": (WIDTH, WIDTH) for matrix in ("q", "k", "v", "out")}
            layer[f"{kind}_layer_norm"] = (WIDTH,)
        shapes |= {f"{part}.layers.{n}.{name}": shape for n in range(LAYERS) for name, shape in layer.items()}
        shapes |= {f"{part}.embed_positions": (1500, WIDTH), f"{part}.layer_norm": (WIDTH,)}
    tensors = {f"{name}.weight": random.normal(0, np.prod(shape[1:]) ** -0.5, shape) for name, shape in shapes.items()}
    tensors |= {f"{name}.bias": random.normal(0, 0.1, shape[0]) for name, shape in shapes.items() if "k_" not in name}
    folder.mkdir(exist_ok=True)
    save_file({f"model.{name}": values.astype(dtype) for name, values in tensors.items()}, folder / "model.safetensors")
    config = {"model_type": "whisper", "num_mel_bins": 80, "d_model": WIDTH, "decoder_start_token_id": START_TOKEN}
    for part in ("encoder", "decoder"):
        config |= {f"{part}_layers": LAYERS, f"{part}_attention_heads": HEADS}
    (folder / "config.json").write_text(json.dumps(config))
    languages = {f"<|l{token}|>": token for token in LANGUAGE_TOKENS}
    (folder / "generation_config.json").write_text(json.dumps({"lang_to_id": languages}))
    return PlainWhisper(tensors)


def gelu(x):
    return x * (1 + erf(x / 2**0.5)) / 2


class PlainWhisper:
    def __init__(self, tensors):
        self.tensors = tensors

    def encoder_layers(self, mels):
        x = self.convolve(self.convolve(mels, "encoder.conv1"), "encoder.conv2")[::2]
        outputs = [x + self.tensors["encoder.embed_positions.weight"][: len(x)]]
        for layer in (f"encoder.layers.{n}" for n in range(LAYERS)):
            outputs.append(self.feed_forward(self.attend(outputs[-1], None, f"{layer}.self_attn"), layer))
        return outputs[1:]

    def language_logits(self, last_layer):
        embeddings, encoded = self.tensors["decoder.embed_tokens.weight"], self.norm(last_layer, "encoder.layer_norm")
        x = embeddings[START_TOKEN] + self.tensors["decoder.embed_positions.weight"][:1]
        for layer in (f"decoder.layers.{n}" for n in range(LAYERS)):
            x = self.attend(self.attend(x, None, f"{layer}.self_attn"), encoded, f"{layer}.encoder_attn")
            x = self.feed_forward(x, layer)
        return (self.norm(x, "decoder.layer_norm") @ embeddings.T)[0, LANGUAGE_TOKENS]

    def attend(self, x, source, name):
        normed = self.norm(x, f"{name}_layer_norm")
        source = normed if source is None else source
        q, k, v = (
            self.dense(inputs, f"{name}.{matrix}_proj").reshape(len(inputs), HEADS, -1)
            for matrix, inputs in zip("qkv", (normed, source, source), strict=True)
        )
        attention = softmax(np.einsum("thd,shd->hts", q, k) / (WIDTH / HEADS) ** 0.5, axis=2)
        return x + self.dense(np.einsum("hts,shd->thd", attention, v).reshape(x.shape), f"{name}.out_proj")

    def feed_forward(self, x, layer):
        wide = gelu(self.dense(self.norm(x, f"{layer}.final_layer_norm"), f"{layer}.fc1"))
        return x + self.dense(wide, f"{layer}.fc2")

    def dense(self, x, name):
        return x @ self.tensors[f"{name}.weight"].T + self.tensors.get(f"{name}.bias", 0)

    def norm(self, x, name):
        x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
        return x * self.tensors[f"{name}.weight"] + self.tensors[f"{name}.bias"]

    def convolve(self, x, name):
        windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, [(1, 1), (0, 0)], "edge"), 3, axis=0)
        return gelu(np.einsum("tik,oik->to", windows, self.tensors[f"{name}.weight"]) + self.tensors[f"{name}.bias"])
