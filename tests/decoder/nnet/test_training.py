import numpy as np
import pytest

from phonolid.decoder.features import FeatureSettings, mel_energies, mel_filters, power_spectra, spliced
from phonolid.decoder.nnet import training
from phonolid.decoder.nnet.examples import UNLABELLED, Example, ExamplePool, Minibatch
from phonolid.decoder.nnet.gradients import DISTILLATION, gradients
from phonolid.decoder.nnet.network import speech_runs
from phonolid.decoder.nnet.optimiser import choose_precision
from phonolid.decoder.nnet.training import NetworkShape, initial_weights, train_weights
from phonolid.decoder.speech import find_speech
from synthetic import speak

SETTINGS = FeatureSettings(speech_detection=False)
SPEECH = speak("aa", "someone", 0, words=4)[0]


@pytest.fixture
def pool(tmp_path):
    """Each frame's label is its number, and each of the encoder's frames holds its own."""
    spectra = power_spectra(SPEECH, SETTINGS)
    frames = np.arange(len(spectra))[:, None]
    hiss = power_spectra(np.random.default_rng(0).normal(size=8000), SETTINGS)
    examples = [
        Example("aa", spectra, frames, frames[::2] / 2),
        Example(None, hiss, np.full((len(hiss), 1), UNLABELLED)),
    ]
    return ExamplePool(examples, SETTINGS, tmp_path)


def test_spectra_give_the_mel_energies():
    bands = power_spectra(SPEECH, SETTINGS) @ mel_filters(SETTINGS)
    np.testing.assert_allclose(bands, mel_energies(SPEECH, SETTINGS)[0], rtol=1e-4)


def test_a_clean_example_has_the_features_that_identify_computes(pool):
    wanted = spliced(find_speech(SPEECH, SETTINGS).features, 4, 4, 3)
    batch = pool.draw(len(wanted), np.random.default_rng(0), augment=False)
    assert batch.labels[:, 0].all() and np.abs(batch.inputs - wanted).mean() < 0.03


def test_targets_follow_their_frames_through_augmentation(pool):
    batch = pool.draw(5000, np.random.default_rng(0))
    is_speech = batch.labels[:, 0] == 1
    assert np.isfinite(batch.inputs).all() and 0.8 < is_speech.mean() < 1
    assert (batch.has_embedding == is_speech).all() and (batch.labels[~is_speech, 1] == UNLABELLED).all()
    np.testing.assert_allclose(2 * batch.embeddings[is_speech, 0], batch.labels[is_speech, 1], atol=1)
    assert {2, 3, 4} <= set(np.diff(batch.labels[:, 1]))  # the tempo varies


def test_gradients_equal_finite_differences():
    random, shape, precision = np.random.default_rng(0), NetworkShape(width=8, inner=8), choose_precision("float32")
    initial = initial_weights(shape, 18, {0: 2, 1: 5, DISTILLATION: 3})
    weights = {name: values + random.normal(0, 0.1, values.shape) for name, values in initial.items()}
    labels = random.integers(UNLABELLED, [2, 5], (12, 2))
    batch = Minibatch(random.normal(size=(12, 18)), labels, random.normal(size=(12, 3)), random.random(12) < 0.7)
    exact, _ = gradients(weights, shape.dilations, batch, precision)
    for name, values in weights.items():
        step = random.normal(0, 1e-6, values.shape)
        up, down = (
            gradients(weights | {name: values + sign * step}, shape.dilations, batch, precision)[1].sum()
            for sign in (1, -1)
        )
        assert (up - down) / 2 == pytest.approx((exact[name] * step).sum(), rel=1e-4), name


def test_training_resumes_from_its_checkpoint(pool, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "_UPDATES_PER_CHECKPOINT", 3)
    arguments = NetworkShape(width=8, inner=8, dilations=(1,), updates=4), pool, [300], tmp_path / "checkpoint"
    whole, batches = train_weights(*arguments, threads=2), []
    monkeypatch.setattr(training, "gradients", lambda *given: batches.append(given) or gradients(*given))
    resumed = train_weights(*arguments, threads=1)
    assert len(batches) == training.PARTS and all(np.array_equal(whole[name], resumed[name]) for name in whole)


def test_a_blip_neither_starts_nor_ends_speech():
    log_odds = np.repeat([-3.0, 3, -3, 3, -3, 3], [60, 5, 60, 60, 5, 60])
    assert speech_runs(log_odds).tolist() == [False] * 125 + [True] * 125
