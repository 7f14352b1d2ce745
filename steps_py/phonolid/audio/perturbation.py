"""Perturbed copies of speech: other voices, rooms, noise and telephone lines."""

import io

import numpy as np
import scipy.fft
import soundfile
import soxr

from phonolid.audio.non_speech import music

_SPEEDS = (0.84, 0.88, 0.92, 0.96, 1.04, 1.08, 1.12, 1.18)


def perturb(samples: np.ndarray, rate: int, random: np.random.Generator) -> tuple[np.ndarray, float]:
    """A random variant of mono `samples`, and how many times faster it is."""
    speed = float(random.choice(_SPEEDS))
    samples = soxr.resample(np.ascontiguousarray(samples), rate * speed, rate, "MQ")
    if len(samples) and random.random() < 0.12:
        backing = music(len(samples), rate, random).astype(np.float32)
        samples += backing * (samples.std() / (backing.std() + 1e-9) * 10 ** -(random.uniform(8, 25) / 20))
    return degrade(samples, rate, random), speed


def degrade(samples: np.ndarray, rate: int, random: np.random.Generator) -> np.ndarray:
    """The same sound, with the same timing, through a random room, microphone and line."""
    if not samples.any():
        return samples
    size = scipy.fft.next_fast_len(len(samples) + rate, real=True)
    hertz = np.fft.rfftfreq(size, 1 / rate).astype(np.float32)
    spectrum = scipy.fft.rfft(samples, size)
    if random.random() < 0.4:
        spectrum *= scipy.fft.rfft(_room(rate, random), size)
    if random.random() < 0.6:
        noise = random.standard_normal(2 * len(hertz), np.float32).view(np.complex64)
        noise *= _colouring(hertz, 8, random) / (1 + hertz / 200) ** np.float32(random.uniform(0, 1.2))
        spectrum += noise * (np.linalg.norm(spectrum) / np.linalg.norm(noise) * 10 ** -(random.uniform(5, 30) / 20))
    spectrum *= _colouring(hertz, 4, random)
    if random.random() < 0.4:
        low, high = random.uniform(150, 400), random.uniform(3000, 3700)
        spectrum /= np.sqrt((1 + (low / (hertz + 1)) ** 8) * (1 + (hertz / high) ** 30))
    samples = scipy.fft.irfft(spectrum, size)[: len(samples)]
    samples = np.clip(samples * (random.uniform(0.1, 1.3) / np.abs(samples).max()), -1, 1)
    codec = random.choice(["none", "ULAW", "GSM610"], p=[0.6, 0.15, 0.25])
    return samples if codec == "none" else _through_codec(samples, rate, str(codec))


def _room(rate: int, random: np.random.Generator) -> np.ndarray:
    decay_seconds = random.uniform(0.15, 0.8)
    time = np.arange(int(decay_seconds * rate)) / rate
    response = random.standard_normal(len(time)) * 10 ** (-3 * time / decay_seconds)
    response *= 10 ** -(random.uniform(0, 15) / 20) / np.linalg.norm(response)
    response[0] = 1
    return response.astype(np.float32)


def _colouring(hertz: np.ndarray, spread_db: float, random: np.random.Generator) -> np.ndarray:
    gains = 10 ** (random.normal(0, spread_db, 8) / 20)
    return np.interp(hertz, np.linspace(0, 1, 8) ** 1.5 * hertz[-1], gains).astype(np.float32)


def _through_codec(samples: np.ndarray, rate: int, subtype: str) -> np.ndarray:
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format="WAV")
    file.seek(0)
    return soundfile.read(file, len(samples), dtype="float32")[0]
