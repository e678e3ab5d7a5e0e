"""`mouth-redraw`: replaces the lower face with a low-resolution one whose lips follow another recording."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import median_low

import cv2
import numpy as np

from operadata.faces.geometry import Face, transform
from operadata.forgers.lips import Lips, find_lips, open_lips
from operadata.forgers.painting import Shot, View, face_scale, paste
from operadata.forgers.steadying import steadied

LOOK_AHEAD = 25
LOOK_AHEAD_BYTES = 100_000_000
"""Frames wait in memory while the first reference is chosen, so large ones look less far ahead."""
FADE = 5
"""Frames over which a new reference replaces the last."""
STRAY = 0.1
"""An upper lip this many face units from its usual place is a misreading, such as the crease of the chin."""
AGEING = 0.001
"""The gap between the lips, in face units, that one frame of age is worth when choosing a reference."""


@dataclass(frozen=True)
class _Sighting:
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
        self._references: deque[_Sighting] = deque(maxlen=2)
        self._since = 0

    def sight(self, index: int, image: np.ndarray, face: Face, steady: np.ndarray) -> _Sighting:
        matrix = self.view.alignment(steady)
        picture = self.view.cut(image, matrix)
        corners = self.view.to_units(transform((face.keypoints if face.measured else steady)[3:], matrix))
        return _Sighting(index, matrix, picture, find_lips(self.view, picture, corners, face.measured))

    def redraw(self, image: np.ndarray, now: _Sighting, ahead: list[_Sighting], loudness: float) -> np.ndarray:
        self._choose_reference(now, ahead)
        picture = self._draw(self._references[-1], now, loudness)
        share = (now.index - self._since + 1) / FADE
        if share < 1 and len(self._references) > 1:
            picture = cv2.addWeighted(picture, share, self._draw(self._references[0], now, loudness), 1 - share, 0)
        middle = min(self._references[-1].lips.top + 0.15, 1.5)
        return paste(image, picture, self.view.oval(middle, self._wide, self._high, core=0.66), now.matrix)

    def _choose_reference(self, now: _Sighting, ahead: list[_Sighting]) -> None:
        if self._references and not self._resembles(self._references[-1], now):
            self._references.clear()
        if not self._references:
            alike = [now, *(later for later in ahead if self._resembles(later, now))]
            usual = median_low(sighting.lips.top for sighting in alike)
            candidates = (sighting for sighting in alike if abs(sighting.lips.top - usual) < STRAY)
            self._references.append(min(candidates, key=lambda sighting: sighting.lips.gap))
            self._since = now.index
            return
        last = self._references[-1]
        age = now.index - last.index
        plausible = abs(now.lips.top - last.lips.top) < STRAY
        if age >= LOOK_AHEAD and plausible and now.lips.gap <= last.lips.gap + AGEING * (age - LOOK_AHEAD):
            self._references.append(now)
            self._since = now.index

    def _resembles(self, reference: _Sighting, now: _Sighting) -> bool:
        """False after a cut or a turn of the head, when the reference's cheeks and nose no longer fit."""
        then, current = (sighting.picture[self._cheeks > 0].astype(np.float32) for sighting in (reference, now))
        then *= (current.mean() + 1) / (then.mean() + 1)
        return bool(np.abs(then - current).mean() < 0.16 * current.mean() + 2)

    def _draw(self, reference: _Sighting, now: _Sighting, loudness: float) -> np.ndarray:
        picture = open_lips(self.view, reference.picture, reference.lips, self._reach * loudness, self._teeth)
        then, current = (np.array(cv2.mean(sighting.picture, self._cheeks)[:3]) + 1 for sighting in (reference, now))
        return cv2.transform(picture, np.diag(self._tint * current / then))


def paint(shots: Iterable[Shot], loudness: np.ndarray, rng: np.random.Generator) -> Iterator[Shot]:
    """One shot out per shot in. Only the lower face changes, and frames with no face pass through."""
    redrawer: _Redrawer | None = None
    waiting: deque[tuple[np.ndarray, Face | None, _Sighting | None]] = deque()

    def release() -> Shot:
        image, face, now = waiting.popleft()
        if now is None or redrawer is None:
            return image, face
        ahead = [sighting for *_, sighting in waiting if sighting is not None]
        return redrawer.redraw(image, now, ahead, float(loudness[now.index])), face

    for index, (image, face, steady) in enumerate(steadied(shots)):
        sighting = None
        if face is not None and steady is not None:
            redrawer = redrawer or _Redrawer(face_scale(steady), rng)
            sighting = redrawer.sight(index, image, face, steady)
        waiting.append((image, face, sighting))
        if len(waiting) >= min(LOOK_AHEAD, LOOK_AHEAD_BYTES // image.nbytes):
            yield release()
    while waiting:
        yield release()
