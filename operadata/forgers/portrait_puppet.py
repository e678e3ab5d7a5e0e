"""`portrait-puppet`: replaces the face with one frame's, which blinks and whose lips follow a recording."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from operadata.faces.geometry import Face, transform
from operadata.forgers.lips import find_lips, open_lips
from operadata.forgers.painting import FaceFrame, face_scale, ramp
from operadata.forgers.portrait import Portrait
from operadata.forgers.smoothing import smoothed
from operadata.media.writer import FPS

BLINK = (0.45, 1.0, 0.8, 0.3)
MAX_DIFFERENCE = 0.12
"""A face that differs more from the portrait has turned, or is in another shot, and becomes the new portrait."""


class _Puppet:
    def __init__(self, image: np.ndarray, face: Face, smooth: np.ndarray, strength: float) -> None:
        unit = min(68 - 32 * strength, face_scale(smooth) * (1.2 - 0.55 * strength))
        self.portrait = portrait = Portrait(image, smooth, unit)
        self._view, self._picture = portrait.view, portrait.picture
        points = self._view.to_units(transform(face.keypoints, portrait.matrix))
        self._lips = find_lips(self._view, self._picture, points[3:], face.measured)
        self._eyes = [eye if face.measured else self._find_eye(eye) for eye in points[:2]]

    def pose(self, gap: float, teeth: float, closed: float) -> np.ndarray:
        picture = open_lips(self._view, self._picture, self._lips, gap, teeth)
        return self._blink(picture, closed) if closed else picture

    def _blink(self, picture: np.ndarray, closed: float) -> np.ndarray:
        """Draws the skin above each eye down over it, lashes first."""
        view = self._view
        source = np.repeat(view.y, view.size, axis=1)
        for x, y in self._eyes:
            arch = np.maximum(1 - ((view.x - x) / 0.3) ** 2, 0)
            lashes, fold, lower = y - 0.075 * arch, y - 0.13 - 0.09 * arch, y + 0.08 * arch
            drop = closed * (lower - lashes)
            edge = lashes + drop
            source -= drop * np.clip((view.y - fold) / (edge - fold - 0.03), 0, 1) * ramp(view.y - edge, 0.03, 0)
        return view.sample(picture, view.x, source)

    def _find_eye(self, guess: np.ndarray) -> np.ndarray:
        """Returns the darkest spot near an approximate keypoint."""
        steps = np.linspace(-0.2, 0.2, 21)
        patch = self._view.sample(self._picture, guess[0] + steps[None], guess[1] + steps[:, None])
        shade = cv2.GaussianBlur(patch[..., 0].astype(np.float32) + 1, (0, 0), 2)
        cost = shade / shade.mean() + 8 * (steps**2 + steps[:, None] ** 2)
        return guess + steps[np.array(np.unravel_index(cost.argmin(), cost.shape)[::-1])]


def _blinks(frames: int, rng: np.random.Generator) -> np.ndarray:
    """Returns how far the eyes are closed in each frame."""
    starts = np.cumsum(rng.integers(FPS * 3 // 2, FPS * 4, frames // FPS + 1)) - FPS
    return np.convolve(np.isin(np.arange(frames), starts), BLINK)[:frames]


def paint(frames: Iterable[FaceFrame], loudness: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yields one frame for each input frame. Only the face changes, and it follows the real head."""
    strength, reach, teeth = rng.uniform([0, 0.17, 0.04], [1, 0.28, 0.085]).tolist()
    closed = _blinks(len(loudness), rng)
    puppet: _Puppet | None = None
    for index, (image, face, smooth) in enumerate(smoothed(frames)):
        if puppet is None or puppet.portrait.difference(image, puppet.portrait.alignment(smooth)) > MAX_DIFFERENCE:
            puppet = _Puppet(image, face, smooth, strength)
        picture = puppet.pose(reach * float(loudness[index]), teeth, float(closed[index]))
        yield puppet.portrait.paste(image, puppet.portrait.alignment(smooth), picture)
