"""How the head sways, turns and blinks, and where that puts each part of the figure."""

from dataclasses import dataclass

import numpy as np

from operadata.media.writer import FPS
from sample_footage.canvas import ramp
from sample_footage.looks import Looks

BLINK = (0.5, 1.0, 0.75, 0.25)


@dataclass(frozen=True)
class Pose:
    """The head's pose in one frame. Points are complex, `x + iy`, in face units. Angles are in radians."""

    shift: complex
    zoom: float
    roll: float
    turn: complex
    """Yaw and pitch."""
    closed: float
    gaze: float

    def to_frontal(self, seen: np.ndarray, looks: Looks, opening: float) -> np.ndarray:
        """Returns the points of the frontal figure that the camera sees at `seen`."""
        body = (seen - 0.6 * self.shift) / self.zoom
        neck = 1.5j
        head = ((seen - self.shift) / self.zoom - neck) * np.exp(-1j * self.roll) + neck
        x, y = head.real, head.imag
        on_head = ramp(y + 0.25 * np.abs(x), looks.chin + 0.9, looks.chin + 0.1)
        dome = 0.7 * np.exp(-((x / 0.95) ** 2) - ((y - 0.3) / 1.7) ** 4)
        nose = 0.28 * np.exp(-((x / 0.3) ** 2) - ((y - looks.nose_y) / 0.35) ** 2)
        jaw = ramp(y, looks.mouth_y - 0.15, looks.mouth_y + 0.5) * np.exp(-((x / 0.85) ** 2))
        return body + on_head * (head - self.turn * (dome + nose) - 0.11j * opening * jaw - body)

    def to_camera(self, source: np.ndarray, looks: Looks, opening: float) -> np.ndarray:
        """Inverts `to_frontal`, which is close enough to a shift for fixed-point iteration to converge."""
        points = source + self.shift
        for _ in range(4):
            points = points + source - self.to_frontal(points, looks, opening)
        return points


def random_poses(rng: np.random.Generator, frames: int) -> list[Pose]:
    # Shift in x and y, zoom, roll, yaw, pitch and gaze: each is a sum of three slow waves.
    reach = np.array([0.17, 0.07, 0.03, 0.11, 0.2, 0.1, 1.0]) * rng.uniform(0.6, 1.1, 7)
    hertz = rng.uniform([0.08, 0.25, 0.6], [0.25, 0.55, 1.2], (7, 3))
    phase = rng.uniform(0, 2 * np.pi, (7, 3))
    time = np.arange(frames)[:, None, None] / FPS
    tracks = np.sin(2 * np.pi * hertz * time + phase) @ [0.6, 0.35, 0.08] * reach
    closed = np.zeros(frames + len(BLINK))
    start = rng.integers(5, 2 * FPS)
    while start < frames:
        closed[start : start + len(BLINK)] = BLINK
        start += rng.integers(FPS * 3 // 2, FPS * 4)
    return [
        Pose(complex(x, y), 1 + zoom, roll, complex(yaw, pitch), lids, gaze)
        for (x, y, zoom, roll, yaw, pitch, gaze), lids in zip(tracks, closed, strict=False)
    ]
