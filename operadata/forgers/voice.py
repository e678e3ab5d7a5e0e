"""The sound that drives a fake. It keeps the real clip's length, loudness and quiet edges, which could leak labels."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from operadata.media.sound import onset
from operadata.media.writer import FPS, SAMPLE_RATE

RMS = 0.05
"""-26 dBFS, which leaves room for the peaks of percussion."""
ATTACK = SAMPLE_RATE // 8
"""Samples kept after the leading silence. AAC smears a sound backwards, so replacing them would move its onset."""
FADE = SAMPLE_RATE // 50
CUTS = ((0, 0.2), (0.38, 0.62), (0.8, 1))
"""Where the three cuts of a swap may lie, as shares of the voiced part."""
CANDIDATES = 16
FFT_SIZE, BANDS = 800, 50
SYLLABLE_HZ = 4


def normalised(sound: np.ndarray, rms: float = RMS) -> np.ndarray:
    return np.clip(sound * (rms / max(_rms(sound), 1e-9)), -1, 1)


def driving_sound(own: np.ndarray, other: np.ndarray | None) -> np.ndarray:
    """Returns `own` with its voiced part replaced by that of `other` or, without one, with two halves swapped.

    The quiet before and after is kept, because speech that ran to the last frame would give the fakes away.
    """
    start, end = _voiced(own)
    start = max(start, onset(own) + ATTACK)
    middle = own[start:end]
    if len(middle) < 8 * FADE:
        return own
    if other is None:
        return _swapped(own, start, end)
    replacement = other[slice(*_voiced(other))]
    replacement = _looped(np.resize(replacement, max(len(replacement), 2 * FADE)), len(middle))
    replacement = _faded_in(normalised(replacement, _rms(middle)), middle)
    replacement = _faded_in(replacement[::-1], middle[::-1])[::-1]  # The same fade at its end.
    # Normalised again after the fades, which would leave every fake slightly quieter than its real clip.
    return np.concatenate([own[:start], normalised(replacement, _rms(middle)), own[end:]])


def loudness(sound: np.ndarray) -> np.ndarray:
    """Returns the loudness of each video frame, from 0 to 1."""
    level = np.sqrt(np.square(sound).reshape(-1, SAMPLE_RATE // FPS).mean(axis=1))
    quiet, loud = np.percentile(level, [5, 95])
    # A held note has no quiet moments, and must still open the mouth.
    floor = min(quiet, loud / 4)
    return np.clip((level - floor) / max(loud - floor, 1e-6), 0, 1) ** 0.7


def syllables(frames: int, rng: np.random.Generator) -> np.ndarray:
    """Returns a random, speech-like loudness per frame. It starts on a syllable, so that a still's mouth is open."""
    count = frames * 2 * SYLLABLE_HZ // FPS + 2
    lengths = rng.uniform(0.6, 1.4, 2 * count) * FPS / SYLLABLE_HZ / 2
    levels = np.column_stack([rng.uniform(0.4, 1, count), rng.uniform(0, 0.15, count)]).ravel()
    return np.interp(np.arange(frames), np.cumsum(lengths) - lengths[0], levels)


def _voiced(sound: np.ndarray) -> tuple[int, int]:
    """Returns the span from the first to the last sample that is as loud as the sound's average."""
    loud = np.flatnonzero(np.abs(sound) >= min(_rms(sound), np.abs(sound).max()))
    return int(loud[0]), int(loud[-1]) + 1


def _swapped(sound: np.ndarray, start: int, end: int) -> np.ndarray:
    """Returns the sound with two neighbouring parts of this span swapped.

    A join between unlike sounds spreads energy to other pitches, which a probe hears. So of many sets of three cuts,
    this takes the one that changes the spectrum least.
    """
    cuts = [start + (np.linspace(a, b, CANDIDATES) * (end - start - FADE)).astype(int) for a, b in CUTS]
    one, two, three = (_join_changes(sound, cuts[i], cuts[(i + 1) % 3]) for i in range(3))
    change = one[:, :, None] + two[None] + three.transpose(1, 0, 2)[:, None]
    cost = np.square(change).mean(axis=-1)
    first, second, third = (int(at[i]) for at, i in zip(cuts, np.unravel_index(cost.argmin(), cost.shape), strict=True))
    parts = [sound[:first]]
    for after, (low, high) in ((first, (second, third)), (third, (first, second)), (second, (third, None))):
        parts.append(_faded_in(sound[low:high], sound[after:]))
    return np.concatenate(parts)


def _join_changes(sound: np.ndarray, ends: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Returns (ends, starts, bands): how the log spectrum around each end changes if the sound goes on from a start."""
    steps = np.arange(-FFT_SIZE, FFT_SIZE + FADE)
    before, after = (sound.take(cuts[:, None] + steps, mode="clip") for cuts in (ends, starts))
    share = _rise(steps)

    def bands(pieces: np.ndarray) -> np.ndarray:
        frames = sliding_window_view(pieces, FFT_SIZE, axis=-1)[..., :: FFT_SIZE // 4, :]
        power = np.abs(np.fft.rfft(frames * np.hanning(FFT_SIZE).astype(np.float32))) ** 2
        return np.log(power[..., 1:] + 1e-5).mean(axis=-2).reshape(*pieces.shape[:-1], BANDS, -1).mean(axis=-1)

    return bands(before[:, None] * (1 - share) + after * share) - bands(before)[:, None]


def _rise(steps: np.ndarray) -> np.ndarray:
    """Returns the share of the later sound in a cross-fade, so many samples after its start."""
    return (np.sin(np.clip(steps / (FADE - 1), 0, 1) * np.pi / 2) ** 2).astype(np.float32)


def _looped(sound: np.ndarray, length: int) -> np.ndarray:
    """Returns `length` samples, looping the sound with a cross-fade."""
    return np.resize(_faded_in(sound[:-FADE], sound[-FADE:]), length)


def _faded_in(sound: np.ndarray, before: np.ndarray) -> np.ndarray:
    """Returns `sound` with its start cross-faded from `before`."""
    share = _rise(np.arange(FADE))
    return np.concatenate([share * sound[:FADE] + (1 - share) * before[:FADE], sound[FADE:]])


def _rms(sound: np.ndarray) -> float:
    return float(np.sqrt(np.square(sound).mean(dtype=np.float64)))
