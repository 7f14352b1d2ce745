"""Other voices, rooms, noise and lines, made in the power spectrum. That is cheap enough to do anew for every batch."""

from collections.abc import Callable

import numpy as np

from phonolid.decoder.features import FRAMES_PER_SECOND, FeatureSettings, fft_hertz, mel_filters, preemphasis_gains
from phonolid.decoder.speech import speech_features

Random = np.random.Generator
_LEVEL = 1e8
"""The peak power of loud speech, on Kaldi's 16-bit scale."""


class SpectrumAugmenter:
    def __init__(self, settings: FeatureSettings, interference: Callable[[bool, int, Random], np.ndarray]) -> None:
        """`interference(is_speech, frames, random)` gives the spectra of some other recording."""
        self._settings, self._interference = settings, interference
        self._hertz, self._preemphasis = fft_hertz(settings).astype(np.float32), preemphasis_gains(settings).astype("f")
        self._loudness = (self._hertz > settings.low_hz) / self._preemphasis

    def draw_tempo(self, random: Random) -> float:
        return float(np.exp(random.uniform(-0.2, 0.2)))

    def features(self, spectra: np.ndarray, random: Random | None, is_speech: bool) -> np.ndarray:
        """Of a random variant of [frames, FFT bins]; or, without `random`, of the sound as it is."""
        warp = 1.0
        if random:
            spectra = self._through_channel(spectra, random, is_speech)
            # Pitch and formants move together. The widest warps turn a woman's voice into a child's.
            warp = round(float(np.exp(np.clip(random.normal(0.01, 0.1), -0.2, 0.3))), 2)
        bands = spectra @ mel_filters(self._settings, warp)
        if random and random.random() < 0.25:  # a codec's errors follow the level of each band
            bands *= np.exp(random.standard_normal(bands.shape, np.float32) * random.uniform(0.1, 0.6))
        return speech_features(bands * _LEVEL, spectra @ self._loudness * _LEVEL, self._settings)

    def _through_channel(self, spectra: np.ndarray, random: Random, is_speech: bool) -> np.ndarray:
        if random.random() < 0.25:
            spectra = spectra + self._reverberation(spectra, random)
        kind = random.choice(["none", "steady", "recorded", "babble"], p=[0.4, 0.22, 0.3, 0.08])
        if kind == "steady":
            spectra = self._mixed(spectra, self._steady_noise(len(spectra), random), random.uniform(3, 28))
        elif kind != "none":
            is_babble = kind == "babble" and is_speech
            noise = sum(self._interference(is_babble, len(spectra), random) for _ in range(1 + 2 * is_babble))
            spectra = self._mixed(spectra, np.asarray(noise), random.uniform(8 if is_babble else 2, 22))
        if random.random() < 0.25:  # a telephone line, with a little noise where it passes nothing
            low, high = random.uniform(100, 400), random.uniform(3000, 3700)
            spectra = spectra / ((1 + (low / (self._hertz + 1)) ** 8) * (1 + np.minimum(self._hertz / high, 2) ** 50))
            spectra = self._mixed(spectra, self._steady_noise(len(spectra), random), random.uniform(30, 60))
        return spectra

    def _reverberation(self, spectra: np.ndarray, random: Random) -> np.ndarray:
        lags = np.subtract.outer(np.arange(len(spectra)), np.arange(len(spectra)))
        response = 10 ** (-6 * np.arange(len(spectra)) / FRAMES_PER_SECOND / random.uniform(0.15, 0.9))
        response[:2] = 0
        response *= 10 ** -(random.uniform(0, 15) / 10) / (response.sum() + 1e-9)
        echoes = np.maximum(response, 1e-12).astype(np.float32).take(lags, mode="clip") @ spectra
        return echoes * random.standard_exponential(spectra.shape, np.float32)

    def _steady_noise(self, frames: int, random: Random) -> np.ndarray:
        """From white to brown."""
        ripple = np.interp(np.linspace(0, 7, len(self._hertz)), np.arange(8), 10 ** random.normal(0, 0.4, 8))
        colour = self._preemphasis * ripple / (1 + self._hertz / 200) ** max(0, random.uniform(-0.7, 2))
        return random.standard_exponential((frames, len(colour)), np.float32) * colour.astype(np.float32)

    def _mixed(self, spectra: np.ndarray, noise: np.ndarray, snr_db: float) -> np.ndarray:
        signal_power, noise_power = (float(values.sum(axis=0) @ self._loudness) for values in (spectra, noise))
        return spectra + noise * min(signal_power / (noise_power + 1e-20) * 10 ** (-snr_db / 10), 1e12)
