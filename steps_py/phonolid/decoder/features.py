"""MFCC as Kaldi defines it, with normalisation and splicing."""

import functools
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from phonolid.base.settings import Settings
from phonolid.base.storage import storable
from phonolid.decoder.simd import kernel, summing_kernel

FRAMES_PER_SECOND = 100
_FULL_SCALE = 32768.0
_PREEMPHASIS = 0.97
_LIFTER = 22
_TINY = np.finfo(np.float32).eps
_NORMALISATION_FRAMES = 300
_FRAMES_AT_ONCE = 256


@storable(
    "FeatureSettings", "sample_rate cepstra mel_bins low_hz high_hz frame_ms use_energy normalise speech_detection"
)
class FeatureSettings(Settings):
    sample_rate: int = Field(8000, ge=4000, le=48000, multiple_of=200)
    cepstra: int = Field(20, ge=1)
    mel_bins: int = Field(23, ge=3, le=128)
    low_hz: float = Field(100, ge=0)
    high_hz: float = -300
    """Zero or less counts down from half the sample rate, as in Kaldi."""
    frame_ms: int = Field(25, ge=10, le=100)
    use_energy: bool = False
    normalise: Literal["sliding", "mean", "mean_variance", "none"] = "sliding"
    speech_detection: bool = True

    @property
    def top_hz(self) -> float:
        return self.high_hz if self.high_hz > 0 else self.sample_rate / 2 + self.high_hz

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.cepstra > self.mel_bins:
            raise ValueError("there cannot be more cepstra than mel_bins")
        if not self.low_hz < self.top_hz <= self.sample_rate / 2:
            raise ValueError("low_hz and high_hz must rise, and stay within half the sample rate")
        return self


def mel_energies(samples: np.ndarray, settings: FeatureSettings) -> tuple[np.ndarray, np.ndarray]:
    """Energy per [frame, mel band], and per frame. Samples are in [-1, 1]; energies are on Kaldi's 16-bit scale."""
    return _filtered_spectra(samples, settings, _paired_mel_filters(settings))


def power_spectra(samples: np.ndarray, settings: FeatureSettings) -> np.ndarray:
    """[frames, FFT bins], after pre-emphasis. Times `mel_filters`, they are the mel energies."""
    return _filtered_spectra(samples, settings, np.eye(len(fft_hertz(settings)), dtype=np.float32).repeat(2, 0))[0]


def fft_hertz(settings: FeatureSettings) -> np.ndarray:
    return np.fft.rfftfreq(1 << (len(_window(settings)) - 1).bit_length(), 1 / settings.sample_rate)


def preemphasis_gains(settings: FeatureSettings) -> np.ndarray:
    """Of each FFT bin's power."""
    return np.abs(1 - _PREEMPHASIS * np.exp(2j * np.pi * fft_hertz(settings) / settings.sample_rate)) ** 2


@functools.cache
def mel_filters(settings: FeatureSettings, warp: float = 1.0) -> np.ndarray:
    """[FFT bins, bands], for a voice whose frequencies are all multiplied by `warp`."""
    mels = np.log1p(fft_hertz(settings) * warp / 700)
    low, high = np.log1p(np.array([settings.low_hz, settings.top_hz]) / 700)
    edges, width = np.linspace(low, high, settings.mel_bins + 2, retstep=True)
    return np.maximum(0, 1 - np.abs(mels[:, None] - edges[1:-1]) / width).astype(np.float32)


def _filtered_spectra(
    samples: np.ndarray, settings: FeatureSettings, filters: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    window, hop = _window(settings), settings.sample_rate // FRAMES_PER_SECOND
    count = max(0, (len(samples) - len(window)) // hop + 1)
    samples = np.ascontiguousarray(samples, np.float32)
    bands, energy = np.empty((count, filters.shape[1]), np.float32), np.empty(count, np.float32)
    frames = np.zeros((min(count, _FRAMES_AT_ONCE), len(filters) - 2), np.float32)
    for at in range(0, count, _FRAMES_AT_ONCE):
        block = frames[: count - at]
        _cut_frames(samples[at * hop :], hop, window, block, energy[at:])
        parts = np.fft.rfft(block).view(np.float32)  # real and imaginary parts alternate
        np.matmul(np.square(parts, out=parts), filters, out=bands[at : at + len(block)])
    return bands, energy


def cepstra(bands: np.ndarray, energy: np.ndarray, settings: FeatureSettings) -> np.ndarray:
    result = np.log(np.maximum(bands, _TINY)) @ _cosine_transform(settings)
    if settings.use_energy:
        result[:, 0] = np.log(np.maximum(energy, _TINY))
    return result


def normalised(features: np.ndarray, settings: FeatureSettings) -> np.ndarray:
    if settings.normalise == "none" or not len(features):
        return features
    window = _NORMALISATION_FRAMES if settings.normalise == "sliding" else len(features)
    return _standardise(features, min(window, len(features)), settings.normalise != "mean")


def spliced(features: np.ndarray, left: int, right: int, step: int = 1) -> np.ndarray:
    """Every `step`-th frame with its neighbours, side by side. The first and last frames are repeated."""
    frames = np.arange(0, len(features), step)[:, None] + np.arange(-left, right + 1)
    return features.take(frames, axis=0, mode="clip").reshape(len(frames), (left + right + 1) * features.shape[1])


@summing_kernel
def _cut_frames(samples: np.ndarray, hop: int, window: np.ndarray, frames: np.ndarray, energy: np.ndarray) -> None:
    length = len(window)
    for t in range(len(frames)):
        frame, out = samples[t * hop : t * hop + length], frames[t]
        total = squares = 0.0
        for n in range(length):
            total += frame[n]
            squares += np.float64(frame[n]) ** 2
        energy[t] = (squares - total * total / length) * _FULL_SCALE**2
        offset = np.float32(total / length * (1 - _PREEMPHASIS))
        out[0] = (frame[0] * np.float32(1 - _PREEMPHASIS) - offset) * window[0]
        now, before, weights, rest = frame[1:], frame[:-1], window[1:], out[1:]
        for n in range(length - 1):
            rest[n] = (now[n] - np.float32(_PREEMPHASIS) * before[n] - offset) * weights[n]


@kernel
def _standardise(features: np.ndarray, window: int, variance: bool) -> np.ndarray:
    """Each frame by the `window` frames around it; at the ends the window shifts rather than shrinks."""
    frames, dimension = features.shape
    sums, squares = np.zeros((frames + 1, dimension)), np.zeros((frames + 1, dimension))
    for t in range(frames):
        for d in range(dimension):
            sums[t + 1, d] = sums[t, d] + features[t, d]
            squares[t + 1, d] = squares[t, d] + np.float64(features[t, d]) ** 2
    result = np.empty_like(features)
    for t in range(frames):
        first = min(max(t - window // 2, 0), frames - window)
        for d in range(dimension):
            mean = (sums[first + window, d] - sums[first, d]) / window
            spread = (squares[first + window, d] - squares[first, d]) / window - mean * mean if variance else 1.0
            result[t, d] = (features[t, d] - mean) / np.sqrt(max(spread, 1e-4))
    return result


@functools.cache
def _window(settings: FeatureSettings) -> np.ndarray:
    return (_FULL_SCALE * np.hanning(settings.sample_rate * settings.frame_ms // 1000) ** 0.85).astype(np.float32)


@functools.cache
def _paired_mel_filters(settings: FeatureSettings) -> np.ndarray:
    """Each bin's weights twice, for its real and its imaginary part."""
    return mel_filters(settings).repeat(2, axis=0)


@functools.cache
def _cosine_transform(settings: FeatureSettings) -> np.ndarray:
    order, bands = np.arange(settings.cepstra), settings.mel_bins
    basis = np.cos(np.pi / bands * np.outer(np.arange(bands) + 0.5, order)) * np.sqrt(np.where(order, 2, 1) / bands)
    return (basis * (1 + _LIFTER / 2 * np.sin(np.pi * order / _LIFTER))).astype(np.float32)
