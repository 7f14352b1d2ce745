import numpy as np
import pytest
import soundfile

from phonolid.decoder.features import FeatureSettings, cepstra, mel_energies, normalised
from phonolid.decoder.recogniser import FeatureTransform
from phonolid.decoder.speech import find_speech
from phonolid.kaldi.archives import read_matrices, write_matrices
from phonolid.kaldi.workspace import workspace
from synthetic import RATE, speak

SPEECH = speak("aa", "someone", 0, words=12)[0]
DEFAULT = FeatureSettings()


def through_kaldi(program, features):
    with workspace() as space:
        write_matrices(space / "in.ark", [("é", features)])
        space.run(f"{program} ark:in.ark ark:out.ark")
        return dict(read_matrices(space / "out.ark"))["é"]


@pytest.mark.parametrize(
    "settings", [DEFAULT, FeatureSettings(sample_rate=16000, cepstra=13, low_hz=20, high_hz=0, use_energy=True)]
)
def test_mfcc_equals_kaldis(settings):
    with workspace() as space:
        soundfile.write(space / "a.wav", SPEECH, settings.sample_rate, "PCM_16")
        space.write("wav.scp", ["a a.wav"])
        space.run(
            f"compute-mfcc-feats --dither=0 --sample-frequency={settings.sample_rate} --num-ceps={settings.cepstra} "
            f"--low-freq={settings.low_hz} --high-freq={settings.high_hz} "
            f"--use-energy={settings.use_energy} scp:wav.scp ark:out.ark"
        )
        ((_, theirs),) = read_matrices(space / "out.ark")
        samples = soundfile.read(space / "a.wav", dtype="float32")[0]
    np.testing.assert_allclose(cepstra(*mel_energies(samples, settings), settings), theirs, atol=5e-3)


def test_normalisation_and_deltas_equal_kaldis():
    plain = cepstra(*mel_energies(SPEECH, DEFAULT), DEFAULT)
    assert len(plain) > 400
    theirs = through_kaldi("apply-cmvn-sliding --center=true --norm-vars=true --cmn-window=300", plain)
    np.testing.assert_allclose(normalised(plain, DEFAULT), theirs, atol=1e-4)
    np.testing.assert_allclose(
        FeatureTransform.deltas(13)(plain), through_kaldi("add-deltas", plain[:, :13]), atol=1e-4
    )


@pytest.mark.parametrize("gain", [1e-3, 30])
def test_gain_changes_nothing(gain):
    np.testing.assert_allclose(
        find_speech(SPEECH * gain, DEFAULT).features, find_speech(SPEECH, DEFAULT).features, atol=2e-3
    )


@pytest.mark.parametrize(
    "samples",
    [
        np.zeros(0),
        SPEECH[4000:4160],
        np.zeros(3 * RATE),
        np.full(3 * RATE, 0.5),
        np.sin(np.arange(3 * RATE)),
        np.random.default_rng(0).normal(0, 0.1, 3 * RATE),
    ],
    ids=["nothing", "20 ms", "silence", "offset", "tone", "hiss"],
)
def test_steady_sound_is_not_speech(samples):
    assert find_speech(samples, DEFAULT).seconds == 0


def test_silence_around_speech_is_dropped():
    speech = find_speech(np.pad(SPEECH, 5 * RATE), DEFAULT)
    assert np.isfinite(speech.features).all()
    assert speech.seconds == pytest.approx(len(SPEECH) / RATE, abs=0.3)
    assert np.flatnonzero(speech.kept)[0] == pytest.approx(500, abs=20)
