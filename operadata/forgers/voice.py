"""The sound that drives a fake. Its length, loudness and quiet edges are the real clip's, and so tell no label."""

import numpy as np

from operadata.media.sound import onset
from operadata.media.writer import FPS, SAMPLE_RATE

RMS = 0.05
"""-26 dBFS, which leaves room for the peaks of percussion."""
ATTACK = SAMPLE_RATE // 8
"""Kept after the lead-in silence: AAC smears a sound backwards, so another attack would move the measured onset."""
FADE = SAMPLE_RATE // 50
SYLLABLE_HZ = 4


def normalised(sound: np.ndarray, rms: float = RMS) -> np.ndarray:
    return np.clip(sound * (rms / max(_rms(sound), 1e-9)), -1, 1)


def driving(own: np.ndarray, other: np.ndarray | None) -> np.ndarray:
    """`own`, with its voiced stretch replaced by that of `other` or, without one, rotated by half.

    The quiet before and after stays where it is: speech that ran to the last frame would mark the fakes.
    """
    start, end = _voiced(own)
    start = max(start, onset(own) + ATTACK)
    middle = own[start:end]
    if len(middle) < 4 * FADE:
        return own
    if other is None:
        sung = _looped(middle, len(middle) // 2, len(middle))
    else:
        sung = other[slice(*_voiced(other))]
        sung = _looped(np.resize(sung, max(len(sung), 2 * FADE)), 0, len(middle))
    sung = _faded_in(_faded_in(normalised(sung, _rms(middle)), middle)[::-1], middle[::-1])[::-1]
    # Levelled again after the fades, which would leave every fake a shade quieter than its real clip.
    return np.concatenate([own[:start], normalised(sung, _rms(middle)), own[end:]])


def loudness(sound: np.ndarray) -> np.ndarray:
    """From 0 to 1, per video frame."""
    level = np.sqrt(np.square(sound).reshape(-1, SAMPLE_RATE // FPS).mean(axis=1))
    quiet, loud = np.percentile(level, [5, 95])
    # A held note has no quiet moments, and must still open the mouth.
    floor = min(quiet, loud / 4)
    return np.clip((level - floor) / max(loud - floor, 1e-6), 0, 1) ** 0.7


def syllables(frames: int, rng: np.random.Generator) -> np.ndarray:
    """A loudness like that of speech, which starts on a syllable, so that a still's mouth is open."""
    count = frames * 2 * SYLLABLE_HZ // FPS + 2
    lengths = rng.uniform(0.6, 1.4, 2 * count) * FPS / SYLLABLE_HZ / 2
    levels = np.column_stack([rng.uniform(0.4, 1, count), rng.uniform(0, 0.15, count)]).ravel()
    return np.interp(np.arange(frames), np.cumsum(lengths) - lengths[0], levels)


def _voiced(sound: np.ndarray) -> tuple[int, int]:
    """From the first to the last sample that is as loud as the sound's average."""
    loud = np.flatnonzero(np.abs(sound) >= min(_rms(sound), np.abs(sound).max()))
    return int(loud[0]), int(loud[-1]) + 1


def _looped(sound: np.ndarray, start: int, length: int) -> np.ndarray:
    """`length` samples from `start` on, with the end fading into the beginning."""
    cycle = _faded_in(sound[:-FADE], sound[-FADE:])
    return np.resize(np.roll(cycle, -start), length)


def _faded_in(sound: np.ndarray, before: np.ndarray) -> np.ndarray:
    share = np.linspace(0, 1, FADE, dtype=np.float32)
    return np.concatenate([share * sound[:FADE] + (1 - share) * before[:FADE], sound[FADE:]])


def _rms(sound: np.ndarray) -> float:
    return float(np.sqrt(np.square(sound).mean(dtype=np.float64)))
