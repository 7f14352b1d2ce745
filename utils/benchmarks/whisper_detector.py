"""The peer: Whisper's own language detector. `python whisper_detector.py RUNTIME MODEL FOLDER`

It prints each WAV file with its language, chosen among open14's, from the 8 kHz band.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile
import soxr

LANGUAGES = ["ar", "de", "en", "es", "et", "fa", "fr", "it", "ja", "nl", "ru", "sv", "tr", "zh"]
Detector = Callable[[np.ndarray], str]


def in_transformers(name: str) -> Detector:
    import torch
    import transformers

    torch.set_num_threads(1)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(name).eval()
    extractor = transformers.WhisperFeatureExtractor()
    tokens = [model.generation_config.lang_to_id[f"<|{language}|>"] for language in LANGUAGES]
    start = torch.tensor([[model.generation_config.decoder_start_token_id]])

    def detect(samples: np.ndarray) -> str:
        with torch.inference_mode():
            features = extractor(samples, sampling_rate=16000, return_tensors="pt").input_features
            logits = model(features, decoder_input_ids=start, use_cache=False).logits[0, -1, tokens]
        return LANGUAGES[int(logits.argmax())]

    return detect


def in_faster_whisper(folder: str) -> Detector:
    """`folder` holds the model as CTranslate2 converts it."""
    # CTranslate2 would import these for its converters, if they are installed, and be charged for the time.
    sys.modules["torch"] = sys.modules["transformers"] = None  # type: ignore[assignment]
    from faster_whisper import WhisperModel

    model = WhisperModel(folder, "cpu", compute_type="int8", cpu_threads=1)
    return lambda samples: max(LANGUAGES, key=dict(model.detect_language(samples)[2]).__getitem__)


def main(runtime: str, model: str, folder: str) -> None:
    detect = {"Transformers": in_transformers, "faster-whisper": in_faster_whisper}[runtime](model)
    for path in sorted(Path(folder).rglob("*.wav")):
        samples, rate = soundfile.read(path, dtype="float32")
        print(path, detect(soxr.resample(soxr.resample(samples, rate, 8000), 8000, 16000)), sep="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
