import ml_dtypes
import numpy as np
import pytest

from phonolid.decoder.nnet.whisper import EncoderSettings, WhisperEncoder
from phonolid.decoder.nnet.whisper_files import WhisperFiles
from phonolid.decoder.nnet.whisper_input import SILENT_LEVEL, log_mels
from synthetic import RATE, speak
from whisper_stand_in import WIDTH, write_whisper

SPEECH, FRAMES = speak("aa", "someone", 0)[0], np.arange(20, 221)


def relative_error(ours, wanted):
    return np.linalg.norm(ours - wanted) / np.linalg.norm(wanted)


@pytest.fixture
def unrounded(monkeypatch):
    def exact(matrix, bias=0.0):
        return lambda inputs: (inputs @ matrix + bias).astype(np.float32)

    monkeypatch.setattr("phonolid.decoder.nnet.transformer.IntegerLayer", exact)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
def test_eight_bit_layers_are_near_the_exact_ones(tmp_path, dtype):
    wanted = write_whisper(tmp_path, 0, dtype).encoder_layers(log_mels(SPEECH, RATE, FRAMES, 80))[0]
    (ours,) = WhisperEncoder(WhisperFiles(tmp_path), EncoderSettings(layers=[1]))(SPEECH, RATE, FRAMES).layers
    assert ours.shape == (101, WIDTH) and relative_error(ours, wanted) < 0.06


def test_the_language_head_attends_to_each_span_and_the_silence_after(tmp_path, unrounded):
    plain, spans = write_whisper(tmp_path, 0), [slice(None), slice(0, 3), slice(50, 101)]
    encoder = WhisperEncoder(WhisperFiles(tmp_path), EncoderSettings(layers=[2], language_head=True))
    layers, logits = encoder(SPEECH, RATE, FRAMES, spans)
    mels = np.pad(log_mels(SPEECH, RATE, FRAMES, 80), [(0, 60), (0, 0)], constant_values=SILENT_LEVEL)
    speech, silence = np.split(plain.encoder_layers(mels)[-1], [101])
    wanted = np.array([plain.language_logits(np.vstack([speech[span], silence])) for span in spans])
    assert relative_error(layers[0], speech) < 0.001
    assert relative_error(logits, wanted) < 0.001 and relative_error(logits[::-1], wanted[[1, 1, 0]]) > 0.05


@pytest.mark.parametrize("frames", [1, 3, 201])
@pytest.mark.parametrize("gain", [0, 1])
def test_any_input_gives_a_row_for_each_step_and_span(tmp_path, frames, gain):
    write_whisper(tmp_path, 0)
    encoder = WhisperEncoder(WhisperFiles(tmp_path), EncoderSettings(layers=[2], language_head=True))
    (layer,), logits = encoder(gain * SPEECH, RATE, FRAMES[:frames], [slice(None), slice(0, 0)])
    assert layer.shape == ((frames + 1) // 2, WIDTH) and len(logits) == 2
    assert all(np.isfinite(values).all() for values in (layer, logits))


def test_a_tone_lands_in_its_mel_band_at_any_rate_and_gain():
    for rate, gain in [(8000, 1), (16000, 0.001)]:
        mels = log_mels(gain * np.sin(2 * np.pi * 1000 * np.arange(rate) / rate, dtype="f"), rate, np.arange(50), 80)
        assert (mels.argmax(axis=1) == 26).all() and mels.max() == pytest.approx(1.25)  # 15 of 45.2 mels
