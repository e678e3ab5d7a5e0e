"""Measures whether a person's lips move with the sound: whether the jaw drops as the voice gets louder."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import cv2
import numpy as np

from operadata.cutting.appearances import HIDDEN, IN_SYNC, MOVING, NO_SOUND, STILL
from operadata.faces.geometry import Face, alignment, warp
from operadata.media.sound import SILENCE
from operadata.media.writer import SAMPLE_RATE

PIXELS = 40
ALIGNED, MARGIN, CORNER = 64, 1.15, (12, 24)
"""The lower face is the square of `PIXELS` at this corner of an aligned crop."""
NOSE, JAW = np.s_[4:20, 12:28], np.s_[28:38, 13:27]
VOICE_HZ = 1000, 5000
LOUDNESS_S, LOUDNESS_POWER = 0.08, 0.15
LAGS_S = (-0.04, 0.0, 0.04, 0.08, 0.12)
"""How long after the lips the sound may come."""
MIN_SYNC = 2.3
"""The correlation, in standard errors, that another stretch of sound reached once in 20 tries."""
MIN_MOVEMENT = 0.07
"""In pixels a sample. It is low, because an opera singer's lips moved only a third as fast as a speaker's."""
MIN_CHANGE = 0.25
"""In grey levels. A filmed face changes by more between some of its frames, and a photograph does not."""


@dataclass(frozen=True)
class Evidence:
    """Sums over the samples of a passage, so that those of its parts can be added."""

    samples: float = 0
    movement: float = 0
    changing: float = 0
    audible: float = 0
    hidden: float = 0
    correlations: Sequence[float] = (0,) * len(LAGS_S)

    def __add__(self, other: "Evidence") -> "Evidence":
        return Evidence(*(np.add(*pair).tolist() for pair in zip(astuple(self), astuple(other), strict=True)))

    @property
    def is_photograph(self) -> bool:
        return self.changing < self.samples / 4

    @property
    def verdict(self) -> str:
        if self.hidden > self.samples / 2:
            return HIDDEN
        if not self.audible:
            return NO_SOUND
        if self.movement < MIN_MOVEMENT**2 * self.samples:
            return STILL
        return IN_SYNC if max(self.correlations) >= MIN_SYNC * self.samples**0.5 else MOVING


class Loudness:
    """The loudness of the voice's band over time. `sound` is 16 kHz mono, and begins at `start_s`."""

    def __init__(self, sound: np.ndarray, start_s: float) -> None:
        hop = SAMPLE_RATE // 100
        frames = np.nan_to_num(np.pad(sound, (0, hop - len(sound) % hop)), posinf=0, neginf=0).reshape(-1, hop)
        hertz = np.fft.rfftfreq(hop, 1 / SAMPLE_RATE)
        spectra = np.fft.rfft(frames * np.hanning(hop))[:, (hertz >= VOICE_HZ[0]) & (hertz <= VOICE_HZ[1])]
        self._energy = np.concatenate([[0], np.square(np.abs(spectra)).sum(axis=1).cumsum()])
        self._times = start_s + np.arange(len(self._energy)) / 100
        self._audible = np.abs(frames).max(axis=1) > SILENCE

    def at(self, times: np.ndarray) -> np.ndarray:
        before, after = (np.interp(times + side * LOUDNESS_S / 2, self._times, self._energy) for side in (-1, 1))
        return (after - before).clip(0) ** LOUDNESS_POWER

    def audible(self, times: np.ndarray) -> np.ndarray:
        return np.interp(times, self._times[:-1], self._audible) > 0


def lower_face(image: np.ndarray, face: Face) -> np.ndarray:
    """Returns the nose, mouth and chin in an RGB frame as a small grey square."""
    matrix = alignment(face, ALIGNED, MARGIN)
    matrix[:, 2] -= CORNER
    return cv2.cvtColor(warp(image, matrix, PIXELS), cv2.COLOR_RGB2GRAY)


def measure(pairs: Sequence[np.ndarray], times: np.ndarray, loudness: Loudness, hidden_share: float) -> Evidence:
    """Returns the evidence of pairs of `lower_face`s. `times` has a row with the two times of each pair."""
    if not pairs:
        return Evidence()
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    flow.setFinestScale(0)
    downward = (flow.calc(before, after, None)[..., 1] for before, after in pairs)  # type: ignore[call-overload]
    opening = np.array([field[JAW].mean() - field[NOSE].mean() for field in downward])
    louder = (np.diff(loudness.at(times + lag))[:, 0] for lag in LAGS_S)
    return Evidence(
        samples=len(pairs),
        movement=float(opening.var() * len(pairs)),
        changing=sum(float(cv2.absdiff(*pair).mean()) > MIN_CHANGE for pair in pairs),
        audible=int(loudness.audible(times[:, 1]).sum()),
        hidden=hidden_share * len(pairs),
        correlations=[float(_standardised(opening) @ _standardised(change)) for change in louder],
    )


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() + 1e-9)
