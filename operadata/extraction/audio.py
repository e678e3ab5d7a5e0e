"""Log-mel spectrograms, with Wav2Lip's bands, so that 16 mel frames span five video frames."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from operadata.media.writer import SAMPLE_RATE
from operadata.schemas import MEL_BANDS, MEL_FRAMES

FFT_SIZE, HOP = 800, 200
LOWEST_HZ, HIGHEST_HZ = 55, 7600
# Slaney's mel scale is linear up to 1 kHz, which is 15 mels. Above that, 27 mels span a factor of 6.4.
BREAK_HZ, BREAK_MELS, LOG_STEP = 1000, 15, np.log(6.4) / 27


def log_mel(waveform: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns a window's (80, 160) log-mel, and a mask of the frames that have audio. NaN samples are missing."""
    samples = np.full(MEL_FRAMES * HOP, np.nan, np.float32)
    samples[: len(waveform)] = waveform[: len(samples)]
    frames = sliding_window_view(np.pad(np.nan_to_num(samples), FFT_SIZE // 2, "reflect"), FFT_SIZE)[::HOP][:MEL_FRAMES]
    power = np.abs(np.fft.rfft(frames * np.hanning(FFT_SIZE + 1)[:-1])) ** 2
    mel = (_mel_filters() @ power.T).astype(np.float32)
    return np.log(mel + 1e-6), np.isfinite(samples[::HOP])


def standardised(windows: Sequence[tuple[np.ndarray, np.ndarray]]) -> list[np.ndarray]:
    """Scales a clip's log-mels jointly to zero mean and unit variance, to remove loudness. Masked frames are 0."""
    audio = np.concatenate([mel[:, mask] for mel, mask in windows], axis=1)
    return [(mel - audio.mean()) / (audio.std() + 1e-6) * mask for mel, mask in windows]


@cache
def _mel_filters() -> np.ndarray:
    """Returns (80, 401) triangular filters of equal area, evenly spaced on Slaney's mel scale."""
    lowest, highest = LOWEST_HZ * BREAK_MELS / BREAK_HZ, BREAK_MELS + np.log(HIGHEST_HZ / BREAK_HZ) / LOG_STEP
    mels = np.linspace(lowest, highest, MEL_BANDS + 2)
    edges = BREAK_HZ * np.where(mels < BREAK_MELS, mels / BREAK_MELS, np.exp((mels - BREAK_MELS) * LOG_STEP))
    hertz = np.fft.rfftfreq(FFT_SIZE, 1 / SAMPLE_RATE)
    return np.stack([np.interp(hertz, band, [0, 2 / (band[2] - band[0]), 0]) for band in sliding_window_view(edges, 3)])
