"""The peer: Whisper's own language detector, as Transformers runs it. `python whisper_detector.py MODEL FOLDER`"""

import sys
from pathlib import Path

import soundfile
import soxr
import torch
import transformers

LANGUAGES = ["ar", "de", "en", "es", "et", "fa", "fr", "it", "ja", "nl", "ru", "sv", "tr", "zh"]


def main(name: str, folder: str) -> None:
    """Prints each WAV file with its language, chosen among open14's, from the 8 kHz band."""
    torch.set_num_threads(1)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(name).eval()
    extractor = transformers.WhisperFeatureExtractor()
    tokens = [model.generation_config.lang_to_id[f"<|{language}|>"] for language in LANGUAGES]
    start = torch.tensor([[model.generation_config.decoder_start_token_id]])
    for path in sorted(Path(folder).rglob("*.wav")):
        samples, rate = soundfile.read(path, dtype="float32")
        narrow = soxr.resample(soxr.resample(samples, rate, 8000), 8000, 16000)
        with torch.inference_mode():
            features = extractor(narrow, sampling_rate=16000, return_tensors="pt").input_features
            logits = model(features, decoder_input_ids=start, use_cache=False).logits[0, -1, tokens]
        print(path, LANGUAGES[int(logits.argmax())], sep="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
