"""Synthetic music, tones and noise, from which a network learns what speech is not."""

import numpy as np

Random = np.random.Generator
_SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), (0, 3, 5, 7, 10))


def non_speech(length: int, rate: int, random: Random) -> np.ndarray:
    """`length` samples of some sound that is not speech."""
    sound = (music, tones, noise)[random.choice(3, p=[0.65, 0.15, 0.2])](length, rate, random)
    return (sound / max(np.abs(sound).max(), 1e-9)).astype(np.float32)


def music(length: int, rate: int, random: Random) -> np.ndarray:
    beat = rate * 60 / random.uniform(55, 180)
    scale = np.array(_SCALES[random.integers(len(_SCALES))]) + random.uniform(0, 12)
    tracks = [_melody(length, rate, beat, scale, random) for _ in range(random.integers(1, 5))]
    tracks += [_drum(length, rate, beat, random) for _ in range(random.integers(0, 4))]
    mix = sum(track * (10 ** random.uniform(-0.8, 0) / (track.std() + 1e-9)) for track in tracks)
    return np.tanh(mix / (np.std(mix) + 1e-9) * random.uniform(0.1, 1))


def tones(length: int, rate: int, random: Random) -> np.ndarray:
    """Call-progress tones, key presses, beeps and sirens."""
    sound = np.zeros(length, np.float32)
    on, off = (int(rate * 10 ** random.uniform(-1.3, 0.4)) for _ in range(2))
    time = np.arange(on) / rate
    changes, sweep = random.random() < 0.5, random.normal(0, 0.5) * (random.random() < 0.3)
    wobble = random.uniform(0, 0.4) * (random.random() < 0.3) * np.sin(2 * np.pi * random.uniform(0.5, 12) * time)
    phase = 2 * np.pi * np.cumsum(2 ** (sweep * np.linspace(0, 1, on) + wobble)) / rate
    pitches = 10 ** random.uniform(2, 3.4, random.integers(1, 4))
    for start in range(0, length, on + off * (random.random() < 0.8)):
        pitches = 10 ** random.uniform(2.4, 3.3, len(pitches)) if changes else pitches
        _add(sound, start, np.sin(np.outer(pitches, phase)).sum(axis=0))
    return sound


def noise(length: int, rate: int, random: Random) -> np.ndarray:
    """Hiss, rumble, bursts and knocks."""
    sound = np.zeros(length, np.float32)
    for _ in range(random.integers(1, 4)):
        knots = random.standard_normal(2 + int(length / rate * 10 ** random.uniform(-0.3, 1.4)))
        level = np.interp(np.linspace(0, len(knots) - 1, length), np.arange(len(knots)), knots)
        shape = np.exp(level * random.uniform(0, 3)) if random.random() < 0.7 else (level > 0) + 0.01
        sound += _coloured(length, random) * shape / shape.mean()
    return sound


def _melody(length: int, rate: int, beat: float, scale: np.ndarray, random: Random) -> np.ndarray:
    partials = np.arange(1, random.integers(2, 25))
    timbre = random.lognormal(0, 0.8, len(partials)) / partials ** random.uniform(0.3, 2)
    attack, decay = 10 ** random.uniform(-2.7, -0.7), 10 ** random.uniform(-1.2, 0.6)
    step, ring = beat * random.choice([0.25, 0.5, 0.5, 1, 2, 4]), random.choice([0.6, 1, 1, 2, 3])
    vibrato, glide = random.uniform(0, 0.03) * (random.random() < 0.4), random.uniform(0, 0.2) * (random.random() < 0.2)
    degree, chord = random.integers(3, 4 * len(scale)), random.choice([1, 1, 2, 3])
    cycle = np.sin(np.outer(partials, np.linspace(0, 2 * np.pi, 512, endpoint=False)))
    track, start = np.zeros(length, np.float32), 0.0
    while start < length:
        span = step * random.choice([1, 1, 1, 2])
        time = np.arange(min(int(span * ring), 2 * rate), dtype=np.float32) / rate
        envelope = np.minimum(1, np.minimum(time / attack, time[::-1] / 0.02)) * np.exp(-time / decay)
        turns = np.cumsum(1 + vibrato * np.sin(35 * time) + random.normal(0, glide) * np.exp(-12 * time)) / rate
        degree = np.clip(degree + random.integers(-3, 4), 0, 4 * len(scale))
        for note in degree + 2 * np.arange(chord * (random.random() < 0.9)):
            pitch = 45 * 2 ** (note // len(scale) + scale[note % len(scale)] / 12)
            bright, dull = (timbre * (partials * pitch < rate / 2) / partials ** np.array([[0], [1.5]])) @ cycle
            at = (turns * (512 * pitch)).astype(int) & 511  # high partials fade first
            _add(track, int(start), envelope * (dull[at] + envelope * (bright - dull)[at]) * random.uniform(0.4, 1))
        start += span
    return track


def _drum(length: int, rate: int, beat: float, random: Random) -> np.ndarray:
    time = np.arange(rate // 2) / rate
    thump = np.sin(2 * np.pi * np.cumsum(random.uniform(50, 300) * (1 + np.exp(-30 * time))) / rate)
    hit = (_coloured(len(time), random) + random.uniform(0, 3) * thump) * np.exp(-time / 10 ** random.uniform(-2, -0.8))
    track, pattern = np.zeros(length, np.float32), random.random(16) < random.uniform(0.15, 0.8)
    for n, start in enumerate(np.arange(0, length, beat / random.choice([2, 4]))):
        _add(track, int(start), hit * pattern[n % 16] * random.uniform(0.5, 1))
    return track


def _coloured(length: int, random: Random) -> np.ndarray:
    spectrum = np.fft.rfft(random.standard_normal(1 << length.bit_length(), np.float32))
    gains = np.interp(np.linspace(0, 9, len(spectrum)), np.arange(10), random.lognormal(0, random.uniform(0, 2), 10))
    sound = np.fft.irfft(spectrum * gains.astype(np.float32))[:length]
    return sound / (sound.std() + 1e-9)


def _add(track: np.ndarray, start: int, sound: np.ndarray) -> None:
    track[start : start + len(sound)] += sound[: len(track) - start]
