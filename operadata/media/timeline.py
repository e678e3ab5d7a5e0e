"""Selects the frames and windows to take from a clip."""

from dataclasses import dataclass

import numpy as np

from operadata.common.errors import ClipError
from operadata.media.writer import FPS
from operadata.schemas import TOLERANCE_S, WINDOW_S
from operadata.settings import Sampling

EDGE_S = 0.2
"""Trimmed from both ends of real and fake clips, because generators and encoders leave artefacts there."""
MIN_WINDOW_FRAMES = 10
PROBE_FRAMES = 5


@dataclass(frozen=True)
class Passage:
    """The part of a clip from `start_s` to `end_s`. `times` holds the time of every frame in the file."""

    times: np.ndarray
    start_s: float
    end_s: float

    @classmethod
    def of(cls, times: np.ndarray, start_s: float | None = None, end_s: float | None = None) -> "Passage":
        """Returns the passage, limited to the clip's duration. Raises `ClipError` if it contains no frame."""
        duration = duration_of(times)
        passage = cls(times, start_s or 0.0, min(end_s or duration, duration))
        if not len(passage.indices):
            raise ClipError(
                "passage outside the clip", f"it starts at {start_s} s, and the clip lasts {duration:.1f} s"
            )
        return passage

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s

    @property
    def indices(self) -> np.ndarray:
        return np.arange(*np.searchsorted(self.times, np.array([self.start_s, self.end_s]) - TOLERANCE_S))

    def holds(self, time_s: float) -> bool:
        return self.start_s <= time_s + TOLERANCE_S < self.end_s

    def trimmed(self) -> "Passage":
        """Returns the passage without `EDGE_S` at each end, unless it lasts a second or less."""
        inner = Passage(self.times, self.start_s + EDGE_S, self.end_s - EDGE_S)
        return inner if self.duration_s > 1 and len(inner.indices) else self

    def sample(self, sampling: Sampling) -> np.ndarray:
        """Returns the indices of the frames that the sampling takes."""
        return spread(self.indices[:: sampling.every or 1], sampling.count)

    def frames_at_25_fps(self) -> np.ndarray:
        """Returns the frame indices that resample the passage to 25 fps. Frames may repeat or be skipped."""
        ticks = self.start_s + np.arange(max(1, int(self.duration_s * FPS + 0.5))) / FPS
        return (np.searchsorted(self.times, ticks + 0.5 / FPS - TOLERANCE_S) - 1).clip(*self.indices[[0, -1]])

    def probe_frames(self) -> np.ndarray:
        """Returns five frames evenly spaced in time, whatever the sampling. A very short passage repeats some."""
        frames = self.frames_at_25_fps()
        return frames[np.linspace(0, len(frames) - 1, PROBE_FRAMES).round().astype(int)]

    def windows_around(self, indices: np.ndarray) -> list["Passage"]:
        """Splits the passage into 2 s windows, and returns those that contain one of the frames."""
        numbers = np.unique((self.times[indices] - self.start_s + TOLERANCE_S) // WINDOW_S)
        starts = [self.start_s + float(number) * WINDOW_S for number in numbers]
        windows = [Passage(self.times, start, min(start + WINDOW_S, self.end_s)) for start in starts]
        return [window for window in windows if window.duration_s * FPS + 0.5 >= MIN_WINDOW_FRAMES]


def duration_of(times: np.ndarray) -> float:
    """Returns the duration of frames with these times, taking the last frame to last as long as a typical one."""
    return float(times[-1] + (np.median(np.diff(times)) if len(times) > 1 else 1 / FPS))


def spread(values: np.ndarray, count: int) -> np.ndarray:
    """Returns at most `count` of the values, evenly spaced from the first to the last."""
    if count >= len(values):
        return values
    if count == 1:
        return values[[len(values) // 2]]
    return values[np.linspace(0, len(values) - 1, count).round().astype(int)]
