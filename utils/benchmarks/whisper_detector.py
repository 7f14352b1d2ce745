"""The peer: Whisper's own language detector. `python whisper_detector.py RUNTIME MODEL OUTPUT FILE...`

It hears each file at 16 kHz, and writes its posteriors as `identify --output` would.
"""

import json
import sys
from collections.abc import Callable

import numpy as np
import soundfile
import soxr

RATE = 16000
Detector = Callable[[np.ndarray], dict[str, float]]


def in_transformers(name: str) -> Detector:
    import torch
    import transformers

    torch.set_num_threads(1)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(name).eval()
    extractor = transformers.WhisperFeatureExtractor()
    tokens = {token.strip("<|>"): number for token, number in model.generation_config.lang_to_id.items()}
    start = torch.tensor([[model.generation_config.decoder_start_token_id]])

    def detect(samples: np.ndarray) -> dict[str, float]:
        with torch.inference_mode():
            features = extractor(samples, sampling_rate=RATE, return_tensors="pt").input_features
            logits = model(features, decoder_input_ids=start, use_cache=False).logits[0, -1, list(tokens.values())]
        return dict(zip(tokens, logits.softmax(0).tolist(), strict=True))

    return detect


def in_faster_whisper(folder: str) -> Detector:
    """`folder` holds the model as CTranslate2 converts it."""
    # CTranslate2 would import these for its converters, if they are installed, and be charged for the time.
    sys.modules["torch"] = sys.modules["transformers"] = None  # type: ignore[assignment]
    from faster_whisper import WhisperModel

    model = WhisperModel(folder, "cpu", compute_type="int8", cpu_threads=1)
    return lambda samples: dict(model.detect_language(samples)[2])


def main(runtime: str, model: str, output: str, *paths: str) -> None:
    detect = {"Transformers": in_transformers, "faster-whisper": in_faster_whisper}[runtime](model)
    with open(output, "w") as lines:
        for path in paths:
            samples, rate = soundfile.read(path, dtype="float32")
            posteriors = detect(samples if rate == RATE else soxr.resample(samples, rate, RATE))
            posteriors["jv"] = posteriors.pop("jw")  # Whisper's code for Javanese is not ISO's
            print(json.dumps({"file": path, "posteriors": posteriors}), file=lines)


if __name__ == "__main__":
    main(*sys.argv[1:])
