"""Synthesises singing: pentatonic notes with vibrato, on vowels shaped by formants."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from operadata.media.writer import FPS, SAMPLE_RATE

HOP = 80
"""Samples per step of the control curves."""
STEPS_PER_S = SAMPLE_RATE // HOP
PENTATONIC = np.array([-5, -3, 0, 2, 4, 7, 9])
# Three formants in Hz, the lips' spread from -1 (rounded) to 1, and the relative level: a, e, i, o, u.
VOWELS = np.array(
    [
        [800, 1200, 2700, 0.2, 1.0],
        [520, 1850, 2600, 0.6, 0.8],
        [320, 2300, 3000, 1.0, 0.55],
        [500, 850, 2600, -0.7, 0.85],
        [340, 750, 2400, -1.0, 0.55],
    ]
)


@dataclass(frozen=True)
class Song:
    """`sound` is at 16 kHz. `loudness` in [0, 1] and `spread` in [-1, 1] have one value per frame."""

    sound: np.ndarray
    loudness: np.ndarray
    spread: np.ndarray


def sing(rng: np.random.Generator, frames: int, high: bool) -> Song:
    samples = frames * SAMPLE_RATE // FPS
    tonic = rng.uniform(250, 370) if high else rng.uniform(125, 200)
    tract = rng.uniform(1.05, 1.18) if high else rng.uniform(0.9, 1.02)
    vibrato_hz, vibrato_depth, tilt = rng.uniform([4.8, 0.2, 0.7], [6.6, 0.6, 1.2])
    score = _compose(rng, samples // HOP)
    level, note, spread, *formants = score.T
    pitch = tonic * 2 ** (
        (note + vibrato_depth * np.sin(2 * np.pi * vibrato_hz * np.arange(len(note)) / STEPS_PER_S)) / 12
    )

    overtones = np.arange(1, 25)[:, None]
    hertz = overtones * pitch
    resonance = sum(1 / (1 + ((hertz - tract * formant) / (70 + 0.04 * formant)) ** 2) for formant in formants)
    weights = (0.04 + resonance) / overtones**tilt * (hertz < 0.47 * SAMPLE_RATE)
    # Unit power, so that the level which moves the lips is the level heard.
    weights *= level / np.linalg.norm(weights, axis=0)

    def per_sample(curve: np.ndarray) -> np.ndarray:
        return np.interp(np.arange(samples) / HOP - 0.5, np.arange(len(curve)), curve)

    phase = 2 * np.pi * np.cumsum(per_sample(pitch)) / SAMPLE_RATE
    sound = rng.normal(size=samples) * (0.004 + 0.015 * per_sample(level))
    for overtone, weight in enumerate(weights, start=1):
        sound += per_sample(weight) * np.sin(overtone * phase + overtone**2)
    sound = np.clip(0.25 * sound, -1, 1).astype(np.float32)
    return Song(sound, level.reshape(frames, -1).mean(axis=1), spread.reshape(frames, -1).mean(axis=1))


def _compose(rng: np.random.Generator, steps: int) -> np.ndarray:
    """Returns one row per step: level, semitones above the tonic, lip spread and the three formants."""
    tempo = rng.uniform(0.17, 0.25) * STEPS_PER_S
    degree, until_rest = 2, rng.integers(1, 4)
    notes, length = [], 0
    while length < steps:
        degree = int(np.clip(degree + rng.integers(-2, 3), 0, len(PENTATONIC) - 1))
        *formants, spread, level = VOWELS[rng.integers(len(VOWELS))]
        held = round(tempo * rng.choice([1, 1, 1.5, 2, 3]))
        pause = round(STEPS_PER_S * (rng.uniform(0.03, 0.09) if until_rest else rng.uniform(0.22, 0.4)))
        until_rest = until_rest - 1 if until_rest else rng.integers(2, 6)
        note = np.tile([0, PENTATONIC[degree], spread, *formants], (held + pause, 1))
        note[:held, 0] = level * np.linspace(rng.uniform(0.6, 1), rng.uniform(0.6, 1), held)
        note[held + 12 :, 2] = 0
        notes.append(note)
        length += len(note)
    score = np.concatenate(notes)[:steps]
    return uniform_filter1d(uniform_filter1d(score, 13, axis=0), 7, axis=0)
