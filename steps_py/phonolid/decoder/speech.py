"""Find the speech in a chunk of audio, and give its features."""

from dataclasses import dataclass

import numpy as np

from phonolid.decoder.features import FRAMES_PER_SECOND, FeatureSettings, cepstra, mel_energies, normalised

SHORTEST_SPEECH_SECONDS = 0.25
_SHORTEST_FRAMES = SHORTEST_SPEECH_SECONDS * FRAMES_PER_SECOND
_BELOW_PEAK_DB = 30.0
_PEAK_REACH = 200
_LEAST_SWING_DB = 5.0
_SWING_REACH = 40
_MARGIN = 12
_SILENCE_DB = -10.0
"""Far below one step of 16-bit audio, so that quiet floating-point files still count."""
_FLOOR_BELOW_MEAN = 1e-6


@dataclass(frozen=True)
class Speech:
    features: np.ndarray
    """[kept frames, cepstra], normalised."""
    kept: np.ndarray
    """For each frame of the audio, whether it is in `features`."""
    samples: np.ndarray | None = None
    spans: tuple[slice, ...] = (slice(None),)
    """Of `features`. The chunk is decoded once, and each of these gives a row of counts."""

    @property
    def seconds(self) -> float:
        return len(self.features) / FRAMES_PER_SECOND

    def split(self, seconds: float) -> tuple[Speech, Speech]:
        """The first `seconds` of the speech, and the rest."""
        frames = round(seconds * FRAMES_PER_SECOND)
        early = np.cumsum(self.kept) <= frames
        first = Speech(self.features[:frames], self.kept & early, self.samples)
        return first, Speech(self.features[frames:], self.kept & ~early, self.samples)


def no_speech(settings: FeatureSettings, frames: int = 0) -> Speech:
    return Speech(np.empty((0, settings.cepstra), np.float32), np.zeros(frames, bool))


def find_speech(samples: np.ndarray, settings: FeatureSettings) -> Speech:
    bands, energy = mel_energies(samples, settings)
    kept = _detect(bands.sum(axis=1)) if settings.speech_detection else np.full(len(bands), bands.any())
    if kept.sum() < _SHORTEST_FRAMES:
        return no_speech(settings, len(kept))
    return Speech(speech_features(bands[kept], energy[kept], settings), kept, samples)


def speech_features(bands: np.ndarray, energy: np.ndarray, settings: FeatureSettings) -> np.ndarray:
    # A floor that follows the level guards digital silence as dither would, but repeatably and at any gain.
    bands, energy = (values + _FLOOR_BELOW_MEAN * values.mean() for values in (bands, energy))
    return normalised(cepstra(bands, energy, settings), settings)


def _detect(power: np.ndarray) -> np.ndarray:
    """Speech is near the loudest sound around it and, unlike hum, tones and steady noise, keeps changing in level."""
    if len(power) < _SHORTEST_FRAMES:
        return np.zeros(len(power), bool)
    level = 10 * np.log10(np.convolve(_extended(power, 2), np.full(5, 0.2), "valid") + 1e-10)
    loud = (level > _running_max(level, _PEAK_REACH) - _BELOW_PEAK_DB) & (level > _SILENCE_DB)
    changing = level + _running_max(-level, _SWING_REACH) > _LEAST_SWING_DB
    return _running_max(loud & changing, _MARGIN)


def _extended(values: np.ndarray, reach: int) -> np.ndarray:
    return values.take(np.arange(-reach, len(values) + reach), mode="clip")


def _running_max(values: np.ndarray, reach: int) -> np.ndarray:
    """The window doubles at each round. Importing SciPy's filter would slow a cold start."""
    peaks, window = _extended(values, reach), 1
    while step := min(window, 2 * reach + 1 - window):
        peaks, window = np.maximum(peaks[:-step], peaks[step:]), window + step
    return peaks
