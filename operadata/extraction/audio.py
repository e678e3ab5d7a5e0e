"""Log-mel spectrograms, with Wav2Lip's bands, so that 16 mel frames span five video frames."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from operadata.media.writer import SAMPLE_RATE
from operadata.schemas import MEL_BANDS, MEL_FRAMES

HOP = 200


def log_mel(waveform: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns a window's (80, 160) log-mel, and a mask of the frames that have audio. NaN samples are missing."""
    import torch

    samples = np.full(MEL_FRAMES * HOP, np.nan, np.float32)
    samples[: len(waveform)] = waveform[: len(samples)]
    mel = _mel()(torch.from_numpy(np.nan_to_num(samples))).numpy()[:, :MEL_FRAMES]
    return np.log(mel + 1e-6), np.isfinite(samples[::HOP])


def standardised(windows: Sequence[tuple[np.ndarray, np.ndarray]]) -> list[np.ndarray]:
    """Scales a clip's log-mels jointly to zero mean and unit variance, to remove loudness. Masked frames are 0."""
    audio = np.concatenate([mel[:, mask] for mel, mask in windows], axis=1)
    return [(mel - audio.mean()) / (audio.std() + 1e-6) * mask for mel, mask in windows]


@cache
def _mel() -> Callable[[Any], Any]:
    from torchaudio.transforms import MelSpectrogram

    return MelSpectrogram(
        SAMPLE_RATE, 800, hop_length=HOP, f_min=55, f_max=7600, n_mels=MEL_BANDS, norm="slaney", mel_scale="slaney"
    )
