import array
import io

import numpy as np
import pytest
import soundfile

from phonolid.audio.samples import RAW_CODINGS, SAMPLE_BYTES, as_samples, decode_pcm
from phonolid.base.errors import AudioError

VALUES = np.random.default_rng(0).integers(-20000, 20000, 500).astype(np.int16)
EXPECTED = VALUES[:, None] / 32768


@pytest.mark.parametrize(
    "audio",
    [
        VALUES,
        VALUES.tolist(),
        VALUES.astype(np.int64),
        VALUES.astype(np.int32),
        VALUES.astype(np.int32) << 16,
        memoryview(VALUES),
        array.array("h", VALUES.tolist()),
        (VALUES / 32768).tolist(),
        VALUES[None],
    ],
    ids=lambda audio: type(audio).__name__,
)
def test_16_bit_values_are_the_same_samples_in_any_container(audio):
    np.testing.assert_array_equal(as_samples(audio), EXPECTED)


@pytest.mark.parametrize("coding", RAW_CODINGS)
@pytest.mark.parametrize("container", [bytes, bytearray, memoryview])
def test_bytes_need_a_coding(coding, container):
    soundfile.write(coded := io.BytesIO(), VALUES, 8000, RAW_CODINGS[coding], "LITTLE", "RAW")
    audio = container(coded.getvalue())
    np.testing.assert_allclose(as_samples(audio, coding), EXPECTED, atol=0.02)
    assert as_samples(audio, coding, channels=2).shape == (250, 2)
    with pytest.raises(AudioError, match="give a coding"):
        as_samples(audio)


@pytest.mark.parametrize(
    ("audio", "coding", "message"),
    [
        ([0, 1 << 20], None, "scale is unknown"),
        ([[1, 2], [3]], None, "numeric array"),
        (["a"], None, "numeric array"),
        (b"abc", "s16le", "whole number"),
        (b"abc", "gsm", "no coding 'gsm'"),
        (np.zeros(4), "mulaw", "must be bytes"),
    ],
)
def test_samples_whose_meaning_is_unknown_are_refused(audio, coding, message):
    with pytest.raises(AudioError, match=message):
        as_samples(audio, coding)


@pytest.mark.parametrize("subtype", sorted(SAMPLE_BYTES.keys() - {"PCM_16_BE"}))
def test_every_coding_gives_the_samples_of_libsndfile(subtype):
    soundfile.write(coded := io.BytesIO(), np.linspace(-1, 0.9999, 9000), 8000, subtype, "LITTLE", "RAW")
    settings = {"format": "RAW", "subtype": subtype, "endian": "LITTLE", "samplerate": 8000, "channels": 1}
    expected, _ = soundfile.read(io.BytesIO(coded.getvalue()), dtype="float32", **settings)
    np.testing.assert_array_equal(decode_pcm(coded.getvalue(), subtype), expected)
