"""`mouth-redraw`: replaces the lower face with a low-resolution one whose lips follow another recording."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import median_low

import cv2
import numpy as np

from operadata.faces.geometry import Face, transform
from operadata.forgers.lips import Lips, find_lips, open_lips
from operadata.forgers.painting import FaceFrame, View, face_scale, paste
from operadata.forgers.smoothing import smoothed

LOOK_AHEAD = 25
LOOK_AHEAD_BYTES = 100_000_000
"""Frames wait in memory while the first reference is chosen, so large ones look less far ahead."""
FADE = 5
"""Frames over which a new reference replaces the last."""
MAX_LIP_SHIFT = 0.1
"""An upper lip this many face units from its usual place is a false detection, such as the crease of the chin."""
AGE_PENALTY = 0.001
"""The gap between the lips, in face units, that one frame of age is worth when choosing a reference."""


@dataclass(frozen=True)
class _FaceView:
    """One frame's face, cut out and aligned, with its lips located."""

    index: int
    matrix: np.ndarray
    picture: np.ndarray
    lips: Lips


class _Redrawer:
    """Draws every mouth from a reference: a recent view of the face with its lips as closed as can be found."""

    def __init__(self, scale: float, rng: np.random.Generator) -> None:
        strength = rng.uniform()
        # The face is 3 units high, so 32 pixels per unit match a 96 px generator.
        self.view = View(min(46 - 24 * strength, scale * (1 - 0.4 * strength)), side=2.6, middle=1.0)
        self._wide, self._high = rng.uniform([0.78, 0.66], [0.92, 0.74]).tolist()
        self._cheeks = (self.view.oval(0.45, 0.8, 0.3, core=0.5) > 0.5).astype(np.uint8)
        self._tint = 1 + rng.normal(0, 0.015 * strength, 3)
        self._reach, self._teeth = rng.uniform([0.17, 0.04], [0.28, 0.085]).tolist()
        self._references: deque[_FaceView] = deque(maxlen=2)
        self._since = 0

    def observe(self, index: int, image: np.ndarray, face: Face, smooth: np.ndarray) -> _FaceView:
        matrix = self.view.alignment(smooth)
        picture = self.view.cut(image, matrix)
        corners = self.view.to_units(transform((face.keypoints if face.measured else smooth)[3:], matrix))
        return _FaceView(index, matrix, picture, find_lips(self.view, picture, corners, face.measured))

    def redraw(self, image: np.ndarray, now: _FaceView, ahead: list[_FaceView], loudness: float) -> np.ndarray:
        self._choose_reference(now, ahead)
        picture = self._draw(self._references[-1], now, loudness)
        share = (now.index - self._since + 1) / FADE
        if share < 1 and len(self._references) > 1:
            picture = cv2.addWeighted(picture, share, self._draw(self._references[0], now, loudness), 1 - share, 0)
        middle = min(self._references[-1].lips.top + 0.15, 1.5)
        return paste(image, picture, self.view.oval(middle, self._wide, self._high, core=0.66), now.matrix)

    def _choose_reference(self, now: _FaceView, ahead: list[_FaceView]) -> None:
        if self._references and not self._resembles(self._references[-1], now):
            self._references.clear()
        if not self._references:
            alike = [now, *(later for later in ahead if self._resembles(later, now))]
            usual = median_low(face_view.lips.top for face_view in alike)
            candidates = (face_view for face_view in alike if abs(face_view.lips.top - usual) < MAX_LIP_SHIFT)
            self._references.append(min(candidates, key=lambda face_view: face_view.lips.gap))
            self._since = now.index
            return
        last = self._references[-1]
        age = now.index - last.index
        plausible = abs(now.lips.top - last.lips.top) < MAX_LIP_SHIFT
        if age >= LOOK_AHEAD and plausible and now.lips.gap <= last.lips.gap + AGE_PENALTY * (age - LOOK_AHEAD):
            self._references.append(now)
            self._since = now.index

    def _resembles(self, reference: _FaceView, now: _FaceView) -> bool:
        """Returns False after a cut or a turn of the head, when the reference's cheeks and nose no longer fit."""
        then, current = (face_view.picture[self._cheeks > 0].astype(np.float32) for face_view in (reference, now))
        then *= (current.mean() + 1) / (then.mean() + 1)
        return bool(np.abs(then - current).mean() < 0.16 * current.mean() + 2)

    def _draw(self, reference: _FaceView, now: _FaceView, loudness: float) -> np.ndarray:
        picture = open_lips(self.view, reference.picture, reference.lips, self._reach * loudness, self._teeth)
        then, current = (np.array(cv2.mean(face_view.picture, self._cheeks)[:3]) + 1 for face_view in (reference, now))
        return cv2.transform(picture, np.diag(self._tint * current / then))


def paint(frames: Iterable[FaceFrame], loudness: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yields one frame for each input frame. Only the lower face changes."""
    redrawer: _Redrawer | None = None
    waiting: deque[tuple[np.ndarray, _FaceView]] = deque()

    def release() -> np.ndarray:
        assert redrawer is not None
        image, now = waiting.popleft()
        return redrawer.redraw(image, now, [face_view for _, face_view in waiting], float(loudness[now.index]))

    for index, (image, face, smooth) in enumerate(smoothed(frames)):
        redrawer = redrawer or _Redrawer(face_scale(smooth), rng)
        waiting.append((image, redrawer.observe(index, image, face, smooth)))
        if len(waiting) >= min(LOOK_AHEAD, LOOK_AHEAD_BYTES // image.nbytes):
            yield release()
    while waiting:
        yield release()
