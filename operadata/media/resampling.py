"""Resamples audio with NumPy alone, because importing torch costs each worker seconds and hundreds of megabytes."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

ZERO_CROSSINGS = 16
CUTOFF = 0.99
"""The low-pass filter's cutoff, as a share of the lower Nyquist frequency."""


def resample(samples: np.ndarray, down: int, up: int) -> np.ndarray:
    """Returns `up` samples for every `down` input samples, interpolated with a Hann-windowed sinc filter."""
    bandwidth = CUTOFF * min(1, up / down)
    reach = math.ceil(ZERO_CROSSINGS / bandwidth)
    # One filter for each of the `up` output positions within a block of `down` input samples.
    offsets = np.arange(-reach, down + reach) - np.arange(up)[:, None] * down / up
    crossings = (offsets * bandwidth).clip(-ZERO_CROSSINGS, ZERO_CROSSINGS)
    filters = bandwidth * np.sinc(crossings) * np.cos(np.pi / 2 * crossings / ZERO_CROSSINGS) ** 2
    blocks = sliding_window_view(np.pad(samples, (reach, down + reach)), len(filters[0]))[::down]
    # Unlike `@`, einsum does not copy the overlapping blocks.
    resampled: np.ndarray = np.einsum("bt,pt->bp", blocks, filters.astype(samples.dtype))
    return resampled.ravel()[: math.ceil(len(samples) * up / down)]
