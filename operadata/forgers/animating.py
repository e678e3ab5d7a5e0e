"""Forging with a generator that animates one picture of the face, such as SadTalker."""

from collections.abc import Iterator
from itertools import islice, repeat
from pathlib import Path

import cv2
import numpy as np

from operadata.faces.geometry import Face, similarity, transform, warp
from operadata.forgers.generator_io import read_result, window
from operadata.forgers.inputs import ForgerInput, Frames
from operadata.forgers.painting import UNIT_FACE, face_scale
from operadata.forgers.portrait import Portrait
from operadata.forgers.smoothing import smoothed
from operadata.forgers.track import Track

MARGIN = 2.0
"""In face sizes: room for the head that a generator animates, but not for a neighbour's whole face."""
ROLL_COST = 0.002
"""The keypoint error, in face units, that a degree of tilt is worth."""


def frontal_frames(track: Track, count: int) -> list[int]:
    """Returns up to `count` frames, the most frontal and upright first. They lie apart, so that they differ."""
    ranks = [(not face.measured, round(_turn(face) + ROLL_COST * abs(face.roll), 6)) for face in track]
    chosen: list[int] = []
    for frame in sorted(range(len(ranks)), key=ranks.__getitem__):
        if all(abs(frame - other) >= len(ranks) / (2 * count) for other in chosen):
            chosen.append(frame)
    return chosen[:count]


def _turn(face: Face) -> float:
    """Returns how far the keypoints are from those of a face that looks at the camera, in face units."""
    return float(np.abs(transform(face.keypoints, similarity(face.keypoints, UNIT_FACE)) - UNIT_FACE).mean())


class FaceStill:
    """The square `picture` around the face in one frame."""

    def __init__(self, inputs: ForgerInput, frame: int) -> None:
        self._inputs = inputs
        image, face = next(islice(inputs.frames(), frame, None))
        pixels = round(face.size * MARGIN / 2) * 2
        matrix = window(face.centre, pixels, pixels)
        self.picture = warp(image, matrix, pixels)
        self._portrait = Portrait(self.picture, transform(face.keypoints, matrix), face_scale(face.keypoints))

    def pasted_back(self, video: Path | None) -> Frames:
        """Returns the real frames with the face from `video`, the animated picture. It follows the real head."""
        portrait = self._portrait
        pictures, changed = read_result(self._inputs, video, repeat(self.picture), len(self.picture))
        weight = cv2.warpAffine(changed, portrait.matrix, portrait.picture.shape[1::-1])

        def frames() -> Iterator[np.ndarray]:
            for (image, _, smooth), picture in zip(smoothed(self._inputs.frames()), pictures(), strict=True):
                animated = portrait.view.cut(picture, portrait.matrix)
                yield portrait.paste(image, portrait.alignment(smooth), animated, weight)

        return frames
