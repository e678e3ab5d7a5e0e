"""The sound that drives a fake. It keeps the real clip's length, loudness and quiet edges, which could leak labels."""

import numpy as np

from operadata.media.sound import onset
from operadata.media.writer import FPS, SAMPLE_RATE

RMS = 0.05
"""-26 dBFS, which leaves room for the peaks of percussion."""
ATTACK = SAMPLE_RATE // 8
"""Samples kept after the leading silence. AAC smears a sound backwards, so replacing them would move its onset."""
FADE = SAMPLE_RATE // 50
SYLLABLE_HZ = 4


def normalised(sound: np.ndarray, rms: float = RMS) -> np.ndarray:
    return np.clip(sound * (rms / max(_rms(sound), 1e-9)), -1, 1)


def driving_sound(own: np.ndarray, other: np.ndarray | None) -> np.ndarray:
    """Returns `own` with its voiced part replaced by that of `other` or, without one, rotated by half.

    The quiet before and after is kept, because speech that ran to the last frame would give the fakes away.
    """
    start, end = _voiced(own)
    start = max(start, onset(own) + ATTACK)
    middle = own[start:end]
    if len(middle) < 4 * FADE:
        return own
    if other is None:
        replacement = _looped(middle, len(middle) // 2, len(middle))
    else:
        replacement = other[slice(*_voiced(other))]
        replacement = _looped(np.resize(replacement, max(len(replacement), 2 * FADE)), 0, len(middle))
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


def _looped(sound: np.ndarray, start: int, length: int) -> np.ndarray:
    """Returns `length` samples from `start` on, looping the sound with a cross-fade."""
    cycle = _faded_in(sound[:-FADE], sound[-FADE:])
    return np.resize(np.roll(cycle, -start), length)


def _faded_in(sound: np.ndarray, before: np.ndarray) -> np.ndarray:
    """Returns `sound` with its start cross-faded from `before`."""
    share = np.linspace(0, 1, FADE, dtype=np.float32)
    return np.concatenate([share * sound[:FADE] + (1 - share) * before[:FADE], sound[FADE:]])


def _rms(sound: np.ndarray) -> float:
    return float(np.sqrt(np.square(sound).mean(dtype=np.float64)))
