"""Whisper's log-mel features."""

import functools

import numpy as np

from phonolid.decoder.features import FRAMES_PER_SECOND

SILENT_LEVEL = -0.75


def log_mels(samples: np.ndarray, rate: int, frames: np.ndarray, bins: int) -> np.ndarray:
    """Whisper's input, at a fixed level. Its frames have bins 40 Hz apart at any rate, so nothing is resampled."""
    length = rate // 40
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(samples, (0, length)), length)[
        frames * (rate // FRAMES_PER_SECOND)
    ]
    power = np.abs(np.fft.rfft(windows * np.hanning(length + 1)[:-1].astype(np.float32))) ** 2
    filters = _mel_filters(bins)[: power.shape[1]]
    logs = np.log10(power[:, : len(filters)] @ filters + 1e-20)
    return np.maximum((logs - logs.max() + 5) / 4, SILENT_LEVEL).astype(np.float32)


@functools.cache
def _mel_filters(bins: int) -> np.ndarray:
    """Slaney's scale: linear up to 1 kHz, which is 15 mels, and logarithmic above."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(8) / step, bins + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * step))
    triangles = [
        np.interp(np.arange(201) * 40, edges[n : n + 3], [0, 2 / (edges[n + 2] - edges[n]), 0]) for n in range(bins)
    ]
    return np.transpose(triangles).astype(np.float32)
