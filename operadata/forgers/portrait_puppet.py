"""`portrait-puppet`: animates one frame, with a swaying head, blinks and lips that follow a recording."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np

from operadata.faces.geometry import Face, transform
from operadata.forgers.lips import find_lips, open_lips
from operadata.forgers.painting import FaceFrame, View, face_scale, is_paintable, paste, ramp
from operadata.media.writer import FPS

BLINK = (0.45, 1.0, 0.8, 0.3)
MESH = 32
"""The sway is smooth, so it is computed on a mesh this many points wide and enlarged."""


class _Puppet:
    def __init__(self, still: np.ndarray, face: Face, rng: np.random.Generator) -> None:
        strength = rng.uniform()
        unit = min(68 - 32 * strength, face_scale(face.keypoints) * (1.2 - 0.55 * strength))
        self._view = view = View(unit, side=5.0, middle=0.2)
        self._still, self._face = still, face
        self._matrix = view.alignment(face.keypoints)
        self._picture = view.cut(still, self._matrix)
        self._mask = view.oval(0.2, 2.0, 2.45, core=0.85)
        self._points = view.to_units(transform(face.keypoints, self._matrix))
        self._lips = find_lips(view, self._picture, self._points[3:], face.measured)
        self._eyes = [eye if face.measured else self._find_eye(eye) for eye in self._points[:2]]
        self._reach, self._teeth = rng.uniform([0.17, 0.04], [0.28, 0.085]).tolist()
        steps = ((np.arange(MESH) + 0.5) * view.size / MESH - 0.5)[:, None]
        x, y = view.to_units(steps).T
        self._mesh = x + 1j * y[:, None]

        # Shift in x and y, roll, yaw and pitch: each is a sum of two slow waves.
        self._sway = np.array([0.06, 0.03, 0.045, 0.09, 0.06])[:, None] * [0.7, 0.3] * rng.uniform(0.5, 1.2)
        self._hertz = rng.uniform([0.12, 0.4], [0.35, 0.8], (5, 2))
        self._phase = rng.uniform(0, 2 * np.pi, (5, 2))
        self._blink_starts = np.cumsum(rng.integers(FPS * 3 // 2, FPS * 4, 16)) - FPS

    def pose(self, frame: int, loudness: float) -> FaceFrame:
        view = self._view
        picture = open_lips(view, self._picture, self._lips, self._reach * loudness, self._teeth)
        into_blink = frame % (self._blink_starts[-1] + FPS) - self._blink_starts
        for step in into_blink[(into_blink >= 0) & (into_blink < len(BLINK))]:
            picture = self._blink(picture, BLINK[step])

        sway = (self._sway * np.sin(2 * np.pi * self._hertz * frame / FPS + self._phase)).sum(axis=1)
        shift = _displacement(self._mesh, sway)
        x, y = (cv2.resize(part.astype(np.float32), (view.size, view.size)) for part in (shift.real, shift.imag))
        picture = view.sample(picture, view.x - x, view.y - y)

        points = self._points @ [1, 1j]
        points += _displacement(points + _displacement(points, sway), sway)
        pixels = view.to_pixels(np.column_stack([points.real, points.imag]))
        keypoints = transform(pixels, cv2.invertAffineTransform(self._matrix))
        face = self._face.moved(1, (keypoints - self._face.keypoints).mean(axis=0))
        return paste(self._still, picture, self._mask, self._matrix), replace(face, keypoints=keypoints)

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


def _displacement(points: np.ndarray, sway: np.ndarray) -> np.ndarray:
    """Returns how far the sway moves each point, as `x + iy` in face units. It fades to zero around the head."""
    x, y, roll, yaw, pitch = sway
    on_head = ramp(np.hypot(points.real / 2.0, (points.imag - 0.2) / 2.45), 0.92, 0.55)
    depth = np.exp(-((points.real / 0.8) ** 2) - ((points.imag - 0.5) / 1.2) ** 2)
    return on_head * (x + 1j * y + 1j * roll * (points - 1.2j) + (yaw + 1j * pitch) * depth)


def paint(frames: Iterable[FaceFrame], loudness: np.ndarray, rng: np.random.Generator) -> Iterator[FaceFrame]:
    """Yields one frame for each input frame. The first with a face is animated, and earlier ones pass through."""
    puppet: _Puppet | None = None
    for index, (image, face) in enumerate(frames):
        if puppet is None and face is not None and is_paintable(face):
            puppet = _Puppet(image, face, rng)
        yield (image, face) if puppet is None else puppet.pose(index, float(loudness[index]))
